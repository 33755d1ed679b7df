"""The files of a motif model. Loading them runs no code."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.errors import InputError
from cedtool.core.plain_values import floats, ints
from cedtool.io.provenance import CALL, Provenance, as_stored
from cedtool.io.tables.events import as_labels
from cedtool.models.saved import rate_in, read_stored, stored_bytes
from cedtool.models.usual import Usual
from cedtool.motifs.model import MOST_CELLS, MOST_LAGS, MotifModel, Motifs, Vocabulary
from cedtool.motifs.options import FASTEST
from cedtool.words.codebook_file import codebook_from_plain

MODEL, SCENE, CHECKPOINT = "model.json", "scene.npz", "checkpoint.npz"
_KIND, _FORMAT_VERSION = "motif-model", 1
_DAMAGED = "this file of the model is missing or damaged. Fit the model again."
_OF_VOCABULARY = ("source", "words", "fps", "step_frames", "scale", "codebook_id")
_OF_EACH_MOTIF = ("share", "size", "rate", "spread")


def model_files(model: MotifModel, folder: Path, provenance: Provenance) -> dict[str, bytes]:
    """The contents of each file, by its name in `folder`."""
    motifs, vocabulary = model.motifs, model.vocabulary
    entries = []
    for k, table in enumerate(motifs.tables):
        word, lag = np.nonzero(table)
        facts = {key: getattr(motifs, key)[k] for key in _OF_EACH_MOTIF}
        entries.append(facts | {"word_index": word, "lag": lag, "probability": table[word, lag]})
    call = {key: provenance[key] for key in (*CALL, "into_folder")}
    stored = {
        **{key: getattr(vocabulary, key) for key in _OF_VOCABULARY},
        "codebook": vocabulary.codebook and vocabulary.codebook.as_plain(),
        "length": motifs.tables.shape[2],
        "speeds": motifs.speeds,
        "background": motifs.background,
        "motifs": entries,
        "usual": model.usual and model.usual.as_plain(),
        "provenance": as_stored(call, folder / MODEL),
    }
    files = {MODEL: stored_bytes(_KIND, _FORMAT_VERSION, stored)}
    if vocabulary.scene:
        np.savez_compressed(stream := io.BytesIO(), **vocabulary.scene.arrays())
        files = {SCENE: stream.getvalue()} | files
    return files


def load_model(folder: Path) -> MotifModel:
    """The model in a folder that `motifs fit` wrote."""
    path = folder / MODEL
    if not path.is_file():
        raise InputError(
            f"{folder}: its fit was stopped. Run the same `motifs fit` again to finish it."
            if (folder / CHECKPOINT).is_file()
            else f"{folder}: this is not a motif model. Give the folder that `motifs fit` wrote."
        )
    model = read_stored(path, _KIND, _FORMAT_VERSION, _model, _DAMAGED)
    if model.vocabulary.source != "video":
        return model
    from cedtool.features.scene import Scene

    scene = Scene.from_arrays(read_arrays(folder / SCENE), str(folder / SCENE))
    if len(scene.names) != len(model.vocabulary.words):
        raise InputError(f"{folder / SCENE}: {_DAMAGED}")
    return replace(model, vocabulary=replace(model.vocabulary, scene=scene))


def read_arrays(path: Path) -> dict[str, Any]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: {_DAMAGED}") from error


def _model(stored: Any, path: Path) -> MotifModel:
    if stored["source"] not in ("table", "recording", "video"):
        raise ValueError("an unknown source")
    codebook = stored["codebook"] and codebook_from_plain(stored["codebook"], path)
    vocabulary = Vocabulary(
        stored["source"],
        as_labels(stored["words"]),
        rate_in(stored),
        int(ints(stored, "step_frames", low=1)),
        float(floats(stored, "scale", low=1e-308, high=1e308)),
        stored["codebook_id"],
        codebook,
    )
    usual, columns = stored.get("usual"), len(codebook.columns) if codebook else 1
    return MotifModel(
        _motifs(stored), vocabulary, Usual.from_plain(usual, columns) if usual else None
    )


def _motifs(stored: Any) -> Motifs:
    entries, words = stored["motifs"], len(stored["words"])
    length = int(ints(stored, "length", low=1, high=MOST_LAGS))
    speeds = floats(stored, "speeds", None, low=0.99 / FASTEST)
    if not (0 < words * length <= MOST_CELLS and len(entries) < 1000 and 0 < len(speeds) < 100):
        raise ValueError("it is too large, or empty")
    tables = np.zeros((len(entries), words, length))
    for table, entry in zip(tables, entries, strict=True):
        table[entry["word_index"], entry["lag"]] = floats(entry, "probability", None, low=0)
    if not np.allclose(tables.sum(axis=(1, 2)), 1) or (np.diff(speeds) <= 0).any():
        raise ValueError("its motifs are no distributions, or its speeds do not rise")
    each = {key: [one[key] for one in entries] for key in _OF_EACH_MOTIF}
    share, size, rate = (floats(each, key, None, low=0) for key in ("share", "size", "rate"))
    spread, background = (
        ints(each, "spread", None, high=length),
        floats(stored, "background", words, low=0),
    )
    return Motifs(tables, share, size, rate, spread, background, speeds)
