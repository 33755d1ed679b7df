"""Labels from files or data frames, placed on the frames of recordings."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import DAY_S, EARLIEST_DATE_S, Clock
from cedtool.core.errors import InputError
from cedtool.core.options import PathName
from cedtool.io.annotations import Media, Sheet, Span
from cedtool.io.files import read_start, without_compression
from cedtool.io.formats import label_table
from cedtool.io.input_files import regular_file
from cedtool.io.label_choice import spelled_alike
from cedtool.io.media.facts import linked_file, media_facts, on_pictures
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.recording_names import RecordingNames, is_individual, listed, source_of
from cedtool.io.registry import extensions_of, format_of
from cedtool.io.tables.dates import DAY_NUMBERS
from cedtool.io.tables.intervals import IntervalTable

LabelSource = PathName | pd.DataFrame | Sequence[PathName | pd.DataFrame]
_Row = tuple[str, str, int, int, str, str]

_COLUMNS = {"recording": "str", "label": "str", "start_frame": "int64", "end_frame": "int64"}
_EXTENSIONS = {".csv", ".tsv", ".txt", ".jsonl", ".parquet", ".xlsx", ".mat"}
_EXTENSIONS |= set(extensions_of("labels"))
_SAME_RATE, _FRAMES_OF_ROUNDING = 0.01, 3
_NEAR_DAYS, _FARTHEST_DAYS = 31, 366  # of a diary's nearest and farthest entry from a recording

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Source:
    """One label file or data frame."""

    where: str
    path: Path | None
    sheets: list[Sheet]


class Labels:
    """Labels as they were read: not yet tied to recordings, nor turned into frames."""

    def __init__(self, source: LabelSource, tiers: Sequence[str] | None = None) -> None:
        self._sources = [one for item in label_sources(source) for one in _read(item)]
        given = (
            "labels" if isinstance(one, pd.DataFrame) else str(one) for one in label_sources(source)
        )
        self.where = ", ".join(given)
        self.coded_twice: list[str] = []  # the recordings that several files were last placed on
        if tiers:
            self._keep_tiers(tiers)

    @property
    def files(self) -> list[Path]:
        return [source.path for source in self._sources if source.path]

    @property
    def stated_recordings(self) -> list[str]:
        """The recordings that the labels name outright."""
        names = (sheet.recording for source in self._sources for sheet in source.sheets)
        return list(dict.fromkeys(filter(None, names)))

    @property
    def is_review(self) -> bool:
        """Whether any of it is a saved review, in which unlabelled time was never looked at."""
        sheets = (sheet for source in self._sources for sheet in source.sheets)
        return any(span.review for sheet in sheets for span in sheet.spans)

    def on(
        self, clocks: Mapping[str, Clock], *, open_ended: bool = False, by_subject: bool = False
    ) -> pd.DataFrame:
        """See `load_labels`. With `open_ended`, the recordings may be longer than their clocks.

        `by_subject` adds a column `subject`, so that two animals may do the same at once.
        """
        table = self._placed(clocks, open_ended)
        kept = table.loc[table["review"] != "rejected", [*_COLUMNS, *["subject"] * by_subject]]
        return kept.drop_duplicates(ignore_index=True)

    def reviewed_on(self, clocks: Mapping[str, Clock]) -> pd.DataFrame:
        """Rejected intervals too, and a column `review`: accepted, rejected, unreviewed or "".

        A row that a review neither names nor judges says nothing, and is left out.
        """
        table = self._placed(clocks, open_ended=False)
        return table.drop(columns="subject").drop_duplicates(ignore_index=True)

    def _placed(self, clocks: Mapping[str, Clock], open_ended: bool) -> pd.DataFrame:
        sheets = [(one, sheet) for one in self._sources for sheet in one.sheets]
        if points := sum(sheet.points for _, sheet in sheets):
            log.info("%s: %d point events have no duration and are left out.", self.where, points)
        sheets = [(one, sheet) for one, sheet in sheets if sheet.spans or sheet.fault]
        rows: list[_Row] = []
        names, uses, outside = RecordingNames(clocks), Counter[str](), 0
        unmatched: list[str] = []
        with _naming(self.where):
            stated = names.find_each(self.stated_recordings)
        for source, sheet in sheets:
            with _naming(source.where):
                named = stated[sheet.recording] if sheet.recording else _named(source, sheet, names)
                targets = _targets(sheet, named, names)
            if not targets and not sheet.recording and len(sheets) == 1:
                targets = _only_recording(source, sheet, names)
            if targets and sheet.fault:
                raise InputError(sheet.fault)
            meant, placed = set[int](), set[int]()
            shares = _spans_by_recording(sheet, list(targets), names)
            if not shares:
                unmatched += _names_in(source, sheet)
            elif others := set(range(len(sheet.spans))).difference(*shares.values()):
                unmatched += sorted({sheet.spans[i].subject or sheet.spans[i].tier for i in others})
            for name, chosen in shares.items():
                media = targets.get(name, Media("", sheet.zero_s))
                spans = [sheet.spans[index] for index in chosen]
                clock, lead_s = _as_played(source, sheet, name, clocks[name])
                media = media._replace(zero_s=media.zero_s + lead_s)
                frames = _frames(spans, sheet, media, name, clock, source.where)
                frames = frames.clip(0, None if open_ended else clocks[name].frames)
                for index, span, (start, end) in zip(chosen, spans, frames.tolist(), strict=True):
                    if start < end:
                        rows.append((name, span.label, start, end, span.review, span.subject))
                        placed.add(index)
                uses[name] += not sheet.recording
                meant.update(chosen if math.isinf(media.length_s) else ())
            outside += len(meant - placed)
        self._check(rows, sheets, uses, outside, names)
        if unmatched:
            bare = [name for name in clocks if name not in uses]
            log.log(
                logging.WARNING if bare else logging.INFO,
                "%s: the labels for %s fit no recording and are left out.%s",
                *(self.where, listed(unmatched), f" None are for {listed(bare)}." if bare else ""),
            )
        labels = spelled_alike([row[1] for row in rows])
        rows = [(row[0], label, *row[2:]) for row, label in zip(rows, labels, strict=True)]
        order = {name: index for index, name in enumerate(clocks)}
        rows = sorted(set(rows), key=lambda row: (order[row[0]], row[2], row[3], row[1], row[4:]))
        types = _COLUMNS | {"review": "str", "subject": "str"}
        table = pd.DataFrame(rows, columns=list(types)).astype(types)
        is_blank = (table["label"] == "") & (table["review"] == "unreviewed")
        return table[~is_blank & (table["review"] != "empty")].reset_index(drop=True)

    def _check(
        self,
        rows: list[_Row],
        sheets: list[tuple[_Source, Sheet]],
        uses: Counter[str],
        outside: int,
        names: RecordingNames,
    ) -> None:
        if not sheets:
            log.warning("%s: there are no intervals in it.", self.where)
        elif not uses:
            stated = [name for source, sheet in sheets for name in _names_in(source, sheet)]
            raise InputError(
                f"{self.where}: the labels are for {listed(stated) or 'no named recording'}, but "
                f"the recordings are {listed(names.all)}. Use those names in a recording column, "
                "or name each label file after its recording."
            )
        elif not rows:
            raise InputError(
                f"{self.where}: every interval lies outside its recording. "
                "Check the unit of the times, and the frame rate."
            )
        if outside:
            log.warning(
                "%s: %d intervals lie outside their recording and are left out.",
                self.where,
                outside,
            )
        self.coded_twice = [name for name, count in uses.items() if count > 1]
        if self.coded_twice:
            log.info("%s has labels in several files or observations.", listed(self.coded_twice))

    def _keep_tiers(self, tiers: Sequence[str]) -> None:
        sheets = [sheet for source in self._sources for sheet in source.sheets]
        present = {span.tier for one in sheets for span in one.spans + one.dependent} - {""}
        kept = set()
        for pattern in [tiers] if isinstance(tiers, str) else tiers:
            fitting = {tier for tier in present if tier == pattern or fnmatchcase(tier, pattern)}
            if not fitting:
                raise InputError(
                    f"{self.where}: no tier {pattern!r} has annotations. "
                    + (f"Choose from {listed(sorted(present), 20)}." if present else "Omit --tier.")
                )
            kept |= fitting
        for sheet in sheets:
            sheet.spans = [span for span in sheet.spans + sheet.dependent if span.tier in kept]


def load_labels(
    source: LabelSource, clocks: Mapping[str, Clock], *, tiers: Sequence[str] | None = None
) -> pd.DataFrame:
    """The intervals of the recordings in `clocks`: recording, label, start_frame, end_frame.

    `source` is a label table, the file of an annotation tool, a folder of them, a data frame,
    or a list of these. `tiers` are globs of the ELAN tiers to keep. Intervals are cut to their
    recording, and `label` is "" where there is none. Labels that fit no recording are an error.
    What a review rejected is left out.
    """
    return Labels(source, tiers).on(clocks)


def label_files(source: LabelSource) -> list[Path]:
    """The files that `source` may read, which an output must not replace."""
    paths = [Path(item) for item in label_sources(source) if isinstance(item, str | PathLike)]
    return [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]


def media_zero_s(start_s: float) -> float:
    """The time on a recording's clock that annotation tools call 0.

    They count from 0, so a clock that tells the date or starts below 0 is moved to start there.
    """
    return 0.0 if 0 <= start_s < EARLIEST_DATE_S else start_s


def label_sources(source: LabelSource) -> list[PathName | pd.DataFrame]:
    return [source] if isinstance(source, str | PathLike | pd.DataFrame) else list(source)


def _files_in(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if without_compression(path).suffix.lower() in _EXTENSIONS
        and path.is_file()
        and not path.name.startswith(".")
    ]


def _read(item: PathName | pd.DataFrame) -> list[_Source]:
    if isinstance(item, pd.DataFrame):
        return [
            _Source("labels", None, label_table.sheets_of(IntervalTable.of_frame(item, "labels")))
        ]
    path = Path(item)
    if not path.is_dir():
        with regular_file(path) as file:
            return [_Source(str(path), path, _sheets_in(file))]
    formats = {file: format_of(file) for file in _files_in(path) if read_start(file, 64).strip()}
    labelled = [file for file, one in formats.items() if one.holds == "labels"]
    found = [_Source(str(file), file, _sheets_in(file)) for file in labelled]
    if not found:
        raise InputError(
            f"{path}: the folder holds no label table and no file of an annotation tool. "
            "Give another folder, or the files."
        )
    if others := [file.name for file in formats if file not in labelled]:
        log.info("%s: passed over %s, in which no labels were seen.", path, listed(others))
    return found


def _sheets_in(path: Path) -> list[Sheet]:
    """A file of any other format is tried as a label table, which then says what it lacks."""
    format = format_of(file := Preview(path))
    return (format.read if "labels" in format.holds else label_table.read)(
        file, ReadOptions()
    ).sheets()


def _names_in(source: _Source, sheet: Sheet) -> list[str]:
    """The names by which a sheet might mean a recording."""
    if sheet.recording:
        return [sheet.recording]
    own = sheet.title or (source.path.stem if source.path else "")
    return list(filter(None, [own, *(PureWindowsPath(media.name).name for media in sheet.media)]))


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _named(source: _Source, sheet: Sheet, names: RecordingNames) -> list[str]:
    """The recordings that an observation's id names, or else the file's own name."""
    named = names.find(sheet.title) if sheet.title else []
    is_whole_file = sum(not other.recording for other in source.sheets) == 1
    if not named and source.path and is_whole_file:
        return names.find(str(source.path.absolute()))
    return named


def _targets(sheet: Sheet, named: list[str], names: RecordingNames) -> dict[str, Media]:
    """The recordings that a sheet is about, each with its place on the sheet's clock."""
    unlinked = Media("", sheet.zero_s)
    if sheet.recording:
        return dict.fromkeys(named, unlinked)
    linked = {name: media for media in reversed(sheet.media) for name in names.find(media.name)}
    is_playlist = any(math.isfinite(media.length_s) for media in sheet.media)
    agreed = {name: linked[name] for name in named if name in linked and not is_playlist}
    return agreed or linked or dict.fromkeys(named, unlinked)


