"""Moves that lead a chain out of poor modes: merge, split, recentre, seed, dissolve and prune.

They do not keep the posterior, so they are used only before sampling begins.
"""

import math
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.occurrences import ranges
from cedtool.motifs.sampler.mixture import log_evidence, without_chance, without_noise_cells
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import (
    BACKGROUND,
    RESERVED,
    UNSEATED,
    State,
    Tally,
    log_rising,
    tally,
)
from cedtool.motifs.sampler.workspace import MOST_MOTIFS
from cedtool.motifs.shapes import (
    above_noise,
    best_similarity,
    blurred,
    normalised,
    similarity,
    stretched,
)

_SAME = 0.8  # motifs with this similarity are one, whatever the likelihood says
_RELATED = 0.4  # motifs this alike, or this often together, are worth a trial merge
_TRIAL_MERGES = 6
_SPLIT_SAMPLE = 200  # occurrences that a split looks at; later sweeps assign the rest
_SPLIT_PASSES = 6
_SPLIT_BONUS = 0.3  # nats per occurrence, as seats drawn under one motif understate the gain
_EDGE_MASS = 0.04  # the share of a motif that `recentre` may cut off
_LEADING_MASS = 0.015  # the same for `align`
_SEEDS = 3  # motifs that one call of `seed` may start
_MOST_ANCHORS = 400  # occurrences of each
_LAGS_PER_WIDENING = 16  # `seed` pools a lag with one more neighbour per this many lags
_PARTS = 4  # that a compound motif may consist of
_COMPOUND = 0.9  # its similarity to their mixture
_WEAK = 0.03  # of the observations: only motifs below this are pruned
_TRIAL_PRUNES = 12


