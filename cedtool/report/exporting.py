"""`export`: a result as annotations, as video clips, or as a figure."""

import io
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from cedtool.core.atomic import STANDARD_STREAM, writing_together
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.frequencies import FREQUENCY_COLUMNS
from cedtool.core.options import PathName
from cedtool.io.annotations import Mark, RecordingMarks
from cedtool.io.labels import media_zero_s
from cedtool.io.match_tables import PLACE_COLUMNS
from cedtool.io.media.facts import media_beside, media_facts, on_pictures
from cedtool.io.recording_names import RecordingNames, listed
from cedtool.io.registry import WRITERS, Writer
from cedtool.io.result_tables import EXTENSIONS, write_table_to
from cedtool.io.results import clocks_of, searched_files
from cedtool.io.unnamed_outputs import refuse_hand_coded
from cedtool.report.export_pictures import best_of, export_clips, export_figure, paths_in
from cedtool.report.options import Export
from cedtool.report.shown_results import result_path

_CLIPS = {"clips": "webm", "mp4": "mp4"}
_FIGURES = ("svg", "png", "pdf")
_EXTENSIONS = {name: writer.extension for name, writer in WRITERS.items()} | {
    name: f".{_CLIPS.get(name, name)}" for name in ("csv", *_CLIPS, *_FIGURES)
}

log = logging.getLogger(__name__)


def export_result(options: Export) -> list[Path]:
    target, is_folder = Path(options.output), _is_folder(options.output)
    chosen = _format(target, options.format, is_folder)
    if chosen in _FIGURES:
        return export_figure(options, chosen, is_folder)
    if options.truth is not None or options.width is not None or options.figure:
        raise UsageError("--figure, --truth and --width apply to a figure only. Leave them out.")
    if chosen in _CLIPS:
        return export_clips(options, _CLIPS[chosen], is_folder)
    matches, source = best_of(options.result, options.top), result_path(options.result)
    clocks = clocks_of(matches, options.fps)
    names = {target: list(clocks)}  # of the recordings in each file
    if is_folder:
        paths = paths_in(target, list(clocks), _EXTENSIONS[chosen])
        names = {path: [name] for path, name in zip(paths, clocks, strict=True)}
    inputs = [*filter(None, [source]), *searched_files(matches)]
    if chosen == "csv":
        table = _label_table(matches, clocks)
        files = {
            path: _csv(table[table["recording"].isin(own)], path) for path, own in names.items()
        }
    else:
        writer, linked = WRITERS[chosen], _media_of(matches, list(clocks), _given(options.media))
        marks = _marks(matches, str(source or "result"), clocks, linked, writer)
        files = {
            path: writer.render([marks[one] for one in own], path) for path, own in names.items()
        }
        inputs += linked.values()
    with writing_together(inputs) as outputs:
        for path, contents in files.items():
            if is_folder:
                refuse_hand_coded(path, contents)
            with outputs.open(path) as stream:
                stream.write(contents)
    return list(files)


def _label_table(matches: pd.DataFrame, clocks: Mapping[str, Clock]) -> pd.DataFrame:
    """With the result's other columns after its own."""
    table = matches.assign(label=_labels(matches))
    for name, rows in table.groupby("recording").groups.items():
        frames = table.loc[rows, ["start_frame", "end_frame"]].to_numpy()
        table.loc[rows, ["start_s", "end_s"]] = clocks[str(name)].seconds(frames)
    first = ["recording", "label", "start_frame", "end_frame", "start_s", "end_s"]
    return table.reindex(columns=[*first, *(name for name in table if name not in first)])


def _csv(table: pd.DataFrame, path: Path) -> bytes:
    write_table_to(stream := io.BytesIO(), table, path, {})
    return stream.getvalue()


def _labels(matches: pd.DataFrame) -> list[str]:
    given = matches["label"].tolist() if "label" in matches else [""] * len(matches)
    return [text or f"match {n}" for text, n in zip(given, matches["match"], strict=True)]


def _is_folder(output: PathName) -> bool:
    path = Path(output)
    if path == STANDARD_STREAM:
        return False
    is_new_folder = not path.suffix or os.fspath(output).endswith(("/", os.sep))
    return path.is_dir() or (is_new_folder and not path.exists())


