"""Peers of `discover kinds`. Each takes one series, and is too slow without block means."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.studies.parts import Labelled
from cedtool.core.arrays import runs_of


def locomotif(study: Labelled, _family: str) -> np.ndarray:
    """With about 20 blocks in the shortest event, and at most 6,000 in all."""
    from locomotif.locomotif import apply_locomotif

    frames = sum(map(len, study.tables))
    block = max(study.shortest // 20, frames // 6000 + 1)
    values = _block_means(study, block)
    values /= np.sqrt(
        values.var(axis=0).mean() * max(values.shape[1] / 3, 1)
    )  # its kernel is fixed
    limits = max((study.shortest or 50) // block, 2), (study.longest or frames // 2) // block + 1
    sets = apply_locomotif(values, *limits, rho=0.8)
    return _rows(study, [members for _, members in sets], block)


def clap(study: Labelled, _family: str) -> np.ndarray:
    """On three principal axes, in at most 25,000 blocks."""
    np.trapz = np.trapezoid  # noqa: NPY201 (claspy calls it by its name in numpy 1)
    from claspy.state_detection import AgglomerativeCLaPDetection
    from sklearn.decomposition import PCA

    block = sum(map(len, study.tables)) // 25_000 + 1
    values = _block_means(study, block)
    values = PCA(min(values.shape[1], 3), random_state=0).fit_transform(values)
    try:
        states = AgglomerativeCLaPDetection(n_jobs=1).fit_predict(values)
    except ValueError:  # raised where it finds no change
        states = np.zeros(len(values))
    return _rows(study, [runs_of(states == one) for one in np.unique(states)], block)


def _block_means(study: Labelled, block: int) -> np.ndarray:
    """Columns of one unit share a scale, as in cedtool."""
    table = pd.DataFrame(np.vstack(study.tables)).ffill().bfill().fillna(0)
    units = [unit or str(k) for k, unit in enumerate(study.units or [""] * table.shape[1])]
    table = (table - table.mean()) / (table.var().groupby(units).transform("mean") + 1e-18) ** 0.5
    return np.array(table.groupby(table.index // block).mean(), order="C")


def _rows(study: Labelled, kinds: Iterable, block: int) -> np.ndarray:
    """Spans of blocks, divided where they pass from one recording to the next."""
    edges = np.cumsum([0, *map(len, study.tables)])
    rows = [
        (number, max(start * block, first) - first, min(end * block, last) - first, kind)
        for kind, spans in enumerate(kinds)
        for start, end in spans
        for number, (first, last) in enumerate(pairwise(edges))
        if start * block < last and end * block > first
    ]
    return np.array(rows).reshape(-1, 4)
