"""The options of `train` and `discover ed`."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.errors import UsageError
from cedtool.core.options import Jobs, LengthOptions, Option, PathName, choice, destination, flag_of
from cedtool.discover.options import SearchOptions
from cedtool.io.options import LABELS, ExcludeOptions, Label, ReadOptions, Recordings, Tier
from cedtool.words.options import WordOptions

if TYPE_CHECKING:
    from cedtool.detect.models import AnyModel
    from cedtool.io.labels import LabelSource
    from cedtool.models.saved import HeldModel


class Train(LengthOptions, ExcludeOptions, WordOptions, ReadOptions):
    COMMAND: ClassVar[str] = "train"

    inputs: Recordings
    _: KW_ONLY
    labels: Annotated["LabelSource", LABELS]
    output: Annotated[PathName | None, destination("MODEL", "The model, one JSON file.")] = None
    label: Label = None
    tier: Tier = None
    method: Annotated[
        str | None,
        choice(
            ("kernel", "svm"),
            "The detector. Default: kernel, but the paper's svm for word files or word options.",
        ),
    ] = None
    unlabelled: Annotated[
        str | None,
        choice(
            ("background", "unknown", "alike"),
            "Unlabelled time is free of events, may hide some, or is like the labelled time. "
            "Default: the data decide.",
        ),
    ] = None
    jobs: Jobs = None

    @property
    def word_options(self) -> list[str]:
        return [name for name in self.given(WordOptions) if name != "seed"]

    def check(self) -> None:
        if self.method == "kernel" and self.word_options:
            flag = flag_of(self.word_options[0])
            raise UsageError(f"{flag} has no effect with --method kernel. Leave one of them out.")
        if self.unlabelled not in (None, "background") and (
            self.method == "svm" or self.word_options
        ):
            raise UsageError(
                f"--unlabelled {self.unlabelled} needs --method kernel, and no word options."
            )


class DiscoverEd(SearchOptions):
    COMMAND: ClassVar[str] = "discover ed"

    inputs: Recordings
    _: KW_ONLY
    model: Annotated[
        "PathName | AnyModel | HeldModel", Option("FILE", "What `train` or `discover kinds` saved.")
    ]
    label: Label = None
