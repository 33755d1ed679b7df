"""Which figures a result has. A report shows them, and `export --figure` picks one by name."""

import zlib
from collections.abc import Callable, Mapping, Sequence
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
from cedtool.report.timeline import Timeline
from cedtool.report.views import View

ViewsOf = Callable[[list[str]], Mapping[str, Sequence[View]]]


def result_plots(
    matches: pd.DataFrame, timeline: Timeline, seen: Observation, views_of: ViewsOf | None
) -> list[Plot]:
    """`views_of` reads the recordings that it is given the names of, for the examples."""
    plots = [timeline_plot(timeline, matches)]
    if not timeline.labels:
        return plots
    kinds = KindFigures(matches, timeline, seen)
    plots += kinds.plots()
    if views_of:
        examples = examples_of(matches, kinds.labels)
        names = matches["recording"].iloc[[row for own in examples.values() for row in own]]
        views = views_of(list(names.unique()))
        plots += examples_plot(matches, examples, seen.clocks, views, kinds.noun)
    return plots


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
