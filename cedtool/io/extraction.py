"""`extract`: any recording as per-frame features."""

from os import PathLike
from pathlib import Path

from cedtool.core.atomic import writing_together
from cedtool.core.recording import Recording
from cedtool.io.formats.stage import stage_paths, write_features
from cedtool.io.inputs import load_recordings, named_inputs
from cedtool.io.options import Extract
from cedtool.io.provenance import IN_MEMORY, provenance_of
from cedtool.io.unnamed_outputs import refuse_foreign


def extract_features(options: Extract) -> list[Recording]:
    if options.output is None:
        return load_recordings(options.inputs, options)
    output = Path(options.output)
    stage_paths(output, [])  # a wrong output fails before the long work
    recordings = load_recordings(options.inputs, options)
    files = [path for recording in recordings for path in recording.files]
    paths = stage_paths(output, [recording.name for recording in recordings], files)
    refuse_foreign(set(paths) - {output}, options.COMMAND)
    given = {
        Path(one) for _, one in named_inputs(options.inputs) if isinstance(one, str | PathLike)
    }
    with writing_together(files) as outputs:
        for recording, path in zip(recordings, paths, strict=True):
            own = {"inputs": [file for file in recording.files if file in given] or IN_MEMORY}
            provenance = provenance_of(
                "features", [recording], options, own, into_folder=path != output
            )
            with outputs.open(path) as stream:
                write_features(stream, path, recording, provenance)
    return recordings
