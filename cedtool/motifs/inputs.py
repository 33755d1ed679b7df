"""Any input of the motif commands, as documents."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from cedtool.core.columns import aligned
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.lengths import common_rate, describe_rate, min_length_of, same_rate
from cedtool.core.options import flag_of, options_of
from cedtool.core.recording import Recording
from cedtool.io.files import stem_of
from cedtool.io.input_files import distinct_names, refuse_repeats, regular_file
from cedtool.io.inputs import Input, Inputs, load_inputs, named_inputs
from cedtool.io.options import ReadOptions
from cedtool.io.registry import format_of
from cedtool.io.tables.arrays import from_frame
from cedtool.io.tables.events import as_labels, read_word_rows, word_rows_of
from cedtool.motifs.documents import Documents, Length, Vocabulary
from cedtool.motifs.options import MotifOptions, MotifsFit
from cedtool.motifs.sampler.corpus import Corpus
from cedtool.motifs.tables import Listed, table_documents
from cedtool.words.codebook import AS_WORDS
from cedtool.words.options import WordOptions
from cedtool.words.wording import Wording

_READING = {one.name for one in options_of(ReadOptions)}
_WORDING = {one.name for one in options_of(WordOptions)} - {"seed"}
_ALL = {*_READING, *_WORDING, "word_column", "topics"}
_TAKEN_BY = {
    "table": {
        "fps",
        "time_column",
        "time_unit",
        "timezone",
        "date_order",
        "decimal",
        "word_column",
    },
    "video": {"topics"},
    "recording": {*_READING, *_WORDING},
}
_DESCRIBED = {
    "table": "a count table or event list",
    "video": "a video",
    "recording": "a recording of features or words",
}
_AS_FEATURES = ("features", "region", "landmarks")  # these ask for a video's features instead


def read_documents(
    inputs: Inputs,
    options: MotifOptions,
    *,
    length: Length | None = None,
    known: Vocabulary | None = None,
) -> Documents:
    """Documents for a fit with `length`, or in the `known` vocabulary of a model."""
    step = (
        Duration.parse(options.step, "--step")
        if isinstance(options, MotifsFit) and options.step
        else None
    )
    named = named_inputs(inputs)
    refuse_repeats([Path(one) for _, one in named if isinstance(one, str | PathLike)])
    with ExitStack() as copies:
        # A pipe can be read only once, and its kind must be known before the reading.
        items = [
            copies.enter_context(regular_file(Path(one)))
            if isinstance(one, str | PathLike)
            else one
            for _, one in named
        ]
        names = [
            name or _name_of(item, at)
            for at, ((name, _), item) in enumerate(zip(named, items, strict=True), 1)
        ]
        sorted_out = [
            _sort_out(item, name, options) for item, name in zip(items, names, strict=True)
        ]
        source = _one_source(names, items, sorted_out, options, known)
        if source == "table":
            listed = cast("list[Listed]", sorted_out)
            documents = table_documents(listed, length, step, options.fps, known)
        elif source == "video":
            documents = _video_documents(cast("list[Path]", items), length, step, options, known)
        else:
            again = dict(zip(names, items, strict=True)) if isinstance(inputs, Mapping) else items
            documents = _recording_documents(again, length, step, options, known)
    sources = [_without_copies(one) for one in documents.sources]
    return replace(documents, sources=sources)


def _name_of(item: Input, number: int) -> str:
    return stem_of(item) if isinstance(item, Path) else getattr(item, "name", f"input{number}")


def _without_copies(source: Recording) -> Recording:
    if all(path.exists() for path in source.files):
        return source
    return replace(source, files=(), origin=None)


def _sort_out(item: Input, name: str, options: MotifOptions) -> Listed | str:
    """The rows of a long table; for any other input, its source."""
    word_column, rows = options.word_column, None
    as_words = isinstance(options, WordOptions) and options.as_words
    if isinstance(item, Path):
        if format_of(item).holds == "video" and not options.given(*_AS_FEATURES):
            return "video"
        if not as_words:
            rows = read_word_rows(item, word_column, options)
    elif hasattr(item, "columns") and hasattr(item, "iloc") and not as_words:
        frame = cast("Any", item)
        frame = frame if any(frame.index.names) else frame.reset_index(drop=True)
        rows = word_rows_of(from_frame(frame, name), word_column, options)
    if rows is None:
        return "recording"
    return Listed(rows, name, (item,) if isinstance(item, Path) else ())


def _one_source(
    names: list[str],
    items: Sequence[Input],
    sorted_out: Sequence[Listed | str],
    options: MotifOptions,
    known: Vocabulary | None,
) -> str:
    if not items:
        raise UsageError("There are no inputs. Give at least one.")
    sources = [one if isinstance(one, str) else "table" for one in sorted_out]
    wheres = [
        item if isinstance(item, Path) else name for item, name in zip(items, names, strict=True)
    ]
    is_what = [f"{where} is {_DESCRIBED[one]}" for where, one in zip(wheres, sources, strict=True)]
    for source, description in zip(sources, is_what, strict=True):
        if source != sources[0]:
            raise InputError(f"{is_what[0]}, but {description}. Give inputs of one kind.")
    if known and known.source != sources[0]:
        raise InputError(
            f"{is_what[0]}, but the model was fitted on {_DESCRIBED[known.source]}, so it has "
            "another vocabulary. Give the same kind of input, with the same reading options."
        )
    if idle := options.given(*_ALL - _TAKEN_BY[sources[0]]):
        raise UsageError(
            f"{flag_of(next(iter(idle)))} does not apply here: {is_what[0]}. Leave it out."
        )
    return sources[0]


def _video_documents(
    paths: list[Path],
    length: Length | None,
    step: Duration | None,
    options: MotifOptions,
    known: Vocabulary | None,
) -> Documents:
    from cedtool.io.media.video import open_video
    from cedtool.motifs.video import count_topics

    fps = open_video(paths[0]).fps
    step_s = step.seconds(fps) if step else length.usual_video_step_s(fps) if length else None
    scene, counted = count_topics(
        paths,
        scene=known.scene if known else None,
        step_s=step_s,
        topics=options.topics if isinstance(options, MotifsFit) else None,
        seed=options.seed if isinstance(options, MotifsFit) else 0,
    )
    names = distinct_names(counted)
    sources = [replace(one, name=name) for one, name in zip(counted, names, strict=True)]
    vocabulary = known or Vocabulary("video", as_labels(scene.names), 1 / scene.step_s, scene=scene)
    # Results count the video's own frames, as in every other command.
    filmed = [
        Recording.without_values(one.name, one.clock.source or one.clock, one.files, one.origin)
        for one in sources
    ]
    return replace(_dense_documents(sources, vocabulary), sources=filmed)


def _recording_documents(
    inputs: Inputs,
    length: Length | None,
    step: Duration | None,
    options: MotifOptions,
    known: Vocabulary | None,
) -> Documents:
    wanted = options if isinstance(options, WordOptions) else WordOptions()
    if known:
        wanted = WordOptions(
            codebook=known.codebook, as_words=str(known.codebook_id).startswith(AS_WORDS)
        )
    wording = Wording(wanted, prefers_shapes=options.each_column)
    recordings = load_inputs(inputs, options.for_words(wanted.as_words))
    first, fps = recordings[0], common_rate(recordings)
    if known and not (known.codebook or wanted.as_words or first.is_words):
        raise InputError(
            f"{first.where} is a raw recording, but the model was fitted on word files. "
            "Run `quantize --codebook` on it with their codebook first."
        )
    words, codebook = wording.words_of(recordings, min_length_of(recordings, None))
    if known:
        if words[0].codebook != known.codebook_id or words[0].values.shape[1] != len(known.words):
            raise InputError(
                f"{first.where} has another vocabulary than the model. "
                "Give the same columns, or words of the same codebook."
            )
        if fps and known.fps and not same_rate(fps, known.fps):
            raise InputError(
                f"{first.where} has {describe_rate(fps)}, but the model has "
                f"{describe_rate(known.fps)}. Give --resample {known.fps:.6g}."
            )
        return _dense_documents(words, replace(known, fps=fps))
    assert length
    labels: Sequence[int | str] = range(words[0].values.shape[1])
    if not first.is_words and wanted.as_words:
        labels = aligned(recordings)[0].columns
    step_frames = max(step.frames(fps), 1) if step else length.usual_step(fps)
    vocabulary = Vocabulary(
        "recording", as_labels(labels), fps, step_frames, 1.0, words[0].codebook, codebook
    )
    return replace(_dense_documents(words, vocabulary), chosen=wording.chosen)


def _dense_documents(sources: Sequence[Recording], vocabulary: Vocabulary) -> Documents:
    """Add up the frames of each step. A step is missing if all its frames are."""
    cells, missing, lengths = [], [], []
    for index, source in enumerate(sources):
        weights = source.values
        opens = np.arange(0, len(weights), vocabulary.step_frames)
        is_known = ~missing_frames(weights)
        sums = np.add.reduceat(np.where(is_known[:, None], weights, 0), opens)
        step, word = np.nonzero(sums)
        cells.append((np.full(len(step), index), step, word, sums[step, word]))
        gaps = np.flatnonzero(~np.logical_or.reduceat(is_known, opens))
        missing.append(np.stack([np.full(len(gaps), index), gaps], axis=1))
        lengths.append(len(opens))
    document, step, word, count = map(np.concatenate, zip(*cells, strict=True))
    corpus = Corpus(
        np.array(lengths),
        len(vocabulary.words),
        document,
        step,
        word,
        count,
        np.concatenate(missing),
    )
    names = np.array([source.name for source in sources], dtype=object)
    return Documents(names, sources, np.zeros(len(sources), np.int64), corpus, vocabulary)
