"""Count tables and event lists as documents."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.inputs.documents import Documents, spelled
from cedtool.motifs.model import Vocabulary
from cedtool.motifs.options import MotifOptions, MotifsFit

_log = logging.getLogger(__name__)

_MOST_STEPS = 20_000_000
_LAGS = 30  # that a duration is cut into by default, for events
_FINER = 16  # times are rounded to a 16th of a step, as a written time may fall just short of one
_OTHER_VOCABULARY = 0.5  # of the counts; fewer unknown words are merely unusual


class WordTable(NamedTuple):
    rows: WordRows
    name: str
    files: tuple[Path, ...]


def table_documents(
    tables: Sequence[WordTable], options: MotifOptions, known: Vocabulary | None
) -> Documents:
    """The tables must all have steps, or all have times."""
    if not (inputs := [one for one in tables if len(one.rows.count)]):
        where = tables[0].rows.where
        raise InputError(f"{where}: there are no rows. Check the step that wrote them.")
    for one in tables:
        if not len(one.rows.count):
            _log.warning("%s has no rows, so it is left out.", one.rows.where)
    where, is_timed = inputs[0].rows.where, inputs[0].rows.is_timed
    names, owners = _names(inputs)
    document = np.concatenate(
        [one.rows.document + np.searchsorted(owners, at) for at, one in enumerate(inputs)]
    )
    position = np.concatenate([one.rows.position for one in inputs])
    count = np.concatenate([one.rows.count for one in inputs])
    words, word = _words(inputs, count, known)

    fps, chosen = options.fps, {}
    if known:
        fps, step_frames = _known_steps(where, known, fps, is_timed)
    else:
        assert isinstance(options, MotifsFit)
        usual = _event_step if is_timed and not fps else lambda *_: "1f"
        chosen["step"] = options.step or usual(where, position, options.duration)
        step = Duration.parse(chosen["step"], "--step")
        fps, step_frames = (1 / step.seconds(fps), 1) if is_timed else (fps, step.frames(fps) or 1)
    low, high = pd.Series(position).groupby(document).agg(["min", "max"]).to_numpy().T
    # Documents begin at 0, unless that is far off, as with dates.
    begins = np.where((low >= 0) & (2 * low <= high), 0.0, low)
    span = (high - begins).sum() * ((fps or 1) if is_timed else 1) / step_frames
    if not span <= _MOST_STEPS:
        raise InputError(
            f"{where}: it spans {span:.3g} steps, and the limit is {_MOST_STEPS:,}. "
            "Check the times, or give a longer --step."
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
        Recording.without_values(str(name), Clock(end, fps, is_timed * begin), inputs[at].files)
        for name, at, begin, end in zip(names, owners, begins.tolist(), ends.tolist(), strict=True)
    ]
    lengths = (ends - 1) // step_frames + 1 - first_steps
    steps = frames // step_frames - first_steps[document]
    corpus = _summed(lengths, len(words), document, steps, word, count)
    vocabulary = Vocabulary("table", words, fps, step_frames, known.scale if known else 1.0)
    return Documents(names, sources, first_steps, corpus, vocabulary, chosen)


def _names(inputs: Sequence[WordTable]) -> tuple[Labels, Ints]:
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
    inputs: Sequence[WordTable], count: Floats, known: Vocabulary | None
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


def _event_step(where: str, times: Floats, length: Duration | None) -> str:
    """A part of the length, as a multiple of the grid that the times lie on; or else that grid."""
    grid = _grid(times)
    if length and not length.in_frames and length.amount:
        wanted = length.amount / _LAGS
        return spelled(grid * max(1, round(wanted / grid)) if grid else wanted)
    if grid is None:
        raise UsageError(
            f"{where} lists times, so steps need a duration. Give --step or --fps, "
            "or write --length like 1.5s."
        )
    return spelled(grid)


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
