"""The command-line form of `WordOptions`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cedtool.cli.options import Seed


def word_options(
    words: Annotated[
        int | None, Option(metavar="K", help="The number of words: 64, or 16 with transitions.")
    ] = None,
    transitions: Annotated[
        bool, Option("--transitions", help="Add a bin for each pair of consecutive words.")
    ] = False,
    kernel: Annotated[
        str | None,
        Option(
            metavar="adaptive|published|hard", help="How a frame weighs words. Default: adaptive."
        ),
    ] = None,
    context: Annotated[
        str | None,
        Option(
            metavar="D",
            help="Describe each frame by this much around it; 0 for none. "
            "Default: 0.15 of the minimum length.",
        ),
    ] = None,
    scale: Annotated[
        str | None,
        Option(
            metavar="group|column|none",
            help="Which columns share a scale. Default: each group with one unit.",
        ),
    ] = None,
    as_recorded: Annotated[
        bool,
        Option("--as-recorded", help="Keep differences in gain and offset between the recordings."),
    ] = False,
    describe: Annotated[
        str | None,
        Option(
            metavar="level|shape",
            help="What a word stands for. Default: level, but for one channel in `discover sd` "
            "or from --each-column, the shape of its rise and fall.",
        ),
    ] = None,
    codebook: Annotated[
        Path | None, Option(metavar="FILE", help="Apply this saved codebook, and fit none.")
    ] = None,
    as_words: Annotated[
        bool, Option("--as-words", help="The columns already are word weights.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """How features become words."""
