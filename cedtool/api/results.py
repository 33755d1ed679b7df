"""The commands that take a result: scoring, grouping, comparing, showing and exporting it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from cedtool.api.signatures import command, naming_keywords
from cedtool.compare.options import Compare
from cedtool.evaluate.options import (
    EvaluateConsistency,
    EvaluateEvents,
    EvaluateKinds,
    EvaluateOverlap,
)
from cedtool.group.options import Group
from cedtool.report.options import Export, Report

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cedtool.io.inputs import Inputs
    from cedtool.io.results import ResultSource
    from cedtool.report.shown_results import Shown


@command(EvaluateOverlap)
def evaluate_overlap(options: EvaluateOverlap) -> dict[str, Any]:
    """Score ranked matches. One is right when its IoU with an unclaimed true one exceeds `iou`.

    Returns
    -------
    dict
        JSON values: `ap`, `precision_at_1`, `precision`, `recall`, a `curve` and the details.
    """
    from cedtool.evaluate.scoring import score_overlap

    return score_overlap(options)


@command(EvaluateEvents)
def evaluate_events(options: EvaluateEvents) -> dict[str, Any]:
    """Score each row of a result as an event. Several labels are scored apart, then averaged.

    Returns
    -------
    dict
        JSON values: `f1` over frames, `f1_event` at `threshold`, `f1_event_auc`, the mean of its
        `curve`, and the same `per_label`.
    """
    from cedtool.evaluate.scoring import score_detections

    return score_detections(options)


@command(EvaluateConsistency)
def evaluate_consistency(options: EvaluateConsistency) -> dict[str, Any]:
    """Score how often the frames of matched segments have the same true label.

    The occurrences of one group or motif count as one match.

    Returns
    -------
    dict
        JSON values: `consistency`, `chance` (that of whole recordings), a `curve` and the details.
    """
    from cedtool.evaluate.scoring import score_consistency

    return score_consistency(options)


@command(EvaluateKinds)
def evaluate_kinds(options: EvaluateKinds) -> dict[str, Any]:
    """Score kinds that were found without labels, after pairing them with the true ones.

    Returns
    -------
    dict
        JSON values: `event_f1` with its `precision` and `recall`, `ami` over the labelled frames,
        and under `scored_as` the true label of each kind.
    """
    from cedtool.evaluate.scoring import score_kinds

    return score_kinds(options)


@command(Compare)
def compare(options: Compare) -> "pd.DataFrame":
    """Test whether groups or conditions differ, with the recording or subject as the unit.

    Returns
    -------
    pandas.DataFrame
        One row per `label` and `measure`, with each group's mean, `effect_size` and its interval,
        `p_value`, and `q_value`, which controls false discoveries over the labels of a measure.
    """
    from cedtool.compare.comparison import compare_groups

    return compare_groups(options)


@command(Group)
def group(options: Group) -> "pd.DataFrame":
    """Sort matches into kinds of event. Segments that have a label keep it.

    Returns
    -------
    pandas.DataFrame
        A match table with one row per occurrence, and `label` and `typical`.
    """
    from cedtool.group.grouping import group_result

    return group_result(options)


def summarise_groups(groups: "ResultSource", *, bin: str | None = None) -> "pd.DataFrame":
    """Count and time the occurrences of each label.

    Parameters
    ----------
    groups : ResultSource
        A match table with labels.
    bin : str, optional
        Count in bins of this length, such as "5m".

    Returns
    -------
    pandas.DataFrame
        A row for every recording and label, zeros included.
    """
    from cedtool.group.summary import summarise

    with naming_keywords():
        checked = Group(groups, bin=bin)
        return summarise(checked.result, checked.bin)


def figure(
    result: "Shown", name: str | None = None, *, source: "Inputs | None" = None, **options: Any
) -> "Figure":
    """Draw one figure of a result, a comparison or an evaluation.

    Parameters
    ----------
    result : Shown
        What another function returned, or its file.
    name : str, optional
        As `figure` of `export`, such as "ethogram". Default: the first that the result has.
    source : Inputs, optional
        For "examples": the recordings, if they were arrays or have moved.
    **options
        `top`, `truth`, `moments`, `width` and `fps`, as for `export`.

    Returns
    -------
    matplotlib.figure.Figure
        It shows in a notebook, and `savefig` writes it.
    """
    from cedtool.report.export_pictures import drawn_figure

    with naming_keywords(Export):
        return drawn_figure(Export(result, output="-", figure=name, **options), source)


@command(Report)
def report(options: Report) -> str:
    """Make a web page that shows a result and plays its matches, offline.

    Returns
    -------
    str
        The page. In a notebook it shows inline.
    """
    from cedtool.report.reporting import write_report

    return write_report(options)


@command(Export)
def export(options: Export) -> list[Path]:
    """Write a result for an annotation tool, as clips, or as a figure.

    By default the media are those that were searched, or that lie beside them.

    Returns
    -------
    list of pathlib.Path
        The files written.
    """
    from cedtool.report.exporting import export_result

    return export_result(options)
