"""Placing rows on an even grid by their times or frame numbers. Gaps become missing frames."""

import logging
from collections.abc import Callable

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve

log = logging.getLogger(__name__)

# A grid is allowed if it keeps one of these limits: its cells, and its frames per row read.
_ALLOWED = ((2_000_000, np.inf), (50_000_000, 1000), (np.inf, 20))
_MOST_JITTER = 0.4  # of a step: rows this close to a grid are taken to be on it
_SAME_RATE = 0.03  # how far a tidy rate may be from the typical one of uneven rows


def is_too_large(frames: float, values: Floats) -> bool:
    """Whether so many frames, made of `values`, can only come from a mistake."""
    cells = frames * values.shape[1]
    return not any(cells <= most and frames <= growth * len(values) for most, growth in _ALLOWED)


def place_rows(values: Floats, frames: Ints, where: str) -> Floats:
    """Rows at their distinct `frames`, counted from the lowest, with NaN between them."""
    offsets = frames - frames.min()
    if np.array_equal(offsets, np.arange(len(values))):
        return values
    _check_span(float(offsets.max()) + 1, values, where)
    reserve(values.nbytes + values[0].nbytes * float(offsets.max()), where)
    grid = np.full((offsets.max() + 1, values.shape[1]), np.nan)
    grid[offsets] = values
    return grid


def in_time_order(
    values: Floats, times: Floats, where: str, place: Callable[[int], str]
) -> tuple[Floats, Floats]:
    """Rows with strictly rising times. `place` names a row for a message.

    Rows are sorted, stamps coarser than the rate are spread out, and repeats are averaged.
    """
    steps = np.diff(times)
    if np.all(steps > 0):
        return values, times
    reserve(5 * values.nbytes, where)
    if np.all(steps <= 0) and steps.any():
        values, times, steps = values[::-1], times[::-1], -steps[::-1]
    distinct, first, counts = np.unique(times, return_index=True, return_counts=True)
    if len(distinct) == 1:
        raise InputError(
            f"{where}: every row has the same time. Name another --time-column, or none."
        )
    if np.all(steps >= 0) and len(times) > 1.2 * len(distinct):
        _check_one_subject(values, int(np.median(counts)), where)
        log.info("%s: times are coarser than the rate, so rows are spread evenly in them.", where)
        return values, _spread(distinct, first, counts)
    if np.any(steps < 0):
        _check_shuffle(values, times, distinct, first, where, place)
        log.info("%s: rows are not in time order, and were sorted.", where)
    ordered = values[np.argsort(times, kind="stable")]
    if len(distinct) == len(times):
        return ordered, distinct
    log.warning("%s: %d rows repeat a time and are averaged.", where, len(times) - len(distinct))
    starts, known = np.cumsum(counts) - counts, ~np.isnan(ordered)
    sums = np.add.reduceat(np.where(known, ordered, 0), starts)
    with np.errstate(invalid="ignore"):
        return sums / np.add.reduceat(known.astype(np.int64), starts), distinct


def on_grid(
    values: Floats, times: Floats, where: str, rate_hint: float | None = None
) -> tuple[Floats, Clock]:
    """Rows at strictly rising `times` as even frames. `rate_hint` is the rate if it fits."""
    if len(times) == 1:
        return values, Clock(1, rate_hint, float(times[0]))
    elapsed = times - times[0]
    noise = 4 * float(np.spacing(np.abs(times).max()))
    _check_span(elapsed[-1] / np.quantile(np.diff(elapsed), 0.9), values, where)
    if even := _even_frames(elapsed, noise, rate_hint):
        frames, rate = even
        grid = place_rows(values, frames, where)
    else:
        rate, longest = _typical_rate(np.diff(elapsed), rate_hint)
        _check_span(elapsed[-1] * rate, values, where)
        reserve(values.nbytes + 2 * values[0].nbytes * elapsed[-1] * rate, where)
        grid = _interpolated(values, elapsed, rate, longest)
        log.info("%s: sampling is uneven, so rows were put on an even grid.", where)
    return grid, Clock(len(grid), rate, float(times[0]))


def _check_span(frames: float, values: Floats, where: str) -> None:
    if is_too_large(frames, values):
        raise InputError(
            f"{where}: its {len(values):,} rows are spread over {frames:,.0f} frames. "
            "Correct any stray time or frame number, or split the file at its long pauses."
        )


def _spread(stamps: Floats, first: Ints, counts: Ints) -> Floats:
    tick = np.median(np.diff(stamps))
    usual = np.median(counts[1:-1]) if len(counts) > 2 else counts.max()
    slots = counts.astype(np.float64)
    slots[[0, -1]] = np.maximum(slots[[0, -1]], usual)  # the first and last tick may be partial
    lengths = np.minimum(np.diff(stamps, append=np.inf), tick)
    within = np.arange(counts.sum()) - np.repeat(first, counts).astype(np.float64)
    within[: counts[0]] += slots[0] - counts[0]
    return np.asarray(np.repeat(stamps, counts) + within * np.repeat(lengths / slots, counts))


