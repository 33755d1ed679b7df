"""Cutting a series into events of any form, at the time scale where its events are clearest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.core.plain_values import floats, ints
from cedtool.segment.candidates import Candidates
from cedtool.segment.cues import Level
from cedtool.segment.network import Layers, layers_from_plain, shipped_layers
from cedtool.segment.series import Series
from cedtool.segment.steps import LENGTHS, Grid, Steps

FEWEST_FRAMES = 5

_MIDDLE = float(np.sqrt(LENGTHS[0] * LENGTHS[-1]))
_ROUND = 6000  # usual lengths

_Piece = tuple[Level, Grid, Ints]  # with blocks of about one piece's steps


@dataclass(frozen=True)
class CutterTuning:
    """Sizes are in steps and widths in octaves. All were set on the sets of docs/performance.md."""

    surveyed: int = 3072  # at each time scale
    survey_block: int = 192
    sampled: int = 1024  # that every step is matched against
    sample_block: int = 48
    piece: int = 1536  # cut at once
    margin: int = 96  # around a piece: more than the cues and the network see
    least_chance: float = 0.03
    threshold: float = 0.22  # of the usual event's chance
    peak_width: float = 0.5
    length_width: float = 1.2
    reach: float = 2.3  # around the usual length, where the user gives no limits
    least_weight: float = 0.04  # of the best time scale's, for another to be cut
    least_peak: float = 0.04  # of the time that the best length explains, for another to count
    most_peaks: int = 4


TUNING = CutterTuning()


@dataclass(frozen=True, eq=False)
class Cutter:
    """An event has `shortest` to `longest` frames, and its chance passes `threshold`.

    A chance counts less the farther the length is from `usual_length`.
    """

    levels: tuple[Level, ...]
    shortest: int
    longest: int
    usual_length: float
    length_width: float
    threshold: float
    layers: Layers = field(default_factory=shipped_layers)

    @classmethod
    def from_plain(cls, stored: Any, axes: int) -> "Cutter":
        shortest = int(ints(stored, "shortest", low=FEWEST_FRAMES))
        if not isinstance(stored["levels"], list):
            raise ValueError("levels is no list")
        return cls(
            tuple(Level.from_plain(one, axes) for one in stored["levels"]),
            shortest,
            int(ints(stored, "longest", low=shortest)),
            float(floats(stored, "usual_length", low=1)),
            float(floats(stored, "length_width", low=1e-3)),
            float(floats(stored, "threshold", low=1e-3)),
            layers_from_plain(stored["layers"]),
        )

    def cut(self, series: Series, effort: Effort) -> Candidates:
        """The events, in order of time. Each stretch gets what it would get alone."""
        rounds = self.rounds(series)
        share = 1 / max(sum(map(len, rounds)), 1)

        def work(piece: _Piece, _effort: Effort) -> Candidates:
            found = self._in_piece(*piece)
            effort.on_match(share)
            return found

        if workers := cluster():
            pieces = list(chain(*rounds))
            kept = workers.lazily(lambda at, own: work(pieces[at], own), len(pieces), effort)
            in_order = map(kept, count())
            each = (list(islice(in_order, len(own))) for own in rounds)
        else:
            each = (in_parallel(work, own, effort) for own in rounds)
        found = [self.chosen(Candidates.joined(own)) for own in each]
        return Candidates.joined(found).in_frames(series, self.shortest, self.longest)

    def rounds(self, series: Series) -> list[list[_Piece]]:
        """The tasks of cutting, for a few stretches at a time, which bounds the memory."""
        rounds = defaultdict(list)
        for level in self.levels:
            grid = Grid(series, level.hop)
            blocks = grid.blocks(TUNING.piece)
            own = series.edges[blocks[:, 0]] // int(_ROUND * self.usual_length)
            batch = (blocks[:, 2] - blocks[:, 1]).cumsum() // TUNING.piece + own
            firsts = np.flatnonzero(np.diff(batch, prepend=-1))
            for first, part in zip(firsts, np.split(blocks, firsts)[1:], strict=True):
                rounds[own[first]].append((level, grid, part))
        return [rounds[number] for number in sorted(rounds)]

    def chosen(self, found: Candidates) -> Candidates:
        return found.best(self._worth(found)).centred(found)

    def _in_piece(self, level: Level, grid: Grid, blocks: Ints) -> Candidates:
        steps, is_own = grid.with_margins(blocks, TUNING.margin)
        found = Candidates.among(
            steps, level, self.layers, self.threshold * np.where(is_own, 1, np.inf)
        )
        found = found.within(self.shortest, self.longest)
        return found[self._worth(found) > 0]

    def _worth(self, found: Candidates) -> Floats:
        octaves = np.log2(found.lengths / self.usual_length)
        return np.asarray(found.chances * _bell(octaves / self.length_width) - self.threshold)


class Division(NamedTuple):
    """One length at which a study divides into events, and those `found` in a sample.

    `share` is of the study's time, by the chances that it is in such events, which number `events`.
    The `cutter` has no levels yet. They will be at the `hops`.
    """

    cutter: Cutter
    hops: Floats
    found: Candidates
    share: float
    events: float

    def fitted(self, series: Series, loud: Floats32) -> Cutter:
        grids = [Grid(series, hop) for hop in self.hops.tolist()]
        levels = [surveyed_level(grid, loud)[0] for grid in grids if len(grid.active)]
        return replace(self.cutter, levels=tuple(levels))


def survey(
    series: Series,
    loud: Floats32,
    rate: float,
    limits: tuple[int | None, int | None],
    effort: Effort,
) -> list[Division]:
    """Tries a sample at every time scale. The lengths that explain most time come first."""
    shortest, longest = max(limits[0] or 0, FEWEST_FRAMES), limits[1] or len(series)
    longest = min(longest, int(np.diff(series.edges).max(initial=0)), len(series) // 2 + 1)
    # Steps are powers of two seconds, so that the frame rate does not matter.
    hops = rate * 2.0 ** np.arange(np.floor(-np.log2(rate)) - 1, 64)
    hops = hops[(hops * (LENGTHS[-1] + 0.5) >= shortest) & (hops * (LENGTHS[0] - 0.5) <= longest)]

    def work(hop: float, _effort: Effort) -> _Trial | None:
        trial = _trial(Grid(series, hop), loud, shortest, longest)
        effort.on_match(1 / len(hops))
        return trial

    trials = [one for one in in_parallel(work, hops.tolist(), effort) if one]
    found = Candidates.joined([one.found for one in trials])
    if not len(found):
        return []
    sources = np.repeat(np.arange(len(trials)), [len(one.found) for one in trials])
    counts = found.chances**2 / np.array([one.sampled_share for one in trials])[sources]
    times, octaves = counts * found.lengths, np.log2(found.lengths)
    tried = np.arange(octaves.min(), octaves.max() + 0.05, 0.05)
    nearness = _bell((tried[:, None] - octaves) / TUNING.peak_width)
    totals = np.pad(nearness @ times, 1)
    is_peak = (totals[1:-1] > totals[:-2]) & (totals[1:-1] >= totals[2:])
    peaks = np.flatnonzero(is_peak & (totals[1:-1] >= TUNING.least_peak * totals.max()))

    def division(peak: int) -> Division:
        usual = float(2 ** tried[peak])
        low = shortest if limits[0] else max(shortest, int(usual / 2**TUNING.reach))
        high = limits[1] or max(int(usual * 2**TUNING.reach) + 1, low)
        weights = times * _bell((octaves - tried[peak]) / TUNING.length_width)
        # The usual length is in the middle of a time scale, so that often one scale serves.
        scales, own_scales = np.unique(np.rint(octaves - tried[peak]), return_inverse=True)
        weights *= (found.lengths > low - 1) & (found.lengths < high + 1)
        weights = np.bincount(own_scales, weights)
        hops = usual / _MIDDLE * 2 ** scales[weights >= TUNING.least_weight * weights.max()]
        chance = np.average(found.chances, weights=nearness[peak] * times)
        threshold = max(TUNING.threshold * float(chance), TUNING.least_chance)
        cutter = Cutter((), low, high, usual, TUNING.length_width, threshold)
        own = cutter.chosen(found[(abs(octaves - tried[peak]) < 1) & (found.chances > threshold)])
        share = totals[peak + 1] / len(series)
        return Division(
            cutter, hops.clip(FEWEST_FRAMES / LENGTHS[-1]), own, share, nearness[peak] @ counts
        )

    return [division(peak) for peak in peaks[np.argsort(-totals[peaks + 1])][: TUNING.most_peaks]]


class _Trial(NamedTuple):
    """One time scale alone."""

    found: Candidates
    sampled_share: float


def surveyed_level(grid: Grid, loud: Floats32) -> tuple[Level, Steps]:
    """A time scale's level, and the sample of steps that it describes."""
    steps = grid.steps(grid.sample(TUNING.survey_block, TUNING.surveyed))
    is_small = len(steps) <= TUNING.sampled
    sample = steps if is_small else grid.steps(grid.sample(TUNING.sample_block, TUNING.sampled))
    return Level.fit(grid.hop, steps, sample, loud), steps


def _trial(grid: Grid, loud: Floats32, shortest: int, longest: int) -> _Trial | None:
    if not len(grid.active):
        return None
    level, steps = surveyed_level(grid, loud)
    found = Candidates.among(steps, level, shipped_layers(), TUNING.least_chance).within(
        shortest, longest
    )
    found = found.best(found.chances**2)
    return _Trial(found, len(steps) / np.diff(grid.active[:, 1:]).sum())


def _bell(distances: Floats | Sequence[float]) -> Floats:
    return np.exp(-0.5 * np.square(distances))
