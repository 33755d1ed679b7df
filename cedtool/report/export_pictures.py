"""The part of `export` that people look at: figures for a paper, and video clips."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cedtool.core.atomic import STANDARD_STREAM, writing, writing_together
from cedtool.core.errors import InputError, UsageError
from cedtool.core.paths import file_names
from cedtool.io.inputs import Inputs
from cedtool.io.labels import media_zero_s
from cedtool.io.recording_names import listed
from cedtool.io.results import clocks_of, searched_files
from cedtool.report.footage import Sources
from cedtool.report.options import Export
from cedtool.report.shown_results import Shown, kind_of, load_rows, result_path
from cedtool.report.subject import Subject
from cedtool.report.timeline import with_query
from cedtool.report.views import Film, SoundView

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cedtool.report.drawing import Plot

_log = logging.getLogger(__name__)


def best_of(result: Shown, top: int | None) -> pd.DataFrame:
    """The rows of a result's first `top` matches."""
    if kind_of(result) != "matches":
        raise UsageError(
            "This result holds no segments. Export it as a figure (.svg, .png or .pdf), or give "
            "a match table."
        )
    return _best(load_rows(result)[0], top)


def _best(matches: pd.DataFrame, top: int | None) -> pd.DataFrame:
    return matches[matches["match"].isin(matches["match"].unique()[:top])].reset_index(drop=True)


