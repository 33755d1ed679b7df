"""EthoVision's raw data: a workbook with a sheet for each track, or one track as UTF-16 text.

`tables.tools` describes the table itself.
"""

from dataclasses import replace

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.files import Excerpt, read_bytes
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.tracks import distinct
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.reading import contents_of, text_columns

_TEXT_STARTS = tuple(
    f"\N{BYTE ORDER MARK}{quote}{words}".encode("utf-16-le")
    for quote in ('"', "")
    for words in ("Number of header lines", "Header Lines")
)


def recognises(file: Preview) -> bool:
    is_workbook = bool(file.sheets) and file.has(r"\A\W*(number of )?header lines")
    return is_workbook or file.start.startswith(_TEXT_STARTS)


def read(file: Preview, options: ReadOptions) -> Contents:
    if not file.sheets:
        text = read_bytes(file.path).decode("utf-16", "replace")
        sheets = [Excerpt(str(file.path), text.encode())]
    else:  # other sheets log the hardware and the trial's rules
        sheets = [one for one in file.sheets.values() if b"x cent" in one.data[: 1 << 16].lower()]
    tables = [DelimitedFile(sheet) for sheet in sheets] or [DelimitedFile(file.text)]
    each = [contents_of(file.path, "", options, *text_columns(one, options)) for one in tables]
    if len(each) == 1:
        return each[0]
    bodies = [one for one in each if isinstance(one, Bodies)]
    if len(bodies) < len(each):
        raise InputError(
            f"{file.path}: it has a sheet for each track: {', '.join(file.sheets)}. "
            "Choose one with --table."
        )
    names = distinct(map(_individual, tables))
    tracks = [
        replace(one.capture.tracks[0], individual=name)
        for one, name in zip(bodies, names, strict=True)
    ]
    longest = max(bodies, key=lambda one: len(one.capture.tracks[0].frames))
    longest.capture = replace(longest.capture, tracks=tracks)
    return longest


def _individual(table: DelimitedFile) -> str:
    settings = {cells[0].lower(): cells[1] for _, cells in table.head[:100] if len(cells) > 1}
    arena, subject = settings.get("arena name", ""), settings.get("subject name", "")
    return f"{arena} {subject}".strip() or "subject"
