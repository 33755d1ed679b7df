"""`cedtool evaluate overlap|events|consistency`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from cedtool.cli.options import AsJson
from cedtool.cli.result_options import Result, ResultFps
from cedtool.cli.running import command
from cedtool.cli.tables import show_table

AllRecordings = Annotated[
    bool,
    Option(
        "--all-recordings", help="Count labelled recordings that the result never names as missed."
    ),
]


def register(app: Typer) -> None:
    group = Typer(
        no_args_is_help=True,
        help="Score a result against true labels.\n\n\b\nExample:\n"
        "  cedtool evaluate overlap matches.csv --truth labels.csv",
    )
    for one in (overlap, events, consistency):
        group.command()(one)
    app.add_typer(group, name="evaluate")


def _scoring_options(
    truth: Annotated[
        list[Path],
        Option(
            metavar="LABELS",
            help="A label table, an ELAN, BORIS or Audacity file, or a folder; repeatable.",
        ),
    ],
    label: Annotated[
        list[str] | None, Option(metavar="NAME", help="Score this true label only; repeatable.")
    ] = None,
    tier: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Read these ELAN tiers only; repeatable.")
    ] = None,
    fps: ResultFps = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .json or .parquet file for scores and curves; .csv, .tsv or .jsonl for scores.",
        ),
    ] = None,
) -> None:
    """What all three metrics take."""


@command(_scoring_options)
def overlap(
    result: Result,
    iou: Annotated[
        float, Option(metavar="X", help="A match is right when its IoU exceeds this.")
    ] = 0.5,
    top: Annotated[
        int | None,
        Option(
            metavar="K", help="Score K matches a search. Default: all, as a list of at least 10."
        ),
    ] = None,
    all_recordings: AllRecordings = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Precision, recall and average precision of ranked matches.

    \b
    Example:
      cedtool evaluate overlap matches.csv --truth labels.csv --iou 0.5
    """
    from cedtool import api

    scores = api.evaluate_overlap(
        result, iou=iou, top=top, all_recordings=all_recordings, **options
    )
    _show(scores, as_json, options["output"])


@command(_scoring_options)
def events(
    result: Result,
    threshold: Annotated[
        float, Option(metavar="X", help="The share of an event that must be covered.")
    ] = 0.5,
    all_recordings: AllRecordings = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """F1 over frames, and F1-event with its curve.

    \b
    Example:
      cedtool evaluate events detections.csv --truth coded.eaf --json
    """
    from cedtool import api

    scores = api.evaluate_events(
        result, threshold=threshold, all_recordings=all_recordings, **options
    )
    _show(scores, as_json, options["output"])


@command(_scoring_options)
def consistency(
    result: Result,
    co_occurring: Annotated[
        bool | None,
        Option(
            "--co-occurring/--exclusive",
            help="Whether a frame can have several labels. Default: as the labels show.",
        ),
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """How often the frames of matched segments have the same label.

    \b
    Example:
      cedtool evaluate consistency synchrony.csv --truth labels.csv
    """
    from cedtool import api

    scores = api.evaluate_consistency(result, co_occurring=co_occurring, **options)
    _show(scores, as_json, options["output"])


def _show(evaluation: dict[str, Any], as_json: bool, output: Path | None) -> None:
    import pandas as pd

    from cedtool.formats.evaluation_files import scores_of

    if as_json:
        print(json.dumps(evaluation))
    elif output is None and not sys.stdout.isatty():
        show_table(pd.DataFrame([scores_of(evaluation)]))
    elif output is None:
        scores = scores_of(evaluation)
        values = pd.Series(list(scores.values()), dtype=object)
        show_table(pd.DataFrame({"name": list(scores), "value": values}))
        if len(evaluation.get("per_label", ())) > 1:
            print()
            shown = ["label", "f1", "f1_event", "f1_event_auc", "found", "true"]
            show_table(pd.DataFrame(evaluation["per_label"])[shown])
