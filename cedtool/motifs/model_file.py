"""The files of a motif model. Loading them runs no code."""

import io
import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.provenance import CALL, Provenance, as_stored
from cedtool.io.tables.events import as_labels
from cedtool.models.usual import Usual
from cedtool.motifs.model import MOST_CELLS, MOST_LAGS, MotifModel, Motifs, Vocabulary
from cedtool.motifs.options import FASTEST
from cedtool.words.codebook_file import codebook_from_plain

MODEL, SCENE, CHECKPOINT = "model.json", "scene.npz", "checkpoint.npz"
_FORMAT_VERSION = 1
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
        "kind": "motif-model",
        "format_version": _FORMAT_VERSION,
        **{key: getattr(vocabulary, key) for key in _OF_VOCABULARY},
        "codebook": vocabulary.codebook and vocabulary.codebook.as_plain(),
        "length": motifs.tables.shape[2],
        "speeds": motifs.speeds,
        "background": motifs.background,
        "motifs": entries,
        "usual": model.usual and model.usual.as_plain(),
        "provenance": as_stored(call, folder / MODEL),
    }
    files = {MODEL: json.dumps(stored, default=lambda value: value.tolist()).encode() + b"\n"}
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
    try:
        stored = json.loads(path.read_bytes())
        is_readable = stored["format_version"] <= _FORMAT_VERSION
        model = is_readable and _model(stored, path)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise _damaged(path) from error
    if not model:
        raise InputError(f"{path}: a newer cedtool wrote this model. Upgrade cedtool to read it.")
    if model.vocabulary.source != "video":
        return model
    from cedtool.features.scene import Scene

    scene = Scene.from_arrays(read_arrays(folder / SCENE), str(folder / SCENE))
    if len(scene.names) != len(model.vocabulary.words):
        raise _damaged(folder / SCENE)
    return replace(model, vocabulary=replace(model.vocabulary, scene=scene))


def read_arrays(path: Path) -> dict[str, Any]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: this file of the model is missing or damaged. Fit the model again.")


def _model(stored: dict[str, Any], path: Path) -> MotifModel:
    vocabulary, usual = _vocabulary(stored, path), stored.get("usual")
    columns = len(vocabulary.codebook.columns) if vocabulary.codebook else 1
    return MotifModel(
        _motifs(stored), vocabulary, Usual.from_plain(usual, columns) if usual else None
    )


def _vocabulary(stored: dict[str, Any], path: Path) -> Vocabulary:
    source, words, fps, step_frames, scale, codebook_id = (stored[key] for key in _OF_VOCABULARY)
    _require(source in ("table", "recording", "video") and _amounts([scale, fps or 1]).all())
    _require(isinstance(step_frames, int) and 0 < step_frames < 2**40)
    fps, codebook = fps and float(fps), stored["codebook"]
    codebook = codebook and codebook_from_plain(codebook, path)
    return Vocabulary(
        source, as_labels(words), fps, step_frames, float(scale), codebook_id, codebook
    )


def _motifs(stored: dict[str, Any]) -> Motifs:
    entries, words, length = stored["motifs"], len(stored["words"]), stored["length"]
    _require(0 < length <= MOST_LAGS and 0 < words * length <= MOST_CELLS and len(entries) < 1000)
    tables = np.zeros((len(entries), words, length))
    for table, entry in zip(tables, entries, strict=True):
        table[entry["word_index"], entry["lag"]] = _amounts(entry["probability"])
    speeds, background = _amounts(stored["speeds"]), _amounts(stored["background"])
    _require(np.allclose(tables.sum(axis=(1, 2)), 1) and len(background) == words)
    _require(speeds[0] * FASTEST > 0.99 and len(speeds) < 100 and np.all(np.diff(speeds) > 0))
    share, size, rate, spread = (_amounts([one[key] for one in entries]) for key in _OF_EACH_MOTIF)
    _require(np.all(spread <= length))
    return Motifs(tables, share, size, rate, spread.astype(np.int64), background, speeds)


def _amounts(values: Any) -> Floats:
    amounts = np.array(values, np.float64)
    _require(amounts.ndim == 1 and np.all((amounts >= 0) & (amounts < np.inf)))
    return amounts


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("a field of the model is out of range")
