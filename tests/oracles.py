"""Slow, plain versions of the searches, written from their definitions alone."""

import itertools

import numpy as np


def _log(values):
    return np.log(np.maximum(values, 1e-12))


def _chi2(p, q):
    return np.sum((p - q) ** 2 / np.where(p + q > 0, p + q, 1), axis=-1)


def _cosine(p, q):
    return 1 - np.sum(p * q, axis=-1) / (np.linalg.norm(p, axis=-1) * np.linalg.norm(q, axis=-1))


MEASURES = {
    "hellinger": lambda p, q: np.sum((np.sqrt(p) - np.sqrt(q)) ** 2, axis=-1),
    "l1": lambda p, q: np.sum(np.abs(p - q), axis=-1),
    "l2": lambda p, q: np.sum((p - q) ** 2, axis=-1),
    "intersection": lambda p, q: 1 - np.sum(np.minimum(p, q), axis=-1),
    "chi2": _chi2,
    "cosine": _cosine,
    "kl": lambda p, q: np.sum((p - q) * (_log(p) - _log(q)), axis=-1),
    "xent": lambda p, q: np.sum(-p * _log(q) - q * _log(p), axis=-1),
}


def candidates(part, first_track=0):
    """Every allowed segment of some tracks: rows of (track, start, end), and their word counts."""
    rows, counts = [], []
    for index, track in enumerate(part, first_track):
        grid = range(0, len(track.weights) + 1, track.step)
        for start, end in itertools.combinations(grid, 2):
            if not track.min_length <= end - start <= (track.max_length or end):
                continue
            total = track.weights[start:end].sum(axis=0)
            is_excluded = track.excluded is not None and track.excluded[start:end].any()
            if total.sum() > 0 and not is_excluded:  # a gap makes the sum NaN
                rows.append((index, start, end))
                counts.append(total)
    words = part[0].weights.shape[1]
    return np.array(rows, int).reshape(-1, 3), np.array(counts).reshape(-1, words)


def best_matches(parts, criteria, repeats=False, max_lag=None, shifts=None, period=0):
    """The top matches as (segments, distance, score), by scoring every combination."""
    tracks = [track for part in parts for track in part]
    firsts = np.cumsum([0, *map(len, parts)])
    listed = [candidates(part, first) for part, first in zip(parts, firsts, strict=False)]
    listed = listed * 2 if repeats else listed
    shares = [counts / counts.sum(axis=1, keepdims=True) for _, counts in listed]
    histograms = [counts for _, counts in listed] if criteria.counts else shares
    histograms = list(map(np.asfortranarray, histograms))  # as sums along short rows are slow
    measure = MEASURES[criteria.measure]
    if not all(map(len, shares)):
        return []

    rewards = [np.zeros(len(rows)) for rows, _ in listed]
    if criteria.rewards_events:
        frames = np.vstack([track.weights for track in tracks])
        background = frames[~np.isnan(frames).any(axis=1)].sum(axis=0)
        min_length = min(track.min_length for track in tracks)
        for reward, (rows, _), p in zip(rewards, listed, shares, strict=True):
            weight = 0.6 * ((rows[:, 2] - rows[:, 1]) / min_length) ** 0.3
            reward += weight * measure(p, background / background.sum())

    for reward, (rows, _) in zip(rewards, listed, strict=True):
        reward += [0 if tracks[t].rewards is None else tracks[t].rewards[at] for t, at, _ in rows]

    segments = [rows for rows, _ in listed]
    picks = np.ix_(*(range(len(rows)) for rows in segments))  # an axis for each segment of a match
    origins = np.array([track.first_frame for track in tracks])
    starts = [origins[rows[:, 0]] + rows[:, 1] for rows in segments]
    starts = [own + shift for own, shift in zip(starts, shifts or [0] * len(starts), strict=True)]
    distance, cost, allowed = 0, 0, True
    for i, j in itertools.combinations(range(len(listed)), 2):
        between = measure(histograms[i][:, None], histograms[j][None])
        between = between.reshape(np.broadcast_shapes(picks[i].shape, picks[j].shape))
        distance = distance + between
        cost = cost + (between - rewards[i][picks[i]] - rewards[j][picks[j]])
        if max_lag is not None:
            lag = starts[i][picks[i]] - starts[j][picks[j]]
            lag = np.minimum(lag % period, -lag % period) if period else abs(lag)
            allowed = allowed & (lag <= max_lag)
    if repeats:
        allowed = allowed & (segments[0][picks[0], 2] <= segments[1][picks[1], 1])
    if criteria.threshold is not None:
        allowed = allowed & (distance <= criteria.threshold + 5e-10)
    if criteria.min_score is not None:
        allowed = allowed & (-cost >= criteria.min_score - 5e-10)
    return greedy(segments, distance, cost, allowed, criteria)


