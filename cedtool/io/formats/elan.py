"""ELAN's documents (.eaf), which are XML with times in milliseconds, and its text export.

In the export the user picks the columns. A row is either tier, participant, times and annotation,
with or without a header, or times and a column for each tier, below a header. Times run begin, end,
duration, each in every chosen spelling.
"""

import csv
import io
import mimetypes
import re
from collections import defaultdict
from itertools import dropwhile, pairwise, takewhile
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.core.paths import relative_to
from cedtool.io.annotations import Mark, Media, RecordingMarks, Sheet, Span, in_lanes, read_document
from cedtool.io.contents import Annotations
from cedtool.io.preview import Preview, has_name
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.intervals import IntervalTable, clock_seconds, read_text_table
from cedtool.io.tables.layout import Row
from cedtool.io.tables.numbers import is_number, parse_number

MOST_DEPTH = 32  # the schema needs five levels

# The participant of a tier of this type is a recording's name.
_RECORDING_TYPE = "cedtool-recording"
_SECONDS_PER_UNIT = {"milliseconds": 0.001, "PAL-frames": 1 / 25, "NTSC-frames": 1001 / 30000}
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MEND = "Open it in ELAN and save it again, or use its backup."
_SPELLINGS = ("ss_msec", "msec", "hh_mm_ss_ms")
_TIMECODE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d")
_MEDIA_LINE = re.compile(r'"?#(file:.*?) -- offset: (-?\d{1,15})')
_BOOKKEEPING = "(begin_time|end_time|duration)(_.*)?|file(_name|_path)?|"
_CURE = "Give the .eaf file, or export begin and end times as ss.msec."
_CLOCK_TIME = re.compile(r"\d\d:\d\d:\d\d[.:]\d+")

Times = dict[Element, tuple[float, float]]  # not by id: scripts write files that repeat ids


def recognises(file: Preview) -> bool:
    return (
        file.has(r"<annotation_document\b")
        or file.has_header("begin_time(_.*)?", "end_time(_.*)?")
        or _is_bare_export(file.whole_lines)
    )


def read(file: Preview, options: ReadOptions) -> Annotations:
    path = file.path
    is_document = file.extension == ".eaf" or file.has(r"\A\s*<")
    sheets = _read_document(path) if is_document else _read_export(path)
    return Annotations(path, "elan", options, sheets)


def _read_document(path: Path) -> list[Sheet]:
    """One sheet, or one per recording for the tiers that we wrote."""
    root = _parse(path)
    header = root.find("HEADER")
    units = "milliseconds" if header is None else header.get("TIME_UNITS", "milliseconds")
    if units not in _SECONDS_PER_UNIT:
        raise InputError(f"{path}: its time unit {units[:40]!r} is not one of ELAN's. {_MEND}")
    step_s = _SECONDS_PER_UNIT[units]
    media = tuple(
        Media(
            link.get("RELATIVE_MEDIA_URL") or link.get("MEDIA_URL", ""),
            -step_s * _number(link.get("TIME_ORIGIN", "0"), path),
        )
        for link in root.iterfind("HEADER/MEDIA_DESCRIPTOR")
    )
    times = _aligned_times(root, path)
    aligned = set(times)
    _inherit_times(root, times)

    sheets: dict[str, Sheet] = {}
    for tier in root.iterfind("TIER"):
        name, subject = tier.get("TIER_ID", ""), tier.get("PARTICIPANT", "")
        is_ours = tier.get("LINGUISTIC_TYPE_REF") == _RECORDING_TYPE
        recording = subject if is_ours else ""
        if recording not in sheets:
            zero_s = media[0].zero_s if media and not is_ours else 0.0
            sheets[recording] = Sheet(recording=recording, media=media, zero_s=zero_s)
        for annotation in tier.iterfind("ANNOTATION/*"):
            if annotation not in times:
                continue
            label = annotation.findtext("ANNOTATION_VALUE", "").strip() or name
            start, end = times[annotation]
            span = Span(label, start * step_s, end * step_s, subject, name)
            if annotation in aligned:
                key = annotation.get("ANNOTATION_ID", "")
                sheets[recording].add(span, f"{path}, annotation {key[:40]}")
            elif start < end:
                sheets[recording].dependent.append(span)
    return list(sheets.values())


