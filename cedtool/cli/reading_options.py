"""The command-line form of `ReadOptions`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def reading_options(
    fps: Annotated[
        float | None, Option(metavar="F", help="The frame rate of inputs that state none.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Keep these feature columns; repeatable.")
    ] = None,
    each_column: Annotated[
        bool, Option("--each-column", help="Make one recording of each column.")
    ] = False,
    time_column: Annotated[
        str | None, Option(metavar="NAME", help="The column that holds time, or none.")
    ] = None,
    time_unit: Annotated[
        str | None,
        Option(metavar="UNIT", help="The unit of the time column: s, ms, us, ns, min, h or d."),
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of local dates, like Europe/London.")
    ] = None,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy", help="How to read a date such as 01/02/2024.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, where numbers read both ways.")
    ] = None,
    empty_rows: Annotated[
        str | None,
        Option(metavar="skip|missing", help="What an empty row is, in a table with no time."),
    ] = None,
    resample: Annotated[
        float | None, Option(metavar="HZ", help="Change the rate, with anti-aliasing.")
    ] = None,
    max_gap: Annotated[
        str | None,
        Option(metavar="D", help="Bridge gaps up to this long. Default: 0.25s, at least 2f."),
    ] = None,
    join: Annotated[
        bool, Option("--join", help="The inputs are parts of one recording: join them on time.")
    ] = False,
    individual: Annotated[
        list[str] | None, Option(metavar="ID", help="Keep this face or animal; repeatable.")
    ] = None,
    parts: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Keep these body parts, joints or markers; repeatable."),
    ] = None,
    min_confidence: Annotated[
        float | None, Option(metavar="X", help="Tracked points below this are missing.")
    ] = None,
    features: Annotated[
        str | None, Option(metavar="KIND", help="Which features, where an input has several kinds.")
    ] = None,
    region: Annotated[
        list[str] | None,
        Option(metavar="NAME=X,Y,W,H", help="A part of a video, as its own recording; repeatable."),
    ] = None,
    landmarks: Annotated[
        Path | None,
        Option(metavar="FILE", help="A face or pose table: describe the video at its points."),
    ] = None,
    skeleton: Annotated[
        Path | None, Option(metavar="FILE", help="The ASF file of an AMC motion.")
    ] = None,
) -> None:
    """How inputs become recordings."""
