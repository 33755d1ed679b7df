"""Text exports that hold several tables, one below another: Vicon, LabChart, Kinovea, Actiware.

`tables.tools` describes the single tables.
"""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.files import Excerpt, read_bytes
from cedtool.io.preview import Preview, chosen_table
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_columns
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import BLANKS, is_value
from cedtool.io.tables.reading import contents_of, text_columns
from cedtool.io.tables.tool_tables import VICON_POINTS
from cedtool.io.tables.tools import Tool

_TITLES = "Trajectories|Objects|Segments|Devices|Joints|Model Outputs|Events|Gait Cycle Parameters"
_KINOVEA_AXES = r'^"?time \([^\n]{1,20}[,;\t]"?x \([^\n]{1,20}[,;\t]"?y \('

Read = tuple[Columns, Tool]


def recognises(file: Preview) -> bool:
    return not file.is_binary and any(map(file.has, _READERS))


def read(file: Preview, options: ReadOptions) -> Contents:
    data = b"\n" + read_bytes(file.text).removeprefix(b"\xef\xbb\xbf")
    if not data.isascii():  # these tools write units such as °C in the computer's own encoding
        data = data.decode("utf-8", "replace").encode()
    reader = next(one for sign, one in _READERS.items() if file.has(sign))
    table, tool = reader(file, data, options)
    del data
    contents = contents_of(file.path, "", options, table, tool)
    contents.takes |= {"table"} if reader in (_vicon, _labchart) else set()
    return contents


def _table(file: Preview, name: str, data: bytes, options: ReadOptions) -> Read:
    return text_columns(DelimitedFile(Excerpt(f"{file.path} ({name})", data[1:])), options)


def _vicon(file: Preview, data: bytes, options: ReadOptions) -> Read:
    """The section that --table names, or else the one with points."""
    titles = list(re.finditer(rf'(?i)[\r\n][" ]*({_TITLES})[,;\t" ]*(?=[\r\n])'.encode(), data))
    header = re.compile(rb'(?i)[\r\n][" ]*frame[" ]*[,;\t][" ]*sub frame')
    ends = [*(title.start() for title in titles[1:]), len(data)]
    sections = {
        title[1].decode(): slice(title.start(), end)
        for title, end in zip(titles, ends, strict=False)
        if header.search(data, title.start(), end)
    }
    if not sections:
        raise InputError(f"{file.path}: no section has rows of frames. Export it again.")
    with_points = [name for kind in VICON_POINTS for name in sections if name.lower() == kind]
    name = chosen_table(file.path, list(sections), options.table or next(iter(with_points), None))
    return _table(file, f"section {name}", data[sections[name]], options)


def _labchart(file: Preview, data: bytes, options: ReadOptions) -> Read:
    """Each block has a header and a clock of its own. Their dates tell the pauses between them."""
    starts = [one.start() for one in re.finditer(rb'(?i)[\r\n]"? ?interval=', data)] or [0]
    spans = {str(at): slice(*ends) for at, ends in enumerate(pairwise([*starts, None]), 1)}
    chosen = [chosen_table(file.path, list(spans), options.table)] if options.table else spans
    blocks = [_table(file, f"block {at}", data[spans[at]], options) for at in chosen]
    (first, tool), parts, end_s = blocks[0], [], -np.inf
    if len(blocks) == 1:
        return replace(first, start_s=0.0), tool
    signals = [at for at, name in enumerate(first.names) if name not in ("date", "time_s")]
    for table, _ in blocks:
        if (table.names, table.fps) != (first.names, first.fps) or not table.fps:
            raise InputError(
                f"{table.where}: its channels or rate are not those of block 1. "
                f"Choose a block with --table, from 1 to {len(blocks)}."
            )
        # With no dates the pause is unknown. One second of it keeps the blocks apart.
        start_s = table.start_s - first.start_s if table.start_s else max(end_s + 1, 0)
        frames = round(max(start_s, end_s) * table.fps) + np.arange(table.rows + 1)
        end_s = frames[-1] / table.fps
        parts.append(np.column_stack([frames[:-1] / table.fps, table.numbers(signals)]))
    names = ["time_s", *(first.names[at] for at in signals)]
    return replace(from_columns(str(file.path), names, np.vstack(parts).T), fps=first.fps), tool


def _kinovea(file: Preview, data: bytes, options: ReadOptions) -> Read:
    """A trajectory is a title, perhaps names of points, and rows of a time and each x and y."""
    is_text = file.has(r"\A#kinovea")
    source = DelimitedFile(Excerpt(str(file.path), data[1:]), BLANKS if is_text else None)
    clock, above, parts, count = "time", list[list[str]](), list[str](), 0
    rows: list[tuple[str, ...]] = []
    for cells in (row.filled for row in source.rows()):
        if not is_value(cells[0]) or len(cells) < 3:
            above = [*above[-2:], cells]
            continue
        is_first = bool(above) or not rows or (is_text and cells[0] == rows[0][0])
        if is_first and (is_text or (above[-1:] and above[-1][0].lower().startswith("time"))):
            count += 1
            clock = clock if is_text else re.sub(r"(?i).*\((frames?)\)", r"\1", above.pop()[0])
            points = above.pop()[1::2] if above and not above[-1][0] else []
            title = " ".join(above[-1]).strip("# ") if above else ""
            title = title if title not in ("", "T X Y") else f"track{count}"
            points += [str(at + 1) for at in range(len(points), (len(cells) - 1) // 2)]
            parts = [f"{title} {point}" for point in points] if len(points) > 1 else [title]
        elif above:  # key images, positions and other lists
            parts = []
        above = []
        rows += [(cells[0], *one) for one in zip(parts, cells[1::2], cells[2::2], strict=False)]
    columns = zip(*rows, strict=True) if rows else [[]] * 4
    return from_columns(str(file.path), [clock, "part", "x", "y"], columns), Tool("kinovea")


def _actiware(file: Preview, data: bytes, options: ReadOptions) -> Read:
    """The epochs are the longest table, in any language. Statistics and markers come before it."""
    starts = [one.start() for one in re.finditer(rb'[\r\n]"?[A-Za-z]', data)]
    start, end = max(pairwise([*starts, len(data)]), key=lambda ends: ends[1] - ends[0])
    epochs = re.sub(rb'(?<=[",;\t ])(kZ|NeuN|n\. ?def\.)(?=[",;\t\r\n])', b"NaN", data[start:end])
    roles = {"line": "counter", "a[ck]tivi.*": "feature"}
    return _table(file, "epochs", epochs, options)[0], Tool("actiware", roles=roles)


_READERS = {
    rf'^[" ]*({_TITLES.lower()})\W*$.*^\W*frame\W+sub frame\b': _vicon,
    r'^"?interval=.*^"?channeltitle=': _labchart,
    rf'\A#kinovea|\A"?key images\b|{_KINOVEA_AXES}.*{_KINOVEA_AXES}': _kinovea,
    r"^[^\n]{,30}(actiware.export|export[^\n]{,12}actiware)": _actiware,
}
