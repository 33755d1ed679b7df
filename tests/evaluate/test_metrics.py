"""Each metric against a version that lists every frame or box."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cedtool.core.segments import Segment
from cedtool.evaluate.consistency import consistency
from cedtool.evaluate.events import score_events
from cedtool.evaluate.overlap import TrueBoxes


def segments(names="ab", labels="xy"):
    return st.builds(
        lambda name, start, length, label: Segment(name, start, start + length, label),
        st.sampled_from(names),
        st.integers(0, 8),
        st.integers(1, 5),
        st.sampled_from(labels),
    )


def frames(segment):
    return {(segment.recording, frame) for frame in range(segment.start, segment.end)}


@given(st.data(), st.sampled_from(["a", "ab", "aa", "aab", "abc"]), st.sampled_from([0, 0.2, 0.5]))
def test_overlap_equals_a_list_of_all_boxes(data, names, limit):
    truth = sorted(data.draw(st.sets(segments(names), max_size=8)))
    sides = st.tuples(*(segments(name, [""]) for name in names))
    matches = [tuple(sorted(match)) for match in data.draw(st.lists(sides, max_size=5))]
    left = [
        box
        for box in combinations(truth, len(names))
        if "".join(side.recording for side in box) == names and len({s.label for s in box}) == 1
    ]
    boxes = TrueBoxes(truth)
    assert boxes.count(names) == len(left)

    def iou(first, second):
        a, b = (set(product(*map(frames, box))) for box in (first, second))
        return len(a & b) / len(a | b)

    for match, verdict in zip(matches, boxes.judge(matches, limit), strict=True):
        overlaps = [iou(match, box) for box in left]
        assert verdict.is_right == (max(overlaps, default=0) > limit)
        if verdict.is_right:
            assert verdict.iou == pytest.approx(max(overlaps))
            if overlaps.count(max(overlaps)) > 1:
                return  # either box may have been claimed
            del left[np.argmax(overlaps)]


def test_many_recordings_need_no_list_of_boxes():
    names = [f"r{number:02}" for number in range(60)]
    boxes = TrueBoxes(Segment(name, at, at + 1000, "x") for name in names for at in (0, 1000, 2000))
    assert boxes.count(names) == 3**60
    match = tuple(Segment(name, 999, 2001) for name in names)
    assert [verdict.is_right for verdict in boxes.judge([match, match], 0.5)] == [True, False]


@given(st.lists(segments(), min_size=1), st.lists(segments(), min_size=1), st.floats(0, 1))
def test_events_equal_sets_of_frames(found, truth, threshold):
    said, true = (set().union(*map(frames, events)) for events in (found, truth))
    precision, recall = (
        np.mean([len(frames(one) & cover) / one.length >= threshold for one in events])
        for events, cover in ((found, true), (truth, said))
    )
    scores = score_events(found, truth, threshold)
    assert scores["f1"] == pytest.approx(2 * len(said & true) / (len(said) + len(true)))
    assert scores["f1_event"] == pytest.approx(2 * precision * recall / (precision + recall or 1))


@given(
    st.lists(segments(), min_size=2, max_size=4),
    st.lists(st.sampled_from(["x", "y", None]), min_size=26, max_size=26).filter(any),
)
def test_consistency_equals_a_count_of_frame_pairs(match, labels):
    label_of = dict(zip(product("ab", range(13)), labels, strict=True))
    truth = [Segment(name, at, at + 1, label) for (name, at), label in label_of.items() if label]
    classes = set(filter(None, labels))

    def mean(agree):
        return np.mean(
            [
                np.mean([agree(label_of[p], label_of[q]) for p, q in product(frames(a), frames(b))])
                for a, b in combinations(match, 2)
            ]
        )

    same = mean(lambda p, q: p is not None and p == q)
    by_class = mean(lambda p, q: np.mean([(p == name) == (q == name) for name in classes]))
    assert consistency([tuple(match)], truth, False) == pytest.approx([same])
    assert consistency([tuple(match)], truth, True) == pytest.approx([by_class])