def _parse(path: Path) -> Element:
    depth = 0
    events = iterparse(io.BytesIO(read_document(path)), ("start", "end"), forbid_dtd=True)
    try:
        for event, _ in events:
            depth += 1 if event == "start" else -1
            if depth > MOST_DEPTH:
                break
    except DefusedXmlException:
        raise InputError(
            f"{path}: it declares a DTD or entities, which ELAN never writes and which are not "
            "read. Delete its DOCTYPE."
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: the XML is truncated or damaged ({error}). {_MEND}") from None
    if depth:
        raise InputError(f"{path}: the XML is nested over {MOST_DEPTH} levels deep. {_MEND}")
    root: Element = events.root
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path}: this XML is not an ELAN document. Give an .eaf file.")
    return root


def _number(text: str, path: Path) -> float:
    if not re.fullmatch(r"\s*-?[0-9]{1,15}(\.[0-9]*)?\s*", text):
        raise InputError(f"{path}: {text[:40]!r} is not a time. {_MEND}")
    return float(text)


def _aligned_times(root: Element, path: Path) -> Times:
    """The start and end of each annotation that has time slots.

    Slots with no value divide the time between their neighbours on the tier evenly, as in ELAN.
    """
    slots = {
        slot.get("TIME_SLOT_ID", ""): _number(value, path) if value else None
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        for value in [slot.get("TIME_VALUE")]
    }
    times: Times = {}
    for tier in root.iterfind("TIER"):
        annotations = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
        order = [one.get(f"TIME_SLOT_REF{side}", "") for one in annotations for side in (1, 2)]
        chain = list(dict.fromkeys(order))
        known = {i: value for i, slot in enumerate(chain) if (value := slots.get(slot)) is not None}
        if chain and not (known and all(slot in slots for slot in chain)):
            raise InputError(
                f"{path}: tier {tier.get('TIER_ID', '')!r} refers to times that the file lacks. "
                + _MEND
            )
        if len(known) < len(chain):
            spread = np.interp(range(len(chain)), list(known), list(known.values()))
            slots.update(zip(chain, spread.tolist(), strict=True))
        for annotation, first, last in zip(annotations, order[::2], order[1::2], strict=True):
            times[annotation] = (slots[first] or 0.0, slots[last] or 0.0)
    return times


def _inherit_times(root: Element, times: Times) -> None:
    """Add the annotations that refer to another. Those of one tier share its time evenly."""
    children: dict[str, dict[int, list[Element]]] = defaultdict(lambda: defaultdict(list))
    for index, tier in enumerate(root.iterfind("TIER")):
        for annotation in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
            children[annotation.get("ANNOTATION_REF", "")][index].append(annotation)
    waiting = list(times)
    while waiting:
        start, end = times[parent := waiting.pop()]
        for siblings in children.pop(parent.get("ANNOTATION_ID", ""), {}).values():
            share = (end - start) / len(siblings)
            for position, child in enumerate(siblings):
                times[child] = (start + position * share, start + (position + 1) * share)
            waiting += siblings


def _read_export(path: Path) -> list[Sheet]:
    """One sheet, or one per file where the export covers several."""
    file = DelimitedFile(path)
    table = read_text_table(file, _is_header)
    table, starts, ends = _with_header(table) if table is not None else _without_header(file)
    lines = (_MEDIA_LINE.match(" ".join(row.cells)) for row in file.head)
    media = tuple(Media(line[1], -int(line[2]) / 1000) for line in lines if line)

    tier, value = table.find("tier(_name)?"), table.find("annotations?(_value)?|value|label")
    if value is not None and tier is not None:
        layers = [(table.text(tier), table.text(value), True)]
    else:
        layers = [
            ([heading] * len(table), table.text(column), False)
            for column, heading in enumerate(table.headings)
            if not re.fullmatch(_BOOKKEEPING, table.names[column])
        ]
    subjects = table.text(table.find("participant"))
    sheets: dict[str, Sheet] = {}
    for row, title in enumerate(table.text(table.find("file(_name)?", "file_path"))):
        if title not in sheets:
            sheets[title] = Sheet(title=title, media=media, zero_s=media[0].zero_s if media else 0)
        for tiers, labels, keeps_empty in layers:
            if labels[row] or keeps_empty:
                span = Span(
                    labels[row] or tiers[row], starts[row], ends[row], subjects[row], tiers[row]
                )
                sheets[title].add(span, table.place(row))
    return list(sheets.values())


