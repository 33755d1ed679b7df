"""A study cut into clips, and the choice of those whose answers would teach the most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.errors import InputError
from cedtool.detect.kernel import answers
from cedtool.detect.kernel.context import windows_at
from cedtool.detect.kernel.context_fitting import ROWS_PER_EXAMPLE, fit_context
from cedtool.detect.kernel.examples import blocks_within, on_one_axis
from cedtool.signal.texture_channels import measured_frames

_CANDIDATES, _SAMPLE = 2000, 500
_LAST = np.array([0, 1])  # from a start and an end to the first and the last frame
_LEAST_DOUBT = 0.02
_CUT = 4.0  # at half of this, clips were parts of syllables, and an answer taught less


class Answers(NamedTuple):
    """Rows of (recording, start, end), and the index of each one's class."""

    spans: Ints
    classes: Ints


NO_ANSWERS = Answers(np.empty((0, 3), np.int64), np.empty(0, np.int64))


class Guesses(NamedTuple):
    """For each clip its likeliest class, or -1, and the lead of that over the next, from 0 to 1."""

    classes: Ints
    leads: Floats
    space: answers.Space


class TaughtStudy:
    """Keeps the features, so that a round of answers costs only a small solve.

    `spans` are the clips, as rows of (recording, start, end) in order of time. They divide all
    measured time, have `least` to `most` frames, and suit events of `length` frames.
    """

    def __init__(
        self, values: Sequence[Floats], length: float, least: int, most: int, seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        context = fit_context(values, length, [], rng)
        self._blocks, self._seed = context.blocks(values), seed
        fewest = int(np.ceil(least / context.hop))
        clips = answers.steady_clips(
            self._blocks, fewest, max(int(most / context.hop), fewest), _CUT
        )
        first, last = self._blocks.spans[clips[:, 0]], self._blocks.spans[clips[:, 1] - 1]
        spans = np.column_stack([first[:, :2], np.minimum(last[:, 2], first[:, 1] + most)])
        for at in np.unique(spans[:, 0]):  # a block at the edge of a gap may reach into it
            own, frames = spans[:, 0] == at, np.flatnonzero(measured_frames(values[at]))
            spans[own, 1:] = frames[np.searchsorted(frames, spans[own, 1:]) - _LAST] + _LAST
        is_long = spans[:, 2] - spans[:, 1] >= least
        clips, self.spans = clips[is_long], spans[is_long]
        if not len(clips):
            raise InputError(
                f"No recording has {least} measured frames in a row. Lower --min-length."
            )
        self._windows = windows_at(self._blocks, answers.rows_in(clips, 1)[:, 0])
        self._space = answers.Space.of(self._windows)
        self._described: dict[tuple[int, ...], Floats32] = {}
        # Each moment of the study is equally likely to come next.
        self.shuffled = np.argsort(
            rng.exponential(size=len(clips)) / np.diff(self.spans[:, 1:])[:, 0]
        )

    def guesses(self, given: Answers) -> Guesses:
        count = len(self.spans)
        if len(np.unique(given.classes)) < 2:
            only = np.full(count, given.classes.max(initial=-1))
            return Guesses(only, np.zeros(count), self._space)
        present, classes = _one_hot(given.classes)
        guesser = answers.Guesser.fitted(self._windows_of(given.spans), classes, self._space)
        guesses, leads = guesser.guesses(self._windows[:, None])
        return Guesses(present[guesses], leads.clip(0, 1), guesser.space)

    def held_back(self, given: Answers) -> Ints:
        """The class that each answer's clip gets from other answers alone."""
        if len(given.spans) < 2:
            return np.full(len(given.spans), -1)
        present, classes = _one_hot(given.classes)
        return present[
            answers.held_back_guesses(self._windows_of(given.spans), classes, self._space)
        ]

    def overlapping(self, spans: Ints) -> Bools:
        """The clips that share a frame with any of the `spans`."""
        starts, ends = np.sort(on_one_axis(spans), axis=0).T
        own = on_one_axis(self.spans)
        return np.asarray(starts.searchsorted(own[:, 1]) > ends.searchsorted(own[:, 0], "right"))

    def choose(self, count: int, guesses: Guesses, seen: Ints, barred: Ints) -> list[int]:
        """Clips that overlap neither the spans that were `seen`, nor the `barred` ones.

        Each is the one that brings the most doubtful time nearest to an answer. So the first are
        typical and varied, and later ones lie where guesses are unsure or answers are far away.
        """
        rng = np.random.default_rng([self._seed, len(seen)])
        free = np.flatnonzero(~self.overlapping(np.vstack([seen, barred])))
        free = rng.permutation(free)[: max(_CANDIDATES, count)]
        if not len(free):
            return []
        sample, points = np.arange(min(len(free), _SAMPLE)), guesses.space.points
        answered = points(self._windows_of(seen).reshape(-1, self._windows.shape[1]))
        coverage = answers.Coverage(points(self._windows[free]), sample, answered)
        doubts = np.maximum(1 - guesses.leads[free[sample]], _LEAST_DOUBT, dtype=np.float32)
        chosen: list[int] = []
        for _ in range(min(count, len(free))):
            gains = coverage.gains(doubts)
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
            coverage.add(chosen[-1])
        return list(free[chosen].tolist())

    def _windows_of(self, spans: Ints) -> Floats32:
        keys = list(map(tuple, spans.tolist()))
        if new := [key for key in keys if key not in self._described]:
            clips = blocks_within(self._blocks.spans, np.array(new))
            self._described.update(zip(new, answers.clip_windows(self._blocks, clips), strict=True))
        rows = np.array([self._described[key] for key in keys], np.float32)
        return rows.reshape(-1, ROWS_PER_EXAMPLE, self._windows.shape[1])


def _one_hot(classes: Ints) -> tuple[Ints, Bools]:
    present = np.unique(classes)
    return present, classes[:, None] == present
