"""The tables that the motif commands give, and the folders that they write."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.arrays import Ints
from cedtool.core.atomic import STANDARD_STREAM, writing_together
from cedtool.core.errors import UsageError
from cedtool.core.segments import Cover, Segment
from cedtool.io.match_tables import with_source_rates
from cedtool.io.provenance import Provenance
from cedtool.io.result_tables import EXTENSIONS, write_table_to
from cedtool.io.run import Run
from cedtool.io.sound_frequencies import add_frequencies
from cedtool.io.unnamed_outputs import refuse_foreign
from cedtool.motifs.inputs.documents import Documents
from cedtool.motifs.model import Motifs
from cedtool.motifs.model_file import MODEL, SCENE
from cedtool.motifs.occurrences import Occurrences, ranges
from cedtool.motifs.options import MotifsApply, MotifsFit

TIMELINE = "pictures/timeline.svg"


class FolderRun(Run):
    """A run whose output is a folder, with a Parquet file for each of the `tables`."""

    def __init__(self, options: MotifsFit | MotifsApply, tables: Sequence[str]) -> None:
        self.folder = None if options.output is None else Path(options.output)
        self._is_fit = isinstance(options, MotifsFit)
        self._names = [MODEL] * self._is_fit + [f"{name}.parquet" for name in tables]
        super().__init__(options)

    def check_outputs(self) -> None:
        if not (folder := self.folder):
            return
        is_file_name = folder == STANDARD_STREAM or folder.suffix.lower() in EXTENSIONS
        existing = next(filter(Path.exists, (folder.absolute(), *folder.absolute().parents)))
        if (is_file_name and not folder.is_dir()) or not existing.is_dir():
            raise UsageError(f"{folder}: the result is several files. Give the name of a folder.")
        paths = [folder / name for name in self._names]
        # Pictures do not say who wrote them. They are ours only if they lie beside our tables.
        if not any(map(Path.is_file, paths)):
            paths = [folder / TIMELINE, *[folder / SCENE] * self._is_fit, *self._motif_pictures()]
        refuse_foreign(paths, self._options.COMMAND)

    def write_folder(self, tables: Mapping[str, pd.DataFrame], files: Mapping[str, bytes]) -> None:
        """Write all or none. Pictures of motifs that only an earlier fit had are removed."""
        assert self.folder
        with writing_together(self.files) as outputs:
            for name, table in tables.items():
                with outputs.open(path := self.folder / f"{name}.parquet") as stream:
                    write_table_to(stream, table, path, table.attrs["cedtool"])
            for name, contents in files.items():
                with outputs.open(self.folder / name) as stream:
                    stream.write(contents)
        for path in self._motif_pictures():
            if f"pictures/{path.name}" not in files:
                path.unlink()

    def _motif_pictures(self) -> list[Path]:
        found = self.folder.glob("pictures/*") if self.folder and self._is_fit else ()
        return [path for path in found if re.fullmatch(r"motif_\d+\.(svg|png|gif)", path.name)]


def label_tables(
    tables: Mapping[str, pd.DataFrame], run: Run, documents: Documents, **facts: Any
) -> Provenance:
    """Give each table the run's provenance, with its own name as the kind."""
    document, step = documents.corpus.missing.T
    edges = [documents.frames(document, step + end).tolist() for end in (0, 1)]
    unobserved: dict[str, list[list[int]]] = {str(name): [] for name in documents.names}
    for name, start, end, _ in Cover(
        map(Segment, map(str, documents.names[document]), *edges)
    ).runs:
        unobserved[name].append([start, end])
    provenance = run.provenance(
        "",
        documents.sources,
        task="motifs",
        into_folder=isinstance(run, FolderRun),
        step_s=documents.vocabulary.step_s,
        codebook=documents.vocabulary.codebook_id,
        unobserved=unobserved,
        **facts,
    )
    for kind, table in tables.items():
        table.attrs["cedtool"] = provenance | {"kind": kind}
    if "matches" in tables:
        add_frequencies(tables["matches"], provenance)
    return provenance


def occurrence_tables(
    documents: Documents, motifs: Motifs, found: Occurrences
) -> dict[str, pd.DataFrame]:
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
    occurrences = {
        "document": documents.names[found.document],
        "motif": found.motif + 1,
        "start": found.start + documents.first_steps[found.document],
        "observations": np.rint(found.size).astype(np.int64),
    }
    labels = np.array([f"motif {k + 1}" for k in range(len(motifs.tables))], dtype=object)
    matches = pd.DataFrame(
        {
            "recording": pd.array(documents.names[found.document], dtype="str"),
            "start_frame": start_frame,
            "end_frame": end_frame,
            **seconds,
            "score": np.rint(found.size),
            "label": pd.array(labels[found.motif], dtype="str"),
            **speeds,
        }
    ).sort_values("score", ascending=False, kind="stable", ignore_index=True)
    matches.insert(0, "match", np.arange(1, len(matches) + 1))
    matches = with_source_rates(matches, {one.name: one.clock for one in documents.sources})
    return {"occurrences": pd.DataFrame(occurrences | seconds | speeds), "matches": matches}


def step_table(documents: Documents, first: Ints, stop: Ints) -> pd.DataFrame:
    """`document, step, time_s` for each document's steps from `first` to `stop`."""
    document, step = ranges(first, stop)
    seconds = documents.seconds(document, documents.frames(document, step))
    names, step = documents.names[document], step + documents.first_steps[document]
    return pd.DataFrame({"document": names, "step": step, "time_s": seconds})
