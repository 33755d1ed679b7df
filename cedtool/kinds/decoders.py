"""The models of events and of states, as the decoders of a saved model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.kinds import storage
from cedtool.kinds.model import Model
from cedtool.states.model import StateModel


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


@dataclass(frozen=True, eq=False)
class StateDecoder:
    model: StateModel

    @property
    def shape(self) -> tuple[int, int]:
        return self.model.textures.channels.columns, self.model.kinds

    def measured(self, values: Floats) -> Bools:
        return self.model.textures.channels.measured(values)

    def occurrences(self, values: Floats) -> tuple[Ints, Floats]:
        return self.model.decode(values)

    def as_plain(self) -> dict[str, Any]:
        return self.model.as_plain()

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        return cls(StateModel.from_plain(stored))
