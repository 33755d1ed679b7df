"""Learning a `KernelDetector` from labelled recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.core.effort import one_blas_thread
from cedtool.core.errors import InputError
from cedtool.detect.kernel.calibration import calibrate
from cedtool.detect.kernel.context import windows_at
from cedtool.detect.kernel.context_fitting import fit_context, rounded, window_scales, with_turn
from cedtool.detect.kernel.examples import (
    Labelled,
    Targets,
    balanced,
    exclusions,
    folds_by_recording,
    targets_of,
)
from cedtool.detect.kernel.familiarity import Familiarity
from cedtool.detect.kernel.hidden_examples import with_hidden
from cedtool.detect.kernel.loudness import OTHER_LEVELS, heard
from cedtool.detect.kernel.model import NO_LIMIT, KernelDetector
from cedtool.detect.kernel.regression import LANDMARKS, Regression
from cedtool.detect.kernel.spreading import Spread, spread_answers
from cedtool.signal.scaling import content_order
from cedtool.signal.texture_channels import measured_frames

_FEW_EXAMPLES = 15  # with no more of a typical label, they may be a mere sample of the events
_ROWS = 6000
_RIDGE = 1e-4
_CLIPS_PER_EVENT = 2
_UNALTERED = 6  # rows of sound, for each one at each of the other levels
_NO_BACKGROUND = 0.01  # with less unlabelled time, all that is not unfamiliar gets a label
_FAMILIAR = 0.2  # of the threshold, in that case
_ELSEWHERE = 0.2  # the share of a label outside its main fold with which recordings are held back
_WHOLE_EVENTS = 0.4  # the held-back correlation of progress above which answers were whole events


class Quality(NamedTuple):
    """An F1, or None with one example, and whether "recordings", "examples" or "clips" were held
    back for it. That of clips counts answers, and the others count frames."""

    f1: float | None
    held_back: str


@dataclass(frozen=True, eq=False)
class Training:
    """`unlabelled` is what that time was taken for. Where it is "unknown", the F1 counts the events
    that the detector itself added as true."""

    detector: KernelDetector
    examples: dict[str, int]
    quality: dict[str, Quality]
    unlabelled: str


def train_kernel_detector(
    recordings: Sequence[Labelled],
    *,
    unlabelled: str | None = None,
    is_review: bool = False,
    is_sound: bool = False,
    min_length: int | None = None,
    max_length: int | None = None,
    seed: int = 0,
) -> Training:
    """Learn every label that has examples. Lengths are in frames, and hold for all labels.

    `unlabelled` time is "background", or "unknown" and may hide more events, or "alike" the
    labelled time, which then shows all that there is. By default a review is alike if it covers
    the study, and else unknown. Other labels leave background, unless there are few examples and
    more of that time looks like them than they cover.
    """
    ordered = [recordings[at] for at in content_order([one.values for one in recordings])]
    labels = tuple(
        sorted({label for one in ordered for label, own in one.examples.items() if len(own)})
    )
    if not labels:
        raise InputError("There is no example to learn from. Label some events.")
    values = [one.values for one in ordered]
    measured = [np.append(0, measured_frames(one).cumsum()) for one in values]
    examples = [
        _intervals([one.examples.get(name) for one in ordered], measured) for name in labels
    ]
    rejections = [
        _intervals([one.rejected.get(name) for one in ordered], measured) for name in labels
    ]
    if unseen := [name for name, own in zip(labels, examples, strict=True) if not len(own)]:
        raise InputError(
            f"Every example of {unseen[0]} lies in missing or excluded time. "
            "Label others, or leave it out."
        )
    other = _intervals([one.other for one in ordered], measured)
    with one_blas_thread():
        coded = _Coded(values, labels, examples, rejections, other, unlabelled, is_review, is_sound)
        limits = _lengths(examples, min_length, max_length)
        return _train(coded, limits, np.random.default_rng(seed))


class _Coded(NamedTuple):
    """The lists hold each label's rows of (recording, start, end)."""

    values: Sequence[Floats]
    labels: tuple[str, ...]
    examples: list[Ints]
    rejections: list[Ints]
    other: Ints
    unlabelled: str | None
    is_review: bool
    is_sound: bool


