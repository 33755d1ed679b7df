"""PLSA, fitted by EM: p(word | step) = sum of p(word | topic) p(topic | step)."""

from typing import Any

import numpy as np

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.jit.kernels import kernel

_FIT_ROUNDS = (4, 30)
_STEPS_PER_ROUND = 50
_FOLD_ROUNDS = 20
_FOLD_STEPS = 500  # at a time, so that Ctrl-C is heard
_TINY = 1e-30  # keeps every probability out of the slow subnormal range


def fit_topics(counts: Any, start: Floats) -> Floats:
    """p(word | topic) as topics x words, from sparse steps x words `counts` and a first guess.

    With few steps it stops early. Otherwise topics would learn what happened to coincide, and
    split one activity into several motifs.
    """
    rounds = min(_FIT_ROUNDS[0] + counts.shape[0] // _STEPS_PER_ROUND, _FIT_ROUNDS[1])
    by_word = _normalised(start.T, axis=0)
    mixtures = np.ones((counts.shape[0], len(start)))
    with progress.task("Finding topics", rounds) as advance:
        for _ in range(rounds):
            expected = np.zeros_like(by_word)
            _em_round(*_entries(counts), by_word, mixtures, expected)
            by_word = _normalised(expected, axis=0)
            advance(1)
    return by_word.T


def topic_counts(counts: Any, topics: Floats) -> Floats:
    """Each step's words shared out among fixed topics: steps x topics."""
    by_word = _normalised(topics.T, axis=0)
    mixtures, unused = np.ones((counts.shape[0], len(topics))), np.zeros((0, len(topics)))
    for first in range(0, len(mixtures), _FOLD_STEPS):
        part = slice(first, first + _FOLD_STEPS)
        entries = _entries(counts[part])
        for _ in range(_FOLD_ROUNDS):
            _em_round(*entries, by_word, mixtures[part], unused)
    return mixtures


def _entries(counts: Any) -> tuple[Any, Any, Floats]:
    """In fixed types, so that the kernel compiles once."""
    starts, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int64)
    return starts, words, counts.data.astype(np.float64)


def _normalised(weights: Floats, axis: int) -> Floats:
    weights = np.ascontiguousarray(weights, np.float64) + _TINY
    return np.asarray(weights / weights.sum(axis, keepdims=True))


@kernel(vector_math=True)
def _em_round(
    starts: Any, words: Any, counts: Floats, by_word: Floats, mixtures: Floats, expected: Floats
) -> None:
    """Replace `mixtures` by each step's expected topic counts; add each word's to `expected`."""
    topics = by_word.shape[1]
    gain = np.empty(topics)
    for step in range(len(mixtures)):
        mixture = mixtures[step]
        for topic in range(topics):
            gain[topic] = 0.0
        for entry in range(starts[step], starts[step + 1]):
            word = words[entry]
            likelihood = 0.0
            for topic in range(topics):
                likelihood += mixture[topic] * by_word[word, topic]
            ratio = counts[entry] / likelihood
            for topic in range(topics):
                gain[topic] += ratio * by_word[word, topic]
            if len(expected):
                for topic in range(topics):
                    expected[word, topic] += ratio * by_word[word, topic] * mixture[topic]
        for topic in range(topics):
            mixture[topic] = mixture[topic] * gain[topic] + _TINY
