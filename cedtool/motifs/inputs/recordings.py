"""Recordings and word files as documents, whose words are those of a codebook."""

from collections.abc import Sequence
from dataclasses import replace

from cedtool.core.columns import aligned, check_rate
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError
from cedtool.core.lengths import common_rate, min_length_of
from cedtool.features.resampling import at_one_rate
from cedtool.io.inputs import Inputs, load_inputs, study_band
from cedtool.io.tables.events import as_labels
from cedtool.motifs.inputs.documents import LAGS, Documents
from cedtool.motifs.model import Vocabulary
from cedtool.motifs.options import MotifOptions, MotifsFit
from cedtool.words.codebook import AS_WORDS
from cedtool.words.options import WordOptions
from cedtool.words.wording import Wording


def recording_documents(
    inputs: Inputs, options: MotifOptions, known: Vocabulary | None
) -> Documents:
    wanted = options if isinstance(options, WordOptions) else WordOptions()
    if known:
        as_words = str(known.codebook_id).startswith(AS_WORDS)
        as_recorded = bool(known.codebook and options.given("as_recorded"))
        wanted = WordOptions(codebook=known.codebook, as_words=as_words, as_recorded=as_recorded)
    wording = Wording(wanted, prefers_shapes=options.each_column)
    band = study_band(inputs, wording.columns)
    recordings = load_inputs(inputs, options.for_words(wanted.as_words), band=band)
    recordings = at_one_rate(recordings, known.fps if known else wording.fps)
    fps, first = common_rate(recordings), recordings[0]
    if known and not (known.codebook or wanted.as_words or first.is_words):
        raise InputError(
            f"{first.where} is a raw recording, but the model was fitted on word files. "
            "Run `quantize --codebook` on it with their codebook first."
        )
    words, codebook = wording.words_of(recordings, min_length_of(recordings, None))
    features = []
    if codebook:
        for one in aligned(recordings):
            features.append(one.values[:, [one.columns.index(name) for name in codebook.columns]])
    if known:
        if words[0].codebook != known.codebook_id or words[0].values.shape[1] != len(known.words):
            raise InputError(
                f"{first.where} has another vocabulary than the model. "
                "Give the same columns, or words of the same codebook."
            )
        check_rate(first, known.fps, "the model")
        documents = Documents.of_frames(words, replace(known, fps=fps), {})
        return replace(documents, features=features, calibrated=wording.calibrated)
    assert isinstance(options, MotifsFit)
    labels: Sequence[int | str] = range(words[0].values.shape[1])
    if not first.is_words and wanted.as_words:
        labels = aligned(recordings)[0].columns
    step = options.step or f"{options.duration.frames(fps) // LAGS if options.duration else 1}f"
    frames = max(Duration.parse(step, "--step").frames(fps), 1)
    vocabulary = Vocabulary(
        "recording", as_labels(labels), fps, frames, 1.0, words[0].codebook, codebook
    )
    documents = Documents.of_frames(words, vocabulary, {**wording.chosen, "step": f"{frames}f"})
    return replace(documents, features=features)
