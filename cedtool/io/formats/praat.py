"""Praat's TextGrid, in its long and its short text form.

Both are the same sequence of numbers and quoted texts. The long form adds words around them.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from pathlib import Path

from cedtool.io.annotations import RecordingMarks, Sheet, Span, in_lanes, read_document
from cedtool.io.contents import Annotations
from cedtool.io.files import refusing
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_VALUE = re.compile(r'"((?:[^"]|"")*+)"|(?<![^\s=])([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)|![^\n]*')
_OUR_TIER = re.compile(r"(.+) \[cedtool(?: \d+)?\]", re.DOTALL)
_DAMAGED = (
    "this is not a whole TextGrid in UTF-8 or UTF-16. Open it in Praat, and use Save as text file."
)


def recognises(file: Preview) -> bool:
    return file.has(r'\A\W*(file type = ")?ootextfile.{,40}"textgrid"')


def read(file: Preview, options: ReadOptions) -> Annotations:
    data = read_document(file.path)
    encoding = "utf-16" if data.startswith((BOM_UTF16_BE, BOM_UTF16_LE)) else "utf-8-sig"
    with refusing(file.path, _DAMAGED, StopIteration, ValueError):
        found = (match for match in _VALUE.finditer(data.decode(encoding)) if match.lastindex)
        sheets = _sheets(file.path, (one[2] or one[1].replace('""', '"') for one in found))
    return Annotations(file.path, "praat", options, sheets)


def _sheets(path: Path, values: Iterator[str]) -> list[Sheet]:
    """One sheet, or one per recording for the tiers that we wrote. Empty intervals are pauses."""
    _, kind, _, _ = next(values), next(values), next(values), next(values)
    if kind != "TextGrid":
        raise ValueError(kind)
    sheets: dict[str, Sheet] = {}
    for _ in range(int(next(values, 0))):
        kind, tier, _, _ = next(values), next(values), next(values), next(values)
        recording = ours[1] if (ours := _OUR_TIER.fullmatch(tier)) else ""
        sheet = sheets.setdefault(recording, Sheet(recording=recording))
        for _ in range(int(next(values))):
            start = float(next(values))
            end = float(next(values)) if kind == "IntervalTier" else start
            if (label := next(values).strip()) or kind != "IntervalTier":
                sheet.add(Span(label, start, end, tier=tier), f"{path}, tier {tier!r}")
    return list(sheets.values())


def textgrid_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    """A tier per recording, and further ones where marks overlap. A tier must have no holes."""
    ends = [max([one.end_s, *(mark.end_s for mark in one.marks)]) for one in timelines]
    end_s, tiers = max(ends, default=0.0) or 1.0, []
    for timeline in timelines:
        for lane, marks in enumerate(in_lanes(timeline.marks, may_touch=True)):
            intervals, reached = [], 0.0
            for mark in marks:
                intervals += [(reached, mark.start_s, ""), (mark.start_s, mark.end_s, mark.label)]
                reached = mark.end_s
            filled = [one for one in [*intervals, (reached, end_s, "")] if one[0] < one[1]]
            tiers.append(
                (f"{timeline.recording} [cedtool{f' {lane + 1}' if lane else ''}]", filled)
            )
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_limits(0, end_s, 0)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, filled) in enumerate(tiers, 1):
        lines += [f"    item [{number}]:", '        class = "IntervalTier"']
        lines += [f"        name = {_quoted(name)}", *_limits(0, end_s, 8)]
        lines.append(f"        intervals: size = {len(filled)}")
        for at, (start, end, label) in enumerate(filled, 1):
            lines += [f"        intervals [{at}]:", *_limits(start, end, 12)]
            lines.append(f"            text = {_quoted(label)}")
    return "".join(f"{line}\n" for line in lines).encode()


def _limits(start_s: float, end_s: float, indent: int) -> list[str]:
    return [f"{'':{indent}}xmin = {start_s:.9f}", f"{'':{indent}}xmax = {end_s:.9f}"]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
