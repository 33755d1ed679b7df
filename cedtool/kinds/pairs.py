"""The pairs of whole events that are most alike, each with its own test against noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Floats, Ints
from cedtool.kinds.chance import closeness
from cedtool.kinds.discovery import Fit, Settings, fit
from cedtool.kinds.likeness import Descriptions
from cedtool.kinds.model import Occurrences
from cedtool.kinds.steps import Steps
from cedtool.kinds.study import Study

_PAIRS_AT_ONCE = 1 << 18
_EVENTS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Pairs:
    """Best first. `first` and `second` are rows of `events`.

    `scores` are the likeness of the two: 1 is the same, 0 is unrelated. `closeness` is how many
    standard deviations nearer they are to each other than to noise, and `p_values` say how often
    the best pair in as much noise is that close.
    """

    events: Occurrences
    first: Ints
    second: Ints
    scores: Floats
    closeness: Floats
    p_values: Floats


def closest_pairs(
    tables: Sequence[Floats],
    units: Sequence[str] | None = None,
    settings: Settings | None = None,
    top: int = 10,
) -> Pairs:
    """The `top` pairs among all events, also those of no kind. Arguments are those of `discover`.

    With several recordings, a pair joins two of them. An event may be in many pairs.
    """
    with threadpool_limits(1):  # the same digits on any number of cores
        study = Study.of(tables, units)
        fitted = fit(study, settings or Settings())
        if fitted is None:
            return _no_pairs(Occurrences.none())
        return ranked_pairs(study, fitted, fitted.model.events(study.tracks), top)


def ranked_pairs(study: Study, fitted: Fit, events: Occurrences, top: int) -> Pairs:
    """As `closest_pairs`, for any `events` in order of recording and start that span no gap."""
    if len(events) < 2:
        return _no_pairs(events)
    emphasis, described = fitted.proposal.reading.emphasis, _described(study, fitted, events)
    means, spreads = fitted.chance.yardstick(fitted.proposal).norms(described)
    owners = events.recordings if len(study.tracks) > 1 else np.arange(len(events))
    best, size = np.empty((0, 4)), max(_PAIRS_AT_ONCE // len(events), 1)
    for start in range(0, len(events), size):
        rows, columns = slice(start, start + size), slice(start, None)
        distances = described[rows].distances(described[columns], emphasis)
        likeness = described[rows].likeness(described[columns], distances, emphasis)
        near = closeness(distances, means[rows, None], spreads[rows, None]) / 2
        near += closeness(distances, means[columns], spreads[columns]) / 2
        i, j = np.nonzero(owners[rows, None] < owners[columns])
        best = np.vstack(
            [best, np.column_stack([start + i, start + j, likeness[i, j], near[i, j]])]
        )
        best = best[np.argsort(-best[:, 3], kind="stable")[:top]]
    first, second, scores, near = best.T
    # The noise is as long as the sample that was tested, and a longer study has more pairs.
    more = (len(study.series) / len(fitted.chance.tested.steps.series)) ** 2
    p_values = np.minimum(more * fitted.chance.pair_p_values(near), 1)
    return Pairs(events, first.astype(np.int64), second.astype(np.int64), scores, near, p_values)


def _described(study: Study, fitted: Fit, events: Occurrences) -> Descriptions:
    cutter, parts = fitted.model.finder.cutter, []
    margin = cutter.lengths.shortest
    for number, track in enumerate(study.tracks):
        own = events[events.recordings == number]
        spans = track.to_series(np.column_stack([own.starts, own.ends]))
        for first in range(0, len(spans), _EVENTS_AT_ONCE):
            some = spans[first : first + _EVENTS_AT_ONCE]
            start, end = max(some.min() - margin, 0), min(some.max() + margin, len(track.series))
            steps = Steps(track.series.part(np.array([[start, end]])), cutter.lengths)
            parts.append(cutter.describe(steps, some - start, cutter.texture.points(steps)))
    return Descriptions(
        np.concatenate([part.paths for part in parts]),
        np.concatenate([part.textures for part in parts]),
    )


def _no_pairs(events: Occurrences) -> Pairs:
    rows, values = np.empty(0, np.int64), np.empty(0)
    return Pairs(events, rows, rows, values, values, values)
