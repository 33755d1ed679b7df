"""Count tables and event lists as documents."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.columns import some_of
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lengths import same_rate
from cedtool.core.recording import Recording
from cedtool.io.input_files import distinct_names
from cedtool.io.tables.events import Labels, WordRows, as_labels
from cedtool.motifs.documents import MOST_STEPS, Documents, Length, Vocabulary
from cedtool.motifs.sampler.corpus import Corpus

_log = logging.getLogger(__name__)

_LAGS = 30  # that a duration is cut into, for events
_FINER = 16  # a time just short of a step, as after rounding, belongs to that step
_OTHER_VOCABULARY = 0.5  # of the counts; fewer unknown words are merely unusual


@dataclass(frozen=True)
class Listed:
    """The rows of one input."""

    rows: WordRows
    name: str
    files: tuple[Path, ...]


def table_documents(
    inputs: Sequence[Listed],
    length: Length | None,
    step: Duration | None,
    fps: float | None,
    known: Vocabulary | None,
) -> Documents:
    """Documents for a fit with `length` and `step`, or in the `known` vocabulary of a model."""
    inputs = _filled(inputs)
    where, is_timed = inputs[0].rows.where, inputs[0].rows.is_timed
    if other := next((one for one in inputs if one.rows.is_timed != is_timed), None):
        raise InputError(
            f"{where} and {other.rows.where} cannot be mixed: one has steps and the other times."
        )
    names, owners = _names(inputs)
    before = np.searchsorted(owners, np.arange(len(inputs)))
    document = np.concatenate(
        [one.rows.document + at for one, at in zip(inputs, before, strict=True)]
    )
    position = np.concatenate([one.rows.position for one in inputs])
    count = np.concatenate([one.rows.count for one in inputs])
    words, word = _words(inputs, count, known)

    if known:
        fps, step_frames = _known_steps(where, known, fps, is_timed)
    elif is_timed:
        assert length
        fps, step_frames = 1 / _event_step(where, position, length, step, fps), 1
    else:
        step_frames = max(step.frames(fps), 1) if step else 1
    spans = pd.Series(position).groupby(document).agg(["min", "max"]).to_numpy()
    # Documents begin at 0, unless that is far off, as with dates.
    begins = np.where((spans[:, 0] >= 0) & (2 * spans[:, 0] <= spans[:, 1]), 0.0, spans[:, 0])
    _refuse_many_steps(
        where, (spans[:, 1] - begins).sum() * ((fps or 1) if is_timed else 1) / step_frames
    )
    if is_timed:
        assert fps
        frames = Clock(0, fps * _FINER).frames_at(position - begins[document]) // _FINER
        first_steps = np.zeros(len(names), np.int64)
    else:
        frames, first_steps = position.astype(np.int64), begins.astype(np.int64) // step_frames
    ends = np.zeros(len(names), np.int64)
    np.maximum.at(ends, document, frames + 1)
    sources = [
        Recording.without_values(
            str(name),
            Clock(int(end), fps, is_timed * begin),
            inputs[owner].files,
        )
        for name, owner, begin, end in zip(names, owners, begins.tolist(), ends, strict=True)
    ]
    lengths = (ends - 1) // step_frames + 1 - first_steps
    steps = frames // step_frames - first_steps[document]
    corpus = _summed(lengths, len(words), document, steps, word, count)
    vocabulary = Vocabulary("table", words, fps, step_frames, known.scale if known else 1.0)
    return Documents(names, sources, first_steps, corpus, vocabulary)


def _filled(inputs: Sequence[Listed]) -> Sequence[Listed]:
    empty = [one.rows.where for one in inputs if not len(one.rows.count)]
    if len(empty) == len(inputs):
        raise InputError(f"{empty[0]}: there are no rows. Check the step that wrote them.")
    for where in empty:
        _log.warning("%s has no rows, so it is left out.", where)
    return [one for one in inputs if len(one.rows.count)]


def _names(inputs: Sequence[Listed]) -> tuple[Labels, Ints]:
    """The documents' names, and the input of each. A name in two inputs gains their stems."""
    stems = distinct_names(
        [Recording.without_values(one.name, Clock(0), one.files) for one in inputs]
    )
    listed = [
        (owner, name)
        for owner, one in enumerate(inputs)
        for name in ([stems[owner]] if one.rows.documents is None else one.rows.documents.tolist())
    ]
    uses = Counter(str(name) for _, name in listed)
    names = [name if uses[str(name)] == 1 else f"{stems[owner]}:{name}" for owner, name in listed]
    return as_labels(names), np.array([owner for owner, _ in listed])


