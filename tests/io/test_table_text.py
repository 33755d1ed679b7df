"""Text tables against pandas and json, which write them a cell at a time."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cedtool.io import result_tables
from cedtool.io.annotations import guard_text
from cedtool.io.result_tables import write_table_to

TEXTS = [
    "plain",
    "",
    "a,b",
    'say "hi"',
    "two\nlines",
    "tab\there",
    "=1+1",
    "-3",
    "'@x",
    " é鳥 ",
    None,
]
ROWS = 6000


def floats(random):
    powers = 10.0 ** np.arange(-25, 25)
    edges = [*powers, *np.nextafter(powers, 0), *np.nextafter(powers, np.inf), *(2 * powers)]
    edges += [0.0, np.nan, np.inf, 5e-324, 1.7976931348623157e308]
    spread = random.random(2000) * 10.0 ** random.integers(-12, 18, 2000)
    any_bits = random.integers(2**63, size=2000).view(np.float64)
    values = np.concatenate([edges, spread, spread.round(2), any_bits[np.isfinite(any_bits)]])
    return np.resize(values, ROWS) * random.choice([-1, 1], ROWS)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    whole = random.integers(-(2**63), 2**63, ROWS) >> random.integers(64, size=ROWS)
    with np.errstate(over="ignore"):
        single = floats(random).astype(np.float32)
    texts = random.choice(np.array(TEXTS, object), ROWS)
    return pd.DataFrame(
        {
            "double": floats(random),
            "single": single,
            "=whole": whole,
            "small, unsigned": whole.astype(np.uint8),
            "truth": whole > 0,
            "text": pd.array(texts, "str"),
            "objects": pd.Series(texts, dtype=object),
            "kinds": pd.Categorical(texts),
            "some whole": pd.Series(whole, dtype="Int64").where(whole % 3 > 0),
            "some truth": pd.Series(whole > 0, dtype="boolean").where(whole % 3 > 0),
            "some double": pd.Series(whole / 7, dtype="Float64").where(whole % 3 > 0),
            "nothing": np.nan,
        }
    )[::-1]


def written(table, name):
    write_table_to(stream := io.BytesIO(), table, Path(name), {})
    return stream.getvalue().decode().split("\n")


def by_pandas(table, separator):
    def as_text(column):
        if column.dtype.kind == "b":
            return column.map({True: "true", False: "false"})
        if column.dtype.kind in "iuf":
            return column
        return column.astype(object).map(guard_text, na_action="ignore")

    text = pd.DataFrame({guard_text(name): as_text(table[name]) for name in table})
    return text.to_csv(sep=separator, index=False, lineterminator="\n").split("\n")


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t")])
def test_delimited_text_is_that_of_pandas(table, name, separator, monkeypatch):
    monkeypatch.setattr(result_tables, "_CELLS_AT_ONCE", 1)
    for part in (table, table[:0], table[:1], table[["text"]], table[["double"]]):
        assert written(part, name) == by_pandas(part, separator)


def test_json_lines_are_those_of_json(table):
    rows = pa.Table.from_pandas(table, preserve_index=False).to_pylist()
    assert written(table, "a.jsonl") == [*(json.dumps(x, ensure_ascii=False) for x in rows), ""]


def test_a_carriage_return_does_not_end_a_row():
    assert written(pd.DataFrame({"a": ["x\r=1"], "b": 2}), "a.csv") == ["a,b", '"x\r=1",2', ""]