def _is_header(names: list[str]) -> bool:
    return has_name(names, "begin_time.*") and has_name(names, "end_time.*")


def _with_header(table: IntervalTable) -> tuple[IntervalTable, list[float], list[float]]:
    for spelling in (*(f"_{one}" for one in _SPELLINGS), "(_s)?"):
        begin, end = table.find(f"begin_time{spelling}"), table.find(f"end_time{spelling}")
        if begin is not None and end is not None:
            if spelling == "_msec":
                starts, ends = (table.numbers(i, whole=True) / 1000 for i in (begin, end))
            elif table.names[begin] == "begin_time":
                starts, ends = _seconds(table, begin), _seconds(table, end)
            else:
                starts, ends = table.numbers(begin), table.numbers(end)
            return table, starts.tolist(), ends.tolist()
    raise InputError(f"{table.where}: its times are frame codes, which lose precision. {_CURE}")


def _without_header(file: DelimitedFile) -> tuple[IntervalTable, list[float], list[float]]:
    rows = [row for row in file.rows() if not _MEDIA_LINE.match(" ".join(row.cells))]
    rows = rows[len(list(takewhile(lambda row: not any(map(_is_time, row.cells)), rows))) :]
    width = max((len(row.cells) for row in rows), default=0)
    table = IntervalTable.of_rows(str(file.path), [f"column {i + 1}" for i in range(width)], rows)
    begin, end, after = _time_columns(table, rows)
    table.names[0] = "tier"
    if begin > 1 and not _is_time(rows[0].cells[1]):
        table.names[1] = "participant"
    if after == width:  # every annotation is empty
        table.columns.append([""] * len(table))
        table.names.append("")
    table.names[after] = "annotation"
    for column in range(after + 1, width):
        if all(cell.lower().endswith(".eaf") for cell in table.text(column)):
            table.names[column] = "file"
    return table, _seconds(table, begin).tolist(), _seconds(table, end).tolist()


def _time_columns(table: IntervalTable, rows: list[Row]) -> tuple[int, int, int]:
    """The columns of the begin and the end, and the first one after all times.

    Numbers can be participants and annotations too, so a column counts only if it equals the
    begin, the end or their difference.
    """
    timed = [
        column
        for column in range(1, len(table.columns))
        if _is_time(rows[0].cells[column] if column < len(rows[0].cells) else "")
        and 2 * sum(map(_is_time, table.columns[column])) > len(table)
    ]
    codes = [i for i in timed if _TIMECODE.fullmatch(table.columns[i][0])]
    values = {i: _seconds(table, i) for i in timed if i not in codes}

    def equals(column: int, wanted: Floats) -> bool:
        return np.allclose(values[column], wanted, rtol=0, atol=0.0021, equal_nan=True)

    def run(column: int, wanted: Floats) -> int:
        while column in codes or (column in values and equals(column, wanted)):
            column += 1
        return column

    first = next(iter(values), 0)
    is_participant = first == 1 and len(values) > 2 and all(map(str.isdigit, table.columns[1]))
    is_participant = is_participant and len(set(table.columns[1])) <= len(set(table.columns[0]))
    for begin in [2, 1] if is_participant and len(table) > 1 else [first]:
        if begin in values and (end := run(begin, values[begin])) in values:
            after = run(run(end, values[end]), values[end] - values[begin])
            return begin, end, after
    raise InputError(f"{table.where}: no begin and end times were found. {_CURE}")


def _is_time(cell: str) -> bool:
    return is_number(cell) or clock_seconds(cell) is not None or bool(_TIMECODE.fullmatch(cell))


def _seconds(table: IntervalTable, column: int) -> Floats:
    """ELAN writes seconds with a fraction, so a column of whole numbers is milliseconds."""
    is_whole = all(cell.isdigit() for cell in table.text(column) if cell)
    return table.numbers(column) / (1000 if is_whole else 1)


