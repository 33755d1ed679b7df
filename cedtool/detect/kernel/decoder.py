"""A `KernelDetector` as the decoder of a saved model, with the limits of one run."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.segments import Cover, Segment
from cedtool.detect.kernel.model import KernelDetector
from cedtool.signal.texture_channels import measured_frames

_LOWEST_THRESHOLD = 0.01  # at 0, a whole recording would be one detection


@dataclass(frozen=True, eq=False)
class KernelDecoder:
    """With `runners_up`, it adds each label's best guesses below its threshold."""

    detector: KernelDetector
    threshold: float | None = None
    runners_up: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.detector.columns, len(self.detector.labels)

    def within(self, least: int | None, most: int | None, min_score: float | None) -> Self:
        own = self.detector
        mosts = np.full_like(own.max_lengths, most) if most else own.max_lengths
        leasts = np.full_like(mosts, least) if least else np.minimum(own.min_lengths, mosts)
        return replace(
            self,
            detector=replace(own, min_lengths=leasts, max_lengths=np.maximum(mosts, leasts)),
            threshold=None if min_score is None else min(max(min_score, _LOWEST_THRESHOLD), 1),
        )

    def measured(self, values: Floats) -> Bools:
        return measured_frames(values)

    def occurrences(self, values: Floats) -> tuple[Ints, Floats]:
        segments, scores = self.detector.detect(values, self.threshold)
        if not self.runners_up:
            return segments, scores
        more, lower = self.detector.detect(values, _LOWEST_THRESHOLD)
        taken = Cover(Segment("", start, end) for start, end, _ in segments.tolist())
        is_free = taken.within([Segment("", start, end) for start, end, _ in more.tolist()]) == 0
        return np.vstack([segments, more[is_free]]), np.append(scores, lower[is_free])

    def as_plain(self) -> dict[str, Any]:
        return self.detector.as_plain()

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        return cls(KernelDetector.from_plain(stored))