def _only_recording(source: _Source, sheet: Sheet, names: RecordingNames) -> dict[str, Media]:
    if len({source_of(name) for name in names.all}) != 1:
        return {}
    log.info("%s: taken as the labels of %s.", source.where, source_of(names.all[0]))
    return dict.fromkeys(names.all, Media("", sheet.zero_s))


def _as_played(source: _Source, sheet: Sheet, name: str, clock: Clock) -> tuple[Clock, float]:
    """The clock and `MediaFacts.lead_s`, by the video if it is where the label file links it."""
    if source.path is None:
        return clock, 0.0
    own = RecordingNames([name])
    links = [one.name for one in sheet.media if len(sheet.media) == 1 or own.find(one.name)]
    for link in links:
        if path := linked_file(source.path, link):
            if lead_s := media_facts(path).lead_s(clock := on_pictures(clock, path)):
                log.info("%s: frame 0 of %s is at %gs in %s.", source.where, name, lead_s, path)
            return clock, lead_s
    return clock, 0.0


def _spans_by_recording(
    sheet: Sheet, targets: list[str], names: RecordingNames
) -> dict[str, list[int]]:
    """The spans of each recording. A subject or tier that is one of them gets its own."""
    shares: dict[str, list[int]] = {}
    actors = {(span.subject, span.tier) for span in sheet.spans}
    choice = targets or ([] if sheet.recording else names.all)
    owners = {
        actor: [
            name
            for name in choice
            if any(is_individual(name, part) if targets else part == name for part in actor)
        ]
        for actor in actors
    }
    has_owners = any(owners.values())
    for index, span in enumerate(sheet.spans):
        is_someone_else = has_owners and span.subject and sheet.recording not in targets
        for name in owners[span.subject, span.tier] or ([] if is_someone_else else targets):
            shares.setdefault(name, []).append(index)
    return shares


