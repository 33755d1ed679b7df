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
from typing import Any, NamedTuple

_ASSETS = files("cedtool.report") / "assets"


def _scripts(names: str) -> list[Traversable]:
    return [_ASSETS / f"{name}.js" for name in names.split()]


PLAYER_SCRIPTS = _scripts(
    "elements data samples ticks timeline traces raster skeleton film sound stage kinds review "
    "review_controls"
)
_REPORT_SCRIPTS = _scripts(
    "list review_table review_store explorer figures synchrony evaluation provenance main"
)


class Layout(NamedTuple):
    """The `scripts` become one, in their order. `server` is the one source that it may ask."""

    template: Traversable = _ASSETS / "page.html"
    scripts: Sequence[Traversable] = (*PLAYER_SCRIPTS, *_REPORT_SCRIPTS)
    server: str = "'none'"


_REPORT = Layout()


class Blobs:
    """Binary data, which the page decodes only when it is needed."""

    def __init__(self) -> None:
        self._elements: list[str] = []

    def add(self, data: bytes) -> int:
        """The number by which the page finds `data`."""
        number, text = len(self._elements), b64encode(data).decode()
        self._elements.append(f'<script type="text/plain" id="blob{number}">{text}</script>')
        return number

    def __str__(self) -> str:
        return "\n".join(self._elements)


def page_bytes(title: str, data: dict[str, Any], blobs: Blobs, layout: Layout = _REPORT) -> bytes:
    """Users' text reaches the page as JSON, and the script shows it as text only."""
    script = "".join(one.read_text("utf-8") for one in layout.scripts)
    style = (_ASSETS / "page.css").read_text("utf-8")
    policy = (
        f"default-src 'none'; script-src {_hashed(script)}; style-src {_hashed(style)}; "
        "img-src blob: data:; media-src blob: file: 'self'; base-uri 'none'; form-action 'none'; "
        f"connect-src {layout.server}"
    )
    page = Template(layout.template.read_text("utf-8")).substitute(
        title=html.escape(title),
        policy=policy,
        style=style,
        script=script,
        data=json.dumps(_finite(data), separators=(",", ":")).replace("<", "\\u003c"),
        blobs=blobs,
    )
    return page.encode(errors="replace")


def _hashed(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
