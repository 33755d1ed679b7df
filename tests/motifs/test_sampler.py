"""The sampler against the exact posterior of corpora small enough to enumerate."""

import functools
import itertools
import math
from collections import Counter
from concurrent.futures import CancelledError

import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.jit import kernels
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.sampler import sweep as sweeping
from cedtool.motifs.sampler.observations import lay_out
from cedtool.motifs.sampler.prior import make_prior
from cedtool.motifs.sampler.relabelling import relabel
from cedtool.motifs.sampler.seating import begin_reseating, reseat
from cedtool.motifs.sampler.state import BACKGROUND, RESERVED, State, log_joint, tally
from cedtool.motifs.sampler.sweep import sweep
from cedtool.motifs.sampler.workspace import open_workspace, read_tally, tables_of

SWEEPS = 20_000


@pytest.fixture(autouse=True)
def types_known_once(monkeypatch):
    """On corpora this small, a kernel takes far less time than reading its arguments' types."""
    types_of, known = kernels._types_of, {}

    def remembered(values):
        if not hasattr(values, "_fields"):
            return types_of(values)
        if id(values) not in known:
            known[id(values)] = values, types_of(values)  # kept, so that its id is not used again
        return known[id(values)][1]

    monkeypatch.setattr(kernels, "_types_of", remembered)


def corpus_of(lengths, words, cells):
    return Corpus(np.array(lengths), words, *np.array(cells).T.copy())


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for at, block in enumerate(rest):
            yield [*rest[:at], [items[0], *block], *rest[at + 1 :]]


def all_states(data, prior):
    time, everyone = data.time[data.moment], range(len(data.word))
    for in_background in itertools.product([False, True][: 1 + prior.background], repeat=len(time)):
        for blocks in partitions([i for i in everyone if not in_background[i]]):
            seat, placements = np.full(len(time), BACKGROUND, np.uint32), []
            for o, block in enumerate(blocks):
                seat[block] = RESERVED + o
                ticks = np.floor(np.outer(prior.speeds, time[block])).astype(int)
                placements.append(
                    [
                        (start, speed)
                        for speed, own in enumerate(ticks)
                        for start in range(own.max() - prior.length + 1, own.min() + 1)
                    ]
                )
            for groups in partitions(list(range(len(blocks)))):
                motif = np.zeros(len(blocks), int)
                for k, group in enumerate(groups):
                    motif[group] = k
                for placed in itertools.product(*placements):
                    yield State(seat, motif, *np.array(placed, int).reshape(-1, 2).T.copy())


def probability(data, prior, state):
    """By telling the model's story, one observation at a time."""
    seen, chance, words = Counter(), 1.0, prior.vocabulary_size
    for word, seat, moment in zip(data.word, state.seat.tolist(), data.moment, strict=True):
        document, is_noise = int(data.document[moment]), seat == BACKGROUND
        if prior.background:
            both = seen[document, True] + seen[document, False]
            chance *= (seen[document, is_noise] + 1) / (both + 2)
        if is_noise:
            chance *= (seen["noise", word] + 1) / (seen["noise"] + words) / data.lengths[document]
            seen.update([("noise", word), "noise", (document, True)])
            continue
        o = seat - RESERVED
        k, speed = state.motif[o], prior.speeds[state.speed[o]]
        chance /= seen[document, False] + prior.alpha * (data.lengths[document] + prior.length - 1)
        if seen["size", o]:
            chance *= seen["size", o]
        else:
            chance *= prior.alpha / speed / len(prior.speeds)
            chance *= (seen["uses", k] or prior.gamma) / (seen["uses"] + prior.gamma)
            seen.update([("uses", k), "uses"])
        lag = math.floor(data.time[moment] * speed) - state.start[o]
        chance *= speed * (seen["cell", k, word, lag] + prior.eta[lag])
        chance /= seen["total", k] + words * prior.eta.sum()
        seen.update([("cell", k, word, lag), ("total", k), ("size", o), (document, False)])
    return chance


def described(seat, motif, start, speed):
    """The same for all numberings of the occurrences and motifs."""
    occurrences, motifs = {}, {}
    return tuple(
        None
        if o == BACKGROUND
        else (
            occurrences.setdefault(o, len(occurrences)),
            motifs.setdefault(motif[o], len(motifs)),
            start[o],
            speed[o],
        )
        for o in seat.tolist()
    )


