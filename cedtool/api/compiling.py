"""`compile`: small jobs on made data, which between them call every kernel.

A kernel is compiled for the types of its arguments, which only its real callers get right.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cedtool.api import motifs, searches
from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.engine.problem import compile_scan
from cedtool.features.identities import relinked
from cedtool.features.plsa import topic_counts
from cedtool.jit import cache

_FPS, _FRAMES, _EVENT = 25, 1000, 50
_STARTS = np.array([60, 230, 370, 560, 690, 880])


def compile_everything() -> Path:
    folder = cache.chosen_root()
    rng = np.random.default_rng(0)
    pair = {name: _recording(rng) for name in "ab"}
    jobs = _searches, _kinds, _detection, _motifs, _features
    with progress.task("Compiling", len(jobs)) as advance, _without_notes():
        for job in jobs:
            job(pair)
            advance(1)
    cache.gather_in(folder)
    return folder


@contextmanager
def _without_notes() -> Iterator[None]:
    log = logging.getLogger("cedtool")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _recording(rng: np.random.Generator) -> Floats:
    values = rng.normal(0, 0.05, (_FRAMES, 3))
    phases = np.linspace(0, np.pi, _EVENT)[:, None]
    for start in _STARTS:
        values[start : start + _EVENT] += np.sin(phases * [1, 2, 3])
    return values


def _searches(pair: dict[str, Floats]) -> None:
    for boundaries in ("events", "passages"):
        searches.discover_ced(pair, fps=_FPS, boundaries=boundaries)
    compile_scan()
    searches.discover_sd(pair, fps=_FPS, max_lag="1s")
    searches.synchrony(pair, fps=_FPS, max_lag="1s", method="windowed", surrogates=1)


def _kinds(pair: dict[str, Floats]) -> None:
    searches.discover_kinds(pair, fps=_FPS)
    searches.discover_kinds(pair, fps=_FPS, every_frame=True)


def _detection(pair: dict[str, Floats]) -> None:
    events = pd.DataFrame({"label": "event", "start_frame": _STARTS, "end_frame": _STARTS + _EVENT})
    labels = pd.concat(events.assign(recording=name) for name in pair)
    for method in ("kernel", "svm"):
        model = searches.train(pair, labels=labels, fps=_FPS, method=method)
        searches.discover_ed(pair, model=model, fps=_FPS)


def _motifs(pair: dict[str, Floats]) -> None:
    counts = np.rint(2 * pair["a"].clip(0)[::5])
    fit = motifs.motifs_fit(counts, length=12, chains=1, rounds=2, sweeps=1)
    motifs.motifs_apply(counts, model=fit.model)
    motifs.motifs_predict(counts, model=fit.model)


def _features(pair: dict[str, Floats]) -> None:
    relinked(np.stack(list(pair.values()), axis=1)[:, :, None])
    topic_counts(csr_array(np.eye(2)), np.eye(2))
