import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter, resample_poly
from sklearn.metrics import adjusted_rand_score

from cedtool.core.errors import InputError, UsageError
from cedtool.signal.textures import fit_textures
from cedtool.states import model as model_module
from cedtool.states.clusters import merged
from cedtool.states.discovery import find_states
from cedtool.states.model import StateModel

ORDER = [0, 1, 2, 0, 2, 1, 0]


def rhythm(rng, kind, frames):
    period = [7, 13, 29][kind]
    wave = np.sin(2 * np.pi * np.arange(frames)[:, None] / period + np.arange(4))
    return wave + 0.4 * rng.normal(size=wave.shape)


def level(rng, kind, frames):
    return np.eye(4)[kind] * 1.5 + rng.normal(size=(frames, 4))


def clean_level(rng, kind, frames):
    return kind + 0.01 * rng.normal(size=(frames, 1))


def spread(rng, kind, frames):
    return rng.normal(size=(frames, 3)) * 3**kind


def shape(rng, kind, frames):
    """A sawtooth, its mirror image and its negative square: the first two share a spectrum."""
    saw = np.arange(frames)[:, None] % 20 / 20 - 0.5
    return [saw, -saw, 0.25 - 3 * saw**2][kind] + 0.03 * rng.normal(size=saw.shape)


def series(make=rhythm, seed=0, order=ORDER):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(400, 700, len(order))
    parts = [make(rng, kind, frames) for kind, frames in zip(order, lengths, strict=True)]
    return np.vstack(parts), np.repeat(order, lengths)


def painted(found, frames):
    kinds = np.full(frames, -1)
    for start, end, kind in found.segments:
        assert (kinds[start:end] == -1).all()
        kinds[start:end] = kind
    return kinds


def agreement(ethogram, *truths):
    found = map(painted, ethogram.occurrences, map(len, truths))
    return adjusted_rand_score(np.concatenate(truths), np.concatenate(list(found)))


@pytest.mark.parametrize("make", [rhythm, level, clean_level, spread, shape])
@pytest.mark.parametrize("min_length", [200, None])
def test_finds_the_states_and_their_number(make, min_length):
    values, truth = series(make)
    ethogram = find_states([values], min_length=min_length)
    assert ethogram.model.kinds == 3
    assert agreement(ethogram, truth) > 0.9
    (found,) = ethogram.occurrences
    assert ((found.scores > 0.5) & (found.scores <= 1)).all()
    assert (np.diff(np.bincount(painted(found, len(values)))) <= 0).all()


@pytest.mark.parametrize("columns", [1, 6])
@pytest.mark.parametrize("width", [0, 3, 25])
@pytest.mark.parametrize("min_length", [60, None])
def test_noise_is_one_kind(columns, width, min_length):
    values = np.random.default_rng(columns + width).normal(size=(4000, columns))
    values = gaussian_filter1d(values, width, axis=0) if width else values
    ethogram = find_states([values], min_length=min_length)
    assert ethogram.occurrences[0].segments.tolist() == [[0, 4000, 0]]


@pytest.mark.parametrize("values", [np.ones((500, 2)), np.array([[1.0], [2.0]]), np.ones((1, 3))])
@pytest.mark.parametrize("kinds", [None, 3])
def test_flat_or_tiny_input_is_one_kind(values, kinds):
    (found,) = find_states([values], kinds=kinds).occurrences
    assert found.segments.tolist() == [[0, len(values), 0]]
    assert found.scores.tolist() == [1]


@pytest.mark.parametrize("kinds", [1, 2, 5])
def test_a_given_number_of_kinds(kinds):
    (found,) = find_states([series()[0]], kinds=kinds, min_length=100).occurrences
    assert set(found.segments[:, 2]) == set(range(kinds))


@pytest.mark.parametrize(("least", "most"), [(150, 300), (None, 300), (3, None)])
def test_lengths_keep_to_their_limits(least, most):
    values, _ = series(level)
    (found,) = find_states([values], min_length=least, max_length=most).occurrences
    lengths = found.segments[:, 1] - found.segments[:, 0]
    assert lengths.sum() == len(values)
    assert (least or 1) <= lengths.min() <= lengths.max() <= (most or len(values))