@functools.cache
def exact_posterior(name, alpha):
    data, prior = case(name)
    prior = prior._replace(alpha=alpha)
    exact, pad = {}, [0] * RESERVED
    for state in all_states(data, prior):
        columns = (state.motif, state.start, prior.speeds[state.speed])
        key = described(state.seat, *([*pad, *column] for column in columns))
        exact[key] = probability(data, prior, state)
    total = sum(exact.values())
    return {key: value / total for key, value in exact.items()}


def start(data, prior, seed=1):
    counted = tally(data, prior, State.unseated(len(data.word)))
    return open_workspace(data, prior, counted, seed)


def visits(data, prior, sweeps):
    work, seen, effort = start(data, prior), Counter(), Effort()
    for _ in range(sweeps):
        sweep(data, prior, work, effort)
        seen[described(work.seat, *work.occurrences[:3])] += 1
    return seen


def misfit(seen, exact):
    """Pearson's statistic per degree of freedom, with the rare states taken as one."""
    sweeps = seen.total()
    pairs = [(seen[key], sweeps * p) for key, p in exact.items() if sweeps * p >= 10]
    rest = (sweeps - sum(pair[0] for pair in pairs), sweeps - sum(pair[1] for pair in pairs))
    pairs += [rest] if rest[1] >= 10 else []
    return sum((count - mean) ** 2 / mean for count, mean in pairs) / len(pairs)


# Cells are (document, step, word, count).
CASES = {
    "published": ([3], 3, [(0, 0, 0, 2), (0, 1, 1, 1), (0, 2, 0, 1)], {"background": False}),
    "background": ([2, 3], 2, [(0, 0, 0, 2), (0, 1, 1, 1), (1, 2, 0, 1)], {}),
    "speeds": ([3], 2, [(0, 0, 0, 2), (0, 1, 1, 1)], {}),
}


def case(name):
    lengths, length, cells, options = CASES[name]
    prior = make_prior(length, 2, alpha=0.4, gamma=0.8, eta=0.3, **options)
    if name == "speeds":
        prior = prior._replace(speeds=np.array([0.6, 1.0, 1.5]))
    return lay_out(corpus_of(lengths, 2, cells), prior.reach, within_steps=name == "speeds"), prior


