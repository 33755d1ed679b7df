import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.discover import look_alikes as query
from cedtool.io import spill as shelf
from cedtool.words import source as word_source

WAVE = {"start": "267f", "end": "479f"}  # of take1


@pytest.fixture
def takes(samples):
    return [samples / f"take{number}.csv" for number in (1, 2, 3)]


def assert_waves(matches, expected):
    found = matches.head(len(expected)).sort_values("recording")
    assert found["recording"].tolist() == list(expected)
    spans = found[["start_frame", "end_frame"]]
    np.testing.assert_allclose(spans, list(expected.values()), atol=50)


def test_a_query_finds_its_kind_and_not_itself(takes):
    matches = api.discover_vs(takes[0], takes, **WAVE)
    assert_waves(matches, {"take1": (1108, 1284), "take3": (1334, 1555)})
    asked = {"recording": "take1", "start_frame": 267, "end_frame": 479}
    assert matches.attrs["cedtool"]["query"] == asked
    for _, own in pd.concat([matches, pd.DataFrame([asked])]).groupby("recording"):
        assert (np.diff(np.sort(own[["start_frame", "end_frame"]], axis=0).ravel()) >= 0).all()
    in_seconds = api.discover_vs(takes[0], takes, start="10.68s", end="19.16s", jobs=1)
    pd.testing.assert_frame_equal(matches, in_seconds)


def test_with_no_target_the_rest_is_searched(takes):
    assert_waves(api.discover_vs(takes[0], **WAVE), {"take1": (1108, 1284)})


def test_a_clip_of_its_own(takes):
    matches = api.discover_vs(pd.read_csv(takes[0])[267:479], takes[1:])
    assert_waves(matches, {"take3": (1334, 1555)})
    names = [one["name"] for one in matches.attrs["cedtool"]["recordings"]]
    assert names == ["query", "take2", "take3"]


def test_scarce_memory_changes_nothing(takes, monkeypatch):
    roomy = api.discover_vs(takes[0], takes, **WAVE)
    monkeypatch.setattr(shelf, "_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(shelf, "_FILE_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(word_source, "FRAMES_AS_WORDS", 0)
    monkeypatch.setattr(query, "_FRAMES_PER_BATCH", 0)
    pd.testing.assert_frame_equal(api.discover_vs(takes[0], takes, **WAVE), roomy)
    monkeypatch.setattr(word_source, "VALUES_AT_ONCE", 70_000)
    on_excerpts = api.discover_vs(takes[0], takes, **WAVE)
    assert_waves(on_excerpts, {"take1": (1108, 1284), "take3": (1334, 1555)})


def test_one_individual_of_several():
    table = pd.DataFrame(np.random.default_rng(0).random((400, 2)), columns=["a", "b"])
    table.loc[250:309, "b"] = table.loc[100:159, "a"].to_numpy()
    options = {"each_column": True, "start": "100f", "end": "160f", "top": 1}
    with pytest.raises(InputError, match="`query_individual`"):
        api.discover_vs(table, **options)
    best = api.discover_vs(table, query_individual="a", **options).iloc[0]
    assert best["recording"] == "query:b" and abs(best["start_frame"] - 250) < 15


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"start": "2m"}, InputError, "`start` lies outside"),
        ({"end": "9999f"}, InputError, "`end` lies outside"),
        ({"start": "9s", "end": "3s"}, UsageError, "query is empty"),
        ({}, InputError, "does not fit.*outside the query"),
    ],
)
def test_a_wrong_cut(takes, options, error, message):
    with pytest.raises(error, match=message):
        api.discover_vs(takes[0], **options)


def test_a_query_that_does_not_fit(takes):
    table = pd.read_csv(takes[1])
    with pytest.raises(InputError, match="different columns"):
        api.discover_vs(takes[0], table.iloc[:, :5], **WAVE)
    with pytest.raises(InputError, match="query does not fit"):
        api.discover_vs(takes[0], table[:60], **WAVE)
    with pytest.raises(InputError, match="holds words"):
        api.discover_vs(takes[0], api.quantize(takes[1]).words, **WAVE)
    table.iloc[100:300, 1:] = np.nan
    with pytest.raises(InputError, match="lack data"):
        api.discover_vs(table, takes[0], start="90f", end="310f")
