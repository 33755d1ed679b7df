"""The help of the commands that take a result, and what they print."""

import json
import sys
from typing import TYPE_CHECKING, Any

from cedtool.cli.running import REQUIRED, AsJson, Given, command
from cedtool.cli.tables import show_table

if TYPE_CHECKING:
    import pandas as pd


def _show_scores(evaluation: dict[str, Any], given: Given, as_json: bool) -> None:
    import pandas as pd

    from cedtool.evaluate.files import scores_of

    scores = scores_of(evaluation)
    if as_json:
        print(json.dumps(evaluation))
    elif given["output"] is None and not sys.stdout.isatty():
        show_table(pd.DataFrame([scores]))
    elif given["output"] is None:
        values = pd.Series(list(scores.values()), dtype=object)
        show_table(pd.DataFrame({"name": list(scores), "value": values}))
        if len(evaluation.get("per_label", ())) > 1:
            print()
            shown = ["label", "f1", "f1_event", "f1_event_auc", "found", "true"]
            show_table(pd.DataFrame(evaluation["per_label"])[shown])


@command("evaluate overlap")
def _overlap(evaluation: dict[str, Any], given: Given, as_json: AsJson = False) -> None:
    """Precision, recall and average precision of ranked matches.

    \b
    Example:
      cedtool evaluate overlap matches.csv --truth labels.csv --iou 0.5
    """
    _show_scores(evaluation, given, as_json)


@command("evaluate events")
def _events(evaluation: dict[str, Any], given: Given, as_json: AsJson = False) -> None:
    """F1 over frames, and F1-event with its curve.

    \b
    Example:
      cedtool evaluate events detections.csv --truth coded.eaf --json
    """
    _show_scores(evaluation, given, as_json)


@command("evaluate consistency")
def _consistency(evaluation: dict[str, Any], given: Given, as_json: AsJson = False) -> None:
    """How often the frames of matched segments have the same label.

    \b
    Example:
      cedtool evaluate consistency synchrony.csv --truth labels.csv
    """
    _show_scores(evaluation, given, as_json)


@command("evaluate kinds")
def _kinds(evaluation: dict[str, Any], given: Given, as_json: AsJson = False) -> None:
    """Event F1 and adjusted mutual information of kinds that were found without labels.

    \b
    Example:
      cedtool evaluate kinds kinds.parquet --truth labels.csv
    """
    _show_scores(evaluation, given, as_json)


@command("compare")
def _compare(table: "pd.DataFrame", given: Given) -> None:
    """Test whether groups or conditions differ in kinds, detections, motifs or synchrony.

    \b
    Example:
      cedtool compare kinds.parquet --design design.csv --by treatment
    """
    if given["output"] is None and given["summary"] != "-":
        show_table(table)


@command("group")
def _group(table: "pd.DataFrame", given: Given) -> None:
    """Sort matches into kinds of event, and count them.

    \b
    Example:
      cedtool group matches.parquet -o groups.csv --summary counts.csv
    """
    if given["output"] is None and given["summary"] != "-":
        show_table(table)


@command("report", output=REQUIRED)
def _report(_page: str, _given: Given) -> None:
    """Write a web page that shows a result and plays its matches, offline.

    \b
    Example:
      cedtool report matches.parquet -o report.html
    """


@command("export")
def _export(_written: object, _given: Given) -> None:
    """Write a result for an annotation tool, as a label table, as clips, or as a figure.

    \b
    Example:
      cedtool export matches.parquet -o matches.eaf
      cedtool export matches.parquet -o clips/ --format clips --top 3
    """
