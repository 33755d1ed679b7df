"""Keeping the chains of an unfinished fit, so that the same command can take them up."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cedtool import __version__
from cedtool.core.atomic import writing
from cedtool.core.errors import InputError
from cedtool.io.unnamed_outputs import refuse_foreign
from cedtool.motifs import files as motif_files
from cedtool.motifs.sampler.chain import Chain, Stage
from cedtool.motifs.sampler.corpus import Corpus
from cedtool.motifs.sampler.fitting import Effort
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import State

_log = logging.getLogger(__name__)


class Checkpoint:
    """The checkpoint in `folder`. It serves only a fit of the same counts, settings and version."""

    def __init__(self, folder: Path, corpus: Corpus, prior: Prior, effort: Effort) -> None:
        self._path = folder / motif_files.CHECKPOINT
        settings = [np.asarray(value).tolist() for value in prior]
        digest = hashlib.sha256(repr((__version__, settings, effort)).encode())
        for array in (corpus.lengths, corpus.document, corpus.step, corpus.word, corpus.count):
            digest.update(np.ascontiguousarray(array).data)
        self._fingerprint = digest.hexdigest()

    def load(self) -> list[Chain]:
        if not self._path.exists():
            return []
        try:
            stored = motif_files.read_arrays(self._path)
        except InputError:
            stored = {"fingerprint": np.array("damaged")}
        if "fingerprint" not in stored:
            refuse_foreign([self._path], "motifs fit")
        if str(stored.get("fingerprint")) != self._fingerprint:
            _log.info("%s belongs to another fit, so this one starts afresh.", self._path)
            return []
        _log.info("Resuming from %s.", self._path)
        return [
            Chain(
                State(*(stored[f"{name}{index}"] for name in State._fields)),
                Stage(stage),
                rounds,
                level,
                float(stored["scores"][index]),
                most_motifs,
                steady,
                stored[f"sums{index}"],
                stored[f"samples{index}"],
            )
            for index, (stage, rounds, level, most_motifs, steady) in enumerate(
                stored["counters"].tolist()
            )
        ]

    def save(self, chains: Sequence[Chain]) -> None:
        counters = [
            (one.stage, one.rounds, one.level, one.most_motifs, one.steady) for one in chains
        ]
        arrays = {
            "fingerprint": np.array(self._fingerprint),
            "counters": np.array(counters),
            "scores": np.array([chain.score for chain in chains]),
        }
        for index, chain in enumerate(chains):
            own = chain.state._asdict() | {"sums": chain.sums, "samples": chain.samples}
            arrays |= {f"{name}{index}": array for name, array in own.items()}
        with writing(self._path) as stream:
            motif_files.write_arrays(stream, arrays, compressed=False)

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
