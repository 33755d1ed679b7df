"""The vocabulary of one camera view: its common words, and the topics that they form."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.ndimage import convolve1d
from scipy.sparse import vstack

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.core.plain_values import floats, ints, reading
from cedtool.features.pictures import Picture, Size
from cedtool.features.plsa import fit_topics, topic_counts
from cedtool.features.scene_words import DIRECTIONS, SceneWords, word_grid, word_places

_VERSION = 1
_TOPICS = 64
_WORDS_PER_TOPIC = 8  # at least
_RARE_SHARE = 0.02  # the rarest words that together hold this much are dropped
_MOST_FIT_STEPS = 2000
_TURN_CELLS = 6.0  # how far apart opposite directions are, in cells, when topics are first placed
_STEP_OBSERVATIONS = 40  # in a typical step with motion


@dataclass(frozen=True, eq=False)
class Scene:
    """`topics` is p(word | topic) as topics x `words`; `scale` turns words into observations.

    Count tables have a column per topic, and a last one for motion outside the vocabulary, so
    that something never seen before stands out instead of vanishing.
    """

    step_s: float
    grid: Size
    words: Ints
    topics: Floats
    scale: float
    background: Picture

    @property
    def names(self) -> tuple[str, ...]:
        return (*(f"topic{topic}" for topic in range(len(self.topics))), "other")

    @property
    def size(self) -> Size:
        return self.background.shape[1], self.background.shape[0]

    @classmethod
    def fit(
        cls, videos: Sequence[SceneWords], step_s: float, topics: int | None, seed: int
    ) -> Self | None:
        """None when no word occurs in two steps."""
        counts = vstack([video.counts for video in videos], format="csr")
        words = _common_words(counts)
        if not len(words):
            return None
        counts, totals = counts[:, words], counts[:, words].sum(axis=1)
        active = np.flatnonzero(totals)
        sample = counts[active[:: math.ceil(len(active) / _MOST_FIT_STEPS)]]
        wanted = min(topics or min(_TOPICS, 1 + len(words) // _WORDS_PER_TOPIC), len(words))
        start = _local_topics(words, counts.sum(axis=0), videos[0].grid, wanted, seed)
        # The mean over words, not steps: steps with a flicker of noise do not drag it down.
        typical = float((totals.astype(np.float64) ** 2).sum() / totals.sum())
        return cls(
            step_s,
            videos[0].grid,
            words,
            fit_topics(sample, start),
            _STEP_OBSERVATIONS / typical,
            videos[0].background,
        )

    def count(self, video: SceneWords) -> Floats:
        """Steps x `names`, in whole numbers."""
        known = video.counts[:, self.words]
        other = video.counts.sum(axis=1) - known.sum(axis=1)
        counts = np.column_stack([topic_counts(known, self.topics), other.clip(0)])
        # An activity starts anywhere within a step; smoothing makes its occurrences alike.
        smoothed = convolve1d(counts, [0.25, 0.5, 0.25], axis=0, mode="nearest")
        return np.asarray(np.rint(self.scale * smoothed))

    def project(self, probabilities: Floats) -> Any:
        """A motif (lags x `names`) as mass and mean velocity: 2 arrays of lags x rows x columns.

        The second is complex: its angle is the direction, and its size at most the mass.
        """
        by_word = np.zeros((len(probabilities), math.prod(self.grid) * DIRECTIONS))
        by_word[:, self.words] = probabilities[:, : len(self.topics)] @ self.topics
        by_cell = by_word.reshape(-1, self.grid[1], self.grid[0], DIRECTIONS)
        angles = word_places(np.arange(DIRECTIONS), self.grid)[2]
        return by_cell.sum(axis=3), by_cell @ np.exp(1j * angles)

    def arrays(self) -> dict[str, Any]:
        """Plain arrays, to be stored without pickle."""
        stored = {"version": _VERSION} | vars(self)
        return {name: np.asarray(value) for name, value in stored.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], where: str) -> Self:
        """The inverse of `arrays`; `where` names their file in messages."""
        try:
            with reading():
                if (version := int(arrays["version"])) == _VERSION:
                    return cls._checked(arrays)
        except ValueError as error:
            raise InputError(
                f"{where}: the model's video scene is damaged. Fit the model again."
            ) from error
        raise InputError(
            f"{where}: the model's video scene has version {version}, and this release reads "
            f"{_VERSION}. Upgrade cedtool."
        )

    @classmethod
    def _checked(cls, arrays: Mapping[str, Any]) -> Self:
        step_s, scale = (float(floats(arrays, name, low=1e-18)) for name in ("step_s", "scale"))
        columns, rows = ints(arrays, "grid", 2).tolist()
        words = ints(arrays, "words", None, high=columns * rows * DIRECTIONS - 1)
        topics = floats(arrays, "topics", None, len(words), low=0, high=1)
        background = ints(arrays, "background", None, None, high=255).astype(np.uint8)
        scene = cls(step_s, (columns, rows), words, topics, scale, background)
        if not (topics.size and background.size and scene.grid == word_grid(scene.size)):
            raise ValueError("its parts do not fit each other")
        return scene


def _common_words(counts: Any) -> Ints:
    totals = counts.sum(axis=0, dtype=np.float64)
    rarest_first = np.argsort(totals, kind="stable")
    common = np.bincount(counts.indices, minlength=len(totals)) >= 2
    common[rarest_first[np.cumsum(totals[rarest_first]) < _RARE_SHARE * totals.sum()]] = False
    return np.flatnonzero(common)


def _local_topics(words: Ints, totals: Floats, grid: Size, topics: int, seed: int) -> Floats:
    """A first guess in which each topic is one place and direction, spread as by k-means++.

    From a random guess, a short clip's topics are its steps, with every mover of that moment.
    """
    row, column, angle = word_places(words, grid)
    turn = _TURN_CELLS / 2
    places = np.column_stack([row, column, turn * np.cos(angle), turn * np.sin(angle)])
    random, nearest = np.random.default_rng(seed), np.full(len(words), 1e12)
    distances = np.empty((topics, len(words)))  # squared
    for topic in range(topics):
        weights = totals * nearest
        centre = places[random.choice(len(words), p=weights / weights.sum())]
        distances[topic] = ((places - centre) ** 2).sum(axis=1)
        nearest = np.minimum(nearest, distances[topic])
    width = max(float(np.average(nearest, weights=totals)), 1.0)
    return np.asarray(totals * np.exp((nearest - distances) / width))
