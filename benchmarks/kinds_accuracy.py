"""Score `discover kinds`, or a peer, on the labelled public sets.

    python -m benchmarks.kinds_accuracy SETS [--no-lengths] [--method NAME]

Events get the event F1 of `evaluate kinds`, and states its adjusted mutual information.
Cycles are also counted, by the commonest kind.
All methods get the same features, and the time leaves out their reading.
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.kinds_peers import clap, locomotif
from benchmarks.studies.parts import Labelled
from benchmarks.studies.public import specifications, studies_of
from cedtool.core.segments import Segment
from cedtool.evaluate.kinds import frame_ami, paired_event_f1
from cedtool.kinds.discovery import Settings, discover
from cedtool.states.discovery import find_states


def ours(study: Labelled, family: str) -> np.ndarray:
    """Rows of recording, start, end and kind. A limit of 0 is none."""
    shortest, longest = study.shortest or None, study.longest or None
    units = study.units or [""] * study.tables[0].shape[1]
    if family != "states":
        return discover(study.tables[:], units, Settings(shortest, longest, None, study.rate)).rows
    found = find_states(study.tables, units, min_length=shortest, max_length=longest)
    return np.vstack([np.insert(x.segments, 0, k, 1) for k, x in enumerate(found.occurrences)])


def score(found: np.ndarray, truth: np.ndarray, family: str) -> float:
    sides = [
        [Segment(str(at), start, end, str(kind)) for at, start, end, kind in rows if kind >= 0]
        for rows in (found[:, :4].astype(int).tolist(), truth[:, :4].astype(int).tolist())
    ]
    if family == "states":
        return frame_ami(*sides)
    return paired_event_f1(*sides, family == "cycles")["event_f1"] or 0.0


def counted(found: list[np.ndarray], studies: list[Labelled]) -> str:
    said, true = (
        np.array([np.bincount(rows[:, 3].astype(int), minlength=1).max() for rows in side])
        for side in (found, [one.events for one in studies])
    )
    off = abs(said - true)
    return f"count off by {np.mean(off / true):.2f}, within one in {np.mean(off <= 1):.0%}"


def main() -> None:
    methods = {"cedtool": ours, "locomotif": locomotif, "clap": clap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("only", nargs="*", help="families, or sets to show study by study")
    parser.add_argument("--no-lengths", action="store_true")
    parser.add_argument("--method", choices=methods, default="cedtool")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = []
    for name, specification in specifications(given.sets).items():
        family = specification["family"]
        if given.only and not {name, family} & set(given.only):
            continue
        studies = list(studies_of(given.sets / name))
        if given.no_lengths:
            studies = [replace(one, shortest=0, longest=0) for one in studies]
        began = time.process_time()
        found = [methods[given.method](one, family) for one in studies]
        seconds = time.process_time() - began
        scores = [score(own, one.events, family) for own, one in zip(found, studies, strict=True)]
        rows.append((family, np.mean(scores), seconds))
        counts = counted(found, studies) if family == "cycles" else ""
        print(f"{family:8}{name:16}{np.mean(scores):5.2f}{seconds:7.1f} s  {counts}", flush=True)
        if name in given.only:
            print(np.round(scores, 2))
    table = pd.DataFrame(rows, columns=["family", "score", "seconds"])
    means = table.groupby("family")["score"].mean()
    print(means.round(3).to_dict(), f"mean {means.mean():.3f}, {table['seconds'].sum():.0f} s")


if __name__ == "__main__":
    main()
