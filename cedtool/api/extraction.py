"""`extract`: any recording as per-frame features."""

from pathlib import Path
from typing import Unpack

from cedtool.api.inputs import Inputs, load_recordings
from cedtool.core.read_options import PathName, ReadOptions, checked_options
from cedtool.core.recording import Recording
from cedtool.formats.atomic import writing_together
from cedtool.formats.provenance import provenance_of
from cedtool.formats.stage_files import stage_paths, write_features
from cedtool.formats.unnamed_outputs import refuse_foreign


def extract(
    inputs: Inputs, *, output: PathName | None = None, **reading: Unpack[ReadOptions]
) -> list[Recording]:
    """Read `inputs` as features, one recording per file, individual or region.

    `output` is a file for a single recording, or a folder that gets `<name>.parquet` for each.
    Only Parquet keeps the name, units and origin; CSV, TSV and JSONL are for other programs.
    """
    if output is not None:
        stage_paths(Path(output), [])  # a wrong output fails before the long work
    recordings = load_recordings(inputs, reading)
    if output is not None:
        files = [path for recording in recordings for path in recording.files]
        paths = stage_paths(Path(output), [recording.name for recording in recordings], files)
        refuse_foreign(set(paths) - {Path(output)}, "extract")
        with writing_together(files) as outputs:
            for recording, path in zip(recordings, paths, strict=True):
                provenance = provenance_of("features", [recording], dict(checked_options(reading)))
                with outputs.open(path) as stream:
                    write_features(stream, path, recording, provenance)
    return recordings
