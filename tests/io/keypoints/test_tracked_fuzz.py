"""Mutated files give a result or a clear error. FUZZ_ROUNDS sets how many of each are tried."""

import os
import random
import re
import shutil
import tracemalloc
from itertools import islice

import numpy as np
import pytest

from cedtool.core.errors import InputError
from cedtool.io.options import ReadOptions
from cedtool.io.registry import read_file
from tests import tracked_files as files

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
WORDS = [b"", b"-1", b"0", b"1e308", b"nan", b"inf", b"99999999999", b"9" * 400, b"{", b"}", b'"']
WORDS += [b"x", b"\n", b"\t", b",", b"1e-320", b"0.5", b"\xff"]


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(data), rng.choice([24, 700, len(data)])) or 1)
        match rng.randrange(3 if b"\0" in data else 7):
            case 0 if rng.random() < 0.3:
                data = data[:at]
            case 0 | 1 | 2:
                data = (
                    data[:at]
                    + bytes([rng.choice([0, 127, 255, rng.randrange(256)])])
                    + data[at + 1 :]
                )
            case 3 | 4 if words := list(islice(re.finditer(rb"[\w.#-]+", data), 600)):
                word = rng.choice(words)
                data = data[: word.start()] + rng.choice(WORDS) + data[word.end() :]
            case _ if lines := data.splitlines(keepends=True):
                lines[rng.randrange(len(lines))] = rng.choice([b"", rng.choice(lines)])
                data = b"".join(lines)
    return data


@pytest.fixture(scope="module")
def originals(tmp_path_factory, samples):
    """A short file of every format."""
    folder = tmp_path_factory.mktemp("originals")
    (figure,) = read_file(samples / "actor1.bvh", ReadOptions()).figures()
    points, names = figure.points[::100, 3:9].round(1), list(figure.names[3:9])
    points[2, 1] = np.nan
    pair = np.stack([points[..., :2], points[..., 1:]], axis=1)
    scored, columns = np.insert(pair, 2, 0.9, axis=3), files.dlc_columns(names, ["a", "b"])
    units = {"AU01_r": points[:, 0, 0], "AU12_r": points[:, 0, 1]}
    texts = {
        "a.bvh": "".join((samples / "actor1.bvh").read_text().splitlines(keepends=True)[:85]),
        "a.asf": files.ASF,
        "a.amc": files.amc_text(points[3:].reshape(-1, 18)[:, :12]),
        "a.trc": files.trc_text(points, names),
        "dlc.csv": files.dlc_text(scored, columns),
        "sleap.csv": files.sleap_text(pair, names, ["a", "b"]),
        "openface.csv": files.openface_text(np.arange(8) // 2 + 1, units, np.arange(8) % 2),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "a.c3d").write_bytes(files.c3d_bytes(points, names, analog=2))
    (folder / "dec.c3d").write_bytes(files.c3d_bytes(points, names, files.DEC, 0.1))
    files.write_dlc_table(folder / "dlc.h5", scored, columns)
    files.write_dlc_fixed(folder / "dlc.fixed.h5", scored, columns)
    files.write_sleap(folder / "sleap.h5", pair, names, ["a", "b"])
    return folder


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        *("a.bvh", "a.asf", "a.amc", "a.c3d", "dec.c3d", "a.trc", "openface.csv"),
        *("dlc.csv", "dlc.h5", "dlc.fixed.h5", "sleap.csv", "sleap.h5"),
    ],
)
def test_mutated_files(originals, tmp_path, name):
    folder = shutil.copytree(originals, tmp_path / "own")
    path = folder / name.replace("asf", "amc")
    assert read_file(path, ReadOptions()).recordings()
    original, rng = (folder / name).read_bytes(), random.Random(name)
    damaged = [mutated(original, rng) for _ in range(ROUNDS)]
    tracemalloc.start()
    try:
        for round_number, data in enumerate(damaged):
            (folder / name).write_bytes(data)
            try:
                if round_number % 4 == 0:
                    assert read_file(path, ReadOptions()).facts()["frames"] > 0
                for recording in read_file(path, ReadOptions()).recordings():
                    assert recording.values.shape == (
                        recording.clock.frames,
                        len(recording.columns),
                    )
            except InputError as error:
                assert str(folder) in str(error)
        assert tracemalloc.get_traced_memory()[1] < 500e6
    finally:
        tracemalloc.stop()
