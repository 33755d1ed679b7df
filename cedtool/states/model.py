"""A set of states, and finding them in a recording."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, runs_of
from cedtool.core.effort import Effort, in_parallel, one_blas_thread
from cedtool.core.errors import InputError
from cedtool.core.plain_values import as_plain, floats, ints, reading
from cedtool.segment.cover import cover
from cedtool.signal.phases import running_sums, squared_distances
from cedtool.signal.scaling import Scaling
from cedtool.signal.table import FeatureRows
from cedtool.signal.textures import Textures
from cedtool.states.clusters import gains_of

_PIECE = 1 << 16  # frames that are decoded at once
_AHEAD = 8  # minimum lengths: the end of a piece, which is decoded again with the next


class StateRuns(NamedTuple):
    """Rows of (start, end, kind) in the order of time, and a score from 0 to 1 for each."""

    segments: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class StateModel:
    """Each kind is a point, its centre, on the slow axes of the textures. Lengths are in frames.

    The textures read every `step`-th frame of the columns that `scaling` picks and calibrates.
    """

    step: int
    scaling: Scaling
    textures: Textures
    axes: Floats  # features x axes
    centres: Floats  # kinds x axes
    switch_cost: float
    min_length: int
    max_length: int | None

    @classmethod
    def of_one_kind(
        cls, step: int, scaling: Scaling, textures: Textures, least: int, most: int | None
    ) -> Self:
        textures = textures.up_to(1)
        axes = np.zeros((len(textures.usual), 1))
        return cls(step, scaling, textures, axes, np.zeros((1, 1)), 1.0, least, most)

    @property
    def kinds(self) -> int:
        return len(self.centres)

    @property
    def shape(self) -> tuple[int, int]:
        return self.scaling.width, self.kinds

    def measured(self, values: Floats) -> Bools:
        if values.ndim != 2 or values.shape[1] != self.scaling.width:
            raise InputError(
                f"The model needs {self.scaling.width} columns, not {values.shape[-1]}."
            )
        return self.scaling.measured(values)

    def occurrences(self, values: Floats) -> StateRuns:
        with one_blas_thread():
            return self.decode(values, Effort())

    def decode(self, values: Floats, effort: Effort) -> StateRuns:
        """Give a kind to each frame of frames x columns that has any value, and to no other.

        An occurrence is shorter than `min_length` only where the time between two gaps allows
        nothing else. A state that outlasts `max_length` becomes several occurrences. A score is 1
        at the kind's centre, and 0 where another kind's centre is as near.
        """
        measured, table = self.measured(values), self._table(values)
        ahead, longest = _AHEAD * self.min_length, self.max_length or len(values)
        rows: list[list[int]] = []
        totals: list[Floats] = []
        start = 0
        while start < len(values):
            end = min(start + max(_PIECE, 4 * ahead), len(values))
            sums = running_sums(self._points(table, start, end, effort))
            segments = self._segments(sums, measured[start:end])
            stop = end - start
            if end < len(values):
                segments, stop = _until(segments, stop - ahead, self.min_length)
            own = (segments + np.array([start, start, 0])).tolist()
            totals.extend(sums[segments[:, 1]] - sums[segments[:, 0]])
            is_cut = own and rows and rows[-1][1:] == own[0][::2]
            if is_cut and own[0][1] - rows[-1][0] <= longest:
                totals[len(rows) - 1] += totals.pop(len(rows))
                rows[-1][1] = own.pop(0)[1]
            rows += own
            start += stop
            effort.on_match(stop)
        starts, ends, kinds = (segments := np.array(rows, np.int64).reshape(-1, 3)).T
        means = np.reshape(totals, (len(rows), self.axes.shape[1])) / (ends - starts)[:, None]
        apart = squared_distances(means, self.centres)
        to_own = apart[np.arange(len(kinds)), kinds]
        apart[np.arange(len(kinds)), kinds] = np.inf
        return StateRuns(segments, (1 - np.sqrt(to_own / (apart.min(axis=1) + 1e-12))).clip(0))

    def unexplained(self, values: Floats) -> Floats:
        """How far each frame lies from the nearest kind, on a logarithmic scale."""
        table, apart = self._table(values), []
        with one_blas_thread():
            for start in range(0, len(values), _PIECE):
                points = self._points(table, start, min(start + _PIECE, len(values)), Effort())
                apart.append(squared_distances(points.astype(float), self.centres).min(axis=1))
        return np.asarray(np.log1p(np.concatenate(apart)))

    def _table(self, values: Floats) -> FeatureRows:
        own = values[:: self.step]
        return self.scaling.columns_of(own, self.scaling.measured(own), self.scaling.move_for(own))

    def _points(self, table: FeatureRows, start: int, end: int, effort: Effort) -> Floats32:
        """Frames `start` to `end` x axes."""
        first, last = start // self.step, (end - 1) // self.step + 1
        points, axes = (
            np.zeros((last - first, self.axes.shape[1]), np.float32),
            self.axes.astype(np.float32),
        )

        def fill(chunk: tuple[int, int], _effort: Effort) -> None:
            features = self.textures.described(table, *chunk)
            points[chunk[0] - first : chunk[1] - first] = features.T @ axes

        if axes.any():
            in_parallel(fill, self.textures.chunks(first, last), effort)
        return points if self.step == 1 else points[np.arange(start, end) // self.step - first]

    def _segments(self, sums: Floats, measured: Bools) -> Ints:
        """From the running sums of the points."""
        gains, counts = gains_of(np.diff(sums, axis=0), self.centres), running_sums(measured)
        found = [np.empty((0, 3), np.int64)]
        for start, end in runs_of(measured).tolist():
            own = gains[start:end]
            if (lacking := self.min_length - len(own)) > 0:  # it borrows from beyond the gaps
                low, high = max(start - lacking // 2, 0), min(end + lacking // 2, len(gains))
                mean = (sums[high] - sums[low]) / (counts[high] - counts[low])
                own = np.tile(gains_of(mean, self.centres), (len(own), 1))
            # With no cost at all, rounding errors would cut a state into pieces.
            segments = cover(own, self.min_length, self.max_length, self.switch_cost + 1e-6)
            found.append(segments + np.array([start, start, 0]))
        return np.vstack(found)

    def as_plain(self) -> dict[str, Any]:
        """The model as JSON values."""
        return dict(as_plain(self))

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        """The model whose `as_plain()` this is. Anything else raises a ValueError."""
        with reading():
            step = int(ints(stored, "step", low=1))
            scaling = Scaling.from_plain(stored["scaling"])
            textures = Textures.from_plain(stored["textures"])
            if textures.channels.columns != len(scaling.used):
                raise ValueError("the textures are not those of the scaling")
            axes = floats(stored, "axes", len(textures.usual), None)
            centres = floats(stored, "centres", None, axes.shape[1])
            cost, least = (
                float(floats(stored, "switch_cost", low=0)),
                int(ints(stored, "min_length", low=1)),
            )
            most = (
                None if stored["max_length"] is None else int(ints(stored, "max_length", low=least))
            )
            return cls(step, scaling, textures, axes, centres, cost, least, most)


def from_version_2(stored: Any) -> Any:
    """Version 2 read every frame and every column, as recorded."""
    with reading():
        width = int(ints(stored["textures"]["channels"], "columns", low=1, high=1 << 20))
        return stored | {"step": 1, "scaling": Scaling.neutral(width).as_plain()}


def _until(segments: Ints, stop: int, least: int) -> tuple[Ints, int]:
    """The segments before `stop`, and where to go on, so that none is left shorter than `least`."""
    segments = segments[segments[:, 0] < stop]
    if not len(segments) or (end := int(segments[-1, 1])) <= stop:
        return segments, stop
    if end - stop < 2 * least:
        return segments, end
    segments[-1, 1] = stop + least
    return segments, stop + least
