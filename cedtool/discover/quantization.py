"""`quantize`: recordings as words of one codebook."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cedtool.core.atomic import writing_together
from cedtool.core.effort import one_blas_thread
from cedtool.core.errors import InputError
from cedtool.core.lengths import min_length_of
from cedtool.core.recording import Recording
from cedtool.discover.options import Quantize
from cedtool.features.resampling import at_one_rate
from cedtool.io.formats.stage import stage_paths, write_words
from cedtool.io.inputs import load_inputs, study_band
from cedtool.io.provenance import as_stored, call_of, provenance_of
from cedtool.io.unnamed_outputs import refuse_foreign
from cedtool.words.codebook import Codebook
from cedtool.words.codebook_file import FILE_NAME, write_codebook
from cedtool.words.wording import Wording


@dataclass(frozen=True)
class Quantized:
    """`words` are inputs for any search. `codebook` is None with `as_words`."""

    words: list[Recording]
    codebook: Codebook | None


def make_words(options: Quantize) -> Quantized:
    wording = Wording(options, prefers_shapes=options.each_column)
    folder = None if options.output is None else Path(options.output)
    if folder:  # a wrong output fails before the long work
        stage_paths(folder, [], one_file=False)
        refuse_foreign([folder / FILE_NAME], options.COMMAND)
    band = study_band(options.inputs, wording.columns)
    recordings = load_inputs(options.inputs, options.for_words(options.as_words), band=band)
    if recordings[0].is_words:
        raise InputError(
            f"{recordings[0].where} holds words already. Search it as it is, or give the "
            "recording that it was made from."
        )
    recordings = at_one_rate(recordings, wording.fps)
    with one_blas_thread():
        least = min_length_of(recordings, options.min_length)
        result = Quantized(*wording.words_of(recordings, least))
    calibration = wording.calibration_report()
    if folder:
        _write(result, folder, options, wording.chosen, calibration)
    return result


def _write(
    result: Quantized,
    folder: Path,
    options: Quantize,
    chosen: dict[str, Any],
    calibration: Mapping[str, Any],
) -> None:
    files = [path for words in result.words for path in words.files]
    paths = stage_paths(folder, [words.name for words in result.words], files, one_file=False)
    refuse_foreign(paths, options.COMMAND)
    with writing_together(files) as outputs:
        for words, path in zip(result.words, paths, strict=True):
            own = {name: gains for name, gains in calibration.items() if name == words.name}
            facts = {"seed": options.seed, "calibration": own, "into_folder": True}
            with outputs.open(path) as stream:
                write_words(
                    stream,
                    path,
                    words,
                    provenance_of("words", [words], options, chosen, other_inputs=(), **facts),
                )
        if result.codebook:
            made_by = as_stored(
                call_of(options, chosen) | {"into_folder": True}, folder / FILE_NAME
            )
            with outputs.open(folder / FILE_NAME) as stream:
                write_codebook(stream, result.codebook, made_by)
