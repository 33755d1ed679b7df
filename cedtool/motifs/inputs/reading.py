"""Telling what kind of input a motif command was given, and reading it as documents."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from cedtool.core.columns import aligned
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lengths import common_rate, describe_rate, min_length_of, same_rate
from cedtool.core.options import flag_of, options_of
from cedtool.io.files import stem_of
from cedtool.io.input_files import refuse_repeats, regular_file
from cedtool.io.inputs import Inputs, load_inputs, named_inputs
from cedtool.io.options import ReadOptions
from cedtool.io.registry import format_of
from cedtool.io.tables.arrays import from_frame
from cedtool.io.tables.events import WordRows, as_labels, read_word_rows, word_rows_of
from cedtool.motifs.inputs.documents import LAGS, Documents
from cedtool.motifs.inputs.tables import Table, table_documents
from cedtool.motifs.model import Vocabulary
from cedtool.motifs.options import TABLE_OPTIONS, MotifOptions, MotifsFit
from cedtool.words.codebook import AS_WORDS
from cedtool.words.options import WordOptions
from cedtool.words.wording import Wording

_OF_RECORDINGS = {one.name for one in options_of(ReadOptions) + options_of(WordOptions)} - {"seed"}
_TAKEN_BY = {"table": {"fps", *TABLE_OPTIONS}, "video": {"topics"}, "recording": _OF_RECORDINGS}
_DESCRIBED = {
    "counts": "a count table",
    "events": "an event list",
    "table": "a count table or event list",
    "video": "a video",
    "recording": "a recording of features or words",
}


def read_documents(options: MotifOptions, known: Vocabulary | None = None) -> Documents:
    """The inputs of a fit, or new ones in the `known` vocabulary of a model."""
    if not (named := named_inputs(options.inputs)):
        raise UsageError("There are no inputs. Give at least one.")
    refuse_repeats([Path(one) for _, one in named if isinstance(one, str | PathLike)])
    with ExitStack() as copies:
        items: list[Any] = []
        names, kinds, tables = [], [], []
        for number, (name, item) in enumerate(named, 1):
            if isinstance(item, str | PathLike):  # a pipe is copied, as it is read twice
                item = copies.enter_context(regular_file(Path(item), may_be_folder=True))
            files = (item,) if isinstance(item, Path) else ()
            name = name or (stem_of(*files) if files else getattr(item, "name", f"input{number}"))
            kind, rows = _kind_of(item, name, options)
            items.append(item)
            names.append(name)
            kinds.append((kind, f"{item if files else name} is {_DESCRIBED[kind]}"))
            tables += [Table(rows, name, files)] if rows else []
        kind = _one_kind(kinds, options, known)
        if tables:
            documents = table_documents(tables, options, known)
        elif kind == "video":
            from cedtool.motifs.inputs.video import video_documents

            documents = video_documents(items, options, known)
        else:
            by_name = dict(zip(names, items, strict=True))
            inputs = by_name if isinstance(options.inputs, Mapping) else items
            documents = _recording_documents(inputs, options, known)
    sources = [  # the copy of a pipe is gone by now
        one if all(map(Path.exists, one.files)) else replace(one, files=(), origin=None)
        for one in documents.sources
    ]
    return replace(documents, sources=sources, chosen={"read_as": kind, **documents.chosen})


def _kind_of(item: Any, name: str, options: MotifOptions) -> tuple[str, WordRows | None]:
    """An input's value of `--read-as`, and its rows if it is a count table or event list."""
    asked, rows = options.read_as, None
    if asked == "recording" or (not asked and options.given("as_words")):
        return "recording", None
    kind: str = format_of(item).holds if isinstance(item, Path) else ""
    if kind not in ("", "video"):
        rows = read_word_rows(item, options.word_column, options)
    elif hasattr(item, "columns") and hasattr(item, "iloc"):
        frame = item if any(item.index.names) else item.reset_index(drop=True)
        rows = word_rows_of(from_frame(frame, name), options.word_column, options)
    if rows:
        kind = "events" if rows.is_timed else "counts"
    elif kind != "video" or (not asked and options.given("features", "region", "landmarks")):
        kind = "recording"
    if asked not in (None, kind):
        raise InputError(
            f"{item if isinstance(item, Path) else name} is {_DESCRIBED[kind]}, which --read-as "
            f"{asked} cannot read. Leave that option out, or name a table's columns with "
            "--word-column and --time-column."
        )
    return kind, rows


def _one_kind(
    kinds: Sequence[tuple[str, str]], options: MotifOptions, known: Vocabulary | None
) -> str:
    """`kinds` holds each input's kind, and the same as a sentence."""
    kind, first = kinds[0]
    source = "table" if kind in ("counts", "events") else kind
    if other := next((sentence for own, sentence in kinds if own != kind), None):
        raise InputError(f"{first}, but {other}. Give inputs of one kind.")
    if known and known.source != source:
        raise InputError(
            f"{first}, but the model was fitted on {_DESCRIBED[known.source]}, so it has "
            "another vocabulary. Give the same kind of input, with the same reading options."
        )
    if idle := options.given(*set().union(*_TAKEN_BY.values()) - _TAKEN_BY[source]):
        raise UsageError(f"{flag_of(next(iter(idle)))} does not apply here: {first}. Leave it out.")
    return kind


def _recording_documents(
    inputs: Inputs, options: MotifOptions, known: Vocabulary | None
) -> Documents:
    wanted = options if isinstance(options, WordOptions) else WordOptions()
    if known:
        as_words = str(known.codebook_id).startswith(AS_WORDS)
        wanted = WordOptions(codebook=known.codebook, as_words=as_words)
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
        return Documents.of_frames(words, replace(known, fps=fps), {})
    assert isinstance(options, MotifsFit)
    labels: Sequence[int | str] = range(words[0].values.shape[1])
    if not first.is_words and wanted.as_words:
        labels = aligned(recordings)[0].columns
    step = options.step or f"{options.duration.frames(fps) // LAGS if options.duration else 1}f"
    frames = max(Duration.parse(step, "--step").frames(fps), 1)
    vocabulary = Vocabulary(
        "recording", as_labels(labels), fps, frames, 1.0, words[0].codebook, codebook
    )
    return Documents.of_frames(words, vocabulary, {**wording.chosen, "step": f"{frames}f"})
