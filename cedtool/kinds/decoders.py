"""The model of events, as the decoder of a saved model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.kinds import storage
from cedtool.kinds.model import Model


@dataclass(frozen=True, eq=False)
class EventDecoder:
    model: Model

    @property
    def shape(self) -> tuple[int, int]:
        return self.model.scaling.width, int(self.model.kinds.max()) + 1

    def measured(self, values: Floats) -> Bools:
        return self.model.scaling.apply(values)[1]

    def occurrences(self, values: Floats) -> tuple[Ints, Floats]:
        found = self.model.decode([values])
        return np.column_stack([found.starts, found.ends, found.kinds]), found.scores

    def as_plain(self) -> dict[str, Any]:
        return storage.to_plain(self.model)

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        return cls(storage.from_plain(stored))
