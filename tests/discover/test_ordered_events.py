"""Passages, cycles and copies: events whose order matters, and that no pause sets apart."""

import logging

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.ndimage import gaussian_filter1d

from cedtool import api
from cedtool.core.effort import Effort
from cedtool.discover.copies import copies
from cedtool.discover.whole_events import ordered, ordered_rewards
from cedtool.engine.problem import Criteria
from cedtool.segment import recurrence
from cedtool.segment.passages import passages
from cedtool.segment.trace import Trace
from tests.oracles import best_combinations

LIMITS = {"min_length": "45f", "max_length": "80f"}


def smooth(rng, frames, columns, width):
    values = gaussian_filter1d(rng.normal(size=(frames, columns)), width, axis=0, mode="wrap")
    return values / values.std()


def strokes(seed, kinds=(0, 1, 2) * 3):
    """Shapes of 60 frames end to end, every second one of a kind; and the kind of each, or -1."""
    rng = np.random.default_rng(seed)
    shapes = [smooth(np.random.default_rng(kind), 120, 3, 5)[:60] for kind in range(3)]
    order = np.column_stack([rng.permutation(kinds), np.full(len(kinds), -1)]).ravel()
    parts = [
        (kind >= 0) * shapes[kind] + (0.2 if kind >= 0 else 1) * smooth(rng, 120, 3, 5)[:60]
        for kind in order
    ]
    return np.vstack(parts), order


def spans(matches):
    return matches[["start_frame", "end_frame"]].to_numpy()


def chosen(matches):
    return matches.attrs["cedtool"]["parameters"]["boundaries"]


