"""Which figures a result has. A report shows them, and `export --figure` picks one by name."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from cedtool.core import progress
from cedtool.group.summary import Observation
from cedtool.report.contents import examples_of
from cedtool.report.drawing import THEME, Plot, rendered
from cedtool.report.example_figure import examples_plot
from cedtool.report.figures import timeline_plot
from cedtool.report.kind_figures import KindFigures
from cedtool.report.page import Blobs
from cedtool.report.subject import Subject
from cedtool.report.timeline import colour_numbers, timeline_of
from cedtool.report.views import View


def result_plots(
    subject: Subject, truth: pd.DataFrame | None, views: Mapping[str, Sequence[View]]
) -> list[Plot]:
    """Of the rows that count, in the lanes and colours of all that are listed."""
    matches, clocks = subject.matches, subject.seen.clocks
    timeline = timeline_of(matches, clocks, truth)
    shown = colour_numbers(subject.listed).items()
    timeline = replace(timeline, colours={k: v for k, v in shown if k in timeline.colours})
    plots = [timeline_plot(timeline, matches)]
    if not timeline.labels:
        return plots
    kinds = KindFigures(matches, timeline, Observation.of(matches, subject.fps))
    examples = examples_of(matches, kinds.labels)
    return plots + kinds.plots() + examples_plot(matches, examples, clocks, views, kinds.noun)


def embedded(plots: Sequence[Plot], blobs: Blobs) -> list[dict[str, Any]]:
    """What assets/figures.js shows and saves."""
    figures = []
    with progress.task("Drawing figures", len(plots)) as advance:
        for plot in plots:
            svg, pdf = (blobs.add(zlib.compress(own)) for own in rendered(plot, ["svg", "pdf"]))
            texts = {"name": plot.name, "title": plot.title, "caption": plot.caption}
            figures.append(texts | {"svg": svg, "pdf": pdf, "theme": THEME})
            advance(1)
    return figures
