"""Files as each format version wrote them still open, whole, and give the same results."""

import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from tests.kinds.made_events import f1

SPAN = ["recording", "start_frame", "end_frame"]


@pytest.fixture(params=["1"])
def stored(request):
    return Path(__file__).with_name(request.param)


def test_features(stored):
    (now,), (then,) = api.extract(stored / "a.csv"), api.extract(stored / "features.parquet")
    assert (then.name, then.columns, then.clock.fps) == ("a", now.columns, 25)
    np.testing.assert_array_equal(then.values, now.values)


def test_words_and_their_codebook(stored):
    then = pd.read_parquet(stored / "words/b.parquet").drop(columns=["frame", "time_s"])
    (now,) = api.quantize(stored / "b.csv", codebook=stored / "words/codebook.json").words
    np.testing.assert_allclose(now.values, then, atol=1e-4)
    files = [stored / "words/a.parquet", stored / "words/b.parquet"]
    for boundaries in (None, "passages", "copies", "any"):
        assert api.discover_ced(files, boundaries=boundaries)["p_value"].between(0, 1).any()


def test_words_with_a_trace():
    first = Path(__file__).with_name("1")
    files = [first.with_name("2") / "words" / f"{name}.parquet" for name in "ab"]
    then = pd.read_parquet(files[1]).drop(columns=["frame", "time_s"])
    (now,) = api.quantize(first / "b.csv", codebook=files[1].parent).words
    np.testing.assert_allclose(np.hstack([now.values, now.trace]), then, atol=1e-4)
    assert len(api.discover_ced(files, boundaries="passages"))


def test_matches_and_their_evaluation(stored):
    matches = api.load_matches(stored / "matches.parquet")
    assert matches[SPAN].equals(pd.read_parquet(stored / "matches.parquet")[SPAN])
    assert [one["name"] for one in matches.attrs["cedtool"]["recordings"]] == ["a", "b"]
    assert "a.csv" in api.report(stored / "matches.parquet", evaluation=stored / "scores.json")


def test_a_detector(stored):
    now = api.discover_ed(stored / "a.csv", model=stored / "model.json", top=2)
    then = pd.read_csv(stored / "detections.csv")
    assert now[SPAN].values.tolist() == then[SPAN].values.tolist()
    np.testing.assert_allclose(now["score"], then["score"], atol=1e-4)


def test_motifs(stored, tmp_path):
    api.motifs_apply(stored / "spikes.csv", model=stored / "motifs", output=tmp_path)
    now, then = (api.load_matches(one / "matches.parquet") for one in (tmp_path, stored / "motifs"))
    assert set(now["label"]) == set(then["label"])
    assert api.info(stored / "motifs")["kind"] == "motif-model"
    assert len(now) == pytest.approx(len(then), rel=0.2)
    assert api.motifs_predict(stored / "spikes.csv", model=stored / "motifs").score > 0.6


def results_of(version, name, tmp_path):
    stored, model = Path(__file__).with_name(version), tmp_path / "model.json"
    model.write_bytes(lzma.decompress((stored / f"{name}.json.xz").read_bytes()))
    now = api.discover_ed(stored.with_name("1") / "a.csv", model=model)
    return now, pd.read_csv(stored / f"{name}.csv")


def test_kinds_of_version_2(tmp_path):
    now, then = results_of("2", "kinds", tmp_path)
    assert now["label"].tolist() == then["label"].tolist()
    rows = [np.column_stack([one[SPAN[1:]], np.arange(len(one))]) for one in (now, then)]
    assert f1(*rows) >= 0.9


@pytest.mark.parametrize("model", ["2/states", "2/kernel", "3/states", "3/kernel", "3/kinds"])
def test_models_give_the_same_rows(model, tmp_path):
    now, then = results_of(*model.split("/"), tmp_path)
    assert now[[*SPAN, "label"]].values.tolist() == then[[*SPAN, "label"]].values.tolist()
    np.testing.assert_allclose(now["score"], then["score"], atol=1e-3)
