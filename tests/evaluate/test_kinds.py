import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from cedtool import api
from cedtool.core.segments import Segment
from cedtool.evaluate.kinds import frame_ami
from tests.label_files import match_table

TRUE = [("a", 100 * n, 100 * n + 80, "xy"[n % 2]) for n in range(6)] + [("a", 700, 780, "once")]


def scores(found, **options):
    truth = match_table(*([one] for one in TRUE)).drop(columns="match")
    return api.evaluate_kinds(match_table(*([one] for one in found)), truth, **options)


def test_kinds_are_paired_one_to_one_and_surplus_ones_count_against():
    found = [(*one[:3], f"kind {number}") for one, number in zip(TRUE, "121232", strict=False)]
    scored = scores(found)
    assert scored["event_f1"] == pytest.approx(2 * 5 / 12)
    assert scored["scored_as"] == {"kind 1": "x", "kind 2": "y"}
    assert 0.5 < scored["ami"] < scores([(*one[:3], one[3] * 2) for one in TRUE])["ami"] == 1


@pytest.mark.parametrize("frames", [1, 7, 3000])
@pytest.mark.parametrize("counts", [(1, 1), (1, 3), (3, 1), (2, 2), (9, 4)])
def test_ami_is_that_of_scikit_learn(frames, counts):
    rng = np.random.default_rng(frames)
    theirs = rng.integers(counts[1], size=frames)
    ours = (theirs + (rng.random(frames) < 0.3) * rng.integers(9, size=frames)) % counts[0]
    found, truth = (
        [Segment("a", at, at + 1, str(one)) for at, one in enumerate(side)]
        for side in (ours, theirs)
    )
    expected = max(adjusted_mutual_info_score(theirs, ours), 0)
    assert frame_ami([one for one in found if one.label != "0"], truth) == pytest.approx(expected)


def test_cycles_may_start_at_any_phase():
    shifted = [(name, start + 35, end + 35, label) for name, start, end, label in TRUE[:6]]
    assert (scores(shifted)["event_f1"], scores(shifted, by_middle=True)["event_f1"]) == (0, 1)
