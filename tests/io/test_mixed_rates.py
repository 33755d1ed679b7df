"""The searches bring recordings of different rates to the lowest, as --resample would."""

import logging
from functools import partial

import pandas as pd
import pytest

from cedtool import api

LENGTHS = {"min_length": "2s", "max_length": "4s", "top": 2}


@pytest.fixture
def mixed(samples):
    first, second = (pd.read_csv(samples / f"take{at}.csv")[:900] for at in (1, 2))
    return {"fast": first, "slow": second[::2]}


def test_common_events_in_one_step_or_two(mixed, caplog):
    caplog.set_level(logging.INFO)
    found = api.discover_ced(mixed, **LENGTHS)
    assert "Resampling fast to 12.5 frames a second" in caplog.text
    words = api.quantize(mixed, min_length="2s").words
    for other in (
        api.discover_ced(mixed, resample=12.5, **LENGTHS),
        api.discover_ced(words, **LENGTHS),
    ):
        pd.testing.assert_frame_equal(found, other)


def test_a_query_is_cut_on_its_own_frames(mixed, monkeypatch):
    query, targets = mixed["fast"], {"slow": mixed["slow"]}
    expected = api.discover_vs(query, targets, start="4s", end="8s", resample=12.5)
    monkeypatch.setattr("cedtool.io.spill._BYTES_IN_MEMORY", 0)
    found = api.discover_vs(query, targets, start="100f", end="200f")
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("kind", ["kinds", "svm", "codebook", "motifs"])
def test_what_was_saved_applies_at_its_own_rate(kind, mixed, samples, caplog):
    takes, fitted = [samples / f"take{at}.csv" for at in (1, 2, 3)], {"resample": 20}
    if kind == "kinds":
        model = api.discover_kinds(takes, **fitted).attrs["model"]
        apply = partial(api.discover_ed, model=model)
    elif kind == "svm":
        model = api.train(takes[:2], labels=samples / "labels.csv", method="svm", **fitted)
        apply = partial(api.discover_ed, model=model)
    elif kind == "codebook":
        codebook = api.quantize(takes, **fitted).codebook
        apply = partial(api.discover_sd, codebook=codebook, max_lag="4s", **LENGTHS)
    else:
        fit = api.motifs_fit(takes, length="4s", chains=1, rounds=6, sweeps=2, **fitted)

        def apply(inputs, **options):
            return api.motifs_apply(inputs, model=fit, **options).matches

    caplog.set_level(logging.INFO)
    found, expected = apply(mixed), apply(mixed, **fitted)
    assert "Resampling fast and 1 more to 20 frames a second" in caplog.text
    assert "slow has only 12.5 frames a second" in caplog.text
    same = ["recording", "start_s", "end_s"] if kind == "codebook" else found.columns
    assert len(found)
    pd.testing.assert_frame_equal(found[same], expected[same], atol=0.08 * (kind == "codebook"))
