"""The help of the `discover` and `motifs` commands and of `train`, and what they print."""

from typing import TYPE_CHECKING, Annotated

import typer

from cedtool.cli.running import ALARM, NOT_PROVEN, REQUIRED, Given, command
from cedtool.cli.tables import show_table
from cedtool.cli.timeline import show_timeline

if TYPE_CHECKING:
    import pandas as pd

    from cedtool.motifs.apply import MotifApplication
    from cedtool.motifs.fit import MotifFit
    from cedtool.motifs.predict import MotifPrediction


def _conclude(matches: "pd.DataFrame", given: Given) -> None:
    """Print the matches unless they went to a file, and exit with 3 if they are not proven."""
    if given["output"] is None and "-" not in given.values():
        show_table(matches)
        show_timeline(matches)
    if not matches.attrs["cedtool"].get("finished", True):
        raise typer.Exit(NOT_PROVEN)


@command("discover kinds")
def _kinds(occurrences: "pd.DataFrame", given: Given) -> None:
    """Find the kinds of event in a study, and every occurrence of each.

    It chooses the number of kinds and their lengths, and says what it chose.

    \b
    Examples:
      cedtool discover kinds take1.csv take2.csv -o kinds.parquet --summary counts.csv
      cedtool discover kinds mice/*.csv --fps 30 --every-frame -o ethogram.parquet
    """
    _conclude(occurrences, given)


@command("discover ced")
def _ced(matches: "pd.DataFrame", given: Given) -> None:
    """Find the events that recordings share, or the repeats in one.

    \b
    Example:
      cedtool discover ced take1.csv take2.csv --min-length 4s -o matches.parquet
    """
    _conclude(matches, given)


@command("discover sd")
def _sd(matches: "pd.DataFrame", given: Given) -> None:
    """Find what people do together, who leads, and whether it is more than chance.

    lag_s is how late a segment's movement is after the first recording's: above 0, the first leads.

    \b
    Examples:
      cedtool discover sd leader.csv follower.csv --max-lag 2s --surrogates 199
      cedtool discover sd mea/*.txt --each-column --fps 25 --max-lag 5s --summary pairs.csv
    """
    _conclude(matches, given)


@command("synchrony")
def _synchrony(pairs: "pd.DataFrame", given: Given) -> None:
    """Test whether people move together over a whole session, and who leads.

    At a lag_s above 0, the first leads. Several sessions are also tested as a study, against false
    partners.

    \b
    Examples:
      cedtool synchrony leader.csv follower.csv --max-lag 2s
      cedtool synchrony mea/*.txt --each-column --fps 25 --max-lag 5s -o pairs.parquet
    """
    if given["output"] is None and "-" not in given.values():
        show_table(pairs)


@command("discover vs")
def _vs(matches: "pd.DataFrame", given: Given) -> None:
    """Find the segments most like a query.

    By default a match is from 2/3 to 3/2 as long as the query.

    \b
    Example:
      cedtool discover vs take1.csv take2.csv take3.csv --from 2s --to 8s
    """
    _conclude(matches, given)


@command("discover ed")
def _ed(matches: "pd.DataFrame", given: Given) -> None:
    """Find the events that a model was trained on.

    Gives every detection above the model's threshold. --min-score moves that limit, and --top K
    gives the K best of each label, also below it. The lengths default to those that it learnt.

    \b
    Example:
      cedtool discover ed take3.csv --model model.json -o detections.csv
    """
    _conclude(matches, given)


@command("discover unusual")
def _unusual(
    stretches: "pd.DataFrame",
    given: Given,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help=f"Exit with {ALARM} if anything is unusual.")
    ] = False,
) -> None:
    """Find the stretches that a model of motifs, kinds or states does not explain.

    \b
    Example:
      cedtool discover unusual today.csv --model model --false-alarm-every 30d --exit-code
    """
    _conclude(stretches, given)
    if exit_code and len(stretches):
        raise typer.Exit(ALARM)


@command("train", output=REQUIRED)
def _train(_model: object, _given: Given) -> None:
    """Learn detectors of labelled events, for `discover ed`.

    Give fully coded recordings, or a few examples such as a report's review saves.

    \b
    Example:
      cedtool train take1.csv take2.csv --labels labels.csv --label squat -o model.json
    """


@command("teach")
def _teach(_answers: object, _given: Given) -> None:
    """Code a study in minutes: a page plays clips, and learns from each answer.

    Each answer is saved at once. End with Finish or Ctrl-C; the same command goes on.

    \b
    Example:
      cedtool teach mice/*.csv --fps 30 -o review.csv --save-model model.json
    """


@command("suggest")
def _suggest(clips: "pd.DataFrame", given: Given) -> None:
    """List the clips whose labels would teach the most.

    \b
    Example:
      cedtool suggest take1.csv take2.csv --labels review.csv --top 20 -o clips.parquet
    """
    _conclude(clips, given)


@command("motifs fit")
def _fit(fitted: "MotifFit", given: Given) -> None:
    """Find the motifs of count tables, event lists, recordings or a fixed camera's video.

    \b
    Example:
      cedtool motifs fit counts.parquet --length 5 -o model
    """
    if given["output"] is None:
        show_table(fitted.summary)


@command("motifs apply")
def _apply(
    found: "MotifApplication",
    given: Given,
    by_step: Annotated[
        bool, typer.Option("--by-step", help="Print how badly each step is explained instead.")
    ] = False,
) -> None:
    """Find a model's motifs in new data, and the moments that they do not explain.

    \b
    Example:
      cedtool motifs apply tuesday.mp4 --model model -o tuesday
    """
    if by_step:
        show_table(found.steps)
    else:
        _conclude(found.matches, given)


@command("motifs predict")
def _predict(predicted: "MotifPrediction", given: Given) -> None:
    """Predict the words of each step from the steps before it, and score the predictions.

    \b
    Example:
      cedtool motifs predict today.csv --model model --last 0
    """
    if given["output"] is None:
        show_table(predicted.steps if given["by_step"] else predicted.words)
