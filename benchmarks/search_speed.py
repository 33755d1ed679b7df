"""Time the search for the ten best shared events with each measure, and on awkward recordings.

python -m benchmarks.search_speed [--jobs N]

Times are the processor's. In brackets is the ratio to the same search of the ordinary pair.
"""

import argparse
import functools
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchmarks.common import long_recording, sample_takes
from cedtool import api
from cedtool.core import progress
from cedtool.engine.measures import MEASURES
from cedtool.engine.problem import compile_scan, compile_search

FRAMES, LIMIT_S, REPEATED_S = 5000, 120, 2
SEARCHES = {
    "whole events": {},
    "any segment": {"boundaries": "any"},
    "distance": {"objective": "distance"},
    "counts": {"counts": True},
}


def milliseconds(pair: list[np.ndarray], **options: Any) -> float:
    """The least of up to three runs, or infinity if one runs out of time."""
    settings = {"min_length": "100f", "max_length": "600f", "time_limit": f"{LIMIT_S}s"} | options
    times: list[float] = []

    @contextmanager
    def timing(task: str, _total: float | None) -> Iterator[progress.Advance]:
        began = time.process_time()
        yield lambda _amount: None
        times.extend([time.process_time() - began] * (task == "Searching"))

    while len(times) < 3 and sum(times) < REPEATED_S:
        with progress.reporting_to(timing):
            if not api.discover_ced(pair, fps=25, **settings).attrs["cedtool"]["finished"]:
                return math.inf
    return 1000 * min(times)


def show(name: str, cells: Sequence[str | float]) -> None:
    texts = [one if isinstance(one, str) else f"{one:.0f}" for one in cells]
    print(f"{name:20}", *(f"{one.replace('inf', 'over'):>15}" for one in texts), flush=True)


def gait(rng: np.random.Generator) -> np.ndarray:
    """A cycle of about 31 frames, whose pace drifts, with noise."""
    pace = 1 + 0.05 * rng.normal(size=FRAMES // 50).repeat(50)
    return np.sin(pace.cumsum()[:, None] / 5 + np.arange(6)) + 0.1 * rng.normal(size=(FRAMES, 6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    timed = functools.partial(milliseconds, jobs=parser.parse_args().jobs)
    logging.disable(logging.WARNING)
    compile_search()
    compile_scan()
    takes, rng = sample_takes(6), np.random.default_rng(0)
    pair = [long_recording(takes, FRAMES, seed) for seed in (1, 2)]
    show("milliseconds", list(SEARCHES))
    for measure in MEASURES:
        cells: list[str | float] = [
            "-" if measure == "xent" and index < 2 else timed(pair, measure=measure, **own)
            for index, own in enumerate(SEARCHES.values())
        ]
        show(measure, cells)

    frames = np.arange(FRAMES)
    held = np.where(abs(frames - FRAMES // 2) < FRAMES // 3, FRAMES // 2, frames)
    resting = [np.where((held == FRAMES // 2)[:, None], pair[0][FRAMES // 2], one) for one in pair]
    waves = [np.sin(frames[:, None] / 6 + np.arange(6) + shift) for shift in (0, 1)]
    awkward = {
        "no maximum length": (pair, {"max_length": "none"}),
        "hard words": (pair, {"kernel": "hard"}),
        "two thirds still": ([one[held] for one in pair], {}),
        "the same rest": (resting, {}),
        "near copy": ([pair[0], pair[0] * (1 + 1e-4 * rng.normal(size=pair[0].shape))], {}),
        "white noise": (list(rng.normal(size=(2, FRAMES, 6))), {}),
        "periodic": (waves, {}),
        "drifting cycles": ([gait(rng), gait(rng)], {}),
    }
    for name, (recordings, options) in awkward.items():
        times = [
            (timed(recordings, **options, **own), timed(pair, **own)) for own in SEARCHES.values()
        ]
        show(name, [f"{own:.0f} ({own / usual:.1f})" for own, usual in times])


if __name__ == "__main__":
    main()
