"""How a search keeps within `--max-memory`.

The plan depends on the sizes and options alone, so that every worker of a batch makes the same.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cedtool.core.errors import InputError
from cedtool.core.lazy_weights import FRAMES_PER_PIECE
from cedtool.core.memory import allowed_bytes, describe_size, usual_bytes
from cedtool.core.reading_memory import PROGRAM_BYTES
from cedtool.engine.blocks import fewest_frames
from cedtool.signal.axes import MOST_AXES
from cedtool.words.fitting import POINTS_PER_WORD
from cedtool.words.source import VALUES_AT_ONCE
from cedtool.words.traces import TRACE_AXES

_log = logging.getLogger(__name__)

_ENGINE_BYTES = 220e6  # parked and open nodes, cached cells, and the tiles of a short search
_THREAD_BYTES = 4e6
_LARGE_BYTES = 1e9  # from which a run states its memory
_ROOM_FOR_BLOCKS = 300e6  # that the default always leaves, as tiny blocks are very slow
_SHAPE_BYTES = 256  # for each frame, as one channel may be described by several taps
_COLUMN_BYTES = 60e3  # for each column: its anchors, and the copies that calibrate against them
_READER_BYTES = 60e3  # for each column: what stays behind of the parser
_PIECE_BYTES = 20e6  # the frames that are being described
_INDEX_BYTES = 32  # for each frame: masks, counts of gaps, and scores
_MASK_BYTES = 8  # the part of those that a search of any segments holds
_STARTS_PER_MIN_LENGTH = 15  # of passages
_TESTING_BYTES = 100  # for each frame of one recording: masks, changes and their spectra
_CUTS_PER_MIN_LENGTH = 24  # on the first grid and a finer one
# Of a recording, where each meets all of another's and time grows as their square.
_MOST_BLOCKS = 48

Kind = Literal["events", "segments", "band", "query", "scores"]
_ON_ALL_SEGMENTS = ("segments", "band", "query")


@dataclass(frozen=True)
class Load:
    """`searches` like the largest, which takes recordings of these `frames`.

    `columns` is 0 for words that were given. `kept_frames` wait as words between searches.
    Each search fits its own codebook, unless one is fitted on excerpts of `sampled_frames`.
    `traced_frames` keep their traces throughout.
    Up to `spilled_frames` are fetched from the disk at once. `words` is 0 with a saved codebook.
    """

    kind: Kind
    frames: Sequence[int]
    columns: int
    bins: int
    min_length: int
    max_length: int | None
    step: int
    input_bytes: int
    searches: int = 1
    kept_frames: int = 0
    kept_scores: int = 0
    traced_frames: int = 0
    sampled_frames: int | None = None
    spilled_frames: int = 0
    words: int = 64
    has_axes: bool = True

    def point_bytes(self, frames: int) -> float:
        """Of the levels and spreads from which words are made."""
        width = min(2 * self.columns, MOST_AXES) if self.has_axes else 2 * self.columns
        return frames * (_SHAPE_BYTES if self.columns == 1 else 8.0 * width)

    @property
    def trace_bytes(self) -> float:
        """Of one frame."""
        return 4.0 * min(self.columns or self.bins, TRACE_AXES)

    @property
    def excerpt_bytes(self) -> float:
        return 8.0 * min((self.sampled_frames or 0) * self.columns, VALUES_AT_ONCE)

    @property
    def making_bytes(self) -> float:
        """What making one recording's words takes, besides its points."""
        # A spilled recording is fetched, and copied to order its columns. `sd` may resample one.
        copied = 2 * self.spilled_frames + max(self.frames) * (self.kind == "band")
        own = 8.0 * self.columns * copied + self.excerpt_bytes
        return own + (_PIECE_BYTES + _COLUMN_BYTES * self.columns) * bool(self.columns)

    @property
    def word_bytes(self) -> float:
        """Of one frame, as are the `engine_bytes`."""
        return 8.0 * self.bins

    @property
    def engine_bytes(self) -> float:
        copy = self.word_bytes if self.step > 1 else 0.0
        return (120 + 5.0 * self.bins + copy) / self.step


@dataclass(frozen=True)
class MemoryPlan:
    """With `frames_at_once`, words are made on demand, and a search holds only that many."""

    threads: int
    frames_at_once: int | None
    peak_bytes: float

    def state(self) -> None:
        if self.frames_at_once or self.peak_bytes > _LARGE_BYTES:
            how = ", in blocks. A larger --max-memory is faster" if self.frames_at_once else ""
            _log.info("This takes up to %s of memory%s.", describe_size(self.peak_bytes), how)