def _frames(
    spans: list[Span], sheet: Sheet, media: Media, name: str, clock: Clock, where: str
) -> Ints:
    """A start and an end frame for each span. One shorter than a frame still gets a frame."""
    times = np.array([(span.start, span.end) for span in spans])
    if sheet.unit == "frames":
        seconds = _seconds_of_frames(spans, times.astype(np.int64), name, clock, where)
        if seconds is None:
            return times.astype(np.int64)
        times = seconds
    if clock.fps is None:
        raise InputError(
            f"{where}: its times are in seconds, but {name} has no frame rate. Give --fps."
        )
    if not math.isfinite(media.zero_s):
        raise InputError(
            f"{where}: it does not say when {media.name} begins in observation {sheet.title!r}, "
            "which plays several files. Give the BORIS project; with several files by creation "
            "date, only player 1 can be placed."
        )
    if sheet.unit == "media":
        start_s = float(clock.seconds(0))
        is_dated, times = times.min() >= EARLIEST_DATE_S, times - media.zero_s
        if start_s < EARLIEST_DATE_S <= times.min() and media.zero_s < EARLIEST_DATE_S:
            raise InputError(
                f"{where}: its times are dates, but it does not say on which date {name} begins. "
                "Give the BORIS project, whose offsets do."
            )
        is_dated = is_dated and start_s >= EARLIEST_DATE_S
        if is_dated and media.zero_s < EARLIEST_DATE_S:  # an export states no dates of files
            media = Media(media.name)
        times = times.clip(None, media.length_s)
        times += media.zero_s if is_dated else media_zero_s(start_s)
    elif times.max() < EARLIEST_DATE_S <= clock.start_s:
        times = _dated(times, clock, where)
    elif sheet.unit == "local":
        times = clock.when_showing(times)
    frames = clock.frames_at(times.clip(-1e12, 1e12))
    frames[:, 1] = np.maximum(frames[:, 1], frames[:, 0] + (times[:, 1] > times[:, 0]))
    return frames


