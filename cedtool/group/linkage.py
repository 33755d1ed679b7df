"""From matches to kinds of event.

Segments that mostly overlap are one occurrence. Matches link occurrences, and average linkage
joins those whose links are nearly as strong as the links within them. This is a heuristic.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, count, pairwise, zip_longest
from statistics import fmean

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.segments import (
    Cover,
    Match,
    Segment,
    by_label,
    frames_by_label,
    ratio,
    rows_by_recording,
)
from cedtool.group.options import TIGHTNESS

_WEAKEST = 0.5  # of the median score; the end of a top-k list pairs whatever is left
_SHARPNESS = 8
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
    clusters = _join_scattered(_link(occurrences, ties, tightness), ties, tightness)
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


@dataclass
class _Cluster:
    members: list[int]
    recordings: Counter[str]
    ties: dict[int, float] = field(default_factory=dict)
    inner: float = 0.0
    inner_pairs: int = 0

    @property
    def density(self) -> float:
        return self.inner / self.inner_pairs if self.inner_pairs else 1.0


def _link(
    occurrences: list[Segment], ties: dict[int, dict[int, float]], tightness: float
) -> list[list[int]]:
    """Average linkage. A missing link counts as 0, where the search could have made one."""
    clusters = {
        index: _Cluster([index], Counter([occurrences[index].recording]), dict(own))
        for index, own in ties.items()
    }
    has_repeats = any(
        occurrences[a].recording == occurrences[b].recording for a in ties for b in ties[a]
    )
    queue: list[tuple[float, int, int, int]] = []

    def offer(a: int, b: int) -> None:
        one, other = sorted((clusters[a], clusters[b]), key=lambda cluster: len(cluster.members))
        pairs = len(one.members) * len(other.members)
        if not has_repeats:
            pairs -= sum(uses * other.recordings[name] for name, uses in one.recordings.items())
        mean = clusters[a].ties[b] / pairs
        if mean >= tightness * min(one.density, other.density):
            heapq.heappush(queue, (-mean, a, b, pairs))

    for a, own in ties.items():
        for b in own:
            if a < b:
                offer(a, b)
    new = len(occurrences)
    while queue:
        _, a, b, pairs = heapq.heappop(queue)
        if a not in clusters or b not in clusters:
            continue
        one, other = clusters.pop(a), clusters.pop(b)
        inner = one.inner + other.inner + one.ties.pop(b)
        del other.ties[a]
        joined = clusters[new] = _Cluster(
            one.members + other.members, one.recordings + other.recordings
        )
        joined.inner, joined.inner_pairs = inner, one.inner_pairs + other.inner_pairs + pairs
        for index in one.ties.keys() | other.ties.keys():
            outer = clusters[index].ties
            outer[new] = joined.ties[index] = outer.pop(a, 0.0) + outer.pop(b, 0.0)
            offer(index, new)
        new += 1
    return [cluster.members for cluster in clusters.values()]


def _join_scattered(
    clusters: list[list[int]], ties: dict[int, dict[int, float]], tightness: float
) -> list[list[int]]:
    """Join each cluster that has as much strong linkage outside as inside to its best neighbour.

    A frequent event has far more pairs than a search returns, so average linkage, which counts
    the missing ones against it, leaves it in pieces.
    """
    while True:
        home = {index: place for place, cluster in enumerate(clusters) for index in cluster}
        joined, used = [], set[int]()
        for place in sorted(range(len(clusters)), key=lambda place: len(clusters[place])):
            if place in used or len(clusters[place]) < 2:
                continue
            links = defaultdict(list)
            for index in clusters[place]:
                for other, strength in ties[index].items():
                    links[home[other]].append(strength)
            inner = links.pop(place)  # each from both ends
            floor = tightness**0.5 * fmean(inner)
            strong = {other: sum(own) for other, own in links.items() if fmean(own) >= floor}
            best = max(strong, key=strong.__getitem__, default=None)
            if best is not None and best not in used and 2 * sum(strong.values()) >= sum(inner):
                used |= {place, best}
                joined.append(clusters[place] + clusters[best])
        if not joined:
            return clusters
        clusters = joined + [one for place, one in enumerate(clusters) if place not in used]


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


def purity_and_completeness(found: Sequence[Segment], truth: Sequence[Segment]) -> dict[str, float]:
    """Shares of the frames that are both grouped and labelled, and how many of those there are.

    `purity` is the share that has its group's main label, and `completeness` the share that is in
    its label's main group. `coverage` is the share of labelled frames that are in any group.
    """
    table = np.array(
        [
            [frames.sum() for frames in frames_by_label(Cover(own).runs, truth).values()]
            for own in by_label(found).values()
        ],
        ndmin=2,
    )
    total = table.sum()
    return {
        "purity": ratio(table.max(axis=1, initial=0).sum(), total),
        "completeness": ratio(table.max(axis=0, initial=0).sum(), total),
        "coverage": ratio(Cover(truth).within(Cover(found).runs).sum(), Cover(truth).frames),
    }
