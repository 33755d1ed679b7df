"""Time `discover ced` beside LoCoMotif on labelled sets, and beside stumpy on hours of data.

    python -m benchmarks.peer_speed [DATA]

DATA is laid out as benchmarks/SETS.md says. Every tool gets arrays in memory and all cores, and
is compiled beforehand. Our times include making the words.
"""

import argparse
import itertools
import logging
from functools import partial
from pathlib import Path

import numpy as np
import stumpy
from locomotif.loco import LoCo

from benchmarks.common import least_seconds, long_recording, sample_takes
from cedtool import api
from cedtool.core.recording import Recording
from reproduce import datasets

PAIRS, HOUR, WINDOW = 10, 108_000, 150
BOUNDARIES = ("events", "any")


def ours(pair: object, least: int, most: int, boundaries: str) -> None:
    api.discover_ced(pair, min_length=f"{least}f", max_length=f"{most}f", boundaries=boundaries)


def loco(pair: tuple[Recording, Recording], least: int, thinning: int) -> None:
    tables = [one.values[::thinning] for one in pair]
    variances, units = np.vstack(tables).var(axis=0), np.array(pair[0].units)
    scales = np.sqrt([variances[units == unit].mean() for unit in units])
    a, b = (np.ascontiguousarray(table / scales) for table in tables)
    gamma = 1 / (a.var(axis=0).sum() + b.var(axis=0).sum())
    paths = LoCo.instance_from_rho(a, 0.9, gamma=gamma, ts2=b)
    paths.find_best_paths(l_min=least // thinning, vwidth=least // thinning // 2)


def show(name: str, theirs: float, own: list[float]) -> None:
    cells = (f"{seconds:9.3f} ({theirs / seconds:5.1f}x)" for seconds in own)
    print(f"{name:28}{theirs:9.3f}", *cells, flush=True)


def against_loco(dataset: datasets.Dataset, least: int, most: int, thinning: int) -> None:
    pairs = list(itertools.combinations(dataset.recordings.values(), 2))
    pairs = pairs[:: max(len(pairs) // PAIRS, 1)][:PAIRS]
    tools = [partial(loco, least=least, thinning=thinning)]
    tools += [partial(ours, least=least, most=most, boundaries=one) for one in BOUNDARIES]
    seconds = []
    for tool in tools:
        tool(pairs[0])
        seconds.append(np.mean([least_seconds(partial(tool, pair), 1) for pair in pairs]))
    show(f"LoCo, {dataset.name}, a pair", seconds[0], seconds[1:])


def against_stumpy(takes: list[np.ndarray]) -> None:
    pair = [long_recording(takes, HOUR, seed) for seed in (1, 2)]
    a, b = (np.ascontiguousarray(one[:, 0]) for one in pair)
    stumpy.aamp(a[:1000], WINDOW, b[:1000], ignore_trivial=False)
    theirs = least_seconds(lambda: stumpy.aamp(a, WINDOW, b, ignore_trivial=False), 1)
    own = [least_seconds(partial(ours, pair, WINDOW, 1200, one), 2) for one in BOUNDARIES]
    show("stumpy.aamp, an hour", theirs, own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    logging.disable(logging.WARNING)
    print(f"{'seconds':28}{'peer':>9}{'whole events':>19}{'any segment':>19}")
    if data is None:
        against_loco(datasets.samples("take1", "take2", "take3"), 100, 400, 1)
        against_stumpy(sample_takes(6))
        return
    hapt = datasets.hapt(data)
    against_loco(datasets.mocap(data), 120, 480, 1)
    against_loco(datasets.gestures(data), 60, 240, 1)
    against_loco(hapt, 150, 1200, 5)
    against_stumpy([one.values for one in hapt.recordings.values()])


if __name__ == "__main__":
    main()
