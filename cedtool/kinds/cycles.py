"""Repetitions: templates of one cycle each, added while they explain more of the series."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.kinds.steps import Steps
from cedtool.segment.disjoint import best_segments
from cedtool.signal.phases import phase_means, running_sums, squared_norms

PHASES, AXES = 12, 6

_LEAST_LIKENESS = 0.5  # a template must explain half of a segment
_MARGIN = 0.2  # of likeness, by which a further template must beat those before it
_LEAST_GAIN, _LEAST_GAIN_SHARE = 0.5, 0.01
_REST_WEIGHT = 0.05
_SEEDS, _TURNS, _MOST_KINDS = 12, 8, 12
_OTHER_PACE, _FEWEST_AT_A_PACE = 1.6, 3
_WEAKEST = 0.7  # of the median likeness of a kind


class _Trial(NamedTuple):
    total: float
    starts: Ints  # of the segments that the tried template takes
    columns: Ints
    template: Floats32


class Shapes:
    """The movement in each segment of a table: its phases less their mean."""

    def __init__(self, steps: Steps, activity: Floats) -> None:
        self.steps = steps
        self._sums = running_sums(steps.means[:, :AXES])
        starts = np.repeat(steps.index, len(steps.lengths))
        self.table = self.of(starts, steps.ends.ravel()).reshape(*steps.ends.shape, -1)
        self.norms = squared_norms(self.table)
        cuts = -_REST_WEIGHT * steps.at_cuts(steps.between(activity))
        self._cuts = np.where(steps.allowed, cuts, -np.inf).astype(np.float32)
        self._weights = np.sqrt(steps.lengths / steps.unit / 1.5).astype(np.float32)

    def of(self, starts: Floats | Ints, ends: Floats | Ints) -> Floats32:
        phases = phase_means(self._sums, starts, ends, PHASES)
        phases -= (np.full(PHASES, 1 / PHASES, np.float32) @ phases)[:, None]
        return phases.reshape(len(phases), PHASES * phases.shape[2])

    def likeness(self, templates: Floats32) -> Floats32:
        """A table for each template: 1 for the same movement, 0 for none or an unrelated one."""
        products = 2 * templates @ self.table.reshape(-1, templates.shape[1]).T
        products /= squared_norms(templates)[:, None] + self.norms.ravel() + 1e-12
        return np.asarray(products.reshape(len(templates), *self.norms.shape))

    def decode(self, likeness: Floats32) -> tuple[Ints, Ints, float]:
        gains = (likeness - _LEAST_LIKENESS) * self._weights
        return best_segments(np.where(gains > 0, gains + self._cuts, -np.inf), self.steps.lengths)

    def seeds(self) -> Floats32:
        """Segments that are much like the one that follows, each averaged with that one."""
        steps, columns = self.steps, np.arange(len(self.steps.lengths))
        following = np.minimum(steps.ends, steps.count - 1)
        products = np.einsum("tlk,tlk->tl", self.table, self.table[following, columns])
        sizes = self.norms + self.norms[following, columns] + 0.1 * self.norms.mean() + 1e-12
        likeness = 2 * products / sizes
        fits = 2 * steps.lengths <= (steps.stretch_end - steps.index)[:, None]
        worth = np.where(fits, (likeness - 0.2) * steps.lengths, -np.inf)
        starts, columns, _ = best_segments(worth, steps.lengths)
        better = np.sort(np.argsort(-likeness[starts, columns])[: -(-3 * len(starts) // 4)])
        taken = better[np.unique(np.arange(_SEEDS) * len(better) // _SEEDS)[: len(better)]]
        starts, columns = starts[taken], columns[taken]
        pairs = self.table[starts, columns] + self.table[following[starts, columns], columns]
        return np.asarray(pairs / 2)


def fit_templates(shapes: Shapes, kinds: int | None = None) -> Floats32:
    """Templates x features: as many as are worth having, or else as many as `kinds`."""
    seeds = shapes.seeds()
    templates, total = seeds[:0], 0.0
    explained = np.full(shapes.norms.shape, -1, np.float32)
    seed_tables = shapes.likeness(seeds)
    while len(seeds) and len(templates) < (kinds or _MOST_KINDS):
        trial = _best_template(shapes, seeds, seed_tables, explained, _MARGIN * bool(total))
        if len(trial.starts) < 2 or trial.total - total < _LEAST_GAIN + _LEAST_GAIN_SHARE * total:
            break
        templates = np.vstack([templates, trial.template])
        explained = np.maximum(explained, shapes.likeness(templates[-1:])[0])
        total = shapes.decode(explained)[2]
    if len(templates) and not kinds:
        templates = _split_by_pace(shapes, templates)
    for _ in range(len(templates), kinds if kinds and len(templates) else 0):
        templates = _split_widest(shapes, templates)
    return templates


def _split_by_pace(shapes: Shapes, templates: Floats32) -> Floats32:
    """A template whose members are either quick or slow becomes two."""
    segments, groups, _ = find_cycles(shapes, templates)
    split = []
    for group, template in enumerate(templates):
        own = segments[groups == group]
        own = own[np.argsort(np.diff(own)[:, 0], kind="stable")]
        lengths = np.diff(own)[:, 0]
        steps = (lengths[1:] / lengths[:-1])[_FEWEST_AT_A_PACE - 1 : 1 - _FEWEST_AT_A_PACE]
        if steps.max(initial=0) < _OTHER_PACE:
            split.append(template)
        else:
            halves = np.split(own, [steps.argmax() + _FEWEST_AT_A_PACE])
            split += [shapes.of(*half.T).mean(axis=0) for half in halves]
    return np.array(split)


def _split_widest(shapes: Shapes, templates: Floats32) -> Floats32:
    """The template whose members differ most becomes two, one for each half of them."""
    segments, groups, likeness = find_cycles(shapes, templates)
    widest = int(np.argmax(np.bincount(groups, 1 - likeness) * (np.bincount(groups) >= 4)))
    members = shapes.of(*segments[groups == widest].T)
    if len(members) < 4:
        return templates
    along = np.linalg.svd(members - members.mean(axis=0), full_matrices=False)[0][:, 0]
    halves = np.array_split(members[np.argsort(along)], 2)
    return np.vstack([np.delete(templates, widest, 0), *(half.mean(axis=0) for half in halves)])


def _best_template(
    shapes: Shapes, seeds: Floats32, tables: Floats32, explained: Floats32, margin: float
) -> _Trial:
    """The best seed, averaged over what it finds, and turned to the best first phase."""

    def best(templates: Floats32, tables: Floats32) -> _Trial:
        trials = []
        for template, table in zip(templates, tables, strict=True):
            starts, columns, total = shapes.decode(np.maximum(table - margin, explained))
            own = table[starts, columns] - margin > explained[starts, columns]
            trials.append(_Trial(total, starts[own], columns[own], template))
        return max(trials, key=lambda trial: trial.total)

    def refitted(trial: _Trial, turns: Floats) -> _Trial:
        if not len(trial.starts):
            return trial
        lengths = shapes.steps.lengths[trial.columns]
        low, high = shapes.steps.stretch_start[trial.starts], shapes.steps.stretch_end[trial.starts]
        starts = (trial.starts + turns[:, None] * lengths).clip(low, high - lengths)
        members = shapes.of(starts.ravel(), (starts + lengths).ravel())
        templates = members.reshape(*starts.shape, -1).mean(axis=1)
        return best(templates, shapes.likeness(templates))

    trial = best(seeds, tables)
    for turns in (np.zeros(1), np.arange(_TURNS) / _TURNS - 0.5, np.zeros(1), np.zeros(1)):
        trial = refitted(trial, turns)
    return trial


def find_cycles(shapes: Shapes, templates: Floats32) -> tuple[Ints, Ints, Floats]:
    """Segments of steps, with the template that each is most like, and that likeness."""
    if not len(templates):
        return np.empty((0, 2), np.int64), np.empty(0, np.int64), np.empty(0)
    tables = shapes.likeness(templates)
    starts, columns, _ = shapes.decode(tables.max(axis=0))
    likeness = tables[:, starts, columns]
    segments = np.column_stack([starts, starts + shapes.steps.lengths[columns]])
    return segments, likeness.argmax(axis=0), likeness.max(axis=0).astype(float)


def weakest_members(groups: Ints, likeness: Floats, templates: int) -> Floats:
    """For each template, the least likeness of a member."""
    own = (likeness[groups == group] for group in range(templates))
    return np.array([_WEAKEST * np.median(one) if len(one) else 1.0 for one in own])
