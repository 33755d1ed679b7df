"""What to tell about each kind, and about the stillness of the study."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cedtool.core.arrays import Bools, Ints
from cedtool.kinds.model import Occurrences
from cedtool.kinds.proposal import Proposal
from cedtool.kinds.readings import BURSTS, CYCLES, REGIMES
from cedtool.kinds.series import Series
from cedtool.kinds.steps import Lengths, Steps, is_still
from cedtool.signal.phases import phase_means, running_sums

Form = Literal["path", "bout", "cycle"]

_PHASES = 12
_ORDERED = 0.3  # the share of its movement that a path's members have in common
_STILL_KIND = 0.1  # of the variance within all occurrences
_JITTER_MARGIN = 1.5
_USUAL_FRAMES = 25  # over which stillness is judged when no event gives a time scale
_JUDGED_STEPS = 50_000


@dataclass(frozen=True)
class Kind:
    """A path has ordered phases, a bout one texture, and a cycle is one of a run of repetitions."""

    form: Form
    count: int
    shortest: int
    median_length: int
    longest: int
    still: bool


def kinds_of(proposal: Proposal, events: Occurrences, groups: Ints) -> dict[int, Kind]:
    """Those `groups` that occur twice in `events`, by the time they cover, with still ones last."""
    series, (starts, ends) = proposal.steps.series, proposal.spans.T
    means, squares = (
        phase_means(one, starts, ends, 1) for one in (series.sums, series.square_sums)
    )
    variances = (squares - means**2).sum(axis=(1, 2)).clip(0)
    usual = variances @ np.sqrt(variances) / (np.sqrt(variances).sum() + 1e-12)
    ranked = []
    for group in groups.tolist():
        lengths, own = (
            (events.ends - events.starts)[events.kinds == group],
            proposal.groups == group,
        )
        if len(lengths) >= 2:
            still = proposal.reading is not BURSTS and variances[own].mean() < _STILL_KIND * usual
            least, median, most = np.quantile(lengths, [0, 0.5, 1]).astype(int).tolist()
            kind = Kind(_form(proposal, own), len(lengths), least, median, most, bool(still))
            ranked.append((kind.still, -lengths.sum(), group, kind))
    return {group: kind for _, _, group, kind in sorted(ranked)}


def still_share(series: Series, proposal: Proposal | None) -> float:
    """The share of the frames that hardly move beyond their jitter or, among bursts, at rest."""
    shortest = _USUAL_FRAMES if proposal is None else proposal.steps.limits.shortest
    if proposal is not None and proposal.reading is REGIMES:  # their rests are shorter than they
        shortest = min(shortest, _USUAL_FRAMES)
    limits = Lengths(shortest, 2 * shortest)
    frames = _JUDGED_STEPS * limits.hop
    if len(series) > frames:
        starts = np.arange(100) * len(series) // 100
        series = series.part(np.column_stack([starts, starts + frames // 100]))
    steps = Steps(series, limits)
    if not steps.count:  # constant columns leave no frames
        return float(not len(series))
    jitter = np.median((np.diff(series.values, axis=0) ** 2).sum(axis=1)) / 2
    variances = steps.variances(1).sum(axis=1)
    still = is_still(variances, _STILL_KIND) | (variances < _JITTER_MARGIN * jitter)
    if proposal is not None and proposal.reading is BURSTS:
        still = proposal.scale.rest.activity(steps) < 0
    return float(still.mean())


def _form(proposal: Proposal, own: Bools) -> Form:
    if proposal.reading is not BURSTS:
        return (
            "cycle"
            if proposal.reading is CYCLES
            else "bout"
            if proposal.reading is REGIMES
            else "path"
        )
    steps, (starts, ends) = proposal.steps, proposal.segments[own].T
    # The outer eighths are left out: every burst rises from rest and returns to it.
    starts, ends = starts + (ends - starts) / 8, ends - (ends - starts) / 8
    phases = phase_means(running_sums(steps.means), starts, ends, _PHASES)
    squares = phase_means(running_sums(steps.mean_squares), starts, ends, 1)
    means, count = phases.mean(axis=1, keepdims=True), len(starts)
    moves = phases - means
    shared = ((moves.sum(axis=0) ** 2).sum() - (moves**2).sum()) / (count - 1) / _PHASES
    return "path" if shared > _ORDERED * (squares - means**2).sum() else "bout"
