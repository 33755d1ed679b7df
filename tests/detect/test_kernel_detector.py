import json
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.detect.kernel.examples import Labelled
from cedtool.detect.kernel.model import KernelDetector
from cedtool.detect.kernel.training import train_kernel_detector

_RNG = np.random.default_rng(0)
_TIME = np.arange(60)[:, None]
ACTIONS = {
    name: _RNG.choice([-3, 3], 4) + 3 * np.sin(_TIME / _RNG.uniform(1, 4, 4)) for name in "abcd"
}
# The same values in opposite orders.
ACTIONS |= {"up": np.tile(_TIME / 6 - 5, 4), "down": np.tile(5 - _TIME / 6, 4)}


def recording(names, seed=0, rest=70, labelled=None):
    rng = np.random.default_rng(seed)
    values, examples = np.zeros((rest + len(names) * (60 + rest), 4)), {}
    for at, name in enumerate(rng.permutation(list(names)).tolist()):
        start = rest + at * (60 + rest)
        values[start : start + 60] = ACTIONS[name]
        if labelled is None or name in labelled:
            examples.setdefault(name, []).append((start, start + 60))
    examples = {name: np.array(rows) for name, rows in examples.items()}
    return Labelled(values + rng.normal(size=values.shape), examples)


def found_in(detector, values, **options):
    segments, scores = detector.occurrences(values, **options)
    assert ((scores >= 0) & (scores <= 1)).all()
    return {name: segments[segments[:, 2] == at, :2] for at, name in enumerate(detector.labels)}


def assert_finds(detector, new, slack=8):
    for name, found in found_in(detector, new.values).items():
        true = new.examples.get(name, np.empty((0, 2)))
        assert found.shape == true.shape, name
        assert np.abs(found - true).max(initial=0) <= slack, name


def covered(intervals, frames):
    marked = np.zeros(frames, bool)
    for start, end in intervals:
        marked[start:end] = True
    return marked


@pytest.fixture(scope="module")
def trained():
    return train_kernel_detector([recording("abc" * 4, seed, labelled="ab") for seed in range(2)])


def test_finds_each_event_and_no_unlabelled_action(trained):
    assert_finds(trained.detector, recording("abc" * 5, 7))
    assert trained.examples == {"a": 8, "b": 8}
    assert trained.unlabelled == "background"
    assert all(f1 > 0.9 and held == "recordings" for f1, held in trained.quality.values())


def test_an_activity_alone_is_found_and_another_is_not(trained):
    alone = found_in(trained.detector, recording("a" * 8, rest=0).values)
    assert covered(alone["a"], 480).mean() > 0.95
    assert not len(alone["b"])
    assert not len(trained.detector.occurrences(recording("c" * 8, rest=0).values).segments)


@pytest.mark.parametrize("rest", [70, 0])
def test_an_activity_that_training_never_saw_is_not_found(rest):
    detector = train_kernel_detector([recording("a" * 8, rest=rest)]).detector
    assert not len(detector.occurrences(recording("bcd" * 2, 1).values).segments)
    assert len(detector.occurrences(recording("aa", 1).values).segments) == 2


@pytest.mark.parametrize("rest", [70, 0])
def test_ordered_events_are_told_apart_and_counted_when_they_touch(rest):
    detector = train_kernel_detector([recording(["up", "down"] * 8, rest=rest)]).detector
    assert_finds(detector, recording(["up", "down"] * 6, 3, rest=0), slack=12)


def test_labels_that_cover_everything_still_do():
    detector = train_kernel_detector([recording("abc" * 6, rest=0)]).detector
    segments = detector.occurrences(recording("abc" * 4, 5, rest=0).values).segments
    assert [*segments[:, 0], 720] == [0, *segments[:, 1]]


def test_only_labels_that_overlap_in_training_overlap():
    def face(seed):
        """x and y come in any combination, and z only when neither is there."""
        rng = np.random.default_rng(seed)
        shown = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
        frames = shown[rng.integers(5, size=80)].repeat(40, axis=0)
        edges = [np.flatnonzero(np.diff(own, prepend=0, append=0)) for own in frames.T]
        examples = {name: own.reshape(-1, 2) for name, own in zip("xyz", edges, strict=True)}
        return Labelled(3 * frames + rng.normal(size=frames.shape), examples)

    detector, new = train_kernel_detector([face(0)]).detector, face(1)
    for name, found in found_in(detector, new.values).items():
        assert (covered(found, 3200) == covered(new.examples[name], 3200)).mean() > 0.97
    # Even where all three look present, and at the lowest threshold.
    for values, threshold in ((new.values + 2, 0.0), (new.values, 0.01)):
        found = found_in(detector, values, threshold=threshold)
        marked = {name: covered(own, 3200) for name, own in found.items()}
        both = [a + b for a, b in combinations("xyz", 2) if (marked[a] & marked[b]).any()]
        assert both == ["xy"]


