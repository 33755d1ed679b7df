"""Learning a `KernelDetector` from labelled recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError, UsageError
from cedtool.detect.kernel.calibration import calibrate
from cedtool.detect.kernel.context import windows_at
from cedtool.detect.kernel.context_fitting import fit_context, rounded, with_turn
from cedtool.detect.kernel.examples import Labelled, balanced, exclusions, intervals_of, targets_of
from cedtool.detect.kernel.familiarity import Familiarity
from cedtool.detect.kernel.hidden_examples import with_hidden
from cedtool.detect.kernel.model import NO_LIMIT, KernelDetector
from cedtool.detect.kernel.regression import Regression
from cedtool.signal.scaling import content_order
from cedtool.signal.texture_channels import measured_frames

FEW_EXAMPLES = 15
"""With no more of a typical label, the labels may be a mere sample of the events."""

_ROWS, _LANDMARKS = 6000, 600
_RIDGE = 2e-4
_NO_BACKGROUND = 0.01  # with less unlabelled time, all that is not unfamiliar gets a label
_FAMILIAR = 0.2  # of the threshold, in that case


@dataclass(frozen=True, eq=False)
class Training:
    """By label: the examples used, and the F1 over held-back frames (None with one example).

    Where `complete` is false, that F1 counts the events that the detector itself added as true.
    """

    detector: KernelDetector
    examples: dict[str, int]
    quality: dict[str, float | None]
    complete: bool


def train_kernel_detector(
    recordings: Sequence[Labelled],
    *,
    complete: bool | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    seed: int = 0,
) -> Training:
    """Learn every label that has examples. Lengths are in frames, and hold for all labels.

    If `complete`, unlabelled time is background; if not, it may hide more events. None takes it
    as background, unless there are few examples and more of it looks like them than they cover.
    """
    if (
        not 1
        <= (1 if min_length is None else min_length)
        <= (NO_LIMIT if max_length is None else max_length)
    ):
        raise UsageError("--min-length must be at least one frame, and at most --max-length.")
    ordered = [recordings[at] for at in content_order([one.values for one in recordings])]
    labels = tuple(
        sorted({label for one in ordered for label, own in one.examples.items() if len(own)})
    )
    if not labels:
        raise InputError("There is no example to learn from. Label some events.")
    values = [one.values for one in ordered]
    measured = [np.append(0, measured_frames(one).cumsum()) for one in values]
    examples = [
        _measured(intervals_of([one.examples for one in ordered], name), measured)
        for name in labels
    ]
    rejections = [
        _measured(intervals_of([one.rejected for one in ordered], name), measured)
        for name in labels
    ]
    if unseen := [name for name, own in zip(labels, examples, strict=True) if not len(own)]:
        raise InputError(
            f"Every example of {unseen[0]} lies in missing or excluded time. "
            "Label others, or leave it out."
        )
    with threadpool_limits(1):  # the same digits on any number of cores
        limits = _lengths(examples, min_length, max_length)
        return _train(
            values, labels, examples, rejections, limits, complete, np.random.default_rng(seed)
        )


def _train(
    values: Sequence[Floats],
    labels: tuple[str, ...],
    examples: Sequence[Ints],
    rejections: Sequence[Ints],
    lengths: tuple[Ints, Ints, Ints],
    complete: bool | None,
    rng: np.random.Generator,
) -> Training:
    context = fit_context(values, examples, rejections, rng)
    blocks = context.blocks(values)
    targets = targets_of(blocks.spans, examples, rejections)
    # A sample of the blocks, in which each stands for `sizes` blocks.
    judged = np.column_stack([targets.shown, targets.rejected.any(axis=1)])
    chances = np.minimum(_ROWS * balanced(judged, np.ones(len(judged))), 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    targets, sizes, windows = targets.at(rows), 1 / chances[rows], windows_at(blocks, rows)
    shown, weights = targets.shown, balanced(targets.shown, sizes)
    weights *= 1 + 2 * targets.rejected.any(axis=1)  # these are the mistakes that matter
    weights /= weights.sum()

    context = with_turn(context, windows[rng.choice(len(rows), _ROWS // 3, p=weights)])
    points = windows @ context.turn.astype(np.float32)
    landmarks = rounded(points[rng.choice(len(rows), min(_LANDMARKS, len(rows)), False, weights)])
    regression = Regression(points, landmarks.astype(np.float32), targets.folds)
    counts, excludes = np.array([len(own) for own in examples]), exclusions(examples)
    has_background = sizes @ ~shown.any(axis=1) >= _NO_BACKGROUND * sizes.sum()
    if complete is False or (complete is None and np.median(counts) <= FEW_EXAMPLES):
        more, trust = with_hidden(regression, targets, sizes, excludes, counts < 2)
        if complete is None:
            complete = bool((sizes @ more).sum() < 2 * (sizes @ shown).sum())
        if not complete:
            shown, weights = more, trust

    coefficients, held_back = regression.fit(np.hstack([shown, targets.progress]), weights, _RIDGE)
    fits = [
        calibrate(held_back[:, at], shown[:, at], sizes, count) for at, count in enumerate(counts)
    ]
    slopes, biases, thresholds = np.array([fit[:3] for fit in fits]).T
    inner = shown & (np.abs(targets.progress) < 0.7)  # whose windows hold little of what is around
    detector = KernelDetector(
        labels,
        context,
        landmarks,
        rounded(coefficients[:, : len(labels)] * slopes),
        biases,
        rounded(coefficients[:, len(labels) :]),
        Familiarity.fitted(blocks.smoothed(blocks.features, 2)[rows], inner, counts),
        thresholds * (1 if has_background else _FAMILIAR),
        thresholds,
        excludes,
        *lengths,
    )
    quality = {name: fit.quality for name, fit in zip(labels, fits, strict=True)}
    return Training(
        detector, dict(zip(labels, counts.tolist(), strict=True)), quality, complete is not False
    )


def _measured(intervals: Ints, measured_before: Sequence[Ints]) -> Ints:
    """The intervals that hold a measured frame, cut to their recordings."""
    rows = []
    for at, *ends in intervals.tolist():
        start, end = np.clip(ends, 0, len(measured_before[at]) - 1)
        if measured_before[at][end] > measured_before[at][start]:
            rows.append((at, start, end))
    return np.array(rows, np.int64).reshape(-1, 3)


def _lengths(
    examples: Sequence[Ints], least: int | None, most: int | None
) -> tuple[Ints, Ints, Ints]:
    """Each label's minimum, usual and maximum length. The minimum is half a short example."""
    short, usual = np.array(
        [np.quantile(own[:, 2] - own[:, 1], [0.1, 0.5]) for own in examples], np.int64
    ).T
    mosts = np.full(len(examples), most or NO_LIMIT)
    return np.full(len(examples), least or (short // 2).clip(1, mosts)), usual, mosts
