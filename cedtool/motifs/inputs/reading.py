"""Telling what kind of input a motif command was given, and reading it as documents."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import flag_of, options_of
from cedtool.io.files import stem_of
from cedtool.io.input_files import refuse_repeats, regular_file
from cedtool.io.inputs import named_inputs
from cedtool.io.options import ReadOptions
from cedtool.io.registry import format_of
from cedtool.io.tables.arrays import from_frame
from cedtool.io.tables.events import WordRows, read_word_rows, word_rows_of
from cedtool.motifs.inputs.documents import Documents
from cedtool.motifs.inputs.tables import WordTable, table_documents
from cedtool.motifs.model import Vocabulary
from cedtool.motifs.options import TABLE_OPTIONS, MotifOptions
from cedtool.words.options import WordOptions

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
            tables += [WordTable(rows, name, files)] if rows else []
        kind = _one_kind(kinds, options, known)
        if tables:
            documents = table_documents(tables, options, known)
        elif kind == "video":
            from cedtool.motifs.inputs.video import video_documents

            documents = video_documents(items, options, known)
        else:
            from cedtool.motifs.inputs.recordings import recording_documents

            by_name = dict(zip(names, items, strict=True))
            inputs = by_name if isinstance(options.inputs, Mapping) else items
            documents = recording_documents(inputs, options, known)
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
