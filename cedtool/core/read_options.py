"""The options that every command passes to the readers."""

from collections.abc import Sequence
from os import PathLike
from typing import TypedDict

PathName = str | PathLike[str]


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
    date_order: str | None
    """"dmy" or "mdy", for dates that read both ways."""
    decimal: str | None
    """"." or ",", for numbers that read both ways."""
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
