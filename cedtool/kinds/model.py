"""What a study's kinds are, in a form that finds them in other recordings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.effort import Effort, in_parallel
from cedtool.kinds.descriptions import Descriptions
from cedtool.kinds.examples import Examples
from cedtool.kinds.study import Study
from cedtool.segment.cutter import Cutter
from cedtool.segment.series import Series
from cedtool.signal.scaling import Scaling

_AT_ONCE = 1024  # events


@dataclass(frozen=True, eq=False)
class EventModel:
    """The `cutter` finds events on the axes of the `scaling`, and the `examples` label them."""

    scaling: Scaling
    idle_limit: float
    cutter: Cutter
    examples: Examples

    @property
    def shape(self) -> tuple[int, int]:
        return self.scaling.width, len(self.examples.reaches)

    def measured(self, values: Floats) -> Bools:
        return self.scaling.apply(values, calibrates=False).measured

    def occurrences(self, values: Floats) -> tuple[Ints, Floats]:
        """Rows of start, end and kind in one recording, and their scores."""
        effort = Effort()
        with threadpool_limits(1):  # the same digits on any number of cores
            study = Study.of([values], self.scaling, effort, self.idle_limit)
            spans = self.cutter.cut(study.series, effort).spans.astype(np.int64)
            kinds, scores, _ = labelled(self.examples, study.series, spans, self.cutter, effort)
        return np.column_stack([study.located(spans)[:, 1:], kinds])[kinds >= 0], scores[kinds >= 0]

    def as_plain(self) -> dict[str, Any]:
        from cedtool.kinds.storage import stored_model

        return stored_model(self)

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        raise NotImplementedError


def labelled(
    examples: Examples, series: Series, spans: Ints, cutter: Cutter, effort: Effort
) -> tuple[Ints, Floats, Floats]:
    """`Examples.labelled` for any number of spans."""

    def work(own: Ints, _effort: Effort) -> tuple[Ints, Floats, Floats]:
        return examples.labelled(Descriptions.of(series, own, cutter.usual_length))

    batches = [spans[first : first + _AT_ONCE] for first in range(0, len(spans), _AT_ONCE)]
    none = np.empty(0, np.int64), np.empty(0), np.empty(0)
    kinds, scores, nearest = zip(none, *in_parallel(work, batches, effort), strict=True)
    return np.concatenate(kinds), np.concatenate(scores), np.concatenate(nearest)