def _train(coded: _Coded, lengths: tuple[Ints, Ints, Ints], rng: np.random.Generator) -> Training:
    examples, other, unlabelled = coded.examples, coded.other, coded.unlabelled
    counts, excludes = np.array([len(own) for own in examples]), exclusions(examples)
    values = list(map(heard, coded.values)) if coded.is_sound else coded.values
    if coded.is_review and len(other):  # its clips are parts of events, from all over the study
        context = fit_context(values, _CLIPS_PER_EVENT * _event_length(examples), [], rng)
    else:
        judged = [own for own in (*examples, np.vstack([*coded.rejections, other])) if len(own)]
        context = fit_context(values, _event_length(examples), judged, rng)
    blocks = context.blocks(values)
    known = targets_of(
        blocks.spans, examples, [np.vstack([own, other]) for own in coded.rejections]
    )
    spread = None
    if unlabelled == "alike" or (unlabelled is None and coded.is_review):
        spread = spread_answers(blocks, known, [*examples, other], unlabelled is None, rng)
        unlabelled = "alike" if spread else "unknown"

    rows, shown, sizes, weights = _sample(known, spread, rng)
    targets, windows = known.at(rows), windows_at(blocks, rows)
    if coded.is_sound:
        versions = rng.integers(len(OTHER_LEVELS) + _UNALTERED, size=len(rows))
        for number, altered in enumerate(OTHER_LEVELS):
            own = versions == number
            windows[own] = windows_at(context.blocks(list(map(altered, coded.values))), rows[own])
    contrasts = [(windows, np.column_stack([shown, ~shown.any(axis=1)]))]
    if targets.rejected.any() and not spread:
        contrasts.append((windows, np.column_stack([shown, targets.rejected.any(axis=1)])))
    usual = windows[rng.choice(len(rows), _ROWS // 3, p=weights)]
    context = with_turn(context, usual, window_scales(usual.var(axis=0, dtype=float), *contrasts))
    points = windows @ context.turn.astype(np.float32)
    landmarks = rounded(points[rng.choice(len(rows), min(LANDMARKS, len(rows)), False, weights)])
    regression = Regression(points, landmarks.astype(np.float32))
    has_background = sizes @ ~shown.any(axis=1) >= _NO_BACKGROUND * sizes.sum()
    if unlabelled == "unknown" or (unlabelled is None and np.median(counts) <= _FEW_EXAMPLES):
        more, trust = with_hidden(regression, targets, sizes, excludes, counts < 2)
        if unlabelled or (sizes @ more).sum() >= 2 * (sizes @ shown).sum():
            shown, weights, unlabelled = more, trust, "unknown"

    wanted = np.hstack([shown, targets.progress])
    coefficients, held_back = regression.validated(wanted, weights, _RIDGE, targets.folds)
    (log_odds, progress), (held_back, late) = np.hsplit(coefficients, 2), np.hsplit(held_back, 2)
    fits = [calibrate(held_back[:, at], shown[:, at], sizes, n) for at, n in enumerate(counts)]
    slopes, biases, thresholds = np.array([fit[:3] for fit in fits]).T
    quality = [Quality(fit.quality, "examples") for fit in fits]
    folds = folds_by_recording(blocks.spans[rows, 0], targets.shown)
    if spread:
        progress = progress * (_agreement(late, targets.progress) > _WHOLE_EVENTS)
        quality = [
            Quality(spread.f1[at] if n > 1 else None, "clips") for at, n in enumerate(counts)
        ]
    elif (is_in_several := _is_in_several(folds, targets.shown)).any():
        apart = regression.validated(shown, weights, _RIDGE, folds)[1]
        for at in np.flatnonzero(is_in_several):
            quality[at] = Quality(fits[at].f1(apart[:, at], shown[:, at], sizes), "recordings")
    is_sample = coded.is_sound or unlabelled in ("alike", "unknown")  # of the levels, or the events
    detector = KernelDetector(
        coded.labels,
        context,
        landmarks,
        rounded(log_odds * slopes),
        biases,
        rounded(progress),
        Familiarity.fitted(blocks, examples, is_sample),
        thresholds * (1 if has_background else _FAMILIAR),
        thresholds,
        excludes,
        *lengths,
        coded.is_sound,
    )
    return Training(
        detector,
        dict(zip(coded.labels, counts.tolist(), strict=True)),
        dict(zip(coded.labels, quality, strict=True)),
        unlabelled or "background",
    )


def _sample(
    known: Targets, spread: Spread | None, rng: np.random.Generator
) -> tuple[Ints, Bools, Floats, Floats]:
    """Some blocks, their labels, the number of blocks that each stands for, and their weights."""
    shown, sizes = spread[:2] if spread else (known.shown, np.ones(len(known.shown)))
    judged = known.rejected | known.shown if spread else known.rejected
    is_stressed = np.asarray(judged.any(axis=1))  # here mistakes matter most
    chances = np.minimum(_ROWS * balanced(np.column_stack([shown, is_stressed]), sizes), 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    sizes = sizes[rows] / chances[rows]
    weights = balanced(shown[rows], sizes) * (1 + 2 * is_stressed[rows])
    return rows, shown[rows], sizes, weights / weights.sum()


def _event_length(examples: Sequence[Ints]) -> float:
    """That of the shortest label, in frames. One with few examples is drawn towards the others."""
    lengths = [own[:, 2] - own[:, 1] for own in examples]
    usual = np.median([np.median(own) for own in lengths])
    shortest = min(np.median([*own, usual, usual]) for own in lengths)
    return float(min(max(shortest, usual / 3), 6 * min(map(np.median, lengths))))


def _is_in_several(folds: Ints, shown: Bools) -> Bools:
    most = np.max([shown[folds == fold].sum(axis=0) for fold in np.unique(folds)], axis=0)
    return np.asarray(most < (1 - _ELSEWHERE) * shown.sum(axis=0))


def _agreement(predicted: Floats, true: Floats32) -> Floats:
    """The cosine of each pair of columns, where `true` is not 0."""
    sizes = np.linalg.norm(predicted * (true != 0), axis=0) * np.linalg.norm(true, axis=0)
    return np.asarray((predicted * true).sum(axis=0) / (sizes + 1e-12))


def _intervals(spans: Sequence[Ints | None], measured_before: Sequence[Ints]) -> Ints:
    """Each recording's `spans` that hold a measured frame, as sorted (recording, start, end)."""
    rows = set()
    for at, (own, before) in enumerate(zip(spans, measured_before, strict=True)):
        for start, end in [] if own is None else np.clip(own, 0, len(before) - 1).tolist():
            if before[end] > before[start]:
                rows.add((at, start, end))
    return np.array(sorted(rows), np.int64).reshape(-1, 3)


def _lengths(
    examples: Sequence[Ints], least: int | None, most: int | None
) -> tuple[Ints, Ints, Ints]:
    """Each label's minimum, usual and maximum length. The minimum is half a short example."""
    short, usual = np.array(
        [np.quantile(own[:, 2] - own[:, 1], [0.1, 0.5]) for own in examples], np.int64
    ).T
    mosts = np.full(len(examples), most or NO_LIMIT)
    return np.full(len(examples), least or (short // 2).clip(1, mosts)), usual, mosts