@pytest.mark.parametrize("in_slices", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_visit_frequencies_match_the_exact_posterior(name, in_slices, monkeypatch):
    if in_slices:
        monkeypatch.setattr(sweeping, "_OBSERVATIONS_PER_CALL", 1)
        monkeypatch.setattr(sweeping, "_PRODUCTS_PER_CALL", 1)
    data, prior = case(name)
    exact, seen = exact_posterior(name, prior.alpha), visits(data, prior, SWEEPS)
    assert set(seen) <= set(exact)
    assert misfit(seen, exact) < 1.35
    assert misfit(seen, exact_posterior(name, 0.55)) > 1.35


@pytest.mark.parametrize("name", CASES)
def test_the_log_joint_is_that_of_the_story(name):
    data, prior = case(name)
    for state in itertools.islice(all_states(data, prior), 0, None, 7):
        expected = math.log(probability(data, prior, state))
        assert log_joint(data, prior, tally(data, prior, state)) == pytest.approx(expected)


def test_a_large_occurrence_takes_each_start_as_often_as_it_should():
    """Beyond 32 observations, the likelihood is a sum of logarithms."""
    prior = make_prior(4, 2, alpha=1e-6, eta=0.4, background=False)
    data = lay_out(corpus_of([2], 2, [(0, 0, 0, 45), (0, 1, 1, 25)]), prior.reach)
    seat, zero = np.full(70, RESERVED, np.uint32), np.zeros(1, int)
    starts = int(data.time[0]) - np.arange(3)
    exact = np.array([probability(data, prior, State(seat, zero, zero + x, zero)) for x in starts])
    counted = tally(data, prior, State(seat, zero, starts[:1], zero))
    work, seen = open_workspace(data, prior, counted, 0), Counter()

    for _ in range(4000):
        relabel(data, prior, work, 0, 10**9)
        seen[work.occurrences.start[RESERVED]] += 1
    assert [seen[x] / 4000 for x in starts] == pytest.approx(exact / exact.sum(), abs=0.03)


def test_two_large_occurrences_share_a_motif_as_often_as_they_should():
    prior = make_prior(1, 2, alpha=1e-6, eta=0.4, background=False)
    cells = [(0, 0, 0, 45), (0, 0, 1, 25), (0, 1, 0, 36), (0, 1, 1, 44)]
    data = lay_out(corpus_of([2], 2, cells), prior.reach)
    seat, starts = (RESERVED + data.moment).astype(np.uint32), data.time.astype(int)
    together, apart = (State(seat, np.array([0, k]), starts, np.zeros(2, int)) for k in (0, 1))
    odds = probability(data, prior, together) / probability(data, prior, apart)
    work, shared = open_workspace(data, prior, tally(data, prior, apart), 0), 0
    for _ in range(4000):
        relabel(data, prior, work, 0, 10**9)
        shared += work.occurrences.motif[RESERVED] == work.occurrences.motif[RESERVED + 1]
    assert 0.2 < odds < 5
    assert shared / 4000 == pytest.approx(odds / (1 + odds), abs=0.03)


@pytest.mark.parametrize("own", [BACKGROUND, RESERVED, RESERVED + 2])
def test_a_seat_is_drawn_exactly_where_counts_are_large(own):
    """Only there are proposals accepted unseen. Two of the occurrences coincide."""
    prior = make_prior(1, 2, alpha=2.0, eta=0.3)
    data = lay_out(corpus_of([1], 2, [(0, 0, 0, 17), (0, 0, 1, 6)]), prior.reach)
    seat = np.array([own, *np.repeat([BACKGROUND, 2, 3, 4] * 2, [5, 3, 3, 5, 1, 1, 2, 2])])
    motif, starts, speed = np.array([0, 0, 1, 0]), np.full(4, int(data.time[0])), np.zeros(4, int)

    def chance(first, new_motif=0):
        state = State(np.array([first, *seat[1:]]), np.append(motif[:3], new_motif), starts, speed)
        return probability(data, prior, state)

    exact = np.array([*map(chance, [BACKGROUND, 2, 3, 4]), sum(chance(5, k) for k in range(3))])
    counted = tally(data, prior, State(seat.astype(np.uint32), motif, starts, speed))
    work, seen = open_workspace(data, prior, counted, 0), Counter()
    changing = [work.seat, *work.motifs, *work.occurrences, work.scratch.live, *work[5:8]]
    saved = [array.copy() for array in changing]
    for _ in range(SWEEPS):
        for array, original in zip(changing, saved, strict=True):
            array[:] = original
        begin_reseating(work)
        reseat(data, prior, work, 0, 1)
        seen[int(work.seat[0])] += 1
    assert misfit(seen, dict(zip([BACKGROUND, 2, 3, 4, 5], exact / exact.sum(), strict=True))) < 3


@pytest.mark.parametrize("max_speed", [1.0, 1.4])
def test_the_running_counts_equal_a_recount(max_speed):
    step, word = np.nonzero(counts := np.random.default_rng(0).poisson(0.8, (200, 6)) ** 2)
    corpus = Corpus(np.array([120, 80]), 6, step // 120, step % 120, word, counts[step, word])
    prior = make_prior(6, 6, alpha=0.5, eta=0.1, max_speed=max_speed)
    data = lay_out(corpus, prior.reach, within_steps=max_speed > 1)
    work = start(data, prior)
    for _ in range(30):
        sweep(data, prior, work, Effort())
    running = read_tally(prior, work)
    for kept, fresh in zip(running[1:], tally(data, prior, running.state)[1:], strict=True):
        np.testing.assert_array_equal(kept, fresh)
    by_word = tables_of(prior, work.motifs.table).sum(axis=2)
    np.testing.assert_array_equal(work.motifs.by_word.T, by_word)
    assert running.size.sum() + running.in_background.sum() == counts.sum()


def test_a_cancelled_sweep_ends():
    (data, prior), effort = case("background"), Effort()
    effort.cancelled.set()
    with pytest.raises(CancelledError):
        sweep(data, prior, start(data, prior), effort)
