"""From matches to kinds of event.

Segments that mostly overlap are one occurrence. Matches link occurrences, and those that are
linked to the same others form a group. This is a heuristic.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, count, pairwise, zip_longest

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.segments import (
    Match,
    Segment,
    rows_by_recording,
)
from cedtool.group.options import TIGHTNESS
from cedtool.signal.clustering import evenly, linked

_WEAKEST = 0.5  # of the median score; the end of a top-k list pairs whatever is left
_SHARPNESS = 8
_STEPS, _MOST_LINKED = 3, 600
_SAME_OCCURRENCE = 0.5  # of the shorter segment

Links = dict[tuple[int, int], float]
Member = tuple[Segment, float]
"""An occurrence, and the mean strength of its links to the others of its group."""


def match_strengths(scores: Floats, distances: Floats) -> Floats:
    """How far each match speaks for one kind of event; 0 leaves it out. NaN is unknown.

    Under the event objective `score + distance` is how far the segments are from the background.
    Two different but striking events score well, yet their distance is a large part of that.
    """
    if np.isnan(distances).any():
        is_cost = (scores <= 0).all()
        distances = -scores if is_cost else np.zeros(len(scores))
    distances = distances.clip(0)
    if np.isnan(scores).any() or np.allclose(scores, -distances):  # no background to compare with
        scores = np.full(len(distances), 4 * np.median(distances) or 1.0)
    kept = scores > max(0.0, _WEAKEST * float(np.median(scores)))
    strengths = np.zeros(len(scores))
    strengths[kept] = scores[kept] * (scores[kept] / (scores + distances)[kept]) ** _SHARPNESS
    return strengths


def group_matches(
    matches: Sequence[Match], strengths: Floats, tightness: float = TIGHTNESS
) -> dict[str, list[Member]]:
    """The groups by label, most frequent first, each with its most typical occurrence first.

    No two occurrences overlap. A segment that has a label keeps it, however weak its match, and
    passes it on within its group. The other groups are numbered, and have at least two members.
    """
    least = float(strengths[strengths > 0].min(initial=1.0))
    kept = [
        (match, float(strength) or least)
        for match, strength in zip(matches, strengths, strict=True)
        if strength > 0 or any(segment.label for segment in match)
    ]
    segments = [segment for match, _ in kept for segment in match]
    weights = np.array([strength for match, strength in kept for _ in match])
    occurrences, owners = _occurrences(segments, weights)
    links: Links = defaultdict(float)
    owner = iter(owners.tolist())
    for match, strength in kept:
        for pair in combinations(sorted({next(owner) for _ in match}), 2):
            links[pair] = max(links[pair], strength)
    links = _relative(links)
    ties: dict[int, dict[int, float]] = defaultdict(dict)
    for (a, b), strength in links.items():
        ties[a][b] = ties[b][a] = strength
    clusters = _clusters(ties, tightness)
    votes: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for index, segment, weight in zip(owners.tolist(), segments, weights, strict=True):
        if segment.label:
            votes[index][segment.label] += weight
    labels = {index: max(own, key=own.__getitem__) for index, own in votes.items()}
    named, nameless = _by_given_label(clusters, labels, ties)
    groups = [_members(cluster, occurrences, ties) for cluster in (*named.values(), *nameless)]
    groups = groups[: len(named)] + [group for group in groups[len(named) :] if len(group) > 1]
    ranked = [
        sorted(group, key=lambda one: (-one[1], one[0])) for group in _without_overlaps(groups)
    ]
    order = sorted(
        zip_longest(ranked, named),
        key=lambda one: (-len(one[0]), -sum(s for _, s in one[0]), one[0][0][0]),
    )
    numbered = (name for number in count(1) if (name := f"group {number}") not in named)
    return {label or next(numbered): group for group, label in order}


def _by_given_label(
    clusters: list[list[int]], labels: dict[int, str], ties: dict[int, dict[int, float]]
) -> tuple[dict[str, list[int]], list[list[int]]]:
    """The occurrences of each given label, and the clusters in which none has one.

    An occurrence without a label takes that of its cluster to which it is tied most.
    """
    named, nameless = defaultdict(list), []
    for index, label in labels.items():
        named[label].append(index)
    for cluster in clusters:
        if not (known := [index for index in cluster if index in labels]):
            nameless.append(cluster)
            continue
        for index in sorted(set(cluster) - set(known)):
            named[labels[max(known, key=lambda one: ties[index].get(one, 0.0))]].append(index)
    return named, nameless


def _occurrences(segments: list[Segment], weights: Floats) -> tuple[list[Segment], Ints]:
    """The segments that others agree with most, and for each segment the one it belongs to."""
    occurrences: list[Segment] = []
    owners = np.zeros(len(segments), dtype=np.int64)
    for name, rows in sorted(rows_by_recording(segments).items()):
        limits = [(segments[row].start, segments[row].end) for row in rows]
        spans, span_of = np.unique(limits, axis=0, return_inverse=True)
        weight = np.bincount(span_of, weights[rows])
        starts, ends = spans.T
        firsts = np.searchsorted(np.maximum.accumulate(ends), starts, side="right")
        nearby = list(map(slice, firsts, np.searchsorted(starts, ends)))
        support = [
            _overlaps(span, spans[near])[0] @ weight[near]
            for span, near in zip(spans, nearby, strict=True)
        ]
        is_taken, best = np.zeros(len(spans), dtype=bool), np.zeros(len(spans))
        owner = np.zeros(len(spans), dtype=np.int64)
        for index in np.argsort(np.negative(support), kind="stable").tolist():
            if not is_taken[index]:
                near = nearby[index]
                iou, share = _overlaps(spans[index], spans[near])
                is_taken[near] |= share >= _SAME_OCCURRENCE
                owner[near][iou > best[near]] = len(occurrences)
                best[near] = np.maximum(best[near], iou)
                occurrences.append(Segment(name, *spans[index].tolist()))
        owners[rows] = owner[span_of]
    return occurrences, owners


def _overlaps(span: Ints, others: Ints) -> tuple[Floats, Floats]:
    """With each of `others`: the IoU, and the shared part of the shorter."""
    shared = (np.minimum(others[:, 1], span[1]) - np.maximum(others[:, 0], span[0])).clip(0)
    length, lengths = span[1] - span[0], others[:, 1] - others[:, 0]
    return shared / (length + lengths - shared), shared / np.minimum(length, lengths)


def _relative(links: Links) -> Links:
    """Each link against the best of its two ends, as some kinds of event always score higher."""
    best: dict[int, float] = defaultdict(float)
    for pair, strength in links.items():
        for end in pair:
            best[end] = max(best[end], strength)
    return {(a, b): value / best[a] ** 0.5 / best[b] ** 0.5 for (a, b), value in links.items()}


def _clusters(ties: dict[int, dict[int, float]], tightness: float) -> list[list[int]]:
    """Occurrences are alike if short walks along the links take them to the same places.

    That holds a frequent event together, though a search returns few of its pairs. As in
    `discover kinds`, a sample is linked, and each of the others joins its likest group.
    """
    from scipy.sparse import csr_array, eye_array

    if not ties:
        return []
    ends = np.array([(a, b) for a, own in ties.items() for b in own]).T
    links = csr_array(([value for own in ties.values() for value in own.values()], tuple(ends)))
    links += eye_array(links.shape[0])
    walk, clusters, left = links / links.sum(axis=1)[:, None], [], np.array(sorted(ties))
    while len(left):
        sample = evenly(len(left), _MOST_LINKED)
        places = walk.tocsc()[:, left[sample]].toarray()
        for _ in range(_STEPS - 1):
            places = walk @ places
        places = places[left] / np.linalg.norm(places[left], axis=1, keepdims=True).clip(1e-300)
        groups = linked(places[sample] @ places[sample].T, np.arange(len(sample)), tightness)
        members = groups == np.arange(groups.max() + 1)[:, None]
        likeness = places @ (members @ places[sample] / members.sum(axis=1, keepdims=True)).T
        chosen = np.where(likeness.max(axis=1) > tightness, likeness.argmax(axis=1), -1)
        chosen[sample] = groups
        clusters += [left[chosen == group].tolist() for group in range(len(members))]
        left = left[chosen < 0]
    return clusters


def _members(
    cluster: list[int], occurrences: list[Segment], ties: dict[int, dict[int, float]]
) -> list[Member]:
    """Pieces that touch are one long event, unless a match shows that one repeats the other."""
    inside = set(cluster)
    members: list[Member] = []
    previous = None
    for index in sorted(cluster, key=occurrences.__getitem__):
        piece = occurrences[index]
        strength = sum(value for other, value in ties[index].items() if other in inside)
        strength /= max(len(cluster) - 1, 1)
        if members and previous not in ties[index] and _touches(members[-1][0], piece):
            earlier, earlier_strength = members.pop()
            piece, strength = piece._replace(start=earlier.start), max(strength, earlier_strength)
        members.append((piece, strength))
        previous = index
    return members


def _touches(earlier: Segment, later: Segment) -> bool:
    return earlier.recording == later.recording and later.start <= earlier.end


def _without_overlaps(groups: list[list[Member]]) -> list[list[Member]]:
    """Neighbours part in the middle of what they share, so that no frame is counted twice."""
    places = [(group, at) for group in groups for at in range(len(group))]
    places.sort(key=lambda place: place[0][place[1]][0])
    for (first, i), (second, j) in pairwise(places):
        (earlier, earlier_strength), (later, later_strength) = first[i], second[j]
        if _touches(earlier, later):
            border = max((later.start + earlier.end) // 2, earlier.start + 1)
            first[i] = (earlier._replace(end=border), earlier_strength)
            second[j] = (later._replace(start=border), later_strength)
    return groups