def _check_one_subject(values: Floats, rows_per_time: int, where: str) -> None:
    """Refuse interleaved individuals: a row then resembles the one a stamp before, not the last."""
    lag = max(2, rows_per_time)
    near, far = (
        np.nansum(np.abs(values[lag:] - values[lag - by : -by]), axis=0) for by in (1, lag)
    )
    if np.mean(near > 1.5 * far) >= 0.5:
        raise InputError(
            f"{where}: rows with the same time seem to belong to different individuals or "
            "sensors. Add a column named individual that tells them apart."
        )


def _check_shuffle(
    values: Floats,
    times: Floats,
    distinct: Floats,
    first: Ints,
    where: str,
    place: Callable[[int], str],
) -> None:
    """Refuse a clock that starts again: sorting would interleave separate takes."""
    steps, step = np.diff(times), np.median(np.diff(distinct))
    first_of_each = first[np.searchsorted(distinct, times)]
    repeats_agree = np.array_equal(values, values[first_of_each], equal_nan=True)
    is_local = -steps.min() <= min(5 * step, (distinct[-1] - distinct[0]) / 4)
    is_whole = np.mean(steps < 0) > 0.25 or step > 0.8 * np.median(np.abs(steps))
    if not is_local and not (repeats_agree and is_whole):
        raise InputError(
            f"{where}, {place(int(np.argmin(steps)) + 1)}: time goes back here. "
            "Split the file into its takes, or give --time-column none to go by row order."
        )


def _even_frames(elapsed: Floats, noise: float, hint: float | None) -> tuple[Ints, float] | None:
    """Each row's frame and the rate, if the rows lie on a grid but for rounding and jitter."""
    steps = np.diff(elapsed)
    median = np.quantile(steps, 0.5, method="lower")
    single = steps[steps < 1.6 * median]
    guesses = [single.mean(), steps.min()] if steps.min() > median / 4 else [single.mean()]
    for guess in guesses:
        counts = np.rint(steps / guess)
        if counts.min() < 1 or counts.sum() > 2.0**53 or np.mean(counts == 1) < 0.25:
            continue
        frames = np.concatenate([[0], np.cumsum(counts)])
        centred = frames - frames.mean()
        step = float(centred @ elapsed / (centred @ centred))
        spread = float(np.ptp(elapsed - step * frames))
        if spread < 2 * _MOST_JITTER * step:
            return frames.astype(np.int64), _tidy(1 / step, (spread + noise) / elapsed[-1], hint)
    return None


def _tidy(rate: float, tolerance: float, hint: float | None) -> float:
    """The simplest rate within a relative `tolerance`, so that two files agree on theirs."""
    candidates = [hint] if hint else []
    for digits in range(1, 13):
        pair = [float(f"{rate:.{digits}g}"), 1 / float(f"{1 / rate:.{digits}g}")]
        candidates += pair if rate >= 1 else pair[::-1]
        if digits == 2:
            candidates += [float(round(rate)), round(rate * 1.001) / 1.001]
    return next((one for one in candidates if abs(one / rate - 1) <= tolerance + 1e-12), rate)


def _typical_rate(steps: Floats, hint: float | None) -> tuple[float, float]:
    """The rate of uneven rows, and the longest step between them that is not a gap."""
    long_step = np.quantile(steps, 0.9)
    mean, median = steps[steps <= 3 * long_step].mean(), np.median(steps)
    step = float(median if abs(median / mean - 1) < 0.25 else mean)  # rows may come in bursts
    rate = hint if hint and abs(hint * step - 1) < 0.1 else _tidy(1 / step, _SAME_RATE, None)
    return rate, max(2.5 / rate, 1.5 * float(long_step))


def _interpolated(values: Floats, elapsed: Floats, rate: float, longest: float) -> Floats:
    grid = np.minimum(np.arange(int(elapsed[-1] * rate + 0.5) + 1) / rate, elapsed[-1])
    missing = np.isnan(values)
    if not missing.any():
        return _between(values, elapsed, grid, longest)
    # Sensors that take turns in one table each keep their own rhythm.
    result = np.full((len(grid), values.shape[1]), np.nan)
    for column in np.flatnonzero((~missing).sum(axis=0) > 1):
        known = ~missing[:, column]
        own = max(longest, 1.5 * float(np.quantile(np.diff(elapsed[known]), 0.9)))
        result[:, [column]] = _between(values[known, column, None], elapsed[known], grid, own)
    return result


def _between(values: Floats, times: Floats, grid: Floats, longest: float) -> Floats:
    after = np.clip(np.searchsorted(times, grid), 1, len(times) - 1)
    since, until = grid - times[after - 1], times[after] - grid
    share = np.clip(since / (since + until), 0, 1)[:, None]
    result, later = values[after - 1], values[after]
    result *= 1 - share
    later *= share
    result += later
    is_near = np.minimum(np.abs(since), np.abs(until)) < (grid[1] / 2 if len(grid) > 1 else np.inf)
    is_gap = (since + until > longest) | (since < 0) | (until < 0)
    result[is_gap & ~is_near] = np.nan
    return np.asarray(result)
