"""Time `synchrony` and `discover sd`: growth with length, their tests, a study and a triad.

    python -m benchmarks.synchrony_speed MEA_FOLDER MOCAP_FOLDER

MEA_FOLDER holds the sample sessions of rMEA, and MOCAP_FOLDER tables of motion capture at 25 Hz.
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np

from cedtool import api
from cedtool.io.inputs import load_recordings

FPS = 25


def report(name: str, people: list[np.ndarray], minutes: int, **options: object) -> None:
    frames = minutes * 60 * FPS
    if min(map(len, people)) < frames:
        raise SystemExit(f"{name}: the recordings are shorter than {minutes} minutes.")
    wall, processor = time.perf_counter(), time.process_time()
    matches = api.discover_sd([one[:frames] for one in people], fps=FPS, max_lag="5s", **options)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    bounds = matches.attrs["stats"]["bounds_evaluated"]
    unproven = "" if matches.attrs["cedtool"]["finished"] else "  stopped, not proven"
    print(f"{name:42}{minutes:8}{wall:8.2f}{processor:8.2f}{bounds:14,}{unproven}", flush=True)


def whole_sessions(energy: np.ndarray, bodies: list[np.ndarray]) -> None:
    def timed(name: str, inputs: list[np.ndarray], repeats: int = 5, **options: object) -> float:
        seconds = []
        for _ in range(1 + repeats):  # the first loads the libraries
            began = time.process_time()
            api.synchrony(inputs, fps=FPS, max_lag="5s", jobs=1, **options)
            seconds.append(time.process_time() - began)
        print(f"{name:58}{min(seconds[1:]):8.3f}", flush=True)
        return min(seconds[1:])

    def pair(minutes: int) -> list[np.ndarray]:
        return list(np.resize(energy, (minutes * 60 * FPS, 2)).T)

    print(f"{'synchrony, with its test':58}{'cpu s':>8}")
    short, _, _ = (
        timed(f"motion energy, {length} minutes", pair(length)) for length in (10, 100, 1000)
    )
    usual = timed("the same 10 minutes, --method windowed", pair(10), 2, method="windowed")
    print(f"  {usual / short:.0f} times as long as the default")
    timed("motion capture, 10 minutes", [one[: 10 * 60 * FPS] for one in bodies[:2]], 2)
    for count in (12, 120):
        starts = np.linspace(0, len(energy) - 15_000, count).astype(int)
        people = [own for start in starts for own in energy[start : start + 15_000].T]
        timed(f"a study of {count} sessions of 10 minutes", people, 1, sessions=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mea", type=Path)
    parser.add_argument("mocap", type=Path)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    energy = np.vstack([np.loadtxt(f, skiprows=1) for f in sorted(arguments.mea.rglob("*.txt"))])
    pair = [energy[:, :1], energy[:, 1:]]
    files = sorted(arguments.mocap.glob("*.csv"))
    takes = [one.values for one in load_recordings(files, {"fps": FPS})]
    bodies = [np.vstack(takes[first:] + takes[:first]) for first in (0, 4, 9)]
    whole_sessions(energy, bodies)
    api.discover_sd([one[:500] for one in pair], fps=FPS, max_lag="1s")  # compiles

    print(f"{'discover sd':42}{'minutes':>8}{'wall s':>8}{'cpu s':>8}{'bounds':>14}")
    for minutes in (10, 30, 100):
        report("motion energy, pair", pair, minutes)
    for minutes in (1, 3, 10):
        report("motion capture, pair", bodies[:2], minutes)
    triad = [*pair, energy[len(energy) // 2 :, :1]]
    report("motion energy, triad, top 1", triad, 2, top=1, time_limit="20s")
    report("motion energy, triad", triad, 2, time_limit="20s")
    report("motion capture, triad", bodies, 2)
    report("motion energy, pair, 199 surrogates", pair, 10, surrogates=199)
    report("motion capture, pair, 199 surrogates", bodies[:2], 10, surrogates=199, time_limit="2m")


if __name__ == "__main__":
    main()
