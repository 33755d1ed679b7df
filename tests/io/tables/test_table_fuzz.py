"""A damaged table gives a result or a clear error."""

import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest

from cedtool.api import extract
from cedtool.core.errors import CedtoolError

ROUNDS = 60
PIECES = [b",", b";", b"\t", b" ", b"\n", b"\r", b'"', b"-", b".", b":", b"#", b"\0", b"\xff"]
PIECES += [b"e99", b"e308", b"e-320", b"nan", b"inf", b"time", b"9" * 25, "²".encode(), b"\n,,\n"]


def samples(folder):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 2)).round(2), columns=["x", "y"])
    dates = pd.date_range("2024-01-13 23:50", periods=24, freq="min")
    array = io.BytesIO()
    np.save(array, frame.to_numpy())
    extract(frame, output=folder / "features.parquet", fps=5)
    texts = {
        "timed.csv": frame.assign(time=np.arange(24) / 25).to_csv(index=False),
        "dated.csv": frame.set_axis(dates).to_csv(sep=";", decimal=",", date_format="%d/%m/%Y %T"),
        "iso.csv": frame.set_axis(dates).to_csv(),
        "long.tsv": frame.assign(frame=np.arange(24) // 2, who=["a", "b"] * 12).to_csv(sep="\t"),
        "bare.txt": frame.to_csv(sep=" ", header=False),
        "tiny.csv": "t,a\n0,1\n1,2\n",
    }
    return {name: text.encode() for name, text in texts.items()} | {
        "packed.csv.gz": gzip.compress(frame.to_csv().encode(), mtime=0),
        "array.npy": array.getvalue(),
        "table.parquet": frame.set_axis(dates).to_parquet(),
        "features.parquet": (folder / "features.parquet").read_bytes(),
    }


def mutated(data, chance):
    for _ in range(chance.randint(1, 4)):
        at, length = chance.randint(0, len(data)), chance.choice([1, 1, 3, 30])
        piece = chance.choice(PIECES)
        data = chance.choice(
            [
                data[:at] + piece + data[at:],
                data[:at] + piece + data[at + len(piece) :],
                data[:at] + chance.randbytes(1) + data[at + 1 :],
                data[:at] + data[at + length :],
                data[: at + length] + data[at:],
                data[:at] if length == 30 else data,
            ]
        )
    return data


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_mutated_tables(tmp_path):
    chance, outcomes = random.Random(0), set()
    for name, data in samples(tmp_path).items():
        for _ in range(ROUNDS):
            (tmp_path / name).write_bytes(mutated(data, chance))
            try:
                recordings = extract(tmp_path / name)
            except CedtoolError as error:
                assert name in str(error)
                outcomes.add("error")
            else:
                assert all(len(one.values) == one.clock.frames > 0 for one in recordings)
                assert not any(np.isinf(one.values).any() for one in recordings)
                outcomes.add("result")
    assert outcomes == {"error", "result"}
