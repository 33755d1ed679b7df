"""`export`: a result as annotations, as video clips, or as a figure."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cedtool.core.atomic import STANDARD_STREAM, writing_together
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import PathName
from cedtool.io.formats.annotations import Mark, Track
from cedtool.io.formats.audacity import audacity_bytes
from cedtool.io.formats.boris import event_rows_bytes, project_bytes
from cedtool.io.formats.elan import eaf_bytes
from cedtool.io.formats.media import media_facts
from cedtool.io.formats.text import stem_of
from cedtool.io.formats.webvtt import webvtt_bytes
from cedtool.io.labels import media_zero_s
from cedtool.io.match_tables import PLACE_COLUMNS
from cedtool.io.recording_names import RecordingNames, listed, video_name
from cedtool.io.result_tables import EXTENSIONS
from cedtool.io.results import clocks_of, searched_files
from cedtool.io.unnamed_outputs import refuse_hand_coded
from cedtool.report.export_pictures import best_of, export_clips, export_figure, paths_in
from cedtool.report.options import Export
from cedtool.report.shown_results import result_path


class Format(NamedTuple):
    """`render` gives the bytes of one file from its tracks and its path; pictures have none."""

    extension: str
    render: Callable[[list[Track], Path], bytes] | None = None
    step_s: float = 0.0
    """The finest difference in time that it can hold."""


FORMATS = {
    "elan": Format(".eaf", eaf_bytes, 1e-3),
    "boris": Format(".boris", project_bytes, 1e-3),
    "boris-events": Format(".tsv", event_rows_bytes, 1e-3),
    "audacity": Format(".txt", audacity_bytes, 1e-6),
    "webvtt": Format(".vtt", webvtt_bytes, 1e-3),
    "clips": Format(".webm"),
    "svg": Format(".svg"),
    "png": Format(".png"),
    "pdf": Format(".pdf"),
}

_PLAYABLE = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".wav", ".mp3")

log = logging.getLogger(__name__)


def export_result(options: Export) -> list[Path]:
    result, output, media, top = options.result, options.output, options.media, options.top
    truth, width, fps = options.truth, options.width, options.fps
    target = Path(output)
    is_folder = _is_folder(output)
    chosen = _format(target, options.format, is_folder)
    if chosen.render is None and chosen is not FORMATS["clips"]:
        if is_folder or media:
            raise UsageError(
                f"A figure is one file, with no --media. Write -o timeline{chosen.extension}."
            )
        kind = chosen.extension.removeprefix(".")
        return export_figure(result, target, kind, truth=truth, top=top, width_mm=width, fps=fps)
    if truth is not None or width is not None:
        raise UsageError("--truth and --width apply to a figure only. Leave them out.")
    if chosen.render is None:
        videos = [media] if isinstance(media, str | os.PathLike) else media or []
        return export_clips(result, target, is_folder=is_folder, media=videos, top=top, fps=fps)
    matches, source = best_of(result, top), result_path(result)
    where = str(source or "result")
    # Audacity's labels name no video, so they could not be moved back when they are read.
    tracks = _tracks(matches, where, _given(media), fps, chosen is not FORMATS["audacity"])
    if too_fine := [one.recording for one in tracks if (one.fps or 0) * chosen.step_s > 1]:
        log.warning("The frames of %s are finer than this format's times.", listed(too_fine))
    if matches.empty:
        log.warning("%s holds no match.", where)
    files = {target: tracks}
    if is_folder:
        paths = paths_in(target, [track.recording for track in tracks], chosen.extension)
        files = {path: [track] for path, track in zip(paths, tracks, strict=True)}
    sources = [*filter(None, [source]), *searched_files(matches)]
    with writing_together([*sources, *(one.media for one in tracks if one.media)]) as outputs:
        for path, own in files.items():
            contents = chosen.render(own, path)
            if is_folder:
                refuse_hand_coded(path, contents)
            with outputs.open(path) as stream:
                stream.write(contents)
    return list(files)


def _is_folder(output: PathName) -> bool:
    path = Path(output)
    if path == STANDARD_STREAM:
        return False
    is_new_folder = not path.suffix or os.fspath(output).endswith(("/", os.sep))
    return path.is_dir() or (is_new_folder and not path.exists())


def _format(output: Path, name: str | None, is_folder: bool) -> Format:
    by_extension = {one.extension: one for one in FORMATS.values() if one.extension != ".tsv"}
    implied = None if is_folder else by_extension.get(output.suffix.lower())
    choices = ", ".join(f"{key} ({one.extension})" for key, one in FORMATS.items())
    suffix = "" if is_folder else output.suffix.lower()
    if name is None:
        if implied is None and not is_folder:
            raise UsageError(f"{output}: give --format, or an extension that picks one: {choices}.")
        return implied or FORMATS["elan"]
    named = FORMATS.get(name.lower()) or by_extension.get("." + name.lower().lstrip("."))
    if named is None:
        raise UsageError(f"--format: {name!r} is not known. Choose from {choices}.")
    if name.lower().startswith("boris") and suffix in (".tsv", ".txt"):
        return FORMATS["boris-events"]
    if implied not in (None, named) or suffix in EXTENSIONS:
        raise UsageError(f"{output}: --format {name} writes {named.extension}. Change one of them.")
    return named


def _given(media: PathName | Sequence[PathName] | None) -> list[Path]:
    paths = [Path(media)] if isinstance(media, str | os.PathLike) else list(map(Path, media or ()))
    for path in paths:
        if not path.is_file():
            raise InputError(f"--media: there is no file {path}. Check its name and folder.")
    return paths


def _tracks(
    matches: pd.DataFrame, where: str, media: list[Path], fps: float | None, as_played: bool
) -> list[Track]:
    clocks = clocks_of(matches, fps)
    linked = _media_of(matches, list(clocks), media)
    given = matches["label"].tolist() if "label" in matches else [""] * len(matches)
    labels = [text or f"match {n}" for text, n in zip(given, matches["match"], strict=True)]
    notes = [
        ", ".join(f"{key} {_short(cell)}" for key, cell in row.items() if not pd.isna(cell))
        for row in matches.drop(columns=list(PLACE_COLUMNS), errors="ignore")
        .astype(object)
        .to_dict("records")
    ]
    frames = matches[["start_frame", "end_frame"]].to_numpy()
    rows_of = matches.groupby("recording").indices
    tracks = []
    for name, clock in clocks.items():
        rows = [int(row) for row in rows_of.get(name, ())]
        if clock.fps is None and rows:
            raise InputError(
                f"{where}: {name} has no frame rate, and annotations need seconds. Give --fps."
            )
        zero_s = media_zero_s(float(clock.seconds(0))) if clock.fps else 0.0
        if as_played and name in linked:
            zero_s -= media_facts(linked[name]).lead_s(clock)
        times = (clock.seconds(frames[rows]) - zero_s).clip(0).tolist()
        marks = [
            Mark(labels[row], start_s, end_s, notes[row])
            for row, (start_s, end_s) in zip(rows, times, strict=True)
        ]
        tracks.append(Track(name, marks, linked.get(name), clock.fps))
    return tracks


def _short(cell: object) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)


def _media_beside(path: Path) -> Path | None:
    stems = dict.fromkeys([stem_of(path), video_name(stem_of(path))])
    names = (stem + case(end) for stem in stems for end in _PLAYABLE for case in (str, str.upper))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _media_of(matches: pd.DataFrame, names: list[str], given: list[Path]) -> dict[str, Path]:
    """The file that shows each recording."""
    linked = {}
    for entry in matches.attrs["cedtool"].get("recordings", []):
        if origin := entry["origin"]:
            path = Path(origin["path"])
            if origin.get("kind") == "video":
                linked[entry["name"]] = path
            elif beside := _media_beside(path):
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
