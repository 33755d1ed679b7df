"""`cedtool motifs`: overlapping recurring activities."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from cedtool.cli.options import Inputs, Jobs, TableOutput
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command
from cedtool.cli.tables import show_table
from cedtool.cli.timeline import show_timeline
from cedtool.cli.word_options import word_options

Model = Annotated[Path, Option(metavar="DIR", help="The folder that `motifs fit` wrote.")]
WordColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="The column that names each event; 1 or 2 with no header."),
]


def register(app: Typer) -> None:
    steps = Typer(no_args_is_help=True)
    steps.callback()(motifs)
    for step in (fit, apply, predict):
        steps.command()(step)
    app.add_typer(steps, name="motifs")


def motifs() -> None:
    """Find activities that recur and overlap, their number and their times.

    \b
    Example:
      cedtool motifs fit spikes.csv --length 1s -o model
    """


def sampler_options(
    sampler: Annotated[
        str | None,
        Option(metavar="robust|published", help="published has no background and no search moves."),
    ] = None,
    chains: Annotated[int, Option(metavar="N", help="Independent searches.")] = 4,
    rounds: Annotated[
        int | None, Option(metavar="N", help="Rounds of search per chain: 20, or 60 if published.")
    ] = None,
    sweeps: Annotated[int, Option(metavar="N", help="Samples to average after the search.")] = 12,
    alpha: Annotated[
        float | None, Option(metavar="X", help="How readily occurrences open, per step.")
    ] = None,
    gamma: Annotated[float, Option(metavar="X", help="How readily motifs open.")] = 1.0,
    eta: Annotated[
        float | None, Option(metavar="X", help="The prior count of each word at each lag.")
    ] = None,
) -> None:
    """The sampler's settings."""


@command(sampler_options, word_options, reading_options)
def fit(
    inputs: Inputs,
    length: Annotated[
        str, Option(metavar="N|D", help="The longest motif: a number of steps, or a duration.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="The model's folder. A stopped fit resumes."),
    ] = None,
    step: Annotated[
        str | None, Option(metavar="D", help="The duration of a step. The run states its default.")
    ] = None,
    max_speed: Annotated[
        float,
        Option(metavar="X", help="Let occurrences be up to X times faster or slower, as with 1.5."),
    ] = 1.0,
    weights: Annotated[
        bool, Option("--weights", help="Whole numbers are amounts in some unit, not counts.")
    ] = False,
    word_column: WordColumn = None,
    topics: Annotated[
        int | None, Option(metavar="K", help="The size of a video's vocabulary.")
    ] = None,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Find the motifs of count tables, event lists, recordings or a fixed camera's video.

    \b
    Example:
      cedtool motifs fit counts.parquet --length 5 -o model
    """
    from cedtool.api.motifs.fitting import motifs_fit

    fitted = motifs_fit(
        inputs,
        length=length,
        output=output,
        step=step,
        max_speed=max_speed,
        weights=weights,
        word_column=word_column,
        topics=topics,
        jobs=jobs,
        **options,
    )
    if output is None:
        show_table(fitted.summary)


@command(reading_options)
def apply(
    inputs: Inputs,
    model: Model,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="A folder. Default: print the match table."),
    ] = None,
    by_step: Annotated[
        bool, Option("--by-step", help="Print how badly each step is explained instead.")
    ] = False,
    word_column: WordColumn = None,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Find a model's motifs in new data, and the moments that they do not explain.

    \b
    Example:
      cedtool motifs apply tuesday.mp4 --model model -o tuesday
    """
    from cedtool.api.motifs.inference import motifs_apply

    found = motifs_apply(
        inputs, model=model, output=output, word_column=word_column, jobs=jobs, **options
    )
    if by_step:
        show_table(found.steps)
    elif output is None:
        show_table(found.matches)
        show_timeline(found.matches)


@command(reading_options)
def predict(
    inputs: Inputs,
    model: Model,
    output: TableOutput = None,
    history: Annotated[
        int | None,
        Option(metavar="N", help="Predict from this many steps: 29, or the motif length if more."),
    ] = None,
    last: Annotated[
        int | None,
        Option(metavar="N", help="Only the last N steps and the next; 0 for the next alone."),
    ] = None,
    by_step: Annotated[
        bool, Option("--by-step", help="One row per step, with its score, not one per word.")
    ] = False,
    word_column: WordColumn = None,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Predict the words of each step from the steps before it, and score the predictions.

    \b
    Example:
      cedtool motifs predict today.csv --model model --last 0
    """
    from cedtool.api.motifs.inference import motifs_predict

    predicted = motifs_predict(
        inputs,
        model=model,
        output=output,
        history=history,
        last=last,
        by_step=by_step,
        word_column=word_column,
        jobs=jobs,
        **options,
    )
    if output is None:
        show_table(predicted.steps if by_step else predicted.words)
