"""Check `discover sd` on real motion energy: false pairs, planted synchrony and the true pairs.

    python -m benchmarks.synchrony_chance FOLDER [--false-pairs N]

FOLDER holds the sample sessions of rMEA, in any subfolders: text files of two columns at 25 Hz.
"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from cedtool import api
from cedtool.synchrony.moment_tables import summary_table

OPTIONS = {"fps": 25, "each_column": True, "max_lag": "5s"}
PLANTED, PLANTED_FRAMES = 4, 200


def table_of(patient: np.ndarray, therapist: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"pat": patient, "th": therapist})


def summary(sessions: list[pd.DataFrame] | list[Path], **options: object) -> pd.DataFrame:
    matches = api.discover_sd(sessions, top=1, **OPTIONS, **options)
    return summary_table(matches.attrs["cedtool"]["sessions"])


def false_study(sessions: list[np.ndarray], distance: int) -> list[pd.DataFrame]:
    others = sessions[distance:] + sessions[:distance]
    return [table_of(one[:, 0], other[:, 1]) for one, other in zip(sessions, others, strict=True)]


def print_uniformity(name: str, table: pd.DataFrame) -> None:
    for column in ("best_p_value", "share_p_value"):
        p_values, steps = table[column], table["surrogates"] + 1
        spread = p_values - np.random.default_rng(0).random(len(table)) / steps  # undo the steps
        print(
            f"  {name:9}{column:14} n {len(table)}  mean {p_values.mean():.2f}"
            f"  p<=0.05 {np.mean(p_values <= 0.05):.3f}  p<=0.25 {np.mean(p_values <= 0.25):.2f}"
            f"  Kolmogorov-Smirnov p {stats.kstest(spread, 'uniform').pvalue:.2f}",
            flush=True,
        )


def planted_pairs(
    sessions: list[np.ndarray], kind: str, rng: np.random.Generator
) -> Iterator[tuple[pd.DataFrame, int]]:
    """False pairs in which the second echoes some lively stretches of the first, and the lag."""
    for pair in false_study(sessions, 5 % len(sessions) or 1):
        first, second = pair["th"].to_numpy(float), pair["pat"].to_numpy(float).copy()
        lag = int(rng.choice([-1, 1]) * rng.integers(5, 100))
        motion = np.convolve(first, np.ones(PLANTED_FRAMES), "valid")
        gain = second.std() / first.std()
        for block in np.array_split(np.arange(100, len(motion) - 100), PLANTED):
            start = max(rng.choice(block[:-PLANTED_FRAMES], 5), key=lambda one: motion[one])
            echo = first[start:][:PLANTED_FRAMES] * gain * rng.lognormal(0, 0.2, PLANTED_FRAMES)
            own = second[start + lag :][:PLANTED_FRAMES]
            own[:] = echo + own * (kind == "added")
        yield table_of(first, second * rng.choice([0.1, 1, 10])), lag


def print_planted(sessions: list[np.ndarray], kind: str) -> None:
    found = []
    for pair, lag in planted_pairs(sessions, kind, np.random.default_rng(1)):
        best = api.discover_sd(pair, top=1, **OPTIONS).iloc[1]
        error = abs(best["lag_frames"] - lag)
        found.append((error <= 3, best["lag_frames"] * lag > 0))
    near, signed = np.sum(found, axis=0)
    print(f"  {kind:9}of {len(found)}: lag within 3 frames {near}, right sign {signed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--false-pairs", type=int, default=36)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    OPTIONS["jobs"] = arguments.jobs
    logging.disable(logging.WARNING)
    files = sorted(arguments.folder.rglob("*.txt"))
    sessions = [np.loadtxt(path, skiprows=1) for path in files]

    print("Planted in place of the second's own motion, or added to it: the top match")
    for kind in ("in place", "added"):
        print_planted(sessions, kind)
    print("True pairs")
    for null, count in (("partners", 199), ("shifts", 19)):
        table = summary(files, surrogates=count, null=null)
        excess = table["synchrony_share"] - table["chance_share"]
        shown = ["first", "synchrony_share", "chance_share", "share_p_value", "best_p_value"]
        print(table[[*shown, "first_leads_share", "surrogates", "null"]].round(3).to_string())
        print(f"  above chance in {(excess > 0).sum()} of {len(table)},", end=" ")
        print(f"Wilcoxon p {stats.wilcoxon(excess).pvalue:.3f}", flush=True)
    print("False pairs")
    studies = range(1, min(-(-arguments.false_pairs // len(files)) + 1, len(files)))
    for null, count in (("shifts", 19), ("partners", 22)):
        tables = [summary(false_study(sessions, d), surrogates=count, null=null) for d in studies]
        print_uniformity(null, pd.concat(tables))


if __name__ == "__main__":
    main()