def greedy(segments, distance, cost, allowed, criteria):
    """The best candidates that no earlier one suppresses; the first wins a tie.

    `segments` has rows of (track, start, end) for each axis of the other arrays.
    """

    def overlaps(rows, other):
        return (rows[:, 0] == other[0]) & (rows[:, 1] < other[2]) & (rows[:, 2] > other[1])

    chosen, levels = [], np.where(allowed, np.rint(cost * 1e9), np.inf).copy(order="C")
    while len(chosen) != criteria.top:
        best = np.unravel_index(levels.argmin(), levels.shape)
        if levels[best] == np.inf:
            break
        match = tuple(tuple(rows[at].tolist()) for rows, at in zip(segments, best, strict=True))
        chosen.append((match, distance[best], -cost[best]))
        levels[np.ix_(*map(overlaps, segments, match))] = np.inf
        for axis, used in itertools.product(range(len(match)), match * bool(criteria.one_to_one)):
            levels.swapaxes(0, axis)[overlaps(segments[axis], used)] = np.inf
    return chosen


def event_gains(track):
    """What each allowed segment adds to a cut, by its (start, end).

    The track is at most 24 minimum lengths long, so that all of it is the surroundings.
    """
    rows, counts = candidates([track])
    kept = ~np.isnan(track.weights).any(axis=1)
    kept &= True if track.excluded is None else ~track.excluded
    kept[len(kept) // track.step * track.step :] = False
    usual = track.weights[kept].sum(axis=0)
    return {
        (start, end): (end - start) ** 1.24
        * (MEASURES["hellinger"](own / own.sum(), usual / usual.sum()) + 1e-4)
        for (_, start, end), own in zip(rows.tolist(), counts, strict=True)
    }


def best_total(gains, frames):
    """The largest sum of `gains` over disjoint segments."""
    best = [0.0]
    for frame in range(1, frames + 1):
        ending = [best[start] + gain for (start, end), gain in gains.items() if end == frame]
        best.append(max([best[-1], *ending]))
    return best[-1]


def best_event_matches(weights, events, rests, min_length, criteria):
    """The top matches among each recording's `events`, as (segments, distance, score)."""
    measure = MEASURES[criteria.measure]
    listed = [(track, *span) for track, own in enumerate(events) for span in own.tolist()]
    counts = np.array([weights[track][start:end].sum(axis=0) for track, start, end in listed])
    shares = counts / counts.sum(axis=1, keepdims=True)
    lengths = np.array([end - start for _, start, end in listed])
    distinct = measure(shares, counts.sum(axis=0) / counts.sum())
    lively = shares @ (np.arange(shares.shape[1]) + 0.5) / shares.shape[1]
    bonus = 0.2 * np.log(lengths / min_length) + 0.22 * (lively - 0.5) / (lively + 0.5)
    rewards = (
        0.3 * distinct + distinct @ lengths / lengths.sum() * bonus
    ) * criteria.rewards_events
    rewards = np.where(rests, rewards.clip(max=0), rewards)
    return best_combinations(events, shares, rewards, criteria)


def best_combinations(events, shares, rewards, criteria):
    """As `best_event_matches`, given the histogram and the reward of each event in turn."""
    measure = MEASURES[criteria.measure]
    listed = [(track, *span) for track, own in enumerate(events) for span in own.tolist()]
    each = [[i for i, one in enumerate(listed) if one[0] == at] for at in range(len(events))]
    each = each * 2 if len(each) == 1 else each
    distance, cost = np.zeros((2, *map(len, each)))
    for index, pick in zip(np.ndindex(cost.shape), itertools.product(*each), strict=True):
        for i, j in itertools.combinations(pick, 2):
            distance[index] += (between := measure(shares[i], shares[j]))
            cost[index] += between - rewards[i] - rewards[j] if i < j else np.inf
    allowed = distance <= (np.inf if criteria.threshold is None else criteria.threshold)
    return greedy([np.array(listed)[own] for own in each], distance, cost, allowed, criteria)
