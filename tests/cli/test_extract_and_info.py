import csv
import json

import numpy as np
import pandas as pd
import pytest

from cedtool.api import info
from cedtool.core.errors import InputError

FRAME = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["x", "=y"])
TEXT = FRAME.to_csv(index=False)


def test_extract_then_info(cedtool, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(TEXT)
    done = cedtool("extract", "a.csv", "b.csv", "--fps", 25, "-o", "out")
    assert not done.stdout
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.parquet", "b.parquet"]
    facts = json.loads(cedtool("info", "out/b.parquet", "--json").stdout)
    assert (facts["kind"], facts["frames"], facts["fps"]) == ("features", 30, 25)
    assert len(facts["provenance"]["inputs"][0]["sha256"]) == 64
    assert "columns: x, =y\n" in cedtool("info", "a.csv").stdout


def test_a_pipe_in_and_out(cedtool):
    lines = cedtool("extract", "-", "--fps", 10, input=TEXT).stdout.splitlines()
    assert lines[0] == "frame,time_s,x,'=y"
    assert list(map(float, lines[2].split(","))) == [1, 0.1, *FRAME.iloc[1]]
    assert cedtool("extract", "-", input="a,b\n1,2\n3\n", code=1).stderr.startswith(
        "Error: stdin, line 3"
    )


def test_a_failure_leaves_earlier_files(cedtool, tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    (tmp_path / "b.csv").write_text("only words\n")
    (tmp_path / "a.parquet").write_text("earlier")
    assert "b.csv" in cedtool("extract", "a.csv", "b.csv", "-o", ".", code=1).stderr
    assert "also an input" in cedtool("extract", "a.csv", "-o", "a.csv", code=2).stderr
    assert (tmp_path / "a.parquet").read_text() == "earlier"
    assert (tmp_path / "a.csv").read_text() == TEXT


def test_info_agrees_with_the_facts_of_real_files(shared):
    one_offs = ("_gt.csv", "labels.txt", "full_3.tsv", ".mat", "README.txt")
    with (shared / "real" / "facts.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 100
    assert info(shared / "real/spikes/songbird_spikes.txt")["events"] == 3336
    for row in rows:
        path = shared / "real" / row["path"]
        if path.name.endswith(one_offs):
            with pytest.raises(InputError, match=path.name):
                info(path)
            continue
        rate_is_given = row["kind"] in ("amc", "mea", "hapt") and row["fps"]
        facts = info(path, fps=float(row["fps"]) if rate_is_given else None)
        for key, tolerance in (("frames", 0), ("fps", 1e-3), ("segments", 0)):
            if row[key]:
                assert facts[key] == pytest.approx(float(row[key]), rel=tolerance), row["path"]
