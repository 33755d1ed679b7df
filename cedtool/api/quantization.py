"""`quantize`: recordings as words of one codebook."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from threadpoolctl import threadpool_limits

from cedtool.api.inputs import Inputs, load_inputs
from cedtool.api.lengths import min_length_of
from cedtool.api.word_options import Wording, WordOptions
from cedtool.core.codebook import Codebook
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError
from cedtool.core.options import refuse_unknown
from cedtool.core.read_options import PathName, ReadOptions, checked_options
from cedtool.core.recording import Words
from cedtool.formats.atomic import writing_together
from cedtool.formats.codebook_file import FILE_NAME, write_codebook
from cedtool.formats.provenance import provenance_of
from cedtool.formats.stage_files import stage_paths, write_words
from cedtool.formats.unnamed_outputs import refuse_foreign


class QuantizeOptions(WordOptions, ReadOptions, total=False):
    """The keywords of `quantize`."""


@dataclass(frozen=True)
class Quantized:
    """`words` are inputs for any search. `codebook` is None with `as_words`."""

    words: list[Words]
    codebook: Codebook | None


def quantize(
    inputs: Inputs,
    *,
    output: PathName | None = None,
    min_length: str | None = None,
    **options: Unpack[QuantizeOptions],
) -> Quantized:
    """Fit one codebook on all `inputs`, or apply a saved one, and give their words.

    `min_length` is that of the search to come, and sets the default context. The folder `output`
    gets `<name>.parquet` for each recording, and `codebook.json`.
    """
    refuse_unknown(options, QuantizeOptions.__optional_keys__)
    wording = Wording(options)
    shortest = None if min_length is None else Duration.parse(min_length, "--min-length")
    if output is not None:
        stage_paths(Path(output), [], one_file=False)  # a wrong output fails before the long work
        refuse_foreign([Path(output) / FILE_NAME], "quantize")
    reading = wording.reading(options)
    recordings = load_inputs(inputs, reading)
    if isinstance(recordings[0], Words):
        raise InputError(
            f"{recordings[0].where} holds words already. Search it as it is, or give the "
            "recording that it was made from."
        )
    with threadpool_limits(1):  # the same digits on any number of cores
        result = Quantized(*wording.words_of(recordings, min_length_of(recordings, shortest)))
    if output is not None:
        parameters = {**checked_options(reading), **wording.parameters, "min_length": min_length}
        _write(result, Path(output), parameters, wording)
    return result


def _write(
    result: Quantized, folder: Path, parameters: dict[str, object], wording: Wording
) -> None:
    files = [path for words in result.words for path in words.files]
    paths = stage_paths(folder, [words.name for words in result.words], files, one_file=False)
    refuse_foreign(paths, "quantize")
    with writing_together(files) as outputs:
        for words, path in zip(result.words, paths, strict=True):
            provenance = provenance_of("words", [words], parameters, seed=wording.seed)
            with outputs.open(path) as stream:
                write_words(stream, path, words, provenance)
        if result.codebook:
            with outputs.open(folder / FILE_NAME) as stream:
                write_codebook(stream, result.codebook)