@pytest.mark.parametrize("seed", range(3))
def test_shapes_without_pauses_are_matched_whole(seed, caplog):
    values, kinds = strokes(seed)
    with caplog.at_level(logging.INFO):
        matches = api.discover_ced(values, top=12, **LIMITS)
    assert chosen(matches) == "passages" and "--boundaries passages" in caplog.text
    real = spans(matches)[:18]
    assert np.abs((real + 30) % 60 - 30).max() <= 3
    first, second = kinds[(real[:, 0] + 30) // 60].reshape(-1, 2).T
    assert (first == second).all() and (first >= 0).all()
    assert matches["above_chance"].tolist() == [True] * 18 + [False] * 6


def test_three_recordings_share_a_shape():
    each = [strokes(seed, kinds) for seed, kinds in enumerate([(0, 1, 1), (0, 2, 2), (0, 1, 2)])]
    matches = api.discover_ced([one for one, _ in each], top=1, boundaries="passages", **LIMITS)
    starts = [60 * np.flatnonzero(kinds == 0)[0] for _, kinds in each]
    assert np.abs(matches["start_frame"] - starts).max() <= 3


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("options", [{}, {"measure": "l1"}, {"one_to_one": True}])
def test_the_rows_are_the_best_of_all_combinations_of_passages(count, options):
    words = api.quantize(
        [strokes(seed, (0, 1, 0))[0] for seed in range(count)], min_length="45f"
    ).words
    traces = [Trace(one.trace, np.zeros(360, bool), 45, 80, 1) for one in words]
    events = ordered(traces, cut := passages(traces, Effort()), with_levels=True)
    counts = np.vstack([own.counts for own in events])
    shares, rewards = counts / counts.sum(axis=1, keepdims=True), ordered_rewards(traces, events)
    segments, _, scores = zip(
        *best_combinations(cut, shares, rewards, Criteria(**options)), strict=True
    )
    matches = api.discover_ced(words, boundaries="passages", **LIMITS, **options)
    assert spans(matches).tolist() == np.array(segments)[..., 1:].reshape(-1, 2).tolist()
    assert matches["score"][:: max(count, 2)].tolist() == pytest.approx(scores, abs=1e-6)


def test_the_chain_gives_the_same_rows(tmp_path):
    study = {name: strokes(seed)[0] for seed, name in enumerate("ab")}
    api.extract(study, fps=25, output=tmp_path / "features")
    api.quantize(sorted(tmp_path.glob("features/*")), min_length="45f", output=tmp_path / "words")
    direct = api.discover_ced(study, fps=25, **LIMITS)
    assert chosen(direct) == "passages"
    assert direct.equals(api.discover_ced(sorted(tmp_path.glob("words/*.parquet")), **LIMITS))
    assert direct.equals(api.discover_ced(study, fps=25, boundaries="passages", **LIMITS))


def repetitions(seed, count=12, period=60):
    """Between two rests, at an uneven pace and with glitches; and the frames where each begins."""
    rng = np.random.default_rng(seed)
    lengths = np.rint(period * rng.uniform(0.85, 1.15, count)).astype(int)
    turns = np.concatenate([np.arange(own) * 2 * np.pi / own for own in lengths])[:, None]
    values = np.pad((1 - np.cos(turns * [1, 2])) * [1, 0.3], ((100, 100), (0, 0)))
    values = values @ rng.normal(size=(2, 8)) + 0.03 * smooth(rng, len(values), 8, 1)
    values[rng.integers(len(values), size=15), rng.integers(8, size=15)] += 0.7
    return values, 100 + np.append(0, lengths.cumsum())


@pytest.mark.parametrize("seed", range(3))
def test_repetitions_are_matched_one_by_one(seed):
    values, edges = repetitions(seed)
    matches = api.discover_ced(values, min_length="25f", max_length="250f")
    middles = (edges[1:] + edges[:-1]) / 2
    assert (np.diff(middles.searchsorted(spans(matches))) == 1).all()
    assert matches["above_chance"].all()


def test_the_default_length_makes_room_for_quick_repetitions():
    values, edges = repetitions(0, count=16, period=30)
    matches = api.discover_ced(values, fps=25)
    assert (np.diff(((edges[1:] + edges[:-1]) / 2).searchsorted(spans(matches))) == 1).all()
    assert matches.equals(api.discover_ced(values, **matches.attrs["cedtool"]["parameters"]))
    assert matches.equals(api.discover_ced(api.quantize(values, fps=25).words))


@pytest.mark.parametrize("seed", range(3))
def test_a_copy_in_two_random_walks_comes_first(seed):
    steps = np.random.default_rng(seed).normal(size=(2, 2000, 3))
    steps[1, 1200:1350] = steps[0, 433:583]
    matches = api.discover_ced(list(steps.cumsum(axis=1)), min_length="100f", max_length="240f")
    assert chosen(matches) == "copies"
    assert np.abs(spans(matches)[:2] - [[433, 583], [1200, 1350]]).max() <= 8
    assert matches["above_chance"].tolist()[:4] == [True, True, False, False]


@pytest.mark.parametrize("frames", [1000, 1001, 20_000])
def test_the_size_does_not_choose_the_method(frames):
    rng = np.random.default_rng(0)
    a, b = smooth(rng, 20_000, 24, 2), smooth(rng, 20_000, 24, 2)
    b[700:750] = a[211:261]
    matches = api.discover_ced([a[:frames], b[:frames]], fps=25, top=1)
    assert np.abs(spans(matches) - [[211, 261], [700, 750]]).max() <= 3


@pytest.mark.parametrize("count", [1, 2, 3])
def test_each_partner_is_the_nearest_allowed_segment(count):
    rng = np.random.default_rng(count)
    traces = [
        Trace(smooth(rng, 400, 2, 3).astype("f4"), np.arange(400) // 20 == 7, 30, 60, 1)
        for _ in range(count)
    ]
    found = recurrence.recurrences(traces, 40, level=0.5)
    distances = ((found.shapes[:, None] - found.shapes) ** 2).sum(axis=2)
    is_apart = found.recordings[:, None] != found.recordings
    is_apart |= (count == 1) & (np.abs(found.starts[:, None] - found.starts) >= 36)
    distances[~is_apart] = np.inf
    assert found.distances == pytest.approx(distances.min(axis=1), abs=1e-4)
    assert distances[np.arange(len(distances)), found.partners] == pytest.approx(
        found.distances, abs=1e-4
    )


@pytest.mark.parametrize("cut", [copies, lambda traces: passages(traces, Effort())])
def test_cuts_keep_every_limit(cut):
    rng = np.random.default_rng(0)
    for _ in range(40):
        least, step = int(rng.choice([1, 2, 7, 30])), int(rng.choice([1, 1, 4]))
        most, traces = max(int(rng.choice([1, 2, 50]) * least), -(-least // step) * step), []
        for frames in rng.integers(2 * least + 2 * step, 400, rng.integers(1, 4)):
            values = np.sin(np.arange(frames)[:, None] / [4, 2]) + rng.normal(0, 0.1, (frames, 2))
            blocked = np.arange(frames) // 5 == rng.integers(1, 100)
            traces.append(Trace(values.astype("f4"), blocked, least, most, step))
        for trace, own in zip(traces, cut(traces), strict=True):
            assert (np.diff(own.ravel()) >= 0).all() and not (own % step).any()
            assert ((least <= np.diff(own)) & (np.diff(own) <= most)).all()
            assert all(a >= 0 and b <= len(trace) and not trace.blocked[a:b].any() for a, b in own)


def test_a_trace_that_was_edited_is_refused(tmp_path):
    api.quantize({"a": strokes(0)[0]}, output=tmp_path)
    table = pq.read_table(path := tmp_path / "a.parquet")
    pq.write_table(table.drop_columns("trace1"), path)
    with pytest.raises(ValueError, match="no longer agree"):
        api.discover_ced(path)
