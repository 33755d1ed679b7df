"""From scores to events: Kadane's maximum subarray, a two-state HMM, and dynamic programming.

Each gives rows of (start, end), and is compiled as the search's kernels are.
"""

import numpy as np

from cedtool.core.arrays import Floats, Ints, runs_of
from cedtool.detect.svm.model import Detector
from cedtool.jit.kernels import kernel

compiled = kernel(vector_math=True)


@compiled
def maximum_subarrays(scores: Floats) -> tuple[Ints, Floats]:
    """The subarray with the largest sum, then the same on each side of it; and their sums."""
    segments, sums = np.empty((len(scores), 2), np.int64), np.empty(len(scores))
    count, waiting = 0, [(0, len(scores))]
    while waiting:
        first, stop = waiting.pop()
        best = running = 0.0
        start = best_start = best_end = first
        for frame in range(first, stop):
            if running <= 0:
                running, start = 0.0, frame
            running += scores[frame]
            if running > best:
                best, best_start, best_end = running, start, frame + 1
        if best > 0:
            segments[count, 0], segments[count, 1], sums[count] = best_start, best_end, best
            count += 1
            waiting += [(first, best_start), (best_end, stop)]
    return segments[:count], sums[:count]


def viterbi(log_odds: Floats, enter: float, leave: float) -> Ints:
    """The likeliest events of a chain that begins outside one, and changes with these chances."""
    return runs_of(
        _likeliest_states(log_odds, np.log([[1 - enter, enter], [leave, 1 - leave]])) > 0
    )


@compiled
def _likeliest_states(log_odds: Floats, moves: Floats) -> Ints:
    came_from = np.empty((len(log_odds), 2), np.bool_)
    outside, inside = 0.0, -np.inf
    for frame in range(len(log_odds)):
        stays_out, leaves = outside + moves[0, 0], inside + moves[1, 0]
        enters, stays_in = outside + moves[0, 1], inside + moves[1, 1]
        came_from[frame, 0], came_from[frame, 1] = leaves > stays_out, stays_in > enters
        outside, inside = max(stays_out, leaves), max(enters, stays_in) + log_odds[frame]
    states, state = np.empty(len(log_odds), np.int64), int(inside > outside)
    for frame in range(len(log_odds) - 1, -1, -1):
        states[frame] = state
        state = int(came_from[frame, state])
    return states


def prefix_sums(words: Floats) -> Floats:
    return np.concatenate([np.zeros((1, *words.shape[1:])), words.cumsum(axis=0)])


def segment_by_histograms(sums: Floats, detector: Detector) -> Ints:
    """The segments that do not overlap and whose scores have the largest total.

    As in the paper, every segment of an allowed length gets its histogram from the `prefix_sums`
    of the words, and the histogram its score. Each frame's words must sum to 1.
    """
    factors = _factors(detector, 1)
    return _traced(
        _by_histograms(sums, detector.weights, factors, detector.min_length, detector.threshold)
    )


def segment_by_frame_scores(scores: Floats, detector: Detector, step: int = 1) -> Ints:
    """The same from `words @ detector.weights`: the fastest exact form that we know.

    A segment costs one subtraction in place of a histogram, and those that hold no frame which
    reaches the threshold alone are skipped.
    """
    factors, least = _factors(detector, step), -(-detector.min_length // step)
    sums = np.ascontiguousarray(prefix_sums(scores)[::step])
    gains = factors[least:] * np.arange(least, len(factors))
    hopeful = float(min(detector.threshold / gains))
    return step * _traced(
        _by_frame_scores(sums, factors[::-1].copy(), least, detector.threshold, hopeful)
    )


def _factors(detector: Detector, step: int) -> Floats:
    """For each length in steps, what turns a segment's summed frame scores into its score."""
    assert detector.max_length is not None
    lengths = np.arange(0, detector.max_length + 1, step).clip(1)
    return np.asarray((lengths / detector.unit_length) ** detector.power / lengths)


@compiled
def _by_histograms(
    sums: Floats, weights: Floats, factors: Floats, least: int, threshold: float
) -> Ints:
    total, last_length = np.zeros(len(sums)), np.zeros(len(sums), np.int64)
    for end in range(1, len(sums)):
        best = total[end - 1]
        for length in range(least, min(len(factors), end + 1)):
            start, value = end - length, 0.0
            for k in range(len(weights)):
                value += weights[k] * (sums[end, k] - sums[start, k])
            value = total[start] + value * factors[length] - threshold
            if value > best:
                best, last_length[end] = value, length
        total[end] = best
    return last_length


@compiled
def _by_frame_scores(
    sums: Floats, longest_first: Floats, least: int, threshold: float, hopeful: float
) -> Ints:
    total, last_length = np.zeros(len(sums)), np.zeros(len(sums), np.int64)
    most, last_hopeful = len(longest_first) - 1, -1
    for end in range(1, len(sums)):
        total[end] = total[end - 1]
        if sums[end] - sums[end - 1] >= hopeful:
            last_hopeful = end - 1
        first = max(end - most, 0)
        count = min(end - least, last_hopeful) + 1 - first
        if count <= 0:
            continue
        before, lower, factors = total[first:], sums[first:], longest_first[first - end + most :]
        upper, best, better = sums[end], total[end] + threshold, 0
        for i in range(count):  # counting runs in vector instructions, and taking the best does not
            better += before[i] + (upper - lower[i]) * factors[i] > best
        if better:
            for i in range(count):
                value = before[i] + (upper - lower[i]) * factors[i]
                if value > best:
                    best, last_length[end] = value, end - first - i
            total[end] = best - threshold
    return last_length


@compiled
def _traced(last_length: Ints) -> Ints:
    segments, count, end = np.empty((len(last_length), 2), np.int64), 0, len(last_length) - 1
    while end > 0:
        if last_length[end]:
            segments[count, 0], segments[count, 1] = end - last_length[end], end
            count += 1
        end -= max(last_length[end], 1)
    return segments[:count][::-1].copy()
