"""The options of `discover unusual`."""

from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.options import Option, TableOutput, duration
from cedtool.motifs.options import MotifOptions

if TYPE_CHECKING:
    from cedtool.unusual.command import WatchingModel


class DiscoverUnusual(MotifOptions, kw_only=True):
    COMMAND: ClassVar[str] = "discover unusual"

    model: Annotated[
        "WatchingModel", Option("FILE|DIR", "What `discover kinds` or `motifs fit` saved.")
    ]
    false_alarm_every: Annotated[
        str | None,
        duration(
            "Allow one false alarm in this long, such as 30d. Default: the training's length."
        ),
    ] = None
    output: TableOutput = None
