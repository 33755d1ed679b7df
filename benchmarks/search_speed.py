"""Time the search for the ten best shared events with each measure, and on awkward recordings.

python -m benchmarks.search_speed [--jobs N]

"x ordinary" is the search of any segment, over that of the ordinary pair.
"""

import argparse
import functools
import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.common import long_recording, sample_takes
from cedtool import api
from cedtool.engine.measures import MEASURES

FRAMES, LIMIT_S = 5000, 10
SEARCHES = {
    "whole events": {},
    "any segment": {"boundaries": "any"},
    "distance": {"objective": "distance"},
    "counts": {"counts": True},
}


def milliseconds(pair: list[np.ndarray], **options: Any) -> float:
    """The least of three runs, or infinity if the first runs out of time."""
    settings = {"min_length": "100f", "max_length": "600f", "time_limit": f"{LIMIT_S}s"} | options
    times = []
    for _ in range(3):
        table = api.discover_ced(pair, fps=25, **settings)
        if not table.attrs["cedtool"]["finished"]:
            return math.inf
        times.append(1000 * table.attrs["stats"]["search_seconds"])
    return float(min(times))


def show(name: str, cells: Sequence[str | float]) -> None:
    texts = [one if isinstance(one, str) else f"{one:.0f}" for one in cells]
    print(f"{name:20}", *(f"{one.replace('inf', 'unfinished'):>13}" for one in texts), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    timed = functools.partial(milliseconds, jobs=parser.parse_args().jobs)
    logging.disable(logging.WARNING)
    takes, rng = sample_takes(6), np.random.default_rng(0)
    pair = [long_recording(takes, FRAMES, seed) for seed in (1, 2)]
    show("milliseconds", [*SEARCHES, "x ordinary"])
    for measure in MEASURES:
        cells: list[str | float] = [
            "-" if measure == "xent" and index < 2 else timed(pair, measure=measure, **own)
            for index, own in enumerate(SEARCHES.values())
        ]
        show(measure, cells)

    frames = np.arange(FRAMES)
    held = np.where(abs(frames - FRAMES // 2) < FRAMES // 3, FRAMES // 2, frames)
    waves = [np.sin(frames[:, None] / 6 + np.arange(6) + shift) for shift in (0, 1)]
    awkward = {
        "no maximum length": (pair, {"max_length": "none"}),
        "hard words": (pair, {"kernel": "hard"}),
        "two thirds still": ([one[held] for one in pair], {}),
        "near copy": ([pair[0], pair[0] * (1 + 1e-4 * rng.normal(size=pair[0].shape))], {}),
        "white noise": (list(rng.normal(size=(2, FRAMES, 6))), {}),
        "periodic": (waves, {}),
    }
    for name, (recordings, options) in awkward.items():
        times = [timed(recordings, **options, **own) for own in SEARCHES.values()]
        show(name, [*times, f"{times[1] / timed(pair, boundaries='any'):.1f}"])


if __name__ == "__main__":
    main()
