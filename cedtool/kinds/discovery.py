"""From recordings to their kinds: choose a reading, test it, fit it, and decode everything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import UsageError
from cedtool.kinds.chance import Chance
from cedtool.kinds.choice import best_proposal, refitted
from cedtool.kinds.finder import Finder
from cedtool.kinds.model import Model, Occurrences
from cedtool.kinds.proposal import Proposal
from cedtool.kinds.steps import FEWEST_FRAMES, Lengths
from cedtool.kinds.study import Study
from cedtool.kinds.summary import Kind, kinds_of, still_share


@dataclass(frozen=True)
class Settings:
    """Inclusive limits on an event's frames, and the number of kinds. None: as the data say."""

    shortest: int | None = None
    longest: int | None = None
    kinds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.longest is not None and self.longest < max(self.shortest or 0, FEWEST_FRAMES):
            raise UsageError(
                f"--max-length: {self.longest} frames are fewer than the shortest event has. "
                f"Give {max(self.shortest or 0, FEWEST_FRAMES)} or more."
            )
        if self.kinds is not None and self.kinds < 1:
            raise UsageError(f"--kinds: {self.kinds} is not a number of kinds. Give 1 or more.")


@dataclass(frozen=True, eq=False)
class Discovery:
    """With no kinds there is no model. With nothing even to test, no reading or lengths either.

    `p_value` is that of the study against noise, and `still_share` is of the measured frames.
    """

    kinds: tuple[Kind, ...]
    occurrences: Occurrences
    model: Model | None
    reading: str | None
    lengths: Lengths | None
    p_value: float
    still_share: float


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with a kind for every group, the proposal behind it, and its test."""

    model: Model
    proposal: Proposal
    chance: Chance


def fit(study: Study, settings: Settings) -> Fit | None:
    """None if nothing recurs under any reading."""
    shortest = settings.shortest and max(settings.shortest, FEWEST_FRAMES)
    best = best_proposal(study.series, shortest, settings.longest, settings.seed)
    if best is None:
        return None
    cutter, proposal = refitted(best[0], study.series, settings.kinds, settings.seed)
    finder = Finder.of(cutter, proposal)
    model = Model(study.scaling, finder, np.arange(len(finder.limits)), settings.longest or 0)
    return Fit(model, proposal, Chance(*best, settings.seed))


def discover(
    tables: Sequence[Floats], units: Sequence[str] | None = None, settings: Settings | None = None
) -> Discovery:
    """The kinds of event in recordings of equal columns and rate, and every occurrence of each.

    A table is frames x columns, with NaN where a value is missing or a frame is excluded. Columns
    with equal `units` share a scale. Kinds are in order of the time they cover, still ones last.
    """
    with threadpool_limits(1):  # the same digits on any number of cores
        return _discovered(Study.of(tables, units), settings or Settings())


def _discovered(study: Study, settings: Settings) -> Discovery:
    fitted = fit(study, settings)
    none = Occurrences.none()
    if fitted is None:
        return Discovery((), none, None, None, None, 1.0, still_share(study.series, None))
    proposal = fitted.proposal
    groups = np.unique(proposal.groups[proposal.recurs])
    is_real = fitted.chance.real_groups(proposal)[groups]
    if not (settings.kinds and is_real.any()):  # a user who names the number wants them all
        groups = groups[is_real]
    events = fitted.model.events(study.tracks) if len(groups) else none
    kinds = kinds_of(proposal, events, groups)
    ranked: Ints = np.array(list(kinds), np.int64)[: settings.kinds]
    numbers = np.full(len(fitted.model.kinds), -1)
    numbers[ranked] = np.arange(len(ranked))
    events = replace(events, kinds=np.append(numbers, -1)[events.kinds])
    return Discovery(
        tuple(kinds[group] for group in ranked),
        events[events.kinds >= 0],
        replace(fitted.model, kinds=numbers) if len(ranked) else None,
        proposal.reading.name,
        proposal.steps.limits,
        min(fitted.chance.p_values),
        still_share(study.series, proposal if len(ranked) else None),
    )
