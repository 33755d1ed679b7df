"""A fit records every choice that it makes, and each choice is an option."""

import logging
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError
from reproduce.motif_corpora import plant
from tests.rendered_video import crossing_paths

QUICK = {"chains": 1, "rounds": 6, "sweeps": 2}
ALWAYS = {"read_as", "step", "count_unit", "alpha", "eta", "gamma", "rounds", "seed"}


@pytest.fixture(scope="module")
def inputs(samples, tmp_path_factory):
    video = tmp_path_factory.mktemp("scene") / "crossing.mp4"
    crossing_paths(video, 40)
    counts = plant(3, motifs=2, documents=2).table()
    return {
        "counts": (counts, "5", "counts", {}),
        "weights": (counts.assign(count=counts["count"] / 7), "5", "counts", {"weights"}),
        "events": (samples / "spikes" / "day1.csv", "0.7s", "events", {}),
        "recording": (samples / "take1.csv", "6s", "recording", {"weights", "words", "context"}),
        "video": (video, "7s", "video", {"topics"}),
    }


@pytest.mark.parametrize("name", ["counts", "weights", "events", "recording", "video"])
def test_the_recorded_settings_give_the_fit(inputs, name):
    source, length, kind, more = inputs[name]
    first = api.motifs_fit(source, length=length, **QUICK)
    stored = first.matches.attrs["cedtool"]
    settings = {  # a report shows 12 digits
        key: float(f"{value:.12g}") if isinstance(value, float) else value
        for key, value in stored["parameters"].items()
    }
    assert settings["read_as"] == kind and ALWAYS | set(more) <= set(settings)
    for again in (settings, settings | {"length": stored["lags"]}):
        second = api.motifs_fit(source, **again)
        assert len(first.matches) and first.matches.equals(second.matches)
        assert first.motifs.equals(second.motifs)


def test_a_length_in_frames_counts_those_of_the_video(inputs):
    fitted = api.motifs_fit(inputs["video"][0], length="80f", **QUICK)
    stored = fitted.matches.attrs["cedtool"]
    assert stored["lags"] * stored["step_s"] == pytest.approx(8)


def test_one_fraction_need_not_turn_counts_into_weights(inputs, caplog):
    table = inputs["counts"][0].astype({"count": float})
    table.loc[0, "count"] += 1e-9
    with caplog.at_level(logging.INFO, "cedtool"):
        assert api.motifs_fit(table, length=5, **QUICK).model.vocabulary.scale != 1
    assert "numbers as weights (--count-unit" in caplog.text
    whole = api.motifs_fit(inputs["counts"][0], length=5, **QUICK)
    assert api.motifs_fit(table, length=5, count_unit=1, **QUICK).motifs.equals(whole.motifs)


def test_the_kind_of_input_can_be_chosen(inputs):
    frames = pd.DataFrame({"frame": range(300), "unit": np.arange(300) % 7})
    for asked, kind in ((None, "table"), ("recording", "recording")):
        fitted = api.motifs_fit(frames, length=7, read_as=asked, **QUICK)
        assert fitted.model.vocabulary.source == kind
    with pytest.raises(InputError, match=r"day1.csv is an event list, which .*counts.* cannot"):
        api.motifs_fit(inputs["events"][0], length=5, read_as="counts")


def test_matches_of_a_resampled_input_keep_its_own_rate(samples):
    take = samples / "take1.csv"
    fitted = api.motifs_fit(take, length="6s", resample=10, **QUICK)
    applied = api.motifs_apply(take, model=fitted, resample=10)
    assert set(fitted.matches["source_fps"]) == set(applied.matches["source_fps"]) == {25}
    assert "source_fps" not in api.motifs_fit(take, length="6s", **QUICK).matches


PROGRAM = """
import numpy as np, scipy.sparse
from cedtool import api
from cedtool.features.plsa import fit_topics
from reproduce.motif_corpora import plant

planted = plant(1, motifs=2, documents=1, steps=40, size=40, noise=0.2)
table = planted.table()
for speed in (1, 1.05):
    fitted = api.motifs_fit(table, length=5, chains=1, rounds=2, sweeps=1, max_speed=speed)
    applied = api.motifs_apply(table, model=fitted)
    predicted = api.motifs_predict(table, model=fitted)
    print(fitted.matches.to_csv(), applied.matches.to_csv(), f"{predicted.score:.6f}")
print(fit_topics(scipy.sparse.csr_array(planted.counts[0]), np.eye(25)[:2] + 1).round(6))
"""


def test_the_kernels_give_the_same_without_the_compiler(capsys):
    exec(PROGRAM, {})
    compiled = capsys.readouterr().out
    plain = subprocess.check_output(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", PROGRAM],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
        text=True,
    )
    assert "motif 1" in compiled and plain.split() == compiled.split()