def test_just_the_measured_frames_get_a_kind():
    values, truth = series()
    missing = np.random.default_rng(0).random(len(values)) < 0.02
    missing[:30] = missing[1000:1300] = True
    values[missing] = np.nan
    ethogram = find_states([values, np.full((50, 4), np.nan)], min_length=200)
    kinds = painted(ethogram.occurrences[0], len(values))
    assert np.array_equal(kinds < 0, missing)
    assert adjusted_rand_score(truth[~missing], kinds[~missing]) > 0.85
    assert not len(ethogram.occurrences[1].segments)


@pytest.mark.parametrize(
    ("rows", "value"),
    [(40, 2147483647), (40, -1e300), (40, np.inf), (slice(None), 0), (slice(None), np.nan)]
    + [(slice(first, None), np.nan) for first in (700, 2400, 3400)],
)
def test_a_wild_cell_or_a_dead_column_spoils_nothing(rows, value):
    values, truth = series()
    values[rows, 1] = value
    assert agreement(find_states([values], min_length=200), truth) > 0.9


def test_a_wide_table_and_any_units():
    values, truth = series()
    rng = np.random.default_rng(0)
    wide = values @ rng.normal(size=(4, 150)) + rng.normal(size=(len(values), 150))
    assert agreement(find_states([wide * np.logspace(-90, 90, 150)], min_length=200), truth) > 0.9


def test_kinds_are_shared_by_recordings_that_differ():
    recordings, truths = zip(*(series(seed=seed) for seed in range(3)), strict=True)
    shifted = [values + 4 * at for at, values in enumerate(recordings)]
    assert agreement(find_states(shifted, min_length=200), *truths) > 0.9
    noise = np.random.default_rng(0).normal(size=(3, 2000, 4))
    assert find_states([(1 + at) * (at + one) for at, one in enumerate(noise)]).model.kinds == 1


def test_the_order_of_recordings_does_not_matter():
    recordings = [series(level, seed)[0] for seed in range(3)]
    one, other = find_states(recordings), find_states(recordings[::-1])
    assert one.model.as_plain() == other.model.as_plain()
    for a, b in zip(one.occurrences, other.occurrences[::-1], strict=True):
        assert np.array_equal(a.segments, b.segments)
        assert np.array_equal(a.scores, b.scores)


@pytest.mark.parametrize("seed", range(3))
def test_skewed_noise_is_one_kind(seed):
    drift = lfilter([0.44], [1, -0.9], np.random.default_rng(seed).normal(size=(4000, 4)), axis=0)
    assert find_states([np.exp(drift)]).model.kinds == 1


def test_brief_steps_between_clean_levels_are_no_states():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(30) % 3, rng.integers(50, 100, 30))
    values = truth[:, None] + 0.1 * rng.normal(size=(len(truth), 3))
    assert agreement(find_states([values], min_length=25, kinds=3), truth) > 0.95


def test_states_do_not_tell_sensors_apart():
    recordings, truths = zip(*(series(level, seed) for seed in range(4)), strict=True)
    recordings = [*recordings[:2], 2 * recordings[2], recordings[3] + [2, -1.5, 1, 0]]
    assert agreement(find_states(recordings, min_length=200), *truths) > 0.9


def test_idle_time_is_one_more_state(fitted):
    values, _, before = fitted
    idle = 3 + 0.004 * np.random.default_rng(0).normal(size=(3000, 4))
    after = find_states([np.vstack([values, idle])], min_length=200)
    assert after.model.kinds == 4
    assert (
        agreement(after, np.append(painted(before.occurrences[0], len(values)), [3] * 3000)) > 0.97
    )


def test_a_higher_rate_or_a_column_of_noise_changes_nothing(fitted):
    values, _, before = fitted
    kinds = painted(before.occurrences[0], len(values))
    faster = find_states([resample_poly(values, 3, 1, padtype="line")], min_length=600)
    assert faster.model.step == 3 and agreement(faster, kinds.repeat(3)) > 0.99
    wider = np.column_stack([values, np.random.default_rng(0).normal(size=len(values))])
    assert agreement(find_states([wider], min_length=200), kinds) == 1


def test_a_state_of_one_half_alone_is_not_stable():
    values, _ = series(order=[0, 1, 0, 1, 0, 1, 0, 2, 1, 0])
    stability = find_states([values], min_length=200).stability
    assert len(stability) == 3 and stability[:2].min() > 0.8 and stability[2] == 0