def paths_in(folder: Path, names: Sequence[str], extension: str) -> list[Path]:
    """A file for each name, which every system accepts."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give -o a folder to write into.")
    return [folder / (stem + extension) for stem in file_names(names)]


def export_figure(options: Export, extension: str, is_folder: bool) -> list[Path]:
    """One figure of a result, a comparison or an evaluation, as "svg", "png" or "pdf"."""
    from cedtool.report.drawing import drawn, rendered

    output = Path(options.output)
    if is_folder:
        raise UsageError(f"A figure is one file. Write -o figure.{extension}.")
    subject = Subject.load(options.result, options.moments, options.fps)
    figure = rendered(drawn(_plot(subject, options, options.media), options.width), extension)
    with writing(output, subject.files) as stream:
        stream.write(figure)
    return [output]


def drawn_figure(options: Export, source: "Inputs | None") -> "Figure":
    from cedtool.report.drawing import drawn

    subject = Subject.load(options.result, options.moments, options.fps)
    return drawn(_plot(subject, options, source), options.width)


def _plot(subject: Subject, options: Export, source: "Inputs | None") -> "Plot":
    """The one that the options name."""
    from cedtool.report.plots import plots_of

    name = (options.figure or "").strip().lower()
    if options.media and name != "examples":
        raise UsageError("Of the figures, only the examples take --media. Leave it out.")
    if (subject.pairs or not subject.has_rows) and (options.truth is not None or options.top):
        raise UsageError("--truth and --top apply to a result, not to its scores or tests.")
    if subject.pairs and not any(row["profile"] for row in subject.pairs.rows):
        raise InputError(
            "Only a .parquet result of synchrony holds what its figures show. "
            "Run it with -o pairs.parquet."
        )
    subject.add_truth(options.truth)
    subject.files += searched_files(subject.matches)
    if subject.has_rows:
        subject.matches = _best(subject.matches, options.top)
    if name == "examples":
        subject.add_footage(sources := Sources(subject.listed, subject.seen.clocks, source, {}))
        subject.files += sources.files
        for own in subject.matches["recording"].unique():
            if own in subject.faults and not subject.views[own]:
                fault = subject.faults[own].replace("--source", "--media (in Python, `source`)")
                raise InputError(f"No examples of {own!r}: {fault}")
    plots = plots_of(subject)
    if not (fitting := [plot for plot in plots if _answers_to(plot.name, name)]):
        raise UsageError(_no_such_figure(name, [plot.name for plot in plots]))
    return fitting[0]


def _answers_to(own: str, asked: str) -> bool:
    """An ethogram is a timeline, and `comparison-rate` is also `comparison` and `rate`."""
    return asked in ("", own, *own.split("-", 1)) or (asked, own) == ("timeline", "ethogram")


def _no_such_figure(name: str, names: list[str]) -> str:
    if not names:
        return "These scores have no curves to draw. Use report to see them."
    choices = listed([*names, "examples"] if "ethogram" in names else names, 20)
    hint = " For a comparison, export what compare wrote." * (
        name.startswith("comparison") and not names[0].startswith("comparison")
    )
    return f"--figure: this result has no figure {name!r}. Choose from {choices}.{hint}"


def export_clips(options: Export, container: str, is_folder: bool) -> list[Path]:
    """In a folder, a clip or a WAV for each row. In one file, each match in turn, side by side."""
    from cedtool.io.media.sound import open_sound
    from cedtool.report.clips import FULL, Cut, SideBySide, write_clips, write_reel

    result, output = options.result, Path(options.output)
    if not is_folder and (output == STANDARD_STREAM or (output.exists() and not output.is_file())):
        raise UsageError(f"{output}: a video cannot be piped. Give a file or a folder.")
    matches = best_of(result, options.top)
    if matches.empty:
        _log.warning("The result holds no match, so there is no clip to write.")
        return []
    rows, clocks = with_query(matches), clocks_of(matches, options.fps)
    sources = Sources(matches, clocks, options.media, {})
    played, cuts, heard = _played(rows, sources), [], {}
    places = list(rows[["recording", "start_frame", "end_frame"]].itertuples(index=False))
    for row, (name, *span) in enumerate(places):
        view, clock = played[name], clocks[name]
        times = view.seconds(clock, np.array(span))
        if isinstance(view, Film):
            cuts.append(Cut(view, *times.clip(0).tolist()))
        elif not is_folder or clock.fps is None:
            cure = "Give --fps" if is_folder else "Give -o a folder, for a WAV file of each row"
            raise UsageError(f"{name!r} has a sound and no video. {cure}.")
        else:
            heard[row] = view.path, times - media_zero_s(float(clock.seconds(0)))
    digits = len(str(rows["match"].max()))
    titles = [
        f"match {number:0{digits}} {label}".strip() if number or row < len(matches) else "query"
        for row, (number, label) in enumerate(zip(rows["match"], rows["label"], strict=True))
    ]
    with writing_together([*filter(None, [result_path(result)]), *sources.files]) as outputs:
        if is_folder:
            names = [
                f"{title} {name} {start}-{end}".replace(" ", "_")
                for title, (name, start, end) in zip(titles, places, strict=True)
            ]
            paths = paths_in(output, names, f".{container}")
            filmed = [outputs.draft(path) for row, path in enumerate(paths) if row not in heard]
            write_clips(dict(zip(filmed, cuts, strict=True)), FULL, container)
            for row, (sound, times) in heard.items():
                paths[row] = paths[row].with_suffix(".wav")
                with outputs.open(paths[row]) as stream:
                    stream.write(open_sound(sound).wav_of(*times))
            return paths
        captions = [
            "".join(filter(str.isprintable, f"{title}: {name}, {cut.start_s:.1f} s"))
            for title, name, cut in zip(titles, rows["recording"], cuts, strict=True)
        ]
        query = list(range(len(matches), len(rows)))
        groups = [[*query, *own] for own in matches.groupby("match", sort=False).indices.values()]
        scenes = [
            SideBySide([cuts[at] for at in own], [captions[at] for at in own]) for own in groups
        ]
        write_reel(outputs.draft(output), scenes, container)
        return [output]


def _played(rows: pd.DataFrame, sources: Sources) -> dict[str, Film | SoundView]:
    names = rows["recording"].unique()
    played = {name: view for name in names if (view := sources.medium(name))}
    if bare := [name for name in names if name not in played]:
        raise InputError(
            f"The result knows no video or sound of {listed(bare)}. Give it with --media, or use "
            "`cedtool report`, which also plays skeletons and traces."
        )
    return played
