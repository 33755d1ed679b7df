import numpy as np
import pytest

from cedtool.segment.cover import best_segments, cover


def every_total(gains, least, most, cost, start=0):
    """The value of each way to cover the frames from `start` on."""
    if start == len(gains):
        yield 0.0
    for kind in range(gains.shape[1]):
        for end in range(start + least[kind], min(start + most[kind], len(gains)) + 1):
            for rest in every_total(gains, least, most, cost, end):
                yield gains[start:end, kind].sum() - cost[kind] + rest


@pytest.mark.parametrize("seed", range(150))
def test_no_cover_is_better(seed):
    rng = np.random.default_rng(seed)
    frames, kinds = rng.integers(1, 10), rng.integers(1, 4)
    gains = rng.normal(size=(frames, kinds)).round(seed % 2 * 6)  # whole numbers make ties
    least = rng.integers(1, 5, kinds)
    most, cost = least + rng.choice([0, 1, 3, 20], kinds), rng.choice([-0.5, 0, 1], kinds)
    best = max(every_total(gains, least, most, cost), default=None)
    segments = best_segments(gains, least, most, cost)
    if best is None:
        assert not len(segments)
        return
    starts, ends, labels = segments.T
    assert [*starts, frames] == [0, *ends]
    assert ((least[labels] <= ends - starts) & (ends - starts <= most[labels])).all()
    assert sum(gains[a:b, k].sum() - cost[k] for a, b, k in segments) == pytest.approx(best)


@pytest.mark.parametrize(
    ("frames", "least", "most", "lengths"),
    [(3, 5, None, [3]), (15, 10, 10, [7, 8]), (20, 10, 10, [10, 10]), (50, 5, None, [50])],
)
def test_the_minimum_gives_way_only_where_it_must(frames, least, most, lengths):
    segments = cover(np.zeros((frames, 2)), least, most, 1.0)
    assert sorted(segments[:, 1] - segments[:, 0]) == lengths
