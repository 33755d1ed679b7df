"""The searches bring recordings of different rates to the lowest, as --resample would."""

import logging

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
