"""Time the search for the ten best shared events with each measure, and on awkward recordings.

python -m benchmarks.search_speed
"""

import logging
from typing import Any

import numpy as np

from benchmarks.common import long_recording, sample_takes
from cedtool import api
from cedtool.engine.measures import MEASURES

FRAMES, LIMIT = 5000, "10s"
SEARCHES = {
    "whole events": {},
    "any segment": {"boundaries": "any"},
    "distance": {"objective": "distance"},
    "counts": {"counts": True},
}


def milliseconds(pair: list[np.ndarray], **options: Any) -> str:
    settings = {"min_length": "100f", "max_length": "600f", "time_limit": LIMIT} | options
    table = api.discover_ced(pair, fps=25, **settings)
    if not table.attrs["cedtool"]["finished"]:
        return f"over {LIMIT}"
    return f"{1000 * table.attrs['stats']['search_seconds']:.0f}"


def show(name: str, cells: list[str]) -> None:
    print(f"{name:20}", *(f"{cell:>13}" for cell in cells), flush=True)


def main() -> None:
    logging.disable(logging.WARNING)
    takes, rng = sample_takes(6), np.random.default_rng(0)
    pair = [long_recording(takes, FRAMES, seed) for seed in (1, 2)]
    milliseconds(pair)
    show("milliseconds", list(SEARCHES))
    for measure in MEASURES:
        cells = [
            "-" if measure == "xent" and index < 2 else milliseconds(pair, measure=measure, **own)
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
        show(name, [milliseconds(recordings, **options, **own) for own in SEARCHES.values()])


if __name__ == "__main__":
    main()
