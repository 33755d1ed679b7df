"""What a study's kinds are, in a form that finds them in other recordings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.effort import Effort, one_blas_thread
from cedtool.core.plain_values import as_plain, floats, reading
from cedtool.kinds.examples import KindExamples
from cedtool.kinds.study import ProjectedStudy
from cedtool.segment.cutter import Cutter, survey
from cedtool.segment.pauses import without_pauses
from cedtool.signal.scaling import Scaling


@dataclass(frozen=True, eq=False)
class EventModel:
    """The `cutter` finds events on the axes of the `scaling`, and the `examples` label them."""

    scaling: Scaling
    idle_limit: float
    cutter: Cutter
    least_pause: float
    examples: KindExamples

    @property
    def shape(self) -> tuple[int, int]:
        return self.scaling.width, len(self.examples.reaches)

    def measured(self, values: Floats) -> Bools:
        return self.scaling.apply(values, calibrates=False).measured

    def occurrences(self, values: Floats) -> tuple[Ints, Floats]:
        """Rows of start, end and kind in one recording, and their scores."""
        effort = Effort()
        with one_blas_thread():
            study = ProjectedStudy.of([values], self.scaling, effort, self.idle_limit)
            cut = self._cutter_for(study).cut(study.series, effort)
            spans = without_pauses(study.series, cut, self.least_pause, self.cutter.shortest).frames
            kinds, scores, _ = self.examples.labelled(study.series, spans, effort)
        return np.column_stack([study.located(spans)[:, 1:], kinds])[kinds >= 0], scores[kinds >= 0]

    def _cutter_for(self, study: ProjectedStudy) -> Cutter:
        """A model that knows no levels has them from each recording."""
        if self.cutter.levels:
            return self.cutter
        limits = self.cutter.shortest, self.cutter.longest
        divisions = survey(study.series, study.loud, 1.0, limits, Effort())
        return divisions[0].fitted(study.series, study.loud) if divisions else self.cutter

    def as_plain(self) -> dict[str, Any]:
        return dict(as_plain(self))

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        """The model whose `as_plain()` this is. Anything else raises a ValueError."""
        with reading():
            scaling = Scaling.from_plain(stored["scaling"])
            axes = scaling.axes.shape[1]
            return cls(
                scaling,
                float(floats(stored, "idle_limit", low=0)),
                Cutter.from_plain(stored["cutter"], axes),
                float(floats(stored, "least_pause", low=0)),
                KindExamples.from_plain(stored["examples"], axes),
            )
