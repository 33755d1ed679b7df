"""Raven's selection tables: a row for each selection and view, and columns that the user adds."""

import re
from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.annotations import Media, RecordingMarks, Sheet, Span, guard_text
from cedtool.io.contents import Annotations
from cedtool.io.files import Excerpt, Source, read_text
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.intervals import IntervalTable, read_text_table

_RECORDING = "cedtool recording"
_LABEL = (
    "annotations?|labels?",
    "species|common_name",
    "(call|song|sound|signal)?_?type|class|tags?",
)
_OWN = "|selection|view|channel|(begin|end)_(file|path|date.*|clock.*|hour)|notes?|comments?"
_HIGHEST_HZ = 22050  # of a selection, where no sound is linked


def recognises(file: Preview) -> bool:
    return not file.is_parquet and file.has_header(
        "selection|low_freq_hz", "begin_time_s", "end_time_s"
    )


def read(file: Preview, options: ReadOptions) -> Annotations:
    """Each column of words is a tier. Unless --tier picks others, one of them is the label."""
    text = _with_quoting(file.text) if file.has(r"^[^\n\"]*\tbegin time") else file.text
    table = read_text_table(DelimitedFile(text), {"begin_time_s", "end_time_s"}.issubset)
    if table is None:
        raise InputError(f"{file.path}: its header is damaged. Save the table again from Raven.")
    starts, ends = (table.numbers(table.names.index(f"{end}_time_s")) for end in ("begin", "end"))
    sounds = table.text(table.find("begin_file", "begin_path"))
    if (offset := table.find("file_offset_s")) is not None and any(sounds):
        starts, ends = table.numbers(offset), table.numbers(offset) + ends - starts
    elif len(set(sounds)) > 1:
        raise InputError(
            f"{file.path}: its times run through several sound files. "
            "In Raven, add the measurement File Offset, and save the table again."
        )
    tiers = {table.headings[column]: table.text(column) for column in _label_columns(table)}
    recordings = table.text(table.find(_RECORDING.replace(" ", "_")))
    sheets: dict[tuple[str, str], Sheet] = {}
    seen = set()
    for row, number in enumerate(table.text(table.find("selection"))):
        start, end, sound = float(starts[row]), float(ends[row]), sounds[row]
        if number and (number, sound, start) in seen:  # the same selection in another view
            continue
        seen.add((number, sound, start))
        new = Sheet(recording=recordings[row], media=(Media(sound),) if sound else ())
        sheet = sheets.setdefault((recordings[row], sound), new)
        spans = [Span(cells[row], start, end, tier=tier) for tier, cells in tiers.items()]
        sheet.add(spans[0] if spans else Span("", start, end), table.place(row))
        sheet.dependent += [span for span in spans[1:] if span.label and start < end]
    return Annotations(file.path, "raven", options, list(sheets.values()))


def _with_quoting(path: Source) -> Excerpt:
    """Raven quotes nothing, so a quotation mark that starts a cell and does not end it is text."""
    lone = re.compile(r'(?<=\t)"(?![^\t\r\n]*"(?:[\t\r\n]|$))[^\t\r\n]*')
    text = lone.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', read_text(path))
    return Excerpt(str(path), text.encode())


def _label_columns(table: IntervalTable) -> list[int]:
    """The columns that the user added and filled in, with the likeliest label first."""
    named = [table.find(pattern) for pattern in _LABEL]
    worded = [at for at in table.worded(_OWN) if table.headings[at] != _RECORDING]
    return [at for at in dict.fromkeys([*named, *worded]) if at is not None and any(table.text(at))]


def selections_bytes(timelines: list[RecordingMarks], output: Path) -> bytes:
    from cedtool.io.media.facts import media_facts

    rows = []
    for timeline in timelines:
        highest = (timeline.media and media_facts(timeline.media).sample_rate / 2) or _HIGHEST_HZ
        for label, start_s, end_s, note, band_hz in timeline.marks:
            low, high = band_hz or (0, highest)
            texts = [
                guard_text(" ".join(text.split())) for text in (label, note, timeline.recording)
            ]
            rows.append(
                (start_s, f"{start_s:.9f}\t{end_s:.9f}\t{low:.1f}\t{high:.1f}\t" + "\t".join(texts))
            )
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
    lines = [f"{at}\tSpectrogram 1\t1\t{cells}\n" for at, (_, cells) in enumerate(sorted(rows), 1)]
    return "".join([f"{header}\tAnnotation\tNotes\t{_RECORDING}\n", *lines]).encode()