def test_threads_change_nothing():
    recordings = [series(level, seed)[0] for seed in range(5)]
    one, other = (find_states(recordings, threads=threads) for threads in (1, 2))
    assert one.model.as_plain() == other.model.as_plain()
    for a, b in zip(one.occurrences, other.occurrences, strict=True):
        assert np.array_equal(a.segments, b.segments) and np.array_equal(a.scores, b.scores)


@pytest.mark.parametrize("most", [None, 300])
def test_a_long_recording_is_decoded_in_pieces(fitted, most, monkeypatch):
    model = replace(fitted[2].model, min_length=40, max_length=most)
    values, _ = series(order=ORDER * 3)
    values[2500:2600] = np.nan
    whole = model.occurrences(values)
    monkeypatch.setattr(model_module, "_PIECE", 1)
    pieces = model.occurrences(values)
    differing = painted(pieces, len(values)) != painted(whole, len(values))
    assert differing.mean() <= (0.01 if most else 0)  # cuts at the longest length move changes
    lengths = pieces.segments[:, 1] - pieces.segments[:, 0]
    assert 40 <= lengths.min() <= lengths.max() <= (most or len(values))
    if most is None:
        assert pieces.scores == pytest.approx(whole.scores, abs=1e-5)


def test_merging_follows_wards_rule():
    points = np.random.default_rng(0).normal(size=(60, 3))
    groups = fcluster(linkage(points, "ward"), 5, "maxclust")
    means = [points[groups == group].mean(axis=0).tolist() for group in range(1, 6)]
    np.testing.assert_allclose(sorted(merged(points, np.ones(60), 5)[0].tolist()), sorted(means))


def test_a_long_study_is_fitted_on_a_sample():
    values, truth = series(level, order=ORDER * 20)
    assert agreement(find_states([values], min_length=24), truth) > 0.9


@pytest.fixture(scope="module")
def fitted():
    values, truth = series()
    return values, truth, find_states([values], min_length=200)


def test_a_stored_model_labels_new_recordings(fitted):
    values, truth, ethogram = fitted
    model = StateModel.from_plain(json.loads(json.dumps(ethogram.model.as_plain())))
    again = model.occurrences(values)
    assert np.array_equal(again.segments, ethogram.occurrences[0].segments)
    assert again.scores == pytest.approx(ethogram.occurrences[0].scores)
    for kind in range(3):
        known = np.median(painted(again, len(values))[truth == kind])
        alone = rhythm(np.random.default_rng(9), kind, 900)
        assert model.occurrences(alone).segments.tolist() == [[0, 900, known]]
    with pytest.raises(InputError, match="4 columns"):
        model.occurrences(values[:, :3])


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("centres", [[1.0]]),
        ("centres", []),
        ("axes", None),
        ("switch_cost", float("nan")),
        ("min_length", 0),
        ("max_length", 1),
        ("step", 0),
        ("scaling.used", [0, 1, 2, 9]),
        ("textures", "text"),
        ("textures.usual", [0.0]),
        ("textures.inputs", 99),
        ("textures.channels.used", [0, 1, 2, 9]),
        ("textures.channels.spreads", [0, 1, 1, 1]),
    ],
)
def test_a_damaged_model_is_refused(fitted, path, value):
    stored = entry = fitted[2].model.as_plain()
    *parents, name = path.split(".")
    for parent in parents:
        entry = entry[parent]
    entry[name] = np.full(np.shape(entry[name]), value).tolist() if name == "inputs" else value
    with pytest.raises(ValueError, match=r"\w"):
        StateModel.from_plain(stored)


def test_a_description_is_the_same_wherever_its_chunk_begins():
    values, _ = series()
    textures = fit_textures([values], 5, np.random.default_rng(0))
    whole, part = (textures.described(values, *span) for span in ((0, len(values)), (1999, 2100)))
    np.testing.assert_allclose(whole[:, 1999:2100], part, atol=1e-4)


def test_wrong_options_and_empty_input_are_refused():
    values, _ = series()
    for options in ({"kinds": 0}, {"min_length": 0}, {"min_length": 9, "max_length": 8}):
        with pytest.raises(UsageError):
            find_states([values], **options)
    with pytest.raises(InputError, match="No frame has a value"):
        find_states([values * np.nan])


def test_no_slow_import():
    slow = "{'sklearn', 'scipy.stats', 'scipy.signal'}"
    code = f"import sys, cedtool.states.discovery; sys.exit(bool({slow} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
