"""The options that say how features become words."""

from typing import TYPE_CHECKING, Annotated

from cedtool.core.errors import UsageError
from cedtool.core.options import Option, Options, PathName, Seed, choice, duration, flag_of, switch

if TYPE_CHECKING:
    from cedtool.words.codebook import Codebook

KERNELS = ("adaptive", "published", "hard")
SCALINGS = ("group", "column", "none")
FITTING = ("words", "transitions", "kernel", "context", "scale", "describe", "as_recorded")
OF_LEVELS = ("transitions", "kernel", "scale")
_MOST_BINS = 20_000

AsRecorded = Annotated[bool, switch("Keep differences in gain and offset between the recordings.")]


class WordOptions(Options, kw_only=True):
    SECTION = "Word options"

    words: Annotated[
        int | None,
        Option("K", "The number of words: 64, or 16 with transitions.", within=(2, _MOST_BINS)),
    ] = None
    transitions: Annotated[bool, switch("Add a bin for each pair of consecutive words.")] = False
    kernel: Annotated[
        str | None, choice(KERNELS, "How a frame weighs words. Default: adaptive.")
    ] = None
    context: Annotated[
        str | None,
        duration(
            "Describe each frame by this much around it; 0 for none. "
            "Default: 0.15 of the minimum length."
        ),
    ] = None
    scale: Annotated[
        str | None,
        choice(SCALINGS, "Which columns share a scale. Default: each group with one unit."),
    ] = None
    as_recorded: AsRecorded = False
    describe: Annotated[
        str | None,
        choice(
            ("level", "shape"),
            "What a word stands for. Default: level, but for one channel in `discover sd` or from "
            "--each-column, the shape of its rise and fall.",
        ),
    ] = None
    codebook: Annotated[
        "PathName | Codebook | None", Option("FILE", "Apply this saved codebook, and fit none.")
    ] = None
    as_words: Annotated[bool, switch("The columns already are word weights.")] = False
    seed: Seed = 0

    def check(self) -> None:
        if self.transitions and (self.words or 0) ** 2 > _MOST_BINS:
            most = int(_MOST_BINS**0.5)
            raise UsageError(f"--words: {self.words} is out of range. Give 2 to {most}.")
        for is_given, cause, others in (
            (self.describe == "shape", "--describe shape", OF_LEVELS),
            (self.as_words, "--as-words", (*FITTING, "codebook")),
            (self.codebook is not None, "--codebook", FITTING[:-1]),
        ):
            if is_given and (idle := self.given(*others)):
                raise UsageError(
                    f"{flag_of(next(iter(idle)))} has no effect with {cause}. Leave one out."
                )
