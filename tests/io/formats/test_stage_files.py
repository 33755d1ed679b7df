from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cedtool.api import extract, info
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Origin, Recording
from cedtool.io.formats.stage import stage_paths, write_words
from cedtool.io.inputs import load_inputs
from cedtool.io.provenance import provenance_of
from cedtool.words.options import WordOptions

VALUES = np.random.default_rng(0).random((50, 2))
VALUES[20] = np.nan
CLOCKS = [Clock(50), Clock(50, 30 / 1.001, 1.7e9 + 0.1), Clock(50, 9.0, 0.0, np.arange(50) ** 1.1)]


def assert_same_clock(one, other):
    assert (one.frames, one.fps, one.start_s) == (other.frames, other.fps, other.start_s)
    np.testing.assert_array_equal(one.times_s, other.times_s)


@pytest.mark.parametrize("clock", CLOCKS)
def test_features_come_back_whole(tmp_path, clock):
    origin = Origin(tmp_path / "raw" / "a.bvh", "bvh", {"parts": ["*hand"]})
    recording = Recording("s1/a:2", VALUES, ("Time", "b"), ("mm", ""), clock, (), origin)
    extract(recording, output=tmp_path / "renamed.parquet")
    [read] = load_inputs(tmp_path / "renamed.parquet", {})
    assert (read.name, read.columns, read.units) == ("s1/a:2", ("Time", "b"), ("mm", ""))
    assert read.origin == origin
    assert_same_clock(read.clock, clock)
    np.testing.assert_array_equal(read.values, VALUES)
    assert pq.read_schema(tmp_path / "renamed.parquet").names == ["frame", "time_s", "Time", "b"]


@pytest.mark.parametrize("clock", CLOCKS)
def test_words_come_back_whole(tmp_path, clock):
    words, path = Recording("a", VALUES, (), (), clock, codebook="book1"), tmp_path / "a.parquet"
    with path.open("wb") as stream:
        write_words(
            stream, path, words, provenance_of("words", [words], WordOptions(words=2), seed=3)
        )
    [read] = load_inputs(path, {})
    assert (read.name, read.codebook, read.files) == ("a", "book1", (path,))
    assert_same_clock(read.clock, clock)
    np.testing.assert_array_equal(read.values, VALUES)
    facts = info(path)
    assert (facts["kind"], facts["frames"], facts["provenance"]["seed"]) == ("words", 50, 3)


def test_the_same_options_are_not_applied_twice(tmp_path):
    values = np.random.default_rng(0).random((400, 3))
    values[100:106] = np.nan
    np.save(tmp_path / "a.npy", values)
    options = {"fps": 50, "resample": 10, "max_gap": "4f", "columns": "*[12]", "each_column": True}
    direct = extract(tmp_path / "a.npy", output=tmp_path / "out", **options)
    for given in (options, {}):
        chained = load_inputs(sorted((tmp_path / "out").iterdir()), given)
        for one, other in zip(direct, chained, strict=True):
            assert (one.name, one.origin) == (other.name, other.origin)
            assert np.isnan(other.values).any()
            np.testing.assert_array_equal(one.values, other.values)


def test_an_edited_file_is_refused(tmp_path):
    path = tmp_path / "a.parquet"
    extract(VALUES, output=path)
    table = pq.read_table(path)
    for edited in (table[5:], table.drop_columns("column1")):
        pq.write_table(edited, path)
        with pytest.raises(InputError, match="no longer agree"):
            load_inputs(path, {})


def test_features_as_csv_read_back(tmp_path):
    [recording] = extract(np.nan_to_num(VALUES), output=tmp_path / "a.csv", fps=25)
    [read] = load_inputs(tmp_path / "a.csv", {})
    assert_same_clock(read.clock, recording.clock)
    np.testing.assert_array_equal(read.values, recording.values)


def test_names_stay_inside_the_folder(tmp_path):
    paths = stage_paths(tmp_path, ["../up", "s1/a", "s1_a", "S1_A", ".hidden", "a:1", "é" * 300])
    assert {path.parent for path in paths} == {tmp_path}
    assert [path.stem for path in paths[:6]] == ["_up", "s1_a", "s1_a~2", "S1_A~3", "hidden", "a_1"]
    assert len(paths[6].name.encode()) < 255


def test_one_file_holds_one_recording():
    assert stage_paths(Path("x.parquet"), ["a"]) == [Path("x.parquet")]
    with pytest.raises(UsageError, match="Give -o a folder"):
        stage_paths(Path("x.parquet"), ["a", "b"])


def test_a_flipped_bit_in_the_values_or_the_provenance_is_refused(tmp_path):
    values, path = np.random.default_rng(0).normal(size=(300, 2)), tmp_path / "a.parquet"
    extract({"a": values}, fps=25, output=path)
    whole = path.read_bytes()
    places = [whole.index(cell.tobytes()) for cell in values[20::40].ravel()]
    for place in places:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match="damaged"):
            load_inputs([path], {})
    table = pq.read_table(pa.BufferReader(whole))
    stored = {key: text.replace(b"25.0", b"24.0") for key, text in table.schema.metadata.items()}
    pq.write_table(table.replace_schema_metadata(stored), path)
    with pytest.raises(InputError, match="damaged"):
        load_inputs([path], {})
