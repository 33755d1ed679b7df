"""The options that every command passes to the readers."""

import math
from collections.abc import Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, cast

from cedtool.core.durations import Duration
from cedtool.core.errors import UsageError

PathName = str | PathLike[str]

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}
_CHOICES = {
    "time_unit": tuple(TIME_UNITS),
    "date_order": ("dmy", "mdy"),
    "decimal": (".", ","),
    "empty_rows": ("skip", "missing"),
}


class ReadOptions(TypedDict, total=False):
    """How to turn an input into recordings. An absent key or None takes the reader's default."""

    fps: float | None
    """The rate of inputs that state none."""
    columns: Sequence[str] | None
    """Globs of the feature columns to keep."""
    each_column: bool
    """Make one recording of each column."""
    time_column: str | None
    """The column that holds time, or "none"; by default it is recognised."""
    time_unit: str | None
    """The unit of a numeric time column that states none: a key of `TIME_UNITS`."""
    timezone: str | None
    """The zone of dates that state none, such as "Europe/London"."""
    date_order: str | None
    """"dmy" or "mdy", for dates that read both ways."""
    decimal: str | None
    """"." or ",", for numbers that read both ways."""
    empty_rows: str | None
    """"skip" or "missing": what a row of bare separators is, in a table with no clock."""
    resample: float | None
    """A new rate in Hz."""
    max_gap: str | None
    """The longest stretch of missing data to bridge, as a duration."""
    join: bool
    """Treat the inputs as parts of one recording, joined on time."""
    individual: Sequence[str] | None
    """The faces, animals or subjects to keep."""
    parts: Sequence[str] | None
    """Globs of the body parts, joints or markers to keep."""
    min_confidence: float | None
    """Tracked points below this confidence are missing."""
    features: str | None
    """Which features to compute, where a kind of input has several."""
    region: Sequence[str] | None
    """Parts of a video, each `name=x,y,w,h`, that become separate recordings."""
    landmarks: PathName | None
    """A face or pose table whose points are described in the video."""
    skeleton: PathName | None
    """The ASF file of an AMC motion."""


def checked_options(options: ReadOptions) -> ReadOptions:
    """Only the options that are set, with lists as lists. Unknown keys and bad values raise."""
    checked: dict[str, Any] = {}
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        if key not in ReadOptions.__annotations__:
            known = ", ".join(ReadOptions.__annotations__)
            raise UsageError(f"{key!r} is not an option. The reading options are {known}.")
        if value is None or value is False or (isinstance(value, list | tuple) and not value):
            continue
        if key in ("fps", "resample"):
            if not isinstance(value, Real) or not 1e-9 < float(value) < math.inf:
                raise UsageError(f"{flag}: {value} is not a rate. Give a number above 0.")
            value = float(value)
        elif key in ("columns", "individual", "parts", "region"):
            listed: Any = [value] if isinstance(value, str | int) else value
            value = [str(item) for item in listed]
        elif key in ("landmarks", "skeleton"):
            value = Path(cast("PathName", value))
        elif key in _CHOICES and value not in _CHOICES[key]:
            raise UsageError(f"{flag}: {value!r} is not one of {' '.join(_CHOICES[key])}")
        elif key == "max_gap":
            Duration.parse(str(value), flag)
        checked[key] = value
    return cast("ReadOptions", checked)
