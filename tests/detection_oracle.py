"""Detection by scoring every segment, written from its definition alone."""

import numpy as np

from cedtool.engine.problem import Criteria
from tests.oracles import candidates, greedy


def scored_segments(tracks, detector):
    """Rows of (track, start, end), and their scores. The tracks hold whole words."""
    rows, counts = candidates(tracks)
    shares = counts / counts.sum(axis=1, keepdims=True)
    reward = ((rows[:, 2] - rows[:, 1]) / detector.unit_length) ** detector.power
    return rows, shares @ detector.weights * reward - detector.threshold


def best_detections(tracks, detector, top, min_score):
    """The detections as ((track, start, end), score), best first."""
    rows, scores = scored_segments(tracks, detector)
    allowed = scores >= (-np.inf if min_score is None else min_score - 5e-10)
    chosen = greedy([rows], scores, -scores, allowed, Criteria(top=top)) if len(rows) else []
    return [(segment, score) for (segment,), _, score in chosen]