@pytest.mark.parametrize(("count", "unlabelled"), [(1, "unknown"), (5, "unknown"), (5, None)])
def test_a_few_examples_among_many_unlabelled_events(count, unlabelled):
    whole = recording("a" * 30 + "b" * 10)
    sparse = Labelled(whole.values, {"a": whole.examples["a"][:count]})
    training = train_kernel_detector([sparse], unlabelled=unlabelled)
    assert training.unlabelled == "unknown"
    assert (training.quality["a"].f1 is None) == (count == 1)
    assert_finds(training.detector, recording("ab" * 5, 9), slack=12 if count > 1 else 18)


def test_rejections_teach_a_fine_difference():
    def with_lookalikes(seed):
        whole = recording("a" * 24 + "b" * 8, seed)
        for start, end in whole.examples["a"][1::2]:
            whole.values[start:end, 0] += 1.5
        return whole.values, whole.examples["a"][::2], whole.examples["a"][1::2]

    (values, true, false), (new, new_true, new_false) = with_lookalikes(0), with_lookalikes(1)
    shares = []
    for rejected in ({}, {"a": false[:5]}):
        training = train_kernel_detector(
            [Labelled(values, {"a": true[:5]}, rejected)], unlabelled="unknown"
        )
        found = covered(found_in(training.detector, new)["a"], len(new))
        shares.append([found[covered(own, len(new))].mean() for own in (new_true, new_false)])
    assert shares[0][1] > 0.5
    assert shares[1][0] > 0.8
    assert shares[1][1] < 0.2


def test_the_stated_quality_is_that_on_other_recordings():
    """In each recording, the label marks the action that the other one leaves unlabelled."""
    first, second = recording("ab" * 20, 0, labelled="a"), recording("ab" * 20, 1, labelled="b")
    second.values[:, 0] += 4
    both = [first, Labelled(second.values, {"a": second.examples["b"]})]
    apart, alone = (train_kernel_detector(own).quality["a"] for own in (both, [first]))
    assert apart.held_back == "recordings" and apart.f1 < 0.3
    assert alone.held_back == "examples" and alone.f1 > 0.9


def test_an_action_in_another_order_gets_no_label():
    detector = train_kernel_detector([recording(["up"] * 4, seed) for seed in range(3)]).detector
    assert_finds(detector, recording(["up", "down"] * 4, 5))


def test_a_stretch_gets_the_same_alone_and_a_change_of_level_shows(trained):
    new, start = recording("abc" * 20, 3).values, 130 * 20 + 35
    within = trained.detector.occurrences(new)
    is_inside = (within.segments[:, 0] > start) & (within.segments[:, 1] < start + 1300)
    alone = trained.detector.occurrences(new[start : start + 1300])
    assert np.abs(np.add(alone.segments, [start, start, 0]) - within.segments[is_inside]).max() <= 2
    np.testing.assert_allclose(alone.scores, within.scores[is_inside], atol=0.03)
    assert not len(trained.detector.occurrences(new + 12).segments)


def test_calls_are_found_when_fainter_or_louder_than_in_training():
    def calls(seed, decibels):
        rng, starts = np.random.default_rng(seed), np.arange(30, 1500, 50)
        values = rng.normal(0.2, 0.4, (1550, 16)).clip(0)
        for start in starts:
            values[start : start + 20, rng.integers(2, 12) + np.arange(2)] += decibels
        return Labelled(values, {"call": np.column_stack([starts, starts + 20])})

    stored = train_kernel_detector([calls(0, 20)], is_sound=True).detector.as_plain()
    for decibels in (9, 40):
        assert_finds(KernelDetector.from_plain(stored), calls(1, decibels), slack=4)


def test_a_review_of_examples_alone_leaves_the_rest_unlabelled():
    whole = recording("abc" * 12)
    some = Labelled(whole.values, {name: whole.examples[name][:6] for name in "ab"})
    training = train_kernel_detector([some], is_review=True)
    assert training.unlabelled == "unknown"
    assert_finds(training.detector, recording("abc" * 3, 9), slack=12)