@dataclass(frozen=True)
class Moves:
    """The moves on one set of observations. Each takes a tally and returns one."""

    data: Observations
    prior: Prior
    random: np.random.Generator

    def recount(self, state: State, dropped: Ints | None = None) -> Tally:
        """Count `state` with coinciding occurrences as one, and without the `dropped` motifs."""
        kinds = (state.motif.max(initial=0) + 1) * len(self.prior.speeds)
        key = state.start * kinds + state.motif * len(self.prior.speeds) + state.speed
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
        into = first[group]
        if dropped is not None:
            into[np.isin(state.motif, dropped)] = -1
        return tally(self.data, self.prior, state, into)

    def merge_copies(self, counted: Tally) -> Tally:
        """Join motifs that are shifted or stretched copies."""
        while len(counted.tables) > 1 and (pairs := _best_pairs(self._alike(counted), _SAME)):
            state = counted.state
            for pair in pairs:
                state = self._joined(counted, state, *pair)
            counted = self.recount(state)
        return counted

    def merge(self, counted: Tally) -> Tally:
        """Join copies, and where it explains the data better, motifs that go together."""
        counted = self.merge_copies(counted)
        if len(counted.tables) < 2:
            return counted
        pairs = _best_pairs(np.maximum(self._alike(counted), self._linked(counted)), _RELATED)
        if not pairs:
            return counted
        state, best, score = counted.state, counted, log_evidence(self.data, self.prior, counted)
        for pair in pairs[:_TRIAL_MERGES]:
            joined = self._joined(counted, state, *pair)
            trial = self.recount(joined)
            if (new_score := log_evidence(self.data, self.prior, trial)) > score:
                state, best, score = joined, trial, new_score
        return best

    def _alike(self, counted: Tally) -> Floats:
        """[k, l, j, s]: the similarity of k to l stretched by speed j and put on lag s + 1 - L."""
        tables, length = blurred(counted.tables), self.prior.length
        stretches = [similarity(tables, stretched(tables, x)) for x in self.prior.speeds]
        result = np.zeros((len(tables), len(tables), len(stretches), 2 * length - 1))
        for j, values in enumerate(stretches):
            values = values[:, :, 1 - 2 * length :]
            result[:, :, j, -values.shape[2] :] = values
        return result

    def _linked(self, counted: Tally) -> Floats:
        """Indexed like `_alike`: the cosine between two motifs' series of starts, by size."""
        _, motif, start, speed = counted.state
        speeds, length, motifs = self.prior.speeds, self.prior.length, len(counted.tables)
        begin = start / speeds[speed]
        order = np.argsort(begin, kind="stable")
        reach = np.searchsorted(begin[order], begin[order] + (length - 0.5) / speeds[speed[order]])
        earlier, later = ranges(np.arange(len(reach)) + 1, reach)
        earlier, later = order[earlier], order[later]
        k, other = np.concatenate([earlier, later]), np.concatenate([later, earlier])
        stretch = speed[k] - speed[other] + len(speeds) // 2
        offset = np.rint((begin[other] - begin[k]) * speeds[speed[k]]).astype(np.int64) + length - 1
        shape = (motifs, motifs, len(speeds), 2 * length - 1)
        fits = (stretch >= 0) & (stretch < shape[2]) & (offset >= 0) & (offset < shape[3])
        k, other = k[fits], other[fits]
        index = np.ravel_multi_index((motif[k], motif[other], stretch[fits], offset[fits]), shape)
        share = counted.size / np.bincount(motif, counted.size)[motif]
        cosines = np.bincount(index, np.sqrt(share[k] * share[other]), np.prod(shape))
        return np.asarray(cosines, np.float64).reshape(shape)

    def _joined(
        self, counted: Tally, state: State, kept: int, other: int, stretch: int, place: int
    ) -> State:
        """`state` with motif `other` made part of `kept`, in the window that holds most of both."""
        length, speeds = self.prior.length, self.prior.speeds
        shift = place + 1 - length
        added = stretched(counted.tables[other : other + 1], speeds[stretch])[0].sum(axis=0)
        mass = np.zeros(2 * length + len(added))
        mass[length : 2 * length] = counted.tables[kept].sum(axis=0)
        mass[length + shift : length + shift + len(added)] += added
        cut = int(np.convolve(mass, np.ones(length), "valid").argmax()) - length
        state = self._retimed(counted, state, other, stretch - len(speeds) // 2)
        moved = state.motif == other
        start = state.start + cut * (state.motif == kept) + (cut - shift) * moved
        return state._replace(motif=np.where(moved, kept, state.motif), start=start)

    def _retimed(self, counted: Tally, state: State, k: int, change: int) -> State:
        """`state` with motif k's occurrences `change` speeds faster, so that it spans more lags."""
        if change == 0:
            return state
        speeds, own = self.prior.speeds, state.motif == k
        speed = np.clip(state.speed + change * own, 0, len(speeds) - 1)
        mass = counted.tables[k].sum(axis=0)
        centre = np.average(np.arange(len(mass)) + 0.5, weights=mass)
        middle = (state.start + centre) * speeds[speed] / speeds[state.speed]
        start = np.rint(middle - centre * (speeds[1] / speeds[0]) ** change).astype(np.int64)
        return state._replace(start=np.where(own, start, state.start), speed=speed)

    def split(self, counted: Tally) -> Tally:
        """Cut each motif's occurrences in two clusters, where that is more probable."""
        state, motifs = counted.state, len(counted.tables)
        order = self.random.permutation(len(state.motif))
        samples = [order[state.motif[order] == k][:_SPLIT_SAMPLE] for k in range(motifs)]
        sampled = np.concatenate([np.empty(0, np.int64), *samples])
        row = np.full(RESERVED + len(order), -1, np.int32)
        row[RESERVED + sampled] = np.arange(len(sampled))
        members = np.flatnonzero((row >= 0).take(state.seat))
        rows, (o, lag) = row[state.seat[members]], state.places(self.data, self.prior, members)
        cells = self.data.word[members] * self.prior.length + lag
        owner, motif, first, fresh = state.motif[o], state.motif.copy(), 0, motifs
        for k, sample in enumerate(samples):
            if len(sample) >= 4 and fresh < MOST_MOTIFS:
                own = owner == k
                side = self._two_clusters(rows[own] - first, cells[own], len(sample))
                if side is not None:
                    motif[sample[side]] = fresh
                    fresh += 1
            first += len(sample)
        return counted if fresh == motifs else self.recount(state._replace(motif=motif))

    def _two_clusters(self, rows: Ints, cells: Ints, count: int) -> Ints | None:
        """The occurrences that would leave, from each member's occurrence and cell; or None."""
        prior = self.prior
        present = np.bincount(cells, minlength=prior.vocabulary_size * prior.length) > 0
        used, column = np.flatnonzero(present), (np.cumsum(present) - 1)[cells]
        counts = np.bincount(rows * len(used) + column, minlength=count * len(used))
        histograms = counts.reshape(count, -1).astype(np.float64)
        eta, size = prior.eta[used % prior.length], histograms.sum(axis=1)
        mass = prior.eta.sum() * prior.vocabulary_size
        whole = histograms.sum(axis=0)
        expected = np.outer(size, whole / size.sum())
        # Anscombe's transform gives counts of any size the same noise.
        residuals = np.sqrt(histograms + 0.375) - np.sqrt(expected + 0.375)
        residuals -= residuals.mean(axis=0)
        leading = self.random.standard_normal(count)
        for _ in range(2 * _SPLIT_PASSES):  # the first principal component makes the first cut
            leading = residuals @ (leading @ residuals)
        leaves = leading > 0
        for done in range(_SPLIT_PASSES + 1):
            halves = np.array([whole - (moved := leaves @ histograms), moved])
            logs = np.log((halves + eta) / (halves.sum(axis=1, keepdims=True) + mass))
            better = histograms @ (logs[1] - logs[0]) > 0
            if done == _SPLIT_PASSES or (better == leaves).all():
                break
            leaves = better
        sizes = [count - int(leaves.sum()), int(leaves.sum())]
        if min(sizes) < 2:
            return None
        # The Dirichlet-multinomial likelihoods of the halves over that of the whole, and the prior.
        gain = log_rising(eta, halves) - log_rising(eta, whole) + math.log(prior.gamma)
        gain += sum(map(math.lgamma, [*sizes, mass, mass + whole.sum()]))
        gain -= sum(map(math.lgamma, [count, *(mass + halves.sum(axis=1))]))
        if gain + _SPLIT_BONUS * count <= 0:
            return None
        tables = np.zeros((2, prior.vocabulary_size, prior.length))
        tables.reshape(2, -1)[:, used] = halves
        smooth = blurred(tables)
        if best_similarity(smooth[:1], smooth[1:], prior.speeds)[0, 0] >= _SAME:
            return None
        return np.flatnonzero(leaves)

    def recentre(self, counted: Tally) -> Tally:
        """Slide each motif over its nearly empty edges, so that it may grow where it was cut."""
        if len(self.prior.speeds) > 1:
            counted = self._at_middle_speed(counted)
        allowed = [_shifts(table, _EDGE_MASS) for table in counted.tables]
        return self._shifted(counted.state, [x[self.random.integers(len(x))] for x in allowed])

    def align(self, counted: Tally) -> Tally:
        """Make each motif begin at lag 0."""
        rate = counted.background_words / self.data.lengths.sum()
        tables = above_noise(counted.tables, rate, counted.uses) + 1e-9 * counted.tables
        return self._shifted(counted.state, [_shifts(table, _LEADING_MASS)[-1] for table in tables])

    def _shifted(self, state: State, shifts: list[int]) -> Tally:
        start = state.start + np.array(shifts, np.int64)[state.motif]
        return self.recount(state._replace(start=start))

    def _at_middle_speed(self, counted: Tally) -> Tally:
        """Stretch each motif a little if its occurrences crowd at one end of the speeds."""
        state, speeds = counted.state, len(self.prior.speeds)
        for k, table in enumerate(counted.tables):
            own = state.motif == k
            passed = np.cumsum(np.bincount(state.speed[own], counted.size[own], speeds))
            slowest, fastest = np.searchsorted(passed, passed[-1] * np.array([0.1, 0.9]))
            change = int(np.sign(int((speeds - 1 - slowest - fastest) / 2)))
            is_full = table[:, [0, -1]].sum(axis=0).min() > _EDGE_MASS * table.sum()
            if change < 0 or not is_full:
                state = self._retimed(counted, state, k, change)
        return self.recount(state)

    def seed(self, counted: Tally) -> Tally:
        """Start motifs from what surrounds the background's heaviest cells of a few words."""
        state, prior = counted.state, self.prior
        loose = np.flatnonzero(state.seat == BACKGROUND)
        if len(loose) < 8 or len(counted.tables) + _SEEDS > MOST_MOTIFS:
            return counted
        step = self.data.time[self.data.moment[loose]].astype(np.int64)
        word = self.data.word[loose].astype(np.int64)
        cells, count = np.unique(step * prior.vocabulary_size + word, return_counts=True)
        cell_step, cell_word = np.divmod(cells, prior.vocabulary_size)
        rate = counted.background_words / self.data.lengths.sum()
        surprise = count * np.log(count / rate[cell_word]) - count + rate[cell_word]
        clumps = np.bincount(cell_word, np.maximum(surprise - 3, 1e-9), len(rate)) ** 2
        most = int(np.clip(prior.alpha * self.data.lengths.sum() / 2, 8, _MOST_ANCHORS))
        seat, starts, motifs = state.seat.copy(), [state.start], [state.motif]
        words = min(_SEEDS, len(np.unique(cell_word)))
        for anchor in self.random.choice(len(rate), words, replace=False, p=clumps / clumps.sum()):
            own = np.flatnonzero(cell_word == anchor)
            own = own[np.argsort(self.random.random(len(own)) - count[own])[:most]]
            if found := self._surroundings(cell_step[own], anchor, step, word, rate):
                start, occurrence, member = found
                seat[loose[member]] = RESERVED + sum(map(len, starts)) + occurrence
                motifs.append(np.full(len(start), len(counted.tables) + len(starts) - 1))
                starts.append(start)
        if len(starts) == 1:
            return counted
        start = np.concatenate(starts)
        speed = np.append(
            state.speed, np.full(len(start) - len(state.speed), len(prior.speeds) // 2)
        )
        return tally(self.data, prior, State(seat, np.concatenate(motifs), start, speed))

    def _surroundings(
        self, anchors: Ints, anchor_word: int, step: Ints, word: Ints, rate: Floats
    ) -> tuple[Ints, Ints, Ints] | None:
        """Starts near the `anchors`, and pairs of (start, observation) that make up the excess.

        None if no cell but the anchors' own is clearly fuller than the background's `rate`.
        """
        length = self.prior.length
        near = np.searchsorted(step, [anchors - length + 1, anchors + length])
        occurrence, member = ranges(*near)
        lag = step[member] - anchors[occurrence] + length - 1
        cell = lag * len(rate) + word[member]
        seen = np.bincount(cell, minlength=(2 * length - 1) * len(rate)).reshape(-1, len(rate))
        width = 1 + 2 * (length // _LAGS_PER_WIDENING)  # sparse counts need their neighbours
        seen = (abs(np.arange(len(seen)) - np.arange(len(seen))[:, None]) <= width // 2) @ seen
        chance = rate * len(anchors) * width
        excess = seen - chance
        deviations = 2 * (np.sqrt(seen + 0.375) - np.sqrt(chance + 0.375))
        excess[deviations < 2] = 0
        deviations[length - 1 - width // 2 : length + width // 2, anchor_word] = 0
        if deviations.max() < np.sqrt(2 * np.log(seen.size)):
            return None
        low = np.convolve(excess.sum(axis=1), np.ones(length), "valid").argmax()
        taken = self.random.random(len(cell)) * seen.ravel()[cell] < excess.ravel()[cell]
        taken &= (low <= lag) & (lag < low + length)
        return anchors + low + 1 - length, occurrence[taken], member[taken]

    def dissolve(self, counted: Tally) -> Tally:
        """Unseat the motifs that are only commoner ones happening together."""
        if len(counted.tables) < 3:
            return counted
        tables, uses = normalised(blurred(counted.tables)), counted.uses
        alike = similarity(tables, tables) * (uses[:, None] < uses)[:, :, None]
        length = self.prior.length
        padded = np.pad(tables, ((0, 0), (0, 0), (length - 1, length - 1)))
        compound = np.zeros(len(tables), np.bool_)
        for k, table in enumerate(tables):
            best = np.argsort(-alike[k], axis=None, kind="stable")[:_PARTS]
            other, place = np.unravel_index(best[alike[k].ravel()[best] > 0], alike[k].shape)
            if (alike[k, other, place] ** 2).sum() < _COMPOUND**2:
                continue
            lags = 2 * length - 2 - place[:, None] + np.arange(length)
            words, at = np.nonzero(table)
            parts, wanted = padded[other[:, None], words, lags[:, at]], table[words, at]
            weights = np.full(len(parts), 1 / len(parts))
            for _ in range(10):
                weights *= parts @ (wanted / (weights @ parts + 1e-12))
            compound[k] = np.sqrt(wanted * (weights @ parts) / weights.sum()).sum() >= _COMPOUND
        if not compound.any():
            return counted
        state = counted.state
        leaves = np.append(np.zeros(RESERVED, np.bool_), compound[state.motif]).take(state.seat)
        seat = np.where(leaves, np.uint32(UNSEATED), state.seat)
        return tally(self.data, self.prior, state._replace(seat=seat))

    def prune(self, counted: Tally) -> Tally:
        """Give the background those of the weakest motifs that explain no more than it does."""
        counted = without_chance(self.data, self.prior, counted)
        held = counted.tables.sum(axis=(1, 2))
        weakest = np.argsort(held, kind="stable")[:_TRIAL_PRUNES]
        weakest = weakest[held[weakest] < _WEAK * len(self.data.word)]
        if not len(weakest):
            return counted
        clean = without_noise_cells(self.data, self.prior, counted)
        score, dropped = log_evidence(self.data, self.prior, clean), list[int]()
        for k in weakest:
            trial = self.recount(clean.state, np.array([*dropped, k]))
            if (new_score := log_evidence(self.data, self.prior, trial)) > score:
                score, dropped = new_score, [*dropped, k]
        return self.recount(counted.state, np.array(dropped, np.int64))


def _shifts(table: Floats, loss: float) -> list[int]:
    """The lags at which a motif's window could begin and lose at most this share of it."""
    kept = np.convolve(table.sum(axis=0), np.ones(table.shape[1]))
    return [int(x) + 1 - table.shape[1] for x in np.flatnonzero(kept >= (1 - loss) * table.sum())]


def _best_pairs(fit: Floats, least: float) -> list[tuple[int, int, int, int]]:
    """Indices into `fit` of at least `least`, best first, with no motif in two of them."""
    best = np.triu(fit.max(axis=(2, 3)), 1)
    pairs, taken = [], set[int]()
    for k, other in sorted(np.argwhere(best >= least).tolist(), key=lambda x: -best[x[0], x[1]]):
        if not taken & {k, other}:
            taken |= {k, other}
            stretch, place = np.unravel_index(fit[k, other].argmax(), fit.shape[2:])
            pairs.append((k, other, int(stretch), int(place)))
    return pairs
