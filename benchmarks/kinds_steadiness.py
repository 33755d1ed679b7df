"""How much of its answer `discover kinds` keeps when a study changes in a harmless way.

    python -m benchmarks.kinds_steadiness SETS

The first study of each set is searched without lengths, and its answer serves as the truth for
the changed one. A flip is a score under 0.5, and an empty answer agrees with nothing.
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.kinds_accuracy import ours, score
from benchmarks.studies.changes import resampled, with_idle_time
from benchmarks.studies.parts import Labelled
from benchmarks.studies.public import specifications, studies_of


def agreements(study: Labelled, family: str) -> dict[str, float]:
    rng, study = np.random.default_rng(0), replace(study, shortest=0, longest=0)
    before, ends = ours(study, family), np.array([len(table) for table in study.tables])
    size = np.median(np.nanstd(np.vstack(study.tables), axis=0))
    noisy = study.mapped(lambda x: np.column_stack([x, size * rng.normal(size=len(x))]))
    faster = replace(resampled(study, 3, 1), shortest=0, longest=0)
    trimmed = ours(study.mapped(lambda x: x[len(x) // 50 :]), family)
    trimmed[:, 1:3] += ends[trimmed[:, :1]] // 50
    answers = {
        "trimmed": trimmed,
        "idle time": ours(with_idle_time(rng, study), family),
        "a column of noise": ours(replace(noisy, units=[*study.units, ""]), family),
        "thrice the rate": ours(faster, family) // [1, 3, 3, 1],
    }
    return {
        name: score(rows[rows[:, 1] < ends[rows[:, 0]]], before, family)
        for name, rows in answers.items()
    }


def main(sets: Path) -> None:
    logging.disable(logging.WARNING)
    families = {name: own["family"] for name, own in specifications(sets).items()}
    table = pd.DataFrame(
        {name: agreements(next(studies_of(sets / name)), own) for name, own in families.items()}
    )
    print(table.T.round(2).to_string())
    print(f"agreement {table.values.mean():.3f}, flips {(table.values < 0.5).mean():.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
