"""The tables and pictures that `motifs fit` and `motifs apply` share."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.atomic import STANDARD_STREAM, Outputs
from cedtool.core.errors import UsageError
from cedtool.core.segments import Cover, Segment
from cedtool.io.provenance import Provenance
from cedtool.io.result_tables import EXTENSIONS, write_table_to
from cedtool.io.unnamed_outputs import refuse_foreign
from cedtool.motifs import files as motif_files
from cedtool.motifs.documents import Documents
from cedtool.motifs.maps import Track, draw_map, draw_timeline
from cedtool.motifs.model import MotifModel
from cedtool.motifs.sampler.model import Motifs, Occurrences

PICTURES = "pictures"
_TIMELINE = "timeline.svg"
_MOST_ANIMATIONS = 8


def check_folder(folder: Path, command: str, names: Sequence[str]) -> None:
    """Refuse, before the long work, a folder in which `command` cannot write these files safely."""
    is_file_name = folder == STANDARD_STREAM or folder.suffix.lower() in EXTENSIONS
    existing = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    if (is_file_name and not folder.is_dir()) or not existing.is_dir():
        raise UsageError(f"{folder}: the result is several files. Give the name of a folder.")
    paths = [folder / name for name in names]
    refuse_foreign(paths, command)
    if not any(path.is_file() for path in paths):  # so no earlier run wrote what states no author
        others = [folder / PICTURES / _TIMELINE]
        if command == "motifs fit":
            others += [folder / motif_files.SCENE, *_motif_picture_files(folder)]
        refuse_foreign(others, command)


def input_files(documents: Documents) -> list[Path]:
    return list(dict.fromkeys(path for source in documents.sources for path in source.files))


def occurrence_tables(
    documents: Documents, motifs: Motifs, found: Occurrences
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The occurrences in order of time, and as a match table with the largest first."""
    speed = motifs.speeds[found.speed]
    low, high = (found.start + edge / speed for edge in motifs.extents[found.motif].T)
    ends = np.array([source.clock.frames for source in documents.sources])[found.document]
    start_frame = np.clip(documents.frames(found.document, low), 0, ends - 1)
    end_frame = np.clip(documents.frames(found.document, high), start_frame + 1, ends)
    seconds = {
        "start_s": documents.seconds(found.document, start_frame),
        "end_s": documents.seconds(found.document, end_frame),
    }
    speeds = {"speed": speed} if len(motifs.speeds) > 1 else {}
    observations = np.rint(found.size).astype(np.int64)
    occurrences = pd.DataFrame(
        {
            "document": documents.names[found.document],
            "motif": found.motif + 1,
            "start": found.start + documents.first_steps[found.document],
            "observations": observations,
            **seconds,
            **speeds,
        }
    )
    labels = np.array([f"motif {k + 1}" for k in range(len(motifs.tables))], dtype=object)
    matches = pd.DataFrame(
        {
            "recording": pd.array(documents.names[found.document], dtype="str"),
            "start_frame": start_frame,
            "end_frame": end_frame,
            **seconds,
            "score": observations.astype(np.float64),
            "label": pd.array(labels[found.motif], dtype="str"),
            **speeds,
        }
    ).sort_values("score", ascending=False, kind="stable", ignore_index=True)
    matches.insert(0, "match", np.arange(1, len(matches) + 1))
    return occurrences, matches


def label_tables(tables: Mapping[str, pd.DataFrame], provenance: Provenance) -> None:
    """Give each table the provenance, with its own name as the kind."""
    for kind, table in tables.items():
        table.attrs["cedtool"] = provenance | {"kind": kind}


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path, outputs: Outputs) -> None:
    for name, table in tables.items():
        path, provenance = folder / f"{name}.parquet", table.attrs.pop("cedtool")
        with outputs.open(path) as stream:  # pandas would copy `attrs` for each column it reads
            write_table_to(stream, table, path, provenance)
        table.attrs["cedtool"] = provenance


def timeline_picture(
    documents: Documents, motifs: Motifs, found: Occurrences, surprise: Floats | None = None
) -> dict[str, bytes]:
    corpus, step_s = documents.corpus, documents.vocabulary.step_s
    edges = np.searchsorted(found.document, np.arange(len(corpus.lengths) + 1))
    spans = found.start[:, None] + motifs.extents[found.motif] / motifs.speeds[found.speed, None]
    tracks = [
        Track(
            name=source.name,
            steps=int(steps),
            begins=float(source.clock.start_s + first * (step_s or 1)),
            motif=found.motif[low:high],
            span=spans[low:high],
            strength=found.size[low:high] / motifs.size[found.motif[low:high]],
            surprise=None if surprise is None else surprise[origin : origin + steps],
        )
        for source, steps, first, origin, low, high in zip(
            documents.sources,
            corpus.lengths,
            documents.first_steps,
            corpus.origins(0),
            edges[:-1],
            edges[1:],
            strict=True,
        )
    ]
    return {_TIMELINE: draw_timeline(tracks, len(motifs.tables), step_s)}


def motif_pictures(model: MotifModel) -> dict[str, bytes]:
    """A map of each motif; for a video also the scene, and for the largest motifs an animation."""
    motifs, vocabulary = model.motifs, model.vocabulary
    words, pictures = [str(word) for word in vocabulary.words], {}
    for k, table in enumerate(motifs.tables):
        name, title = f"motif_{k + 1}", f"Motif {k + 1}: {motifs.share[k]:.1%} of the data"
        pictures[f"{name}.svg"] = draw_map(table, words, title, k, vocabulary.step_s)
        if vocabulary.scene:
            from cedtool.motifs.video import animate_motif, draw_motif

            by_lag = table.T[slice(*motifs.extents[k])]
            pictures[f"{name}.png"] = draw_motif(vocabulary.scene, by_lag)
            if k < _MOST_ANIMATIONS:
                pictures[f"{name}.gif"] = animate_motif(vocabulary.scene, by_lag)
    return pictures


def write_pictures(pictures: Mapping[str, bytes], folder: Path, outputs: Outputs) -> None:
    for name, picture in pictures.items():
        with outputs.open(folder / PICTURES / name) as stream:
            stream.write(picture)


def remove_other_pictures(pictures: Mapping[str, bytes], folder: Path) -> None:
    """An earlier fit may have had more motifs."""
    for path in _motif_picture_files(folder):
        if path.name not in pictures:
            path.unlink()


def _motif_picture_files(folder: Path) -> list[Path]:
    found = (folder / PICTURES).glob("motif_*")
    return [path for path in found if re.fullmatch(r"motif_\d+\.(svg|png|gif)", path.name)]


def unobserved_in(documents: Documents) -> dict[str, list[list[int]]]:
    """For the provenance: the frames of each document that were not recorded."""
    document, step = documents.corpus.missing.T
    edges = np.column_stack([documents.frames(document, step + end) for end in (0, 1)])
    names = documents.names[document]
    spans: dict[str, list[list[int]]] = {str(name): [] for name in documents.names}
    for name, start, end, _ in Cover(map(Segment, map(str, names), *edges.T.tolist())).runs:
        spans[name].append([start, end])
    return spans
