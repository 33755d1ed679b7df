"""Shares and rates are of the time that was searched, and counts say when they are cut short."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.batch import run_batch

QUICK = {"fps": 25, "min_length": "60f", "max_length": "240f", "jobs": 1}


@pytest.fixture(scope="module")
def takes(samples):
    tables = {name: pd.read_csv(samples / f"{name}.csv") for name in ("take1", "take2")}
    return {name: table.iloc[:, -6:].to_numpy() for name, table in tables.items()}


def doubled(values, filler):
    return np.vstack([values, filler(values)])


def assert_of_first_half(summary, frames):
    rows = summary.query("recording == 'take1' and count > 0")
    assert len(rows)
    assert rows["share"].tolist() == pytest.approx(list(rows["total_frames"] / frames), rel=0.02)
    assert rows["observed_s"].tolist() == pytest.approx([frames / 25] * len(rows), rel=0.02)
    assert rows["per_minute"].tolist() == pytest.approx(
        list(rows["count"] * 1500 / frames), rel=0.02
    )


@pytest.mark.parametrize("is_missing", [False, True])
def test_shares_leave_out_missing_and_excluded_time(takes, is_missing):
    frames, options = len(takes["take1"]), dict(QUICK)
    longer = doubled(takes["take1"], lambda values: values * np.nan if is_missing else values[::-1])
    if not is_missing:
        span = {"start_frame": [frames], "end_frame": [2 * frames]}
        options["exclude"] = pd.DataFrame({"recording": "take1", "label": "unseen", **span})
    matches = api.discover_ced(takes | {"take1": longer}, **options)
    assert_of_first_half(api.summarise_groups(api.group(matches)), frames)


def test_a_batch_keeps_the_excluded_time(takes, tmp_path):
    frames = len(takes["take1"])
    np.save(tmp_path / "take1.npy", doubled(takes["take1"], np.flipud))
    np.save(tmp_path / "take2.npy", takes["take2"])
    np.save(tmp_path / "take3.npy", takes["take2"][100:])
    (tmp_path / "out.csv").write_text(
        f"recording,start_frame,end_frame,label\ntake1,{frames},{2 * frames},unseen\n"
    )
    (tmp_path / "study.toml").write_text(
        '[recordings.takes]\nfiles = "*.npy"\nfps = 25\n'
        '[jobs.pairs]\ncommand = "discover ced"\nall_pairs = true\nexclude = "out.csv"\n'
    )
    result = run_batch(tmp_path / "study.toml", output=tmp_path / "results", jobs=1)
    assert_of_first_half(api.summarise_groups(api.group(result.outputs["pairs"])), frames)


def test_the_share_in_synchrony_leaves_out_missing_time(takes):
    first = takes["take1"]
    pair = {"a": doubled(first, lambda values: values * np.nan), "b": doubled(first, np.flipud)}
    matches = api.discover_sd(pair, max_lag="4f", top=1, **QUICK)
    share = matches.attrs["cedtool"]["sessions"][0]["pairs"][0]["synchrony_share"]
    covered = (matches["end_frame"] - matches["start_frame"]).mean()
    assert share == pytest.approx(covered / len(first), rel=0.02)


def test_overlapping_occurrences_fill_their_frames_once(takes):
    matches = api.discover_vs(takes["take1"], {"take2": takes["take2"]}, end="100f", top=1, **QUICK)
    shorter = matches.assign(match=2, end_frame=matches["end_frame"] - 1, end_s=None)
    twice = pd.concat([matches, shorter])
    twice.attrs = matches.attrs
    once, doubled = (api.summarise_groups(api.group(one)) for one in (matches, twice))
    assert doubled["count"].sum() == 2 and doubled["share"].equals(once["share"])


def test_counts_that_top_cut_short_are_not_complete(takes, caplog):
    repeated = {name: np.tile(values, (3, 1)) for name, values in takes.items()}
    cut = api.summarise_groups(api.group(api.discover_ced(repeated, top=3, **QUICK)))
    assert not cut["complete"].any() and "--top all" in caplog.text
    caplog.clear()
    whole = api.summarise_groups(api.group(api.discover_ced(repeated, top="all", **QUICK)))
    assert whole["complete"].all() and "--top" not in caplog.text
    assert whole["count"].sum() > cut["count"].sum()
