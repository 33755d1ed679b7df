"""A table gives the same recording however it was saved, or a message that says why not."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from cedtool.core.columns import aligned
from cedtool.core.errors import InputError
from cedtool.io import parquet
from cedtool.io.inputs import load_recordings
from cedtool.io.tables import delimited

VALUES = np.round(np.random.default_rng(0).normal(size=(600, 3)) * [1, 50, 2000], 2)
CLEAN = pd.DataFrame(VALUES, columns=["acc_x", "acc_y", "power"])


def csv(frame=CLEAN, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def inserted(text, line, at):
    lines = text.splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]]) + "\n"


def numpy_text(**options):
    stream = io.StringIO()
    np.savetxt(stream, VALUES, **options)
    return stream.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(content, name="take.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        [recording] = load_recordings(path, options)
        return recording

    return load


NAMED = {
    "clean": csv(),
    "tabs": csv(sep="\t"),
    "bars": csv(sep="|"),
    "blanks": csv(sep=" "),
    "aligned": CLEAN.to_string(index=False),
    "aligned with an index": CLEAN.to_string(),
    "decimal commas": csv(sep=";", decimal=","),
    "decimal commas and tabs": csv(sep="\t", decimal=","),
    "decimal commas and blanks": csv(sep=" ", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "thousands": csv(float_format="{:,.2f}".format),
    "continental thousands": csv(sep=";", float_format="{:,.2f}".format).translate(
        {ord(","): ".", ord("."): ","}
    ),
    "minus signs": csv().replace("-", "−"),
    "byte-order mark": "\ufeff" + csv(),
    "crlf": csv(lineterminator="\r\n"),
    "cr": csv(lineterminator="\r"),
    "cr cr lf": csv(lineterminator="\r\r\n"),
    "no last line end": csv().rstrip(),
    "spaces": csv().replace(",", ", "),
    "all quoted": csv(quoting=1),
    "title": "Walking, second try\n\n" + csv(),
    "padded title": "Walking,,\n,,\nRate,25,\nDate,2024-01-31,\n" + csv(),
    "numeric title": "2024,,\n" + csv(),
    "long preamble": "".join(f"Setting {i}: {i}\n" for i in range(150)) + csv(),
    "excel hint": "sep=;\n" + csv(sep=";"),
    "comments": "# made by a logger\n" + inserted(csv(), "# paused", 500),
    "numpy header": numpy_text(header="acc_x acc_y power"),
    "numpy csv header": numpy_text(header="acc_x,acc_y,power", delimiter=","),
    "units": inserted(csv(), "g,g,W", 1),
    "no units": inserted(csv(), "-,-,-", 1),
    "blank lines": inserted(inserted(csv(), "", 9), "  ", 500) + "\n\n",
    "empty rows": inserted(inserted(csv(), ",,", 1), ",,", 450) + ",,\n" * 30,
    "repeated header": inserted(csv(), "acc_x,acc_y,power", 450),
    "trailing separator": csv(lineterminator=",\n"),
    "trailing separator in the data": csv(lineterminator=",\n").replace("power,", "power"),
    "trailing separator in the header": csv().replace("power", "power,"),
    "rows that end in a semicolon": csv(lineterminator=";\n").replace("power;", "power"),
    "upper case": csv().upper(),
    "words for names": csv().replace("acc_", "Acc "),
    "other order": csv(CLEAN.iloc[:, ::-1]),
    "pandas index": csv(index=True),
    "shuffled pandas index": csv(CLEAN.set_axis(np.arange(600) * 7 % 600), index=True),
    "pandas index twice": csv(CLEAN.reset_index(names="Unnamed: 0"), index=True),
    "r row names": csv(index=True, sep=" ", quoting=2).replace('"" ', ""),
    "frame column": csv(CLEAN.assign(Frame=np.arange(1, 601))),
    "text column": csv(CLEAN.assign(note='a, "b"\nc')),
    "label column": csv(CLEAN.assign(label=np.arange(600) // 100)),
    "one subject": csv(CLEAN.assign(subject=7)),
}
NAMELESS = {
    "commas": csv(header=False),
    "decimal commas": csv(header=False, sep=";", decimal=","),
    "numpy": numpy_text(),
    "padded": numpy_text(fmt="%12.2f"),
    "title": "Walking\n" + csv(header=False),
    "counter": csv(header=False, index=True),
    "pandas names": csv(pd.DataFrame(VALUES)),
    "pandas names and index": csv(pd.DataFrame(VALUES), index=True),
    "pandas names and time": csv(pd.DataFrame(VALUES).rename_axis("time"), index=True),
    "pandas names and text": csv(pd.DataFrame(VALUES).assign(note="a")),
}


@pytest.mark.parametrize("block", [1 << 20, 1000])
@pytest.mark.parametrize("form", NAMED)
def test_named_columns(load, form, block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block)
    [recording] = aligned([load(NAMED[form])])
    assert recording.columns == ("acc_x", "acc_y", "power")
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize("form", NAMELESS)
def test_nameless_columns(load, form):
    recording = load(NAMELESS[form])
    assert recording.columns == ("column1", "column2", "column3")
    assert recording.units == ("", "", "")
    np.testing.assert_array_equal(recording.values, VALUES)


@pytest.mark.parametrize("options", [{}, {"header": False}, {"sep": ";", "decimal": ","}])
def test_one_column(load, options):
    np.testing.assert_array_equal(load(csv(CLEAN[["acc_y"]], **options)).values, VALUES[:, [1]])


def test_numbers_for_names(load):
    assert load("0,1,2\n0,0,1\n1,0,0\n").values.tolist() == [[0, 0, 1], [1, 0, 0]]
    assert load("0,1\n1,0\n").values.tolist() == [[0, 1], [1, 0]]
    assert load("time,400,410\n0,5,6\n1,7,8\n").columns == ("400", "410")


def test_a_last_column_with_no_name_does_not_shift_the_names(load):
    recording = load("a,b,\n0.5,7,1.5\n0.25,3,0.5\n")
    assert (recording.columns[:2], recording.values[0].tolist()) == (("a", "b"), [0.5, 7, 1.5])


def test_groups_above_repeated_names(load):
    recording = load("nose,,tail,\nx,y,x,y\n1,2,3,4\n0,5,1,1\n", features="columns")
    assert recording.columns == ("nose_x", "nose_y", "tail_x", "tail_y")


def zipped(data):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("inner.csv", data)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("take.csv.gz", gzip.compress),
        ("take.gzip", gzip.compress),
        ("take.txt.bz2", bz2.compress),
        ("take.CSV.XZ", lzma.compress),
        ("take.zip", zipped),
    ],
)
def test_compressed(load, name, pack):
    packed = pack(csv().encode())
    recording = load(packed, name)
    assert recording.name == "take"
    np.testing.assert_array_equal(recording.values, VALUES)
    with pytest.raises(InputError, match="truncated"):
        load(packed[:-40], name)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", npy(VALUES)),
        ("a.npy", npy(np.asfortranarray(VALUES.astype(">f8")))),
        ("a.npy", npy(VALUES[:, None, :])),
        ("a.npy", npy(CLEAN.to_records())),
        ("a.parquet", CLEAN.to_parquet()),
        ("a.parquet", CLEAN.set_axis([*range(5, 605)]).to_parquet(index=True)),
        ("a.parquet", CLEAN.assign(note=pd.Categorical(["a"] * 600), at=[[1]] * 600).to_parquet()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_binary_tables(load, name, content):
    np.testing.assert_array_equal(load(content, name).values, VALUES)
    with pytest.raises(InputError, match="truncated"):
        load(content[:-40], name)


def test_parquet_columns_of_several_types_are_read_in_groups(load, monkeypatch):
    monkeypatch.setattr(parquet, "_CELLS_AT_ONCE", 1)
    frame = pd.DataFrame(
        {"a": np.float32([0.5, 1.5]), "b.c": np.int32([2**30 + 1, 5]), "b": [2**53, 1]}
    )
    assert load(frame.to_parquet(), "a.parquet").values.tolist() == [
        [0.5, 2**30 + 1, 2**53],
        [1.5, 5, 1],
    ]


def test_a_flipped_bit_fails_the_page_checksum(load):
    data = bytearray(CLEAN.to_parquet(compression=None, write_page_checksum=True))
    data[data.index(VALUES[300, 2].tobytes())] ^= 1
    with pytest.raises(InputError, match="damaged"):
        load(bytes(data), "a.parquet")


def test_missing_values_stay_missing(load):
    recording = load("a,b\n1,2\nNA,3\n4,\nnan,#N/A\n5,6\n", max_gap="0f")
    assert np.isnan(recording.values).tolist() == [[0, 0], [1, 0], [0, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize("rows", [slice(100, 140), slice(500, 540)])
def test_a_run_of_empty_rows_is_missing_frames(load, rows, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    frame = CLEAN.copy()
    frame.iloc[rows] = np.nan
    np.testing.assert_array_equal(load(csv(frame)).values, frame)
    np.testing.assert_array_equal(load(csv(frame), empty_rows="skip").values, frame.dropna())


def test_a_lone_empty_row_can_be_a_frame(load, caplog):
    text = inserted(csv(), ",,", 50)
    assert len(load(text).values) == 600
    assert "--empty-rows missing" in caplog.text
    assert len(load(text, empty_rows="missing").values) == 601


def test_numbers_that_read_both_ways(load):
    text = "a;b\n1,234;5\n2,500;3\n"
    with pytest.raises(InputError, match=r"line 2: '1,234'.*--decimal"):
        load(text)
    assert load(text, decimal=",").values[0, 0] == 1.234
    assert load(text, decimal=".").values[0, 0] == 1234
    assert load(text + "1;0,5\n").values[0, 0] == 1.234


def test_points_that_may_group_thousands(load):
    with pytest.raises(InputError, match=r"line 3: '1\.023'.*--decimal"):
        load("a;b\n987;5\n1.023;3\n")
    assert load("a;b\n1.987;5\n1.023;3\n").values[1, 0] == 1.023
    assert load("a;b\n987;0,5\n1.023;3\n").values[1, 0] == 1023


def test_columns_that_disagree_on_the_decimal_mark(load):
    rows = [f"{at * 20:,}\t0,{at + 1}5\t{at * at + 10**6:,}\t1,{at:03}" for at in range(60)]
    text = "\n".join(["time_ms\tpupil\ttotal\tunclear", *rows])
    found = load(text, columns="pupil,total")
    assert (found.clock.fps, found.values[0].tolist()) == (50, [0.15, 1e6])
    with pytest.raises(InputError, match=r"line 2: '1,000' in column 'unclear'.*--decimal"):
        load(text)


def test_a_name_that_looks_like_a_comment(load):
    text = csv(CLEAN.set_axis(["ok"] * 450 + ["#1"] * 150).rename_axis("note"), index=True)
    np.testing.assert_array_equal(load(inserted(text, "% a remark", 500)).values, VALUES)


def test_a_decimal_comma_that_shows_late(load):
    assert load("a;b\n" + "0;1\n" * 900 + "0,25;1\n").values[-1, 0] == 0.25


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "no rows of numbers"),
        ("name,city\nAda,Bath\nBo,York\n", "no rows of numbers"),
        ("time\n0.1\n0.2\n", "no column of numbers"),
        (csv()[:-14], r"line 601: .*truncated"),
        (inserted(csv(), "1,2", 300), "line 301: 2 cells where 3"),
        (inserted(csv(), "1,2,3,4", 550), "line 551: 4 cells where 3"),
        (inserted(csv(), "1,oops,3", 1), "line 2: 'oops' in column 'acc_y'"),
        (inserted(csv(), "1,oops,oops", 1), "line 2: 'oops' in column 'acc_y'"),
        (inserted(csv(), "ERR,ERR,ERR", 1), "line 2: 'ERR' in column 'acc_x'"),
        (inserted(csv(header=False), "1,oops,3", 0), "line 1: 'oops' in column 2"),
        ("Title\n\n" + inserted(csv(), "\n#DIV/0!,2,3", 500), "line 504: '#DIV/0!'"),
        (inserted(csv(), "1,-inf,3", 500), "line 501: column 'acc_y' is infinite"),
        (inserted(csv(), "1,1e999,3", 500), "line 501: column 'acc_y' is infinite"),
        (inserted(csv(), '1,2,"3', 500), "line 501: a cell never ends"),
        ("a,b\n1,(2.5)\n2,(3.5)\n4,1\n", r"line 2: '\(2.5\)' in column 'b'"),
        ("time,a\n09:00,1\n09:01,2\nTotal,3\n", "line 4: 'Total'"),
        ("time,a\n0,1\n1,2\ninf,3\n", "line 4: its time is infinite"),
        (csv().encode("utf-16"), "not UTF-8"),
        ("".join(f"1 {i % 6} {50 * i} {50 * i + 40}\n" for i in range(40)), "intervals"),
        ("".join(f"{i // 20} {i % 20 / 3}\n" for i in range(100)), "events"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_tables(load, content, message):
    with pytest.raises(InputError, match=rf"take\.csv.*{message}"):
        load(content)


def test_a_faulty_column_can_be_left_out(load):
    assert load(inserted(csv(), "1,2,oops", 9), columns=["ACC*"]).columns == ("acc_x", "acc_y")


def test_a_pickle_is_never_loaded(load, tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(InputError, match="pickle"):
        load(npy(np.array([Touches()])), "a.npy")
    assert not (tmp_path / "ran").exists()


def test_individuals_are_not_merged(tmp_path):
    long = pd.concat([CLEAN.assign(mouse="a"), -CLEAN[:500]]).fillna({"mouse": "b"})
    long.sort_index(kind="stable").rename_axis("frame").to_csv(tmp_path / "cage.csv")
    a, b = load_recordings(tmp_path / "cage.csv", {})
    assert (a.name, b.name) == ("cage:a", "cage:b")
    np.testing.assert_array_equal(a.values, VALUES)
    np.testing.assert_array_equal(b.values, -VALUES[:500])
    [again] = load_recordings(b.origin.path, b.origin.options)
    assert again.name == "cage:b"
    with pytest.raises(InputError, match="no individual 'c'"):
        load_recordings(tmp_path / "cage.csv", {"individual": ["c"]})
