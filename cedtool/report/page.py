"""The report as one HTML file: the script, the style and all data are inside it."""

import hashlib
import html
import json
import math
from base64 import b64encode
from importlib.resources import files
from string import Template
from typing import Any

# In this order, as one script.
_SCRIPTS = (
    "elements",
    "data",
    "samples",
    "ticks",
    "timeline",
    "list",
    "traces",
    "raster",
    "skeleton",
    "film",
    "sound",
    "stage",
    "kinds",
    "review",
    "review_table",
    "review_controls",
    "review_store",
    "explorer",
    "figures",
    "synchrony",
    "evaluation",
    "provenance",
    "main",
)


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


def page_bytes(title: str, data: dict[str, Any], blobs: Blobs) -> bytes:
    """Users' text reaches the page as JSON, and the script shows it as text only."""
    script = "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = _asset("page.css")
    policy = (
        f"default-src 'none'; script-src {_hashed(script)}; style-src {_hashed(style)}; "
        "img-src blob: data:; media-src blob: file: 'self'; base-uri 'none'; form-action 'none'"
    )
    page = Template(_asset("page.html")).substitute(
        title=html.escape(title),
        policy=policy,
        style=style,
        script=script,
        data=json.dumps(_finite(data), separators=(",", ":")).replace("<", "\\u003c"),
        blobs=blobs,
    )
    return page.encode(errors="replace")


def _asset(name: str) -> str:
    return files("cedtool.report").joinpath("assets", name).read_text("utf-8")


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
