import numpy as np
import pandas as pd
import pytest

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.options import Options
from cedtool.core.recording import Recording
from cedtool.io.provenance import provenance_of
from cedtool.io.result_tables import EXTENSIONS, write_table
from cedtool.io.results import clocks_of, load_matches
from tests.label_files import match_table

NAMES = ["007", "=1+1", "'@x", "NA", 'a,"b"\tc', "# 1", "日本"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_reads_back_equal(tmp_path, extension):
    table = match_table(*[[(name, 3, 10, name), ("1e3", 7, 11, "-")] for name in NAMES], fps=29.97)
    table = table.assign(exact=True, lag_s=-0.1, leader="007", gap=np.nan, size=3)
    words = [Recording("007", np.ones((50, 1)), (), (), Clock(50, 29.97), codebook="id")]
    write_table(table, tmp_path / f"m{extension}", provenance_of("matches", words, Options()))
    found = load_matches(tmp_path / f"m{extension}")
    pd.testing.assert_frame_equal(
        found.drop(columns="gap"), table.drop(columns="gap"), check_exact=True
    )
    assert found["gap"].isna().all()
    assert bool(found.attrs["cedtool"]) == (extension == ".parquet")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_result_with_no_match(tmp_path, extension):
    write_table(match_table(), tmp_path / f"m{extension}", provenance_of("matches", [], Options()))
    assert load_matches(tmp_path / f"m{extension}").empty


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "x,y\n1,2\n", "not a table of results"),
        ("m.csv", "", "empty"),
        ("m.csv", "match,recording,start_frame,end_frame\n1,a,5,5\n", "line 2: end_frame"),
        ("m.csv", "match,recording,start_frame,end_frame\n1,a,5,9\n1,b,3,", "line 3: end_frame"),
        (
            "m.csv",
            "match,recording,start_frame,end_frame,x\n1,a,5,90,1\n1,b,3,4",
            "line 3.*truncated",
        ),
        ("m.jsonl", '{"recording": "a", "start_frame": 1, "end_frame": 3}\n{"rec', "line 2"),
        ("m.parquet", "PAR1...", "truncated"),
    ],
)
def test_bad_results(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_matches(tmp_path / name)


@pytest.mark.parametrize("times", [[12, 13, 17, 18], [0.2, 1, 9, 9.5], [-1, 0, 4, 5]])
def test_a_clock_is_recovered_from_the_rows(times):
    table = match_table([("a", 10, 20), ("a", 60, 70)])
    table[["start_s", "end_s"]] = np.reshape(times, (2, 2))
    clock = clocks_of(load_matches(table))["a"]
    assert clock.seconds([10, 20, 60, 70]) == pytest.approx(times)
    assert clock.frames_at(times).tolist() == [10, 20, 60, 70]
    assert clock.seconds(0) >= 0 or times[0] < 0