def _dated(numbers: Floats, clock: Clock, where: str) -> Floats:
    """Seconds since the recording began, unless all are numbers of days around its date."""
    first, last = clock.seconds([0, clock.frames]) / DAY_S
    for counter, zero in DAY_NUMBERS.items():
        away = np.abs(numbers - zero - np.clip(numbers - zero, first, last))
        if away.min() < _NEAR_DAYS and away.max() < _FARTHEST_DAYS:
            log.info("%s: its times are read as %s dates.", where, counter)
            return clock.when_showing((numbers - zero) * DAY_S)
    log.info("%s: its times have no date, and count from the start of the recording.", where)
    return numbers + clock.start_s


def _seconds_of_frames(
    spans: list[Span], frames: Ints, name: str, clock: Clock, where: str
) -> Floats | None:
    """The times of spans whose frames are not those of `clock`; None if they are."""
    if clock.fps and all(span.seconds for span in spans):
        seconds = np.array([span.seconds for span in spans])
        counted, expected = np.ptp(frames), np.ptp(clock.frames_at(seconds.clip(-1e12, 1e12)))
        if abs(counted - expected) > max(_SAME_RATE * expected, _FRAMES_OF_ROUNDING):
            log.info("%s: its frames have another rate than %s, so its seconds count.", where, name)
            return seconds
        return seconds if clock.source else None
    if clock.source is None:
        return None
    if clock.source.fps is None:
        raise InputError(
            f"{where}: it counts frames, but {name} had uneven frames and was resampled. "
            "Give the labels as start_s and end_s, or leave out --resample."
        )
    log.info("%s: its frames are taken as those of %s before --resample.", where, name)
    return clock.source.seconds(frames)