def plan_for(load: Load, limit: int | None, threads: int) -> MemoryPlan:
    """As many searches side by side as fit whole; or else one at a time, in blocks."""
    base = PROGRAM_BYTES + _THREAD_BYTES * threads + load.input_bytes + 8 * load.kept_scores
    base += _READER_BYTES * load.columns + load.traced_frames * (load.trace_bytes + 1)
    fewest = [fewest_frames(one, load.max_length, load.step) for one in load.frames]
    if load.kind == "segments":
        fewest = [max(*fewest, max(load.frames) // _MOST_BLOCKS)] * max(len(fewest), 2)
    is_engine = load.kind in _ON_ALL_SEGMENTS
    least = max(fewest) * (len(fewest) if is_engine else 1)
    needed = base + min(_whole_bytes(load, 1), _lazy_bytes(load, least))
    usual = min(max(usual_bytes(), needed + _ROOM_FOR_BLOCKS), allowed_bytes())
    allowed = int(usual) if limit is None else limit
    if needed > allowed:
        raise InputError(_refusal(load, needed, allowed, is_given=limit is not None))
    most = min(threads, load.searches)
    for together in range(most, 0, -1):
        if (peak := base + _whole_bytes(load, together)) <= allowed:
            threads = threads if together == most else together
            return MemoryPlan(threads, None, peak)
    spare = allowed - base - _waiting_bytes(load) - _block_bytes(load, least) if is_engine else 0
    at_once = least + int(spare / (load.word_bytes + load.engine_bytes))
    threads = threads if most == 1 else 1
    return MemoryPlan(threads, at_once, base + _lazy_bytes(load, at_once))


def _whole_bytes(load: Load, together: int) -> float:
    frames = sum(load.frames)
    per_frame = load.word_bytes if load.columns or load.kind == "band" else 0
    engine = _ENGINE_BYTES + frames * load.engine_bytes
    working = {"events": _event_bytes(load, frames), "scores": 0}.get(load.kind, engine)
    if load.kind == "segments":
        working = max(working, _ordered_bytes(load))
    making = load.making_bytes + load.point_bytes(max(load.frames))
    one = frames * (per_frame + _INDEX_BYTES) + max(making, working)
    return load.kept_frames * per_frame + max(
        together * max(one, _ordered_bytes(load)), _fitting_bytes(load, together)
    )


def _waiting_bytes(load: Load) -> float:
    """What words are made from on demand, and the latest of them."""
    frames = sum(load.frames)
    index = frames * (_MASK_BYTES if load.kind == "segments" else _INDEX_BYTES)
    pieces = 3 * FRAMES_PER_PIECE * load.word_bytes * (len(load.frames) + 1)
    return load.point_bytes(frames + load.kept_frames) + index + pieces


def _block_bytes(load: Load, frames_at_once: int) -> float:
    words = 0.0 if load.kind == "scores" else frames_at_once * load.word_bytes
    engine = _ENGINE_BYTES + frames_at_once * load.engine_bytes
    return words + engine * (load.kind in _ON_ALL_SEGMENTS)


def _lazy_bytes(load: Load, frames_at_once: int) -> float:
    longest, working = max(load.frames), _block_bytes(load, frames_at_once)
    cutting = _cutting_bytes(load, longest) if load.kind == "events" else 0.0
    after_words = _event_bytes(load, longest) if load.kind == "events" else 0.0
    with_words = _waiting_bytes(load) + max(load.making_bytes, working, cutting)
    return max(with_words, after_words, _fitting_bytes(load, 1), _ordered_bytes(load))


def _fitting_bytes(load: Load, together: int) -> float:
    """A codebook's sample with its products or distances; or the copy that reading has made."""
    frames = sum(load.frames)
    if load.sampled_frames is not None:
        frames, together = min(load.sampled_frames, VALUES_AT_ONCE // max(load.columns, 1)), 1
    points, width = min(frames, POINTS_PER_WORD * load.words), 2 * load.columns
    beside = 8.0 * min(points, width) ** 2 if load.has_axes else 4.0 * points * width
    sample = 8.0 * points * width + max(beside, 16.0 * points * load.words)
    shapes = load.point_bytes(frames) * (load.columns == 1)
    one = 3 * load.excerpt_bytes + shapes + _PIECE_BYTES + max(sample, _COLUMN_BYTES * load.columns)
    return max(
        together * one * bool(load.columns), 8.0 * max(load.frames) * (load.columns or load.bins)
    )


def _cutting_bytes(load: Load, frames: int) -> float:
    cuts = frames * min(_CUTS_PER_MIN_LENGTH / load.min_length, 1 / load.step)
    return cuts * (load.word_bytes + 100)


def _event_bytes(load: Load, cut_frames: int) -> float:
    """The sums from which events are cut, or the search among all events."""
    events = sum(load.frames) / load.min_length
    engine = min(_ENGINE_BYTES, 50 * events**2)
    return max(_cutting_bytes(load, cut_frames), engine + events * 4 * (load.word_bytes + 100))


def _ordered_bytes(load: Load) -> float:
    """The traces' sums for the test against chance, and the tables from which passages are cut."""
    if not load.traced_frames:
        return 0.0
    frames, longest = sum(load.frames), max(load.frames)
    testing = frames * (3 * load.trace_bytes + 24) + longest * _TESTING_BYTES
    if load.kind != "events":  # a skewed trace has all its sums twice
        return max(testing, frames * (7 * load.trace_bytes + 24))
    lengths = 34 * math.log(min(load.max_length or longest, longest) / load.min_length + 1)
    starts = min(_STARTS_PER_MIN_LENGTH / load.min_length, 1)
    tables = starts * (frames * (4 * lengths + 12 * load.trace_bytes + 80) + longest * 4 * lengths)
    tables += 16 * frames  # counts of gaps
    return frames * (2 * load.trace_bytes + 16) + max(tables + longest * _TESTING_BYTES, testing)


def _refusal(load: Load, needed: float, allowed: int, is_given: bool) -> str:
    cures = ["a --max-length, which lets it work in blocks"] if load.max_length is None else []
    cures += ["fewer frames (--resample), columns or --words"]
    has = f"--max-memory is {describe_size(allowed)}" if is_given else "this machine allows less"
    more = f"--max-memory {describe_size(needed)}, or " * is_given
    return (
        f"This search needs about {describe_size(needed)} of memory, and {has}. "
        f"Give {more}{', or '.join(cures)}."
    )
