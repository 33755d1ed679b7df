"""The report as one HTML file: the script, the style and all data are inside it."""

import hashlib
import html
import json
import math
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template
from typing import Any

_ASSETS = files("cedtool.report") / "assets"


def _scripts(names: str) -> list[Traversable]:
    return [_ASSETS / f"{name}.js" for name in names.split()]


PLAYER_SCRIPTS = _scripts(
    "elements data samples ticks timeline traces raster skeleton film sound stage kinds review "
    "review_controls"
)
_REPORT_SCRIPTS = PLAYER_SCRIPTS + _scripts(
    "list review_table review_store explorer figures synchrony evaluation provenance main"
)


def page_bytes(
    title: str,
    data: dict[str, Any],
    body: Traversable = _ASSETS / "report.html",
    scripts: Sequence[Traversable] = _REPORT_SCRIPTS,
    server: str = "'none'",
) -> bytes:
    """The `scripts` become one, in their order. `server` is the one source that they may ask.

    Users' text reaches the page as JSON, and the script shows it as text only.
    """
    blobs: dict[bytes, int] = {}
    script = "".join(one.read_text("utf-8") for one in scripts)
    style = (_ASSETS / "page.css").read_text("utf-8")
    policy = (
        f"default-src 'none'; script-src {_hashed(script)}; style-src {_hashed(style)}; "
        "img-src blob: data:; media-src blob: file: 'self'; base-uri 'none'; form-action 'none'; "
        f"connect-src {server}"
    )
    frame = (_ASSETS / "page.html").read_text("utf-8")
    page = Template(frame.replace("$body", body.read_text("utf-8"))).substitute(
        title=html.escape(title),
        policy=policy,
        style=style,
        script=script,
        data=json.dumps(_plain(data, blobs), separators=(",", ":")).replace("<", "\\u003c"),
        blobs="\n".join(
            f'<script type="text/plain" id="blob{number}">{b64encode(blob).decode()}</script>'
            for blob, number in blobs.items()
        ),
    )
    return page.encode(errors="replace")


def _hashed(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _plain(value: Any, blobs: dict[bytes, int]) -> Any:
    """JSON has no NaN and no infinity. Bytes get a number in `blobs`, to be decoded when needed."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: _plain(item, blobs) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, blobs) for item in value]
    return blobs.setdefault(value, len(blobs)) if isinstance(value, bytes) else value
