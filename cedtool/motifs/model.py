"""A fitted motif model, and how it is stored in its folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.atomic import Outputs
from cedtool.io.provenance import CALL, Provenance, as_stored
from cedtool.io.tables.events import as_labels
from cedtool.motifs import files as motif_files
from cedtool.motifs.documents import Vocabulary
from cedtool.motifs.options import FASTEST
from cedtool.motifs.sampler.model import Motifs
from cedtool.words.codebook_file import codebook_from_plain

MOST_LAGS = 500
MOST_CELLS = 1_000_000  # words x lags of one motif
_FACTS = ("share", "size", "rate", "spread")


@dataclass(frozen=True, eq=False)
class MotifModel:
    """All that `motifs_apply` and `motifs_predict` need."""

    motifs: Motifs
    vocabulary: Vocabulary

    def table(self) -> pd.DataFrame:
        """`motif, lag, word, probability`, with motifs counted from 1."""
        by_lag = self.motifs.tables.transpose(0, 2, 1)
        motif, lag, word = np.nonzero(by_lag)
        columns = {"motif": motif + 1, "lag": lag, "word": self.vocabulary.words[word]}
        return pd.DataFrame(columns | {"probability": by_lag[motif, lag, word]})

    def widened(self, words: int) -> Motifs:
        """The motifs in a vocabulary that has gained words, which they never produce."""
        more = (0, words - len(self.vocabulary.words))
        tables = np.pad(self.motifs.tables, ((0, 0), more, (0, 0)))
        return replace(self.motifs, tables=tables, background=np.pad(self.motifs.background, more))


def save_model(model: MotifModel, folder: Path, outputs: Outputs, provenance: Provenance) -> None:
    motifs, vocabulary = model.motifs, model.vocabulary
    entries = []
    for k, table in enumerate(motifs.tables):
        word, lag = np.nonzero(table)
        facts = {key: getattr(motifs, key)[k] for key in _FACTS}
        entries.append(facts | {"word_index": word, "lag": lag, "probability": table[word, lag]})
    fields = {
        "source": vocabulary.source,
        "words": vocabulary.words,
        "fps": vocabulary.fps,
        "step_frames": vocabulary.step_frames,
        "scale": vocabulary.scale,
        "codebook_id": vocabulary.codebook_id,
        "codebook": vocabulary.codebook and vocabulary.codebook.as_plain(),
        "length": motifs.tables.shape[2],
        "speeds": motifs.speeds,
        "background": motifs.background,
        "motifs": entries,
        "provenance": as_stored(
            {key: provenance[key] for key in (*CALL, "into_folder")}, folder / motif_files.MODEL
        ),
    }
    if vocabulary.scene:
        with outputs.open(folder / motif_files.SCENE) as stream:
            motif_files.write_arrays(stream, vocabulary.scene.arrays(), compressed=True)
    with outputs.open(folder / motif_files.MODEL) as stream:
        motif_files.write_model(stream, fields)


def load_model(folder: Path) -> MotifModel:
    """The model in a folder that `motifs fit` wrote."""
    stored, path = motif_files.read_model(folder), folder / motif_files.MODEL
    try:
        model = MotifModel(_motifs(stored), _vocabulary(stored, path))
    except (ValueError, KeyError, TypeError, IndexError, OverflowError) as error:
        raise motif_files.damaged(path) from error
    if model.vocabulary.source != "video":
        return model
    from cedtool.motifs.video import Scene

    path = folder / motif_files.SCENE
    scene = Scene.from_arrays(motif_files.read_arrays(path), str(path))
    if len(scene.names) != len(model.vocabulary.words):
        raise motif_files.damaged(path)
    return replace(model, vocabulary=replace(model.vocabulary, scene=scene))


def _vocabulary(stored: dict[str, Any], path: Path) -> Vocabulary:
    _require(stored["source"] in ("table", "recording", "video"))
    _require(isinstance(stored["step_frames"], int) and 0 < stored["step_frames"] < 2**40)
    _require(bool(_amounts([stored["scale"], stored["fps"] or 1]).all()))
    return Vocabulary(
        source=stored["source"],
        words=as_labels(stored["words"]),
        fps=stored["fps"] and float(stored["fps"]),
        step_frames=stored["step_frames"],
        scale=float(stored["scale"]),
        codebook_id=stored["codebook_id"],
        codebook=stored["codebook"] and codebook_from_plain(stored["codebook"], path),
    )


def _motifs(stored: dict[str, Any]) -> Motifs:
    entries, words, length = stored["motifs"], len(stored["words"]), stored["length"]
    _require(0 < length <= MOST_LAGS and 0 < words * length <= MOST_CELLS and len(entries) < 1000)
    tables = np.zeros((len(entries), words, length))
    for table, entry in zip(tables, entries, strict=True):
        table[entry["word_index"], entry["lag"]] = _amounts(entry["probability"])
    speeds, background = _amounts(stored["speeds"]), _amounts(stored["background"])
    _require(bool(np.allclose(tables.sum(axis=(1, 2)), 1)) and len(background) == words)
    _require(speeds[0] * FASTEST > 0.99 and len(speeds) < 100 and bool(np.all(np.diff(speeds) > 0)))
    share, size, rate, spread = (_amounts([one[key] for one in entries]) for key in _FACTS)
    _require(bool(np.all(spread <= length)))
    return Motifs(tables, share, size, rate, spread.astype(np.int64), background, speeds)


def _amounts(values: Any) -> Floats:
    amounts = np.array(values, np.float64)
    _require(amounts.ndim == 1 and bool(np.all((amounts >= 0) & (amounts < np.inf))))
    return amounts


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("a field of the model is out of range")