def _is_bare_export(lines: list[str]) -> bool:
    """Whether each line is a tier's name, perhaps a participant, and then a begin and an end."""
    separator = next((one for one in "\t;" if lines and one in lines[-1]), ",")
    cells = csv.reader([line[:2000] for line in lines], delimiter=separator)
    rows = [
        row for row in (list(map(str.strip, row)) for row in cells) if row and row[0][:1] != "#"
    ]
    rows = list(dropwhile(lambda row: sum(map(bool, row)) < 3, rows))  # titles
    if not rows or any(len(row) < 4 or not re.match(r"(?!nan$)[^\W\d]", row[0]) for row in rows):
        return False
    if all(sum(bool(_CLOCK_TIME.fullmatch(cell)) for cell in row) >= 2 for row in rows):
        return True
    tiers: dict[tuple[str, ...], list[list[float]]] = {}
    for row in rows:
        numbers = [parse_number(cell) if cell else None for cell in row]
        first = next((i for i, number in enumerate(numbers) if number is not None), 0)
        times = [number for number in numbers if number is not None]
        if len(times) < 2 or (first < 2 and numbers[-1] is not None):
            return False
        tiers.setdefault(tuple(row[:first]), []).append(times)
    return any(all(_follow(spans, end) for spans in tiers.values()) for end in (1, 2, 3))


def _follow(spans: list[list[float]], end: int) -> bool:
    """Whether annotations follow each other, as they must on one tier."""
    if not all(len(span) > end and 0 <= span[0] <= span[end] for span in spans):
        return False
    return all(one[end] <= other[0] for one, other in pairwise(spans))


def eaf_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    """An EAF 3.0 document with a tier per recording, and further ones where marks overlap."""
    root = Element(
        "ANNOTATION_DOCUMENT",
        {
            "AUTHOR": "cedtool",
            "DATE": "1970-01-01T00:00:00+00:00",  # required; a fixed one keeps runs identical
            "FORMAT": "3.0",
            "VERSION": "3.0",
            "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
            "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
        },
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    for media in dict.fromkeys(timeline.media for timeline in timelines if timeline.media):
        SubElement(header, "MEDIA_DESCRIPTOR", _link(media, output))
    order = SubElement(root, "TIME_ORDER")
    slots: list[tuple[float, Element, str]] = []
    taken = {timeline.recording for timeline in timelines}
    for timeline in timelines:
        lanes = in_lanes(map(Mark.rounded, timeline.marks), may_touch=True)
        for lane, marks in enumerate(lanes):
            tier = SubElement(
                root,
                "TIER",
                LINGUISTIC_TYPE_REF=_RECORDING_TYPE,
                PARTICIPANT=timeline.recording,
                TIER_ID=_free_name(timeline.recording, lane, taken),
            )
            for label, start, end, *_ in marks:
                holder, key = SubElement(tier, "ANNOTATION"), f"a{len(slots) // 2 + 1}"
                element = SubElement(holder, "ALIGNABLE_ANNOTATION", ANNOTATION_ID=key)
                SubElement(element, "ANNOTATION_VALUE").text = label
                slots += [(start, element, "TIME_SLOT_REF1"), (end, element, "TIME_SLOT_REF2")]
    for number, (time, annotation, role) in enumerate(sorted(slots, key=lambda slot: slot[0]), 1):
        SubElement(
            order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(round(time * 1000))
        )
        annotation.set(role, f"ts{number}")
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(
        root,
        "LINGUISTIC_TYPE",
        GRAPHIC_REFERENCES="false",
        LINGUISTIC_TYPE_ID=_RECORDING_TYPE,
        TIME_ALIGNABLE="true",
    )
    indent(root, "    ")
    text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _free_name(recording: str, lane: int, taken: set[str]) -> str:
    if not lane:
        return recording
    name = f"{recording} ({lane + 1})"
    while name in taken:
        name += "'"
    taken.add(name)
    return name


def _link(media: Path, output: Path) -> dict[str, str]:
    """ELAN takes both links as plain paths, and the relative one if the absolute one fails.

    So the absolute one can escape what would break it as a URL, as long as there is the other.
    """
    absolute, relative = media.absolute().as_posix(), relative_to(media, output.absolute().parent)
    kind = "audio/x-wav" if media.suffix.lower() == ".wav" else mimetypes.guess_type(media)[0]
    url = "file:" + (absolute if absolute.startswith("//") else f"///{absolute.lstrip('/')}")
    link = {"MEDIA_URL": url, "MIME_TYPE": kind or "video/*"}
    if Path(relative).is_absolute():  # on another drive
        return link
    return link | {
        "MEDIA_URL": re.sub("[%#?]", lambda mark: quote(mark[0]), url),
        "RELATIVE_MEDIA_URL": relative if relative.startswith("../") else f"./{relative}",
    }
