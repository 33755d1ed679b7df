"""Running the chains of a fit, following the best of them, and keeping checkpoints on the way."""

import functools
import hashlib
import logging
import threading
import time
from dataclasses import fields
from pathlib import Path

import numpy as np

from cedtool import __version__
from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.atomic import writing
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.core.errors import InputError
from cedtool.io.unnamed_outputs import refuse_foreign
from cedtool.motifs.model_file import read_arrays
from cedtool.motifs.sampler.chain import Chain, Sampler, Stage
from cedtool.motifs.sampler.state import State
from cedtool.motifs.sampler.summary import agreement_of

_log = logging.getLogger(__name__)

_SAVE_SECONDS = 20.0
_BESIDE_STATE = [field.name for field in fields(Chain) if field.name != "state"]


def search(
    sampler: Sampler, count: int, effort: Effort, checkpoint: Path | None = None
) -> tuple[Chain, Floats]:
    """The best of `count` chains, sampled to its end, and how far each chain agrees with it.

    A search that resumes from its `checkpoint` gives the result of an uninterrupted one.
    """
    fresh = Chain(State.unseated(len(sampler.observations(0).word)))
    store = _Checkpoint(checkpoint, sampler, count)
    chains = store.load() or [fresh] * count

    def run(index: int, effort: Effort, is_once: bool = False) -> None:
        while chains[index].stage not in (Stage.EXPLORED, Stage.SAMPLED):
            chains[index] = sampler.advance(index, chains[index], effort)
            advance(1)
            store.save(chains, _SAVE_SECONDS)
            if is_once:
                break

    if workers := cluster():
        explore = functools.partial(_explored, sampler, fresh)
        chains[:count] = workers(explore, range(count), Effort())
    try:
        with progress.task("Searching for motifs", count * sampler.rounds) as advance:
            run(0, effort, is_once=True)  # it may compile, which Ctrl-C stops only in this thread
            in_parallel(run, range(count), effort)
        best = max(range(count), key=lambda index: chains[index].score)
        leader, speeds = sampler.tally(chains[best]), sampler.prior.speeds
        agreement = [agreement_of(leader, sampler.tally(one), speeds) for one in chains[:count]]
        if len(chains) == count:
            stage = Stage.REFINING if sampler.subsamples else Stage.SAMPLING
            chains.append(Chain(chains[best].state, stage))
        with progress.task("Refining the best chain", None) as advance:
            run(count, effort)
    except (KeyboardInterrupt, SystemExit):
        store.save(chains, 0)
        raise
    return chains[count], np.array(agreement)


def _explored(sampler: Sampler, chain: Chain, index: int, effort: Effort) -> Chain:
    while chain.stage != Stage.EXPLORED:
        chain = sampler.advance(index, chain, effort)
    return chain


class _Checkpoint:
    """The chains in a file, which serves only a fit of the same counts, settings and version."""

    def __init__(self, path: Path | None, sampler: Sampler, chains: int) -> None:
        self._path, self._saved, self._lock = path, time.monotonic(), threading.Lock()
        settings = __version__, chains, sampler.rounds, sampler.sweeps, sampler.seed, *sampler.prior
        digest = hashlib.sha256()
        for value in (*settings, *vars(sampler.corpus).values()) if path else ():
            digest.update(
                value.tobytes() if isinstance(value, np.ndarray) else f"{value},".encode()
            )
        self._fingerprint = digest.hexdigest()

    def load(self) -> list[Chain]:
        if not (self._path and self._path.exists()):
            return []
        try:
            stored = read_arrays(self._path)
        except InputError:
            stored = {"fingerprint": "damaged"}
        if "fingerprint" not in stored:
            refuse_foreign([self._path], "motifs fit")
        if str(stored.get("fingerprint")) != self._fingerprint:
            _log.info("%s belongs to another fit, so this one starts afresh.", self._path)
            return []
        _log.info("Resuming from %s.", self._path)
        return [
            Chain(
                State(*(stored[f"{name}{index}"] for name in State._fields)),
                *(stored[f"{name}{index}"][()] for name in _BESIDE_STATE),
            )
            for index in range(stored["chains"])
        ]

    def save(self, chains: list[Chain], after_s: float) -> None:
        """Save, if the last time was `after_s` seconds ago. Any thread may call this."""
        with self._lock:
            if self._path and time.monotonic() - self._saved >= after_s:
                arrays = {
                    f"{name}{index}": value
                    for index, chain in enumerate(chains)
                    for name, value in (vars(chain) | chain.state._asdict()).items()
                    if name != "state"
                }
                with writing(self._path) as stream:
                    np.savez(stream, fingerprint=self._fingerprint, chains=len(chains), **arrays)
                self._saved = time.monotonic()
