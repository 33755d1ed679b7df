"""Choosing the level at which to describe a study, such as repetitions or their sets."""

from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort, in_parallel
from cedtool.kinds.descriptions import Descriptions
from cedtool.kinds.grouping import TUNING
from cedtool.kinds.pair_network import Inputs, fitted, pair_chances
from cedtool.segment.cutter import Division
from cedtool.segment.series import Series
from cedtool.signal.clustering import evenly


def signs_of(series: Series, division: Division) -> Floats:
    """How much time its events explain, how clear and many they are, and how well they recur."""
    found, recurs = division.found, np.float32(0)
    if len(found) > 1:
        some = found[evenly(len(found), TUNING.most_tried)]
        spans = some.spans.round().astype(np.int64).clip(0, len(series))
        events = Descriptions.of(series, spans, division.cutter.usual_length)
        recurs = np.average(pair_chances(Inputs.of(some, events))[1], weights=some.chances**2)
    weights = found.chances**2 * found.lengths
    chance, _, bouts, cycles = (
        weights @ np.column_stack([found.chances, found.forms]) / (weights.sum() + 1e-9)
    )
    return np.array([
        np.log(division.share + 0.003),
        np.log(chance + 0.03),
        np.log(recurs + 0.03),
        np.log(division.events + 0.3),
        np.log(min(division.events, 8) + 0.3),
        np.log(min(division.cutter.usual_length, 16)),
        bouts,
        cycles,
    ])  # fmt: skip


def ranked(series: Series, divisions: Sequence[Division], effort: Effort) -> list[Division]:
    """The likeliest to be the level that a coder would choose, then those about as likely."""
    if len(divisions) < 2:
        return list(divisions)
    signs = np.array(in_parallel(lambda one, _effort: signs_of(series, one), divisions, effort))
    odds = signs @ fitted("levels")
    order = np.argsort(-odds, kind="stable")
    return [divisions[k] for k in order if odds[k] >= odds.max() + np.log(TUNING.rival)]
