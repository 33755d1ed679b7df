"""Which figures a result has. A report shows them, and `export --figure` picks one by name."""

import zlib
from dataclasses import replace
from typing import Any

from cedtool.core import progress
from cedtool.group.summary import Observation
from cedtool.report.actograms import actogram_plots
from cedtool.report.comparison_figures import comparison_plots
from cedtool.report.contents import examples_of
from cedtool.report.drawing import THEME, Plot, drawn, rendered
from cedtool.report.example_figure import examples_plot
from cedtool.report.figures import curves_plots, timeline_plot
from cedtool.report.kind_figures import KindFigures
from cedtool.report.moment_figures import session_plots
from cedtool.report.pair_figures import pair_plots
from cedtool.report.subject import Subject
from cedtool.report.timeline import timeline_of

_MOST_NUMBERED = 100  # figures of pairs, or of sessions, in a page


def plots_of(subject: Subject) -> list[Plot]:
    """Those of the rows draw the ones that count, in the lanes and colours of all."""
    plots = [plot for at in enumerate(subject.evaluations, 1) for plot in curves_plots(*at)]
    plots += comparison_plots(subject.comparison) if subject.comparison else []
    plots += pair_plots(subject.pairs) if subject.pairs else []
    if not subject.has_rows:
        return plots
    matches, clocks, views = subject.matches, subject.seen.clocks, subject.views
    timeline, colours = (
        timeline_of(matches, clocks, subject.truth, subject.seen.gaps),
        subject.timeline.colours,
    )
    timeline = replace(timeline, colours={k: colours[k] for k in colours if k in timeline.colours})
    seen = Observation.of(matches, subject.fps, subject.zone)
    plots += [timeline_plot(timeline, matches), *session_plots(timeline, matches)]
    plots += actogram_plots(matches, timeline, seen)
    if not timeline.labels:
        return plots
    kinds = KindFigures(matches, timeline, seen, subject.truth)
    examples = examples_of(matches, kinds.labels, clocks, views)
    return plots + kinds.plots() + examples_plot(matches, examples, clocks, views, kinds.noun)


def embedded(subject: Subject) -> dict[str, Any]:
    """What assets/figures.js shows and saves, by name. The page has a timeline of its own."""
    plots, figures = plots_of(subject), {}
    with progress.task("Drawing figures", len(plots)) as advance:
        for plot in plots:
            number = plot.name.partition("-")[2]
            if plot.name != "timeline" and not (number.isdigit() and int(number) > _MOST_NUMBERED):
                figure = drawn(plot)
                figures[plot.name] = {
                    "name": plot.name,
                    "title": plot.title,
                    "caption": plot.caption,
                    "svg": zlib.compress(rendered(figure, "svg")),
                    "pdf": zlib.compress(rendered(figure, "pdf", warns=False)),
                    "shape": figure.get_figwidth() / figure.get_figheight(),
                    "theme": THEME,
                }
            advance(1)
    return figures
