"""The part of `export` that people look at: figures for a paper, and video clips."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cedtool.core.atomic import STANDARD_STREAM, writing, writing_together
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import PathName
from cedtool.core.paths import file_names
from cedtool.io.labels import LabelSource, label_files
from cedtool.io.recording_names import listed
from cedtool.io.results import clocks_of, labels_for, searched_files
from cedtool.report.curves import charts_of
from cedtool.report.footage import Sources
from cedtool.report.shown_results import (
    Shown,
    is_evaluation,
    load_evaluation,
    load_shown_matches,
    result_path,
)
from cedtool.report.timeline import timeline_of, with_query
from cedtool.report.views import Film

if TYPE_CHECKING:
    from cedtool.report.clips import Cut

_USUAL_WIDTH_MM = 180.0  # two columns of a journal

_log = logging.getLogger(__name__)


def best_of(result: Shown, top: int | None) -> pd.DataFrame:
    """The rows of a result's first `top` matches."""
    if is_evaluation(result):
        raise UsageError(
            "An evaluation holds no segments. Export it as a figure (.svg, .png or .pdf), or give "
            "the result that was scored."
        )
    matches = load_shown_matches(result)
    return matches[matches["match"].isin(matches["match"].unique()[:top])].reset_index(drop=True)


def paths_in(folder: Path, names: Sequence[str], extension: str) -> list[Path]:
    """A file for each name, which every system accepts."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give -o a folder to write into.")
    return [folder / (stem + extension) for stem in file_names(names)]


def export_figure(
    result: Shown,
    output: Path,
    kind: str,
    *,
    truth: LabelSource | None,
    top: int | None,
    width_mm: float | None,
    fps: float | None,
) -> list[Path]:
    """A result's timeline or an evaluation's curves, as "svg", "png" or "pdf"."""
    from cedtool.report.figures import curves_figure, result_figure

    width_mm = _USUAL_WIDTH_MM if width_mm is None else width_mm
    read = list(filter(None, [result_path(result)]))
    if is_evaluation(result):
        if truth is not None or top is not None:
            raise UsageError("--truth and --top apply to a result, not to its evaluation.")
        figure = curves_figure(charts_of(load_evaluation(result)), kind, width_mm)
    else:
        matches = best_of(result, top)
        true = None if truth is None else labels_for(matches, truth, fps=fps)
        read += searched_files(matches) + ([] if truth is None else label_files(truth))
        timeline = timeline_of(matches, clocks_of(matches, fps), true)
        figure = result_figure(timeline, matches, kind, width_mm)
    with writing(output, read) as stream:
        stream.write(figure)
    return [output]


def export_clips(
    result: Shown,
    output: Path,
    *,
    is_folder: bool,
    media: Sequence[PathName],
    top: int | None,
    fps: float | None,
) -> list[Path]:
    """In a folder, a clip for each row. In one file, each match in turn, side by side."""
    from cedtool.report.clips import FULL, Scene, write_clips, write_reel

    if not is_folder and (output == STANDARD_STREAM or (output.exists() and not output.is_file())):
        raise UsageError(f"{output}: a video cannot be piped. Give a .webm file or a folder.")
    matches = best_of(result, top)
    if matches.empty:
        _log.warning("The result holds no match, so there is no clip to write.")
        return []
    rows = with_query(matches)
    clocks = clocks_of(matches, fps)
    sources = Sources(matches, clocks, media, {})
    cuts = _cuts(rows, sources, clocks)
    digits = len(str(rows["match"].max()))
    titles = [
        f"match {number:0{digits}} {label}".strip() if number or row < len(matches) else "query"
        for row, (number, label) in enumerate(zip(rows["match"], rows["label"], strict=True))
    ]
    with writing_together([*filter(None, [result_path(result)]), *sources.files]) as outputs:
        if is_folder:
            places = rows[["recording", "start_frame", "end_frame"]].itertuples(index=False)
            names = [
                f"{title} {name} {start}-{end}".replace(" ", "_")
                for title, (name, start, end) in zip(titles, places, strict=True)
            ]
            paths = paths_in(output, names, ".webm")
            write_clips(dict(zip(map(outputs.draft, paths), cuts, strict=True)), FULL)
            return paths
        captions = [
            "".join(filter(str.isprintable, f"{title}: {name}, {cut.start_s:.1f} s"))
            for title, name, cut in zip(titles, rows["recording"], cuts, strict=True)
        ]
        query = list(range(len(matches), len(rows)))
        groups = [[*query, *own] for own in matches.groupby("match", sort=False).indices.values()]
        scenes = [Scene([cuts[at] for at in own], [captions[at] for at in own]) for own in groups]
        write_reel(outputs.draft(output), scenes)
        return [output]


def _cuts(rows: pd.DataFrame, sources: Sources, clocks: dict[str, Clock]) -> list["Cut"]:
    from cedtool.report.clips import Cut

    films: dict[str, Film] = {}
    for name in rows["recording"].unique():
        found = sources.footage(name, only_film=True)
        if found.fault:
            raise InputError(f"No clips of {name!r}: {found.fault.replace('--source', '--media')}")
        if found.views and isinstance(found.views[0], Film):
            films[name] = found.views[0]
    if bare := [name for name in rows["recording"].unique() if name not in films]:
        raise InputError(
            f"The result knows no video of {listed(bare)}. Give it with --media, or use "
            "`cedtool report`, which also plays skeletons and traces."
        )
    places = rows[["recording", "start_frame", "end_frame"]].itertuples(index=False)
    return [
        Cut(films[name], *films[name].seconds(clocks[name], np.array(span)).clip(0).tolist())
        for name, *span in places
    ]