def _format(output: Path, name: str | None, is_folder: bool) -> str:
    """The name of the format that --format or the extension picks."""
    by_extension = {end.lower(): key for key, end in reversed(_EXTENSIONS.items()) if end != ".tsv"}
    suffix = "" if is_folder else output.suffix.lower()
    both = "" if is_folder else "".join(output.suffixes[-2:]).lower()
    implied = by_extension.get(both) or by_extension.get(suffix)
    choices = ", ".join(f"{key} ({end})" for key, end in _EXTENSIONS.items())
    if name is None:
        if implied is None and not is_folder:
            raise UsageError(f"{output}: give --format, or an extension that picks one: {choices}.")
        return implied or "elan"
    named = (
        name.lower()
        if name.lower() in _EXTENSIONS
        else by_extension.get(f".{name.lower().lstrip('.')}")
    )
    if named is None:
        raise UsageError(f"--format: {name!r} is not known. Choose from {choices}.")
    if named.startswith("boris") and suffix in (".tsv", ".txt"):
        return "boris-events"
    if not (suffix and _EXTENSIONS[named].lower().endswith(suffix)) and (
        implied or suffix in EXTENSIONS
    ):
        raise UsageError(
            f"{output}: --format {name} writes {_EXTENSIONS[named]}. Change one of them."
        )
    return named


def _given(media: PathName | Sequence[PathName] | None) -> list[Path]:
    paths = [Path(media)] if isinstance(media, str | os.PathLike) else list(map(Path, media or ()))
    for path in paths:
        if not path.is_file():
            raise InputError(f"--media: there is no file {path}. Check its name and folder.")
    return paths


def _marks(
    matches: pd.DataFrame,
    where: str,
    clocks: Mapping[str, Clock],
    linked: Mapping[str, Path],
    writer: Writer,
) -> dict[str, RecordingMarks]:
    if too_fine := [name for name, one in clocks.items() if (one.fps or 0) * writer.step_s > 1]:
        log.warning("The frames of %s are finer than this format's times.", listed(too_fine))
    if matches.empty:
        log.warning("%s holds no match.", where)
    notes = [
        ", ".join(f"{key} {_short(cell)}" for key, cell in row.items() if not pd.isna(cell))
        for row in matches.drop(columns=list(PLACE_COLUMNS), errors="ignore")
        .astype(object)
        .to_dict("records")
    ]
    frames = matches[["start_frame", "end_frame"]].to_numpy()
    ends_hz = matches.reindex(columns=FREQUENCY_COLUMNS[:2]).to_numpy(float).tolist()
    bands = [(low, high) if low < high else None for low, high in ends_hz]
    rows_of, labels, found = matches.groupby("recording").indices, _labels(matches), {}
    for name, clock in clocks.items():
        rows = [int(row) for row in rows_of.get(name, ())]
        if clock.fps is None and rows:
            raise InputError(
                f"{where}: {name} has no frame rate, and annotations need seconds. Give --fps."
            )
        zero_s = media_zero_s(float(clock.seconds(0))) if clock.fps else 0.0
        clock = on_pictures(clock, linked[name]) if name in linked else clock
        # Times are moved to a player's only where the file links the video that moves them back.
        if writer.links_media and name in linked:
            zero_s -= media_facts(linked[name]).lead_s(clock)
        times = (clock.seconds(frames[rows]) - zero_s).clip(0).tolist()
        marks = [
            Mark(labels[row], start_s, end_s, notes[row], bands[row])
            for row, (start_s, end_s) in zip(rows, times, strict=True)
        ]
        end_s = float(clock.seconds(clock.frames)) - zero_s if clock.fps else 0.0
        found[name] = RecordingMarks(name, marks, linked.get(name), clock.fps, end_s)
    return found


def _short(cell: object) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)


def _media_of(matches: pd.DataFrame, names: list[str], given: list[Path]) -> dict[str, Path]:
    """The file that shows each recording."""
    linked = {}
    for entry in matches.attrs["cedtool"].get("recordings", []):
        if origin := entry["origin"]:
            path = Path(origin["path"])
            if origin.get("kind") in ("video", "sound"):
                linked[entry["name"]] = path
            elif beside := media_beside(path, "video", "sound"):
                linked[entry["name"]] = beside
    known = RecordingNames(names)
    for path in given:
        # One video that is named after none of them shows them all, as for two people's sensors.
        shown = known.find(str(path.absolute())) or (names if len(given) == 1 else [])
        if names and not shown:
            raise InputError(
                f"--media: {path} is named after none of the recordings, {listed(names)}. "
                "Rename it, or link it in the annotation tool."
            )
        linked |= dict.fromkeys(shown, path.absolute())
    return linked
