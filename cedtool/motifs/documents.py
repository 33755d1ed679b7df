"""Documents of word weights, whatever they came from, and how their steps lie in time."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.io.tables.events import Labels
from cedtool.motifs.sampler.corpus import Corpus
from cedtool.words.codebook import Codebook

if TYPE_CHECKING:
    from cedtool.motifs.video import Scene

_log = logging.getLogger(__name__)

MOST_STEPS = 20_000_000
_MOST_OBSERVATIONS = 50_000_000
_TYPICAL_COUNT = 4.0  # real-valued weights are scaled so that the typical one counts this much
_MOST_SCALED_OBSERVATIONS = 5_000_000
_LAGS = 20  # that a duration is cut into, where frames are finer


@dataclass(frozen=True)
class Length:
    """`--length`: a number of steps, or a duration."""

    steps: int | None
    duration: Duration | None

    @classmethod
    def parse(cls, given: int | str) -> Self:
        text = str(given).strip()
        if text.lstrip("-").isdecimal():
            if int(text) < 1:
                raise UsageError(f"--length: {text} is too short. Give 1 step or more.")
            return cls(int(text), None)
        return cls(None, Duration.parse(text, "--length"))

    def usual_step(self, fps: float | None) -> int:
        """In frames: one, unless a duration would then have needlessly many lags."""
        return max(1, int(self.duration.frames(fps) / _LAGS)) if self.duration else 1

    def usual_video_step_s(self, fps: float) -> float:
        """The paper's second; less for a short duration, in which few lags would blur all paths."""
        wanted = self.duration.seconds(fps) / _LAGS if self.duration else 1.0
        fifths = min(max(int(5 * wanted + 1e-9), 1), 5)  # the tracker takes five samples a second
        return max(fifths / 5, 1 / fps)

    def in_steps(self, fps: float | None, step_frames: int) -> int:
        if self.duration is None:
            return self.steps or 1
        if (frames := self.duration.frames(fps)) < 1:
            raise UsageError("--length: that is less than one step. Give a longer one.")
        return -(-frames // step_frames)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """How inputs became counts, so that new ones can be read in the same way."""

    source: str  # "table", "recording" or "video"
    words: Labels
    fps: float | None  # of the frames that steps are made of
    step_frames: int = 1
    scale: float = 1.0  # observations per unit of weight
    codebook_id: str | None = None
    codebook: Codebook | None = None
    scene: "Scene | None" = None

    @property
    def step_s(self) -> float | None:
        return self.step_frames / self.fps if self.fps else None


@dataclass(frozen=True, eq=False)
class Documents:
    """The counts of `corpus` are weights as given. Its step 0 is step `first_steps` of the input.

    `sources` hold each document's clock and files, for the provenance.
    """

    names: Labels
    sources: Sequence[Recording]
    first_steps: Ints
    corpus: Corpus
    vocabulary: Vocabulary
    chosen: Mapping[str, Any] = field(default_factory=dict)  # the word options that reading took

    @cached_property
    def where(self) -> str:
        """How a message names the inputs."""
        files = dict.fromkeys(str(one.files[0]) if one.files else one.name for one in self.sources)
        return next(iter(files)) + (f" and {len(files) - 1} more" if len(files) > 1 else "")

    def frames(self, document: Ints, step: Ints | Floats) -> Ints:
        """The input's frame at which each step begins."""
        exact = (self.first_steps[document] + step) * self.vocabulary.step_frames
        if not self.vocabulary.scene:
            return np.rint(exact).astype(np.int64)
        frames = np.empty(len(exact), np.int64)
        for clock, rows in self._clocks(document):
            frames[rows] = clock.frames_at(exact[rows] * self.vocabulary.scene.step_s)
        return frames

    def seconds(self, document: Ints, frames: Ints) -> Floats:
        seconds = np.empty(len(frames))
        for clock, rows in self._clocks(document):
            seconds[rows] = clock.seconds(frames[rows])
        return seconds

    def _clocks(self, document: Ints) -> Iterator[tuple[Clock, Ints]]:
        """Each document's clock, and the places where `document` names it."""
        order = np.argsort(document, kind="stable")
        edges = np.searchsorted(document[order], np.arange(1, len(self.sources)))
        return zip((one.clock for one in self.sources), np.split(order, edges), strict=True)

    def scaled(self) -> Corpus:
        """The weights in the model's unit."""
        return replace(
            self.corpus, count=np.asarray(self.corpus.count * self.vocabulary.scale, float)
        )


def counted(documents: Documents, as_weights: bool) -> tuple[Documents, Corpus]:
    """The documents with their scale, and whole counts to fit. Whole numbers stay as they are."""
    corpus = documents.corpus
    weights = np.asarray(corpus.count, np.float64)
    if not as_weights and not np.any(weights % 1):
        if weights.sum() > _MOST_OBSERVATIONS:
            raise InputError(
                f"{documents.where}: its counts add up to {weights.sum():.3g}, and the limit is "
                f"{_MOST_OBSERVATIONS:,}. If they are amounts rather than events, give --weights."
            )
        return documents, replace(corpus, count=weights.astype(np.int64))
    relative = weights / weights.max()
    scale = _TYPICAL_COUNT * relative.sum() / (relative**2).sum()
    scale = min(scale, _MOST_SCALED_OBSERVATIONS / relative.sum())
    # Rounding at random keeps the many small weights, which plain rounding would all drop.
    counts = (relative * scale + np.random.default_rng(0).random(len(weights))).astype(np.int64)
    _log.info("The weights are not counts, so they are scaled to %d observations.", counts.sum())
    kept = counts > 0
    whole = replace(
        corpus,
        document=corpus.document[kept],
        step=corpus.step[kept],
        word=corpus.word[kept],
        count=counts[kept],
    )
    vocabulary = replace(documents.vocabulary, scale=float(scale / weights.max()))
    return replace(documents, vocabulary=vocabulary), whole
