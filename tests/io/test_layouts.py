"""Files in the layouts of other tools, against the values that their list states."""

import csv
import random
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from cedtool import api
from cedtool.core.errors import InputError
from cedtool.io.results import clocks_of
from cedtool.report.footage import Sources
from tests.conftest import ROOT
from tests.io.keypoints.test_tracked_fuzz import mutated

FOLDER = ROOT.parent / "shared" / "data"
LISTS = [FOLDER / name / "expected.csv" for name in ("layouts", "more-layouts")]
ROWS = [
    row | {"path": f"{path.parent.name}/{row['path']}"}
    for path in filter(Path.is_file, LISTS)
    for row in csv.DictReader(path.read_text().splitlines())
]
RECORDINGS = [row for row in ROWS if row["kind"] != "labels"]

pytestmark = pytest.mark.skipif(not ROWS, reason="../shared/data/layouts is absent")


@cache
def facts_of(name):
    return api.info(FOLDER / name)


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: row["path"])


@each(ROWS)
def test_info(row):
    facts = facts_of(row["path"])
    assert facts["kind"] == row["kind"]
    for key in ("frames", "segments"):
        assert not row[key] or facts[key] == int(row[key])
    if row["kind"] in ("table", "pose"):
        assert facts["fps"] == (pytest.approx(float(row["fps"]), 1e-4) if row["fps"] else None)
    assert not row["individuals"] or len(facts["individuals"]) == int(row["individuals"])
    assert not row["features"] or len(facts["columns"]) == int(row["features"])
    assert not set(row["not_features"].split(";")) & set(facts.get("columns", ()))


@each(RECORDINGS)
def test_extract(row):
    recordings, facts = api.extract(FOLDER / row["path"]), facts_of(row["path"])
    assert len(recordings) == int(row["individuals"])
    for one in recordings:
        assert (one.clock.frames, one.clock.fps) == (facts["frames"], facts["fps"])
        assert list(one.columns) == facts["columns"]
        assert row["missing_frames"] or not np.isnan(one.values).any()


@each([row for row in RECORDINGS if row["missing_frames"]])
def test_what_was_not_seen_is_missing(row):
    options = {"features": "positions"} if row["kind"] == "pose" else {}
    recordings = api.extract(FOLDER / row["path"], max_gap="0f", **options)
    missing = np.any([np.isnan(one.values).any(axis=1) for one in recordings], axis=0)
    spans = re.findall(r"(\d+)-(\d+)", row["missing_frames"])
    expected = [frame for first, last in spans for frame in range(int(first), int(last) + 1)]
    assert np.flatnonzero(missing).tolist() == expected


@each(RECORDINGS)
def test_a_search_and_its_playback(row):
    lengths = {"min_length": "6f", "max_length": "12f", "objective": "distance", "top": 1}
    found = api.discover_ced(FOLDER / row["path"], words=8, **lengths)
    assert len(found) >= 2
    footage = Sources(found, clocks_of(found), None, {}).footage(found["recording"][0])
    assert (footage.fault, bool(footage.views)) == ("", True)


@each([row for row in ROWS if (FOLDER / row["path"]).is_file()])
def test_a_damaged_file_is_read_or_refused_by_name(row, tmp_path):
    source, rng = FOLDER / row["path"], random.Random(row["path"])
    for _ in range(10):
        (path := tmp_path / source.name).write_bytes(mutated(source.read_bytes(), rng))
        try:
            assert api.info(path)["kind"]
        except InputError as error:
            assert source.name in str(error)


@each([row for row in ROWS if "the left has high AU12" in row["layout"]])
def test_faces_keep_their_places(row):
    left, right = api.extract(FOLDER / row["path"])
    smile = next(at for at, name in enumerate(left.columns) if name.startswith("AU12"))
    assert left.values[:, smile].min() > right.values[:, smile].max()
