"""Recurrence consistency: how often the frames of matched segments have the same label."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.segments import Cover, Match, Segment, by_label, frames_by_label

_OVERLAP_BY_ACCIDENT = 0.05  # of the labelled frames, as when each end is one frame late


def labels_co_occur(truth: Sequence[Segment]) -> bool:
    """Whether frames often have several labels, as with facial action units."""
    counted = sum(Cover(own).frames for own in by_label(truth).values())
    return counted > (1 + _OVERLAP_BY_ACCIDENT) * Cover(truth).frames


def consistency(matches: Sequence[Match], truth: Sequence[Segment], co_occurring: bool) -> Floats:
    """For each match, the share of agreeing pairs of frames, averaged over its pairs of segments.

    Two frames agree when they have the same label, so one with no label agrees with none. With
    `co_occurring`, each label is a class of its own in which two frames agree when both have it
    or both lack it, and the classes are averaged.
    """
    segments = [segment for match in matches for segment in match]
    lengths = np.array([segment.length for segment in segments])
    edges = np.cumsum([0, *map(len, matches)])
    pairs = np.array([(end - start) * (end - start - 1) for start, end in pairwise(edges)])
    if not segments:
        return np.empty(0)

    def both(shares: Floats) -> Floats:
        """The mean product of the shares of two different segments of each match."""
        sums, squares = (np.add.reduceat(part, edges[:-1]) for part in (shares, shares**2))
        return np.asarray((sums**2 - squares) / pairs)

    total = np.zeros(len(matches))
    classes = frames_by_label(segments, truth)
    for frames in classes.values():
        shares = frames / lengths
        total += (both(shares) + both(1 - shares)) / len(classes) if co_occurring else both(shares)
    return total.clip(0, 1)