def _words(
    inputs: Sequence[Listed], count: Floats, known: Vocabulary | None
) -> tuple[Labels, Ints]:
    """The vocabulary and each row's word. Words new to a model follow the model's own."""
    seen = np.unique(as_labels([word for one in inputs for word in one.rows.words.tolist()]))
    old = known.words.tolist() if known else []
    old_texts = set(map(str, old))
    words = as_labels(old + [word for word in seen.tolist() if str(word) not in old_texts])
    index = {str(word): at for at, word in enumerate(words)}
    word = np.concatenate(
        [np.array([index[str(x)] for x in one.rows.words])[one.rows.word] for one in inputs]
    )
    if known and len(words) > len(old):
        share = count[word >= len(old)].sum() / max(count.sum(), 1e-300)
        news = some_of([str(x) for x in words[len(old) :]])
        if share >= _OTHER_VOCABULARY:
            raise InputError(
                f"{inputs[0].rows.where}: {share:.0%} of it is in words that the model lacks "
                f"({news}). The model has another vocabulary: fit one on this kind of data."
            )
        _log.warning(
            "%.2g%% of the counts are of words that the model lacks (%s). No motif explains them.",
            100 * share,
            news,
        )
    return words, word


def _known_steps(
    where: str, known: Vocabulary, fps: float | None, is_timed: bool
) -> tuple[float | None, int]:
    if is_timed and not known.fps:
        raise InputError(
            f"{where} has times, but the model's steps have no known duration. "
            "Give a table of steps, or fit again with --fps."
        )
    if fps and known.fps and not same_rate(fps, known.fps):
        raise UsageError(f"--fps: the model has {known.fps:.6g} a second. Leave the option out.")
    return known.fps or fps, known.step_frames


def _event_step(
    where: str, times: Floats, length: Length, step: Duration | None, fps: float | None
) -> float:
    """In seconds: as asked, else the grid that the times lie on, else a part of the length."""
    if step:
        return step.seconds(fps)
    if fps:
        return 1 / fps
    grid = _grid(times)
    if length.duration and not length.duration.in_frames:
        wanted = length.duration.seconds(None) / _LAGS
        return grid * max(1, round(wanted / grid)) if grid else wanted
    if grid is None:
        raise UsageError(
            f"{where} lists times, so steps need a duration. Give --step or --fps, "
            "or write --length like 1.5s."
        )
    return grid


def _grid(times: Floats) -> float | None:
    """The interval of which all differences are multiples, if many are that short."""
    gaps = np.diff(np.unique(times))
    gaps = gaps[gaps > 1e-9]
    if not len(gaps):
        return None
    shortest = gaps[gaps < 1.5 * gaps.min()]
    multiples = gaps / shortest.mean()
    near = multiples < 20
    if 20 * len(shortest) < len(gaps) or abs(multiples - multiples.round())[near].max() > 0.1:
        return None
    return float(f"{gaps.sum() / multiples.round().sum():.15g}")


def _refuse_many_steps(where: str, steps: float) -> None:
    if not steps <= MOST_STEPS:
        raise InputError(
            f"{where}: it spans {steps:.3g} steps, and the limit is {MOST_STEPS:,}. "
            "Check the times, or give a longer --step."
        )


def _summed(
    lengths: Ints, vocabulary_size: int, document: Ints, step: Ints, word: Ints, count: Floats
) -> Corpus:
    """The corpus of rows in any order, with the counts of equal cells added up."""
    key = ((np.cumsum(lengths) - lengths)[document] + step) * vocabulary_size + word
    rows = np.flatnonzero(count > 0)
    rows = rows[np.argsort(key[rows], kind="stable")]
    opens = np.flatnonzero(np.diff(key[rows], prepend=-1))
    first = rows[opens]
    sums = np.add.reduceat(count[rows], opens)
    return Corpus(lengths, vocabulary_size, document[first], step[first], word[first], sums)
