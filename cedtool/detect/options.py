"""The options of `train` and `discover ed`."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.options import Jobs, LengthOptions, Option, PathName, destination
from cedtool.discover.options import SearchOptions
from cedtool.io.options import LABELS, ExcludeOptions, Label, ReadOptions, Recordings, Tier
from cedtool.words.options import WordOptions

if TYPE_CHECKING:
    from cedtool.detect.models import AnyModel
    from cedtool.io.labels import LabelSource


@dataclass(frozen=True)
class Train(LengthOptions, ExcludeOptions, WordOptions, ReadOptions):
    COMMAND: ClassVar[str] = "train"

    inputs: Recordings
    _: KW_ONLY
    labels: Annotated["LabelSource", LABELS]
    output: Annotated[PathName | None, destination("MODEL", "The model, one JSON file.")] = None
    label: Label = None
    tier: Tier = None
    jobs: Jobs = None


@dataclass(frozen=True)
class DiscoverEd(SearchOptions):
    COMMAND: ClassVar[str] = "discover ed"

    inputs: Recordings
    _: KW_ONLY
    model: Annotated[
        "PathName | AnyModel", Option("FILE", "What `train` or `discover kinds` saved.")
    ]
    label: Label = None
