import io

import pandas as pd


def test_sd_writes_matches_a_summary_and_a_note(cedtool, samples, tmp_path):
    pair = samples / "leader.csv", samples / "follower.csv"
    options = "--max-lag 1s --top 2 --surrogates 19 --summary pairs.tsv -o sd.parquet"
    done = cedtool("discover", "sd", *pair, *options.split())
    assert "by chance" in done.stderr and "leader leads" in done.stderr and not done.stdout
    columns = list(pd.read_parquet(tmp_path / "sd.parquet"))[-6:]
    assert columns == ["lag_s", "lag_frames", "leader", "tested_score", "p_value", "effect_size"]
    assert pd.read_csv(tmp_path / "pairs.tsv", sep="\t")["leader"].tolist() == ["leader"]
    assert "--max-lag" in cedtool("discover", "sd", *pair, code=2).stderr


def test_vs_takes_its_query_from_a_target(cedtool, samples):
    takes = sorted(samples.glob("take?.csv"))
    done = cedtool("discover", "vs", takes[0], *takes, "--from", "11s", "--to", "19s", "--top", 2)
    assert set(pd.read_csv(io.StringIO(done.stdout))["recording"]) == {"take1", "take3"}


def test_min_recordings_is_unproven_but_no_failure(cedtool, samples):
    done = cedtool("discover", "ced", *sorted(samples.glob("take?.csv")), "--min-recordings", 2)
    matches = pd.read_csv(io.StringIO(done.stdout))
    assert not matches["exact"].any()
    assert matches["recordings"].is_monotonic_decreasing and set(matches["recordings"]) == {2, 3}
