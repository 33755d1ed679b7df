"""Giving unlabelled time the labels of the answers that it resembles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.detect.kernel import answers
from cedtool.detect.kernel.calibration import f1_of
from cedtool.detect.kernel.context import BLOCKS_PER_EVENT
from cedtool.detect.kernel.examples import Targets, balanced, blocks_within
from cedtool.signal.phases import squared_distances
from cedtool.signal.texture_blocks import TextureBlocks

_MOST_CLIPS, _MOST_ANSWERS, _SAMPLE = 3000, 1500, 500
# The share of all distance to the answers that one more could remove, and that distance against
# random clips'. For suggested clips on 13 sets they were up to 0.04 and, without background, 0.94.
_OVERLOOKED, _NEARER, _FEWEST_ANSWERS = 0.07, 0.95, 10
_CUT = 2.0  # finer than the clips that are asked about, since a guess costs nothing


class Spread(NamedTuple):
    """Blocks x labels, the blocks that each stands for, and the held-back F1 of each class."""

    shown: Bools
    sizes: Floats
    f1: list[float]


def spread_answers(
    blocks: TextureBlocks,
    known: Targets,
    answered: Sequence[Ints],
    must_cover: bool,
    rng: np.random.Generator,
) -> Spread | None:
    """`answered` holds the intervals of each label, and then those that show none.

    None if the answers `must_cover` the study, and overlook some of what it holds.
    """
    asked = blocks_within(blocks.spans, np.vstack(answered))
    classes = known.shown[answers.rows_in(asked, 1)[:, 0]]
    if len(asked) > _MOST_ANSWERS:
        kept = rng.choice(len(asked), _MOST_ANSWERS, False, balanced(classes, np.ones(len(asked))))
        asked, classes = asked[kept], classes[kept]
    classes = np.column_stack([classes, ~classes.any(axis=1)])
    least, most = (round(BLOCKS_PER_EVENT * share) for share in answers.CLIP_LENGTHS)
    clips = rng.permutation(answers.steady_clips(blocks, least, most, _CUT))[:_MOST_CLIPS]
    if len(clips) < 2 or classes.any(axis=0).sum() < 2:
        return None
    windows, own = answers.clip_windows(blocks, clips), answers.clip_windows(blocks, asked)
    space = answers.Space.of(windows[:, 2])
    if must_cover and not _covers(windows[:_SAMPLE, 2], own, bool(len(answered[-1])), space):
        return None

    barred = np.pad(known.rejected[answers.rows_in(clips)].any(axis=1), ((0, 0), (0, 1)))
    guesses, _ = answers.Guesser.fitted(own, classes, space).guesses(windows, barred)
    shown, sizes = np.zeros_like(known.shown), np.zeros(len(known.shown))
    for (first, end), guess in zip(clips, guesses, strict=True):
        shown[first:end], sizes[first:end] = np.arange(shown.shape[1]) == guess, 1
    is_answered = known.shown.any(axis=1) | known.rejected.all(axis=1)
    shown[is_answered], sizes[is_answered] = known.shown[is_answered], 1
    guessed = np.eye(classes.shape[1], dtype=bool)[answers.held_back_guesses(own, classes, space)]
    f1 = f1_of(guessed, classes, np.ones(len(classes)))
    return Spread(shown & ~known.rejected, sizes, f1.tolist())


def _covers(sample: Floats32, answered: Floats32, has_other: bool, space: answers.Space) -> bool:
    """Whether the answered clips stand for a random `sample` of the study's.

    They must lie near all of its common parts. If none is background, they must also lie nearer
    than as many random clips, as chosen ones do and the examples of a few labels do not.
    """
    points, rows = space.points(sample), np.arange(len(sample))
    coverage = answers.Coverage(points, rows, space.points(np.vstack(list(answered))))
    is_near = coverage.gains(np.ones(len(rows))).max() <= _OVERLOOKED * coverage.left.sum()
    if has_other or not is_near:
        return bool(is_near)
    if (count := min(len(answered), len(sample) // 3)) < _FEWEST_ANSWERS:
        return False
    chosen = space.points(answered[np.arange(count) * len(answered) // count, 2])
    by_choice = squared_distances(points, chosen).min(axis=1).mean()
    by_chance = [
        squared_distances(np.delete(points, own, 0), points[own]).min(axis=1).mean()
        for own in rows[: len(rows) // count * count].reshape(-1, count)
    ]
    return bool(by_choice < _NEARER * np.mean(by_chance))