def test_nothing_is_learnt_from_or_found_in_missing_time():
    whole = recording("a" * 12)
    whole.values[whole.examples["a"][6, 0] :] = np.nan
    whole.values[3, 0] = 2147483647
    training = train_kernel_detector([whole])
    assert training.examples == {"a": 6}
    new = recording("aaa", 4)
    new.values[95:100] = new.values[200:260] = np.nan
    new.values[350, 2] = -1e300
    found = covered(found_in(training.detector, new.values)["a"], len(new.values))
    assert not found[np.isnan(new.values[:, 0])].any()
    assert found[105:125].all()
    assert found[335:385].all()
    for empty in (np.full((9, 4), np.nan), np.empty((0, 4))):
        assert not len(training.detector.occurrences(empty).segments)


def test_the_threshold_is_on_the_scale_of_the_scores(trained):
    new = recording("ab" * 10, 3)
    faint = new.values * np.linspace(0.3, 1, len(new.values))[:, None]
    counts = []
    for threshold in (0.02, 0.5, 0.9):
        scores = trained.detector.occurrences(faint, threshold).scores
        assert scores.min() >= threshold
        counts.append(len(scores))
    assert counts[0] > counts[1] > counts[2]
    assert not len(trained.detector.occurrences(faint, 2).scores)


def test_lengths_keep_to_their_limits():
    detector = train_kernel_detector([recording("a" * 8)], min_length=50, max_length=80).detector
    lengths = np.diff(found_in(detector, recording("a" * 8, 1, rest=0).values)["a"])
    assert 50 <= lengths.min() <= lengths.max() <= 80


def test_the_order_of_recordings_does_not_matter(trained):
    other = train_kernel_detector([recording("abc" * 4, seed, labelled="ab") for seed in (1, 0)])
    assert other.detector.as_plain() == trained.detector.as_plain()


def test_a_stored_detector_gives_the_same(trained):
    text, values = json.dumps(trained.detector.as_plain()), recording("ab" * 2, 4).values
    assert len(text) < 3e6
    stored = KernelDetector.from_plain(json.loads(text))
    for one, other in zip(
        stored.occurrences(values), trained.detector.occurrences(values), strict=True
    ):
        assert np.array_equal(one, other)


@pytest.mark.parametrize(
    "damage",
    [
        {"labels": ["a"]},
        {"labels": ["a", "a"]},
        {"labels": 3},
        {"context": {}},
        {"landmarks": [[0.0]]},
        {"biases": [0, float("inf")]},
        {"stakes": [0, 1]},
        {"excludes": [[0, 1], [0, 0]]},
        {"min_lengths": [0, 5]},
        {"max_lengths": [1, 1]},
        {"familiarity": None},
    ],
)
def test_a_damaged_detector_is_refused(trained, damage):
    with pytest.raises(ValueError, match=r"\w"):
        KernelDetector.from_plain(trained.detector.as_plain() | damage)


def test_labels_without_a_usable_example_are_refused():
    values = recording("aa").values
    with pytest.raises(InputError, match="no example"):
        train_kernel_detector([Labelled(values, {})])
    with pytest.raises(InputError, match="Every example of a"):
        train_kernel_detector([Labelled(values, {"a": np.array([[9000, 9100]])})])


@pytest.mark.parametrize("values", [np.zeros((40, 1)), np.arange(3.0)[:, None], np.eye(200)])
def test_odd_input_trains_without_an_error(values):
    examples = {"a": np.array([[1, 2]]), "b": np.array([[0, 1], [2, 3]])}
    training = train_kernel_detector([Labelled(values, examples), Labelled(values * np.nan, {})])
    stored = KernelDetector.from_plain(training.detector.as_plain())
    assert set(found_in(stored, values)) == {"a", "b"}


def test_no_slow_import():
    slow = "{'sklearn', 'scipy.stats', 'scipy.signal'}"
    module = "cedtool.detect.kernel.training"
    code = f"import sys, {module}; sys.exit(bool({slow} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_event_within_the_range_of_rare_examples_is_familiar():
    def varied(seed, strong, gain):
        one = recording("a" * 24, seed)
        for start, end in one.examples["a"][strong]:
            one.values[start:end] *= gain
        return one

    detector = train_kernel_detector([varied(seed, [7], 3) for seed in range(3)]).detector
    assert len(detector.occurrences(varied(9, [3, 12], 2.5).values).segments) == 24
