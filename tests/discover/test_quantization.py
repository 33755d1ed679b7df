import json

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.words.codebook_file import read_codebook, write_codebook


@pytest.fixture(scope="module")
def tables(samples):
    names = ("take1", "take2")
    return {name: pd.read_csv(samples / f"{name}.csv").drop(columns="time_s") for name in names}


@pytest.fixture(scope="module")
def usual(tables):
    return api.quantize(tables, fps=25)


def test_a_frame_spreads_one_unit_over_words_that_run_from_still_to_lively(usual):
    weights = usual.words[0].values
    assert weights.sum(axis=1) == pytest.approx(1)
    places = weights @ np.arange(64)
    rest, jumping = places[5:35].mean(), places[740:880].mean()
    assert rest < 16 < 32 < jumping


def test_the_order_of_the_inputs_does_not_matter(tables, usual):
    turned = dict(reversed(tables.items()))
    assert usual.codebook.id == api.quantize(turned, fps=25).codebook.id


@pytest.mark.parametrize(
    "options", [{}, {"context": "0"}, {"kernel": "hard"}, {"transitions": True}, {"words": 2}]
)
def test_a_saved_codebook_gives_the_same_words(tables, tmp_path, options):
    tables = tables | {"take2": tables["take2"] * 3 + 50}
    fitted = api.quantize(tables, fps=25, output=tmp_path, **options).words[1]
    again = api.quantize({"take2": tables["take2"]}, fps=25, codebook=tmp_path).words[0]
    assert again.codebook == fitted.codebook
    assert again.values == pytest.approx(fitted.values, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_size_of_the_unit_does_not_matter(tables, usual, scale):
    scaled = api.quantize({name: one * scale for name, one in tables.items()}, fps=25)
    assert scaled.words[0].values == pytest.approx(usual.words[0].values, abs=1e-3)


def test_another_sensor_matches_without_scaling_or_names(tables, samples):
    rng = np.random.default_rng(0)
    first, second = (one.to_numpy() for one in tables.values())
    second = (second + rng.normal(0, 200, 30)) * rng.uniform(0.0005, 0.002, 30)
    pair, labels = {"take1": first, "take2": second}, samples / "labels.csv"
    matches = api.discover_ced(pair, fps=25)
    assert api.evaluate_overlap(matches, labels, top=10)["ap"] > 0.8
    assert matches["above_chance"].iloc[0]
    assert not api.discover_ced(pair, fps=25, as_recorded=True)["above_chance"].any()


def test_missing_frames_have_no_words(tables):
    gapped = tables["take2"].copy()
    gapped.iloc[300:400, 2] = np.nan
    weights = api.quantize(tables | {"take2": gapped}, fps=25).words[1].values
    assert np.flatnonzero(np.isnan(weights).any(axis=1)).tolist() == list(range(300, 400))


@pytest.mark.parametrize(
    "damage",
    [{"axes": [[1.0]]}, {"axes": 1}, {"anchors": [[], []]}, {"anchors": 1}, {"units": []}],
)
def test_a_damaged_codebook_is_refused(tables, usual, tmp_path, damage):
    with (path := tmp_path / "codebook.json").open("wb") as stream:
        write_codebook(stream, usual.codebook, {})
    assert read_codebook(path).id == usual.codebook.id
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match="no whole cedtool codebook"):
        api.quantize(tables, fps=25, codebook=path)


def test_options_without_effect_are_refused(tables):
    with pytest.raises(UsageError, match="`as_recorded` has no effect with `as_words`"):
        api.quantize(tables, as_words=True, as_recorded=True)
