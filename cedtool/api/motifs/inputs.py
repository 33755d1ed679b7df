"""Any input of the motif commands, as documents."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from cedtool.api.input_files import distinct_names, refuse_repeats, regular_file
from cedtool.api.inputs import Input, Inputs, aligned, load_inputs
from cedtool.api.lengths import common_rate, describe_rate, min_length_of, same_rate
from cedtool.api.motifs.documents import Documents, Length, Vocabulary
from cedtool.api.motifs.tables import Listed, table_documents
from cedtool.api.word_options import Wording, WordOptions
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.options import given
from cedtool.core.read_options import ReadOptions, checked_options
from cedtool.core.recording import Recording, Words
from cedtool.formats.binary_tables import from_frame
from cedtool.formats.count_tables import as_labels, read_word_rows, word_rows_of
from cedtool.formats.kinds import kind_of
from cedtool.formats.text import stem_of
from cedtool.motifs.corpus import Corpus

_READING = ReadOptions.__optional_keys__
_WORDING = WordOptions.__optional_keys__ - {"seed"}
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
    options: Mapping[str, Any],
    *,
    length: Length | None = None,
    known: Vocabulary | None = None,
) -> Documents:
    """Documents for a fit with `length`, or in the `known` vocabulary of a model."""
    step = Duration.parse(options["step"], "--step") if options.get("step") else None
    if step and not step.amount:
        raise UsageError("--step: a step cannot be empty. Give a duration above 0.")
    reading = checked_options(cast("ReadOptions", given(options, _READING)))
    named = _named(inputs)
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
            _sort_out(item, name, options, reading) for item, name in zip(items, names, strict=True)
        ]
        source = _one_source(names, items, sorted_out, options, known)
        if source == "table":
            listed = cast("list[Listed]", sorted_out)
            documents = table_documents(listed, length, step, reading.get("fps"), known)
        elif source == "video":
            documents = _video_documents(cast("list[Path]", items), length, step, options, known)
        else:
            again = dict(zip(names, items, strict=True)) if isinstance(inputs, Mapping) else items
            documents = _recording_documents(again, length, step, options, known)
    sources = [_without_copies(one) for one in documents.sources]
    return replace(documents, sources=sources)


def _named(inputs: Inputs) -> list[tuple[str | None, Input]]:
    if isinstance(inputs, Mapping):
        return [(str(name), one) for name, one in inputs.items()]
    is_several = isinstance(inputs, Sequence) and not isinstance(inputs, str)
    return [(None, one) for one in cast("Sequence[Input]", inputs if is_several else [inputs])]


def _name_of(item: Input, number: int) -> str:
    return stem_of(item) if isinstance(item, Path) else getattr(item, "name", f"input{number}")


def _without_copies(source: Recording | Words) -> Recording | Words:
    if all(path.exists() for path in source.files):
        return source
    return replace(source, files=(), origin=None)


def _sort_out(
    item: Input, name: str, options: Mapping[str, Any], reading: ReadOptions
) -> Listed | str:
    """The rows of a long table; for any other input, its source."""
    word_column, rows = options.get("word_column"), None
    if isinstance(item, Path):
        kind = kind_of(item)
        if kind == "video" and not given(options, _AS_FEATURES):
            return "video"
        if kind == "table" and not options.get("as_words"):
            rows = read_word_rows(item, word_column, reading)
    elif hasattr(item, "columns") and hasattr(item, "iloc") and not options.get("as_words"):
        frame = cast("Any", item)
        frame = frame if any(frame.index.names) else frame.reset_index(drop=True)
        rows = word_rows_of(from_frame(frame, name), word_column, reading)
    if rows is None:
        return "recording"
    return Listed(rows, name, (item,) if isinstance(item, Path) else ())


def _one_source(
    names: list[str],
    items: Sequence[Input],
    sorted_out: Sequence[Listed | str],
    options: Mapping[str, Any],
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
    if idle := given(options, _ALL - _TAKEN_BY[sources[0]]):
        flag = next(iter(idle)).replace("_", "-")
        raise UsageError(f"--{flag} does not apply here: {is_what[0]}. Leave it out.")
    return sources[0]


def _video_documents(
    paths: list[Path],
    length: Length | None,
    step: Duration | None,
    options: Mapping[str, Any],
    known: Vocabulary | None,
) -> Documents:
    from cedtool.api.motifs.video import count_topics
    from cedtool.formats.video import open_video

    fps = open_video(paths[0]).fps
    step_s = step.seconds(fps) if step else length.usual_video_step_s(fps) if length else None
    scene, counted = count_topics(
        paths,
        scene=known.scene if known else None,
        step_s=step_s,
        topics=options.get("topics"),
        seed=options.get("seed") or 0,
    )
    names = distinct_names(counted)
    sources = [replace(one, name=name) for one, name in zip(counted, names, strict=True)]
    vocabulary = known or Vocabulary("video", as_labels(scene.names), 1 / scene.step_s, scene=scene)
    # Results count the video's own frames, as in every other command.
    filmed = [
        Words(one.name, np.empty((0, 0)), "", one.clock.source or one.clock, one.files, one.origin)
        for one in sources
    ]
    return replace(_dense_documents(sources, vocabulary), sources=filmed)


def _recording_documents(
    inputs: Inputs,
    length: Length | None,
    step: Duration | None,
    options: Mapping[str, Any],
    known: Vocabulary | None,
) -> Documents:
    if known:
        is_given = str(known.codebook_id).startswith("as-words")
        options = {**options, "codebook": known.codebook, "as_words": is_given}
    wording = Wording(options)
    recordings = load_inputs(inputs, wording.reading(options))
    first, fps = recordings[0], common_rate(recordings)
    if known and not (known.codebook or options["as_words"] or isinstance(first, Words)):
        raise InputError(
            f"{first.where} is a raw recording, but the model was fitted on word files. "
            "Run `quantize --codebook` on it with their codebook first."
        )
    words, codebook = wording.words_of(recordings, min_length_of(recordings, None))
    if known:
        if words[0].codebook != known.codebook_id or words[0].weights.shape[1] != len(known.words):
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
    labels: Sequence[int | str] = range(words[0].weights.shape[1])
    if isinstance(first, Recording) and options.get("as_words"):
        labels = aligned(cast("list[Recording]", recordings))[0].columns
    step_frames = max(step.frames(fps), 1) if step else length.usual_step(fps)
    vocabulary = Vocabulary(
        "recording", as_labels(labels), fps, step_frames, 1.0, words[0].codebook, codebook
    )
    return _dense_documents(words, vocabulary)


def _dense_documents(sources: Sequence[Recording | Words], vocabulary: Vocabulary) -> Documents:
    """Add up the frames of each step. A step is missing if all its frames are."""
    cells, missing, lengths = [], [], []
    for index, source in enumerate(sources):
        weights = source.weights if isinstance(source, Words) else source.values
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
