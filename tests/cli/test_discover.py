"""`discover ced` as a shell user meets it: results, exit codes and messages."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import CedtoolError


@pytest.fixture
def takes(samples):
    return [samples / "take1.csv", samples / "take2.csv"]


def test_the_main_job_finds_shared_actions(cedtool, takes, samples):
    done = cedtool("discover", "ced", *takes)
    table = pd.read_csv(io.StringIO(done.stdout))
    assert ",".join(table.columns[:9]) == (
        "match,recording,start_frame,end_frame,start_s,end_s,distance,score,exact"
    )
    assert "Searching" in done.stderr
    assert table["exact"].all()
    assert table["score"].is_monotonic_decreasing
    np.testing.assert_allclose(table["start_s"], table["start_frame"] / 25)
    scores = api.evaluate_overlap(table, samples / "labels.csv")
    assert scores["precision_at_1"] == 1
    assert scores["ap"] > 0.7


def test_quiet_output_and_stats(cedtool, takes, tmp_path):
    done = cedtool("discover", "ced", *takes, "-q", "-o", "m.jsonl", "--stats", "stats.json")
    assert (done.stdout, done.stderr) == ("", "")
    assert json.loads((tmp_path / "m.jsonl").read_text().splitlines()[0])["match"] == 1
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert min(stats["search_seconds"], stats["bounds_evaluated"], stats["peak_bytes"]) > 0


@pytest.mark.parametrize("options", [{}, {"objective": "distance", "measure": "chi2", "top": 3}])
def test_the_chain_of_stages_gives_the_same_rows(takes, tmp_path, options):
    api.extract(takes, output=tmp_path / "features")
    api.quantize(sorted((tmp_path / "features").iterdir()), output=tmp_path, min_length="4s")
    chained = api.discover_ced(sorted(tmp_path.glob("*.parquet")), min_length="4s", **options)
    pd.testing.assert_frame_equal(chained, api.discover_ced(takes, min_length="4s", **options))


def test_a_pair_among_all_pairs_is_as_if_its_words_were_alone_at_any_jobs(takes, samples):
    study = [*takes, samples / "take3.csv"]
    together = api.discover_ced(study, all_pairs=True, jobs=3, top=3)
    alone = api.discover_ced(api.quantize(study).words[:2], jobs=1, top=3)
    pd.testing.assert_frame_equal(together.head(len(alone)), alone)
    assert together["match"].nunique() == 9


def test_excluded_intervals_are_never_touched(takes):
    free = api.discover_ced(takes, top=1).iloc[0]
    middle = (free["start_frame"] + free["end_frame"]) // 2
    labels = {"recording": ["take1"], "label": "x", "start_frame": middle, "end_frame": middle + 2}
    table = api.discover_ced(takes, exclude=pd.DataFrame(labels)).query("recording == 'take1'")
    assert len(table)
    assert ((table["end_frame"] <= middle) | (table["start_frame"] >= middle + 2)).all()


def test_no_match_is_a_success(cedtool, takes):
    done = cedtool("discover", "ced", *takes, "--threshold", "0")
    assert len(done.stdout.splitlines()) == 1
    assert "No match" in done.stderr


def _table(frames=300, columns="a,b", fps=25):
    values = np.random.default_rng(0).normal(size=(frames, 2)).cumsum(axis=0)
    rows = [f"{frame / fps},{a:.4f},{b:.4f}" for frame, (a, b) in enumerate(values)]
    return "\n".join([f"time_s,{columns}", *rows, ""])


@pytest.mark.parametrize(
    ("content", "options", "code", "words"),
    [
        ("", {}, 1, ["bad.csv", "empty"]),
        ("just,some\nwords,here\n", {}, 1, ["bad.csv"]),
        (_table(20), {"min_length": "100f"}, 1, ["bad.csv", "--min-length"]),
        (_table(columns="c,d"), {}, 1, ["bad.csv", "column"]),
        (_table() + "12.0,inf,1\n", {}, 1, ["bad.csv", "infinit"]),
        (_table(), {"min_length": "4s", "max_length": "2s"}, 2, ["--min-length", "--max-length"]),
        (_table(), {"min_length": "40"}, 2, ["40f", "40s"]),
        (_table(), {"measure": "near"}, 2, ["--measure", "hellinger"]),
        (_table(), {"measure": "xent", "objective": "event"}, 2, ["--objective"]),
        (_table(), {"top": 0}, 2, ["--top"]),
        (_table(), {"jobs": 0}, 2, ["--jobs"]),
    ],
    ids=range(11),
)
def test_bad_input_is_named_and_an_earlier_output_stays(tmp_path, content, options, code, words):
    good, bad, output = (tmp_path / name for name in ("good.csv", "bad.csv", "out.csv"))
    for path, text in ((good, _table()), (bad, content), (output, "earlier")):
        path.write_text(text)
    with pytest.raises(CedtoolError) as caught:
        api.discover_ced([good, bad], output=output, **options)
    assert caught.value.exit_code == code
    assert all(word in caught.value.with_flags for word in words), caught.value
    assert output.read_text() == "earlier"


def test_errors_are_one_line_with_their_exit_code(cedtool, takes, tmp_path):
    absent = cedtool("discover", "ced", takes[0], "absent.csv", "--features", "columns", code=1)
    assert absent.stderr.count("\n") == 1
    (tmp_path / "a.csv").write_bytes(takes[0].read_bytes())
    done = cedtool("discover", "ced", "a.csv", takes[1], "-o", "a.csv", code=2)
    assert "also an input" in done.stderr
    assert (tmp_path / "a.csv").read_bytes() == takes[0].read_bytes()


def test_words_of_different_codebooks_are_refused(takes):
    words = [api.quantize(take).words[0] for take in takes]
    with pytest.raises(CedtoolError, match="different codebooks"):
        api.discover_ced(words)
