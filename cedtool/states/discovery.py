"""An ethogram without labels: the states of a study, and the state of every measured frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import UsageError
from cedtool.signal.scaling import content_order
from cedtool.signal.texture_blocks import Blocks, blocks_of
from cedtool.signal.texture_channels import measured_frames
from cedtool.signal.textures import Textures, fit_textures, scales_within
from cedtool.states.axes import WINDOW, level_memory, slow_axes, windows_of
from cedtool.states.clusters import Clusters, merged_step_by_step, separation, with_exactly
from cedtool.states.model import Occurrences, StateModel
from cedtool.states.null import differ_in_texture, predict_better

MOST_KINDS = 16
"""Unless more are asked for."""

_SHORTEST_WINDOW, _FEWEST_WINDOWS = 16, 10  # of those tried when no minimum length is given
_LUCK = 0.1
_MOST_BLOCKS, _PIECE_BLOCKS = 16_384, 128  # a longer study is fitted on pieces spread over it


@dataclass(frozen=True, eq=False)
class Ethogram:
    """`occurrences` follow the order of the recordings, and kind 0 takes the most time.

    `separation` says how well the kinds are told apart; it is 0 for one kind, and below 1.
    """

    model: StateModel
    occurrences: list[Occurrences]
    separation: float


@dataclass(frozen=True, eq=False)
class _Candidate:
    window: int
    blocks: Blocks
    axes: Floats
    clusters: Clusters
    separation: float
    is_textured: bool

    @property
    def merit(self) -> float:
        """The separation, over the share of time that is at least half a window from a change.

        The fewer the windows, the more of it may be luck.
        """
        changes = np.count_nonzero(np.diff(self.clusters.kinds))
        windows = len(self.clusters.kinds) / WINDOW
        return float(self.separation * (1 - (changes + 1) / windows) - _LUCK / np.sqrt(windows))


def find_states(
    recordings: Sequence[Floats],
    *,
    kinds: int | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    seed: int = 0,
) -> Ethogram:
    """Recordings are frames x the same columns, with NaN for what is missing or excluded.

    Lengths are in frames. The number of kinds and the minimum length, where absent, are those
    that separate best. There is one kind if no states explain the values better than noise does.
    There are fewer than `kinds` if the study is too short or too uniform to hold them.
    """
    if kinds is not None and kinds < 1:
        raise UsageError(f"--kinds: {kinds} is not a number of kinds. Give 1 or more.")
    if (
        not 1
        <= (1 if min_length is None else min_length)
        <= (np.inf if max_length is None else max_length)
    ):
        raise UsageError("--min-length must be at least one frame, and at most --max-length.")
    ordered = [recordings[at] for at in content_order(recordings)]
    with threadpool_limits(1):  # the same digits on any number of cores
        model, apart = _fit(ordered, kinds, min_length, max_length, seed)
    found = [model.decode(one) for one in recordings]
    starts, ends, labels = np.vstack([one.segments for one in found]).T
    frames = np.bincount(labels, ends - starts, model.kinds)
    order = np.argsort(-frames, kind="stable")
    model = replace(model, centres=model.centres[order[: np.count_nonzero(frames)]])
    if not frames.all():  # the scores change when a kind that was never found is dropped
        return Ethogram(model, [model.decode(one) for one in recordings], apart)
    for one in found:
        one.segments[:, 2] = np.argsort(order)[one.segments[:, 2]]
    return Ethogram(model, found, apart)


def _fit(
    recordings: Sequence[Floats], kinds: int | None, least: int | None, most: int | None, seed: int
) -> tuple[StateModel, float]:
    frames = sum(int(measured_frames(one).sum()) for one in recordings)
    windows = [max(least, WINDOW)] if least else _windows(frames, most, kinds or 2)
    textures = fit_textures(recordings, scales_within(windows[-1]), np.random.default_rng(seed))
    tried = [] if kinds == 1 else _candidates(textures, recordings, windows, kinds, seed)
    for one in sorted(tried, key=lambda one: (len(one.clusters.centres) != kinds, -one.merit)):
        found = one.clusters
        if (
            kinds
            or one.is_textured
            or predict_better(textures.channels, recordings, one.blocks, found.kinds)
        ):
            cost = found.switch_cost * one.window / WINDOW
            textures = textures.up_to(scales_within(one.window))
            least = least or min(one.window, max((most or frames) // 2, 1))
            return StateModel(textures, one.axes, found.centres, cost, least, most), max(
                one.separation, 0
            )
    textures = textures.up_to(1)
    axes = np.zeros((len(textures.usual), 1))
    return StateModel(textures, axes, np.zeros((1, 1)), 1.0, least or 1, most), 0.0


def _windows(frames: int, most: int | None, kinds: int) -> list[int]:
    """Lengths that double, as far as enough of them fit into the study."""
    longest = min(frames // max(_FEWEST_WINDOWS, 2 * kinds), (most or frames) // 2)
    if longest < _SHORTEST_WINDOW:
        return [WINDOW]
    return [_SHORTEST_WINDOW << step for step in range((longest // _SHORTEST_WINDOW).bit_length())]


def _candidates(
    textures: Textures,
    recordings: Sequence[Floats],
    windows: list[int],
    kinds: int | None,
    seed: int,
) -> Iterator[_Candidate]:
    """The best clustering for each length of window."""
    whole = None
    memory = level_memory(textures.channels, recordings, _stretches(recordings, 2)[0])
    for window in windows:
        hop, own = window / WINDOW, textures.up_to(scales_within(window))
        stretches, is_all = _stretches(recordings, hop)
        if is_all:  # longer windows need not describe the frames again
            whole = whole.halved() if whole else blocks_of(textures, recordings, stretches, hop)
        blocks = whole or blocks_of(own, recordings, stretches, hop)
        blocks = replace(blocks, features=blocks.features[:, : len(own.usual)])
        if len(blocks.spans) >= 2 * WINDOW:
            axes = slow_axes(blocks, memory / window)
            yield from _best_of(blocks, axes, own.channels.count, window, kinds, seed)


def _best_of(
    blocks: Blocks, axes: Floats, levels: int, window: int, kinds: int | None, seed: int
) -> Iterator[_Candidate]:
    """The clustering that separates best, unless all blocks are alike."""

    def projected(first: int) -> tuple[Floats, Floats]:
        points = blocks.features[:, first:] @ axes[first:].astype(np.float32)
        return points.astype(np.float64), windows_of(blocks, points).astype(np.float64)

    (points, means), recordings = projected(0), blocks.spans[:, 0]
    rng, room = np.random.default_rng(seed), len(points) // WINDOW
    tried = (
        [with_exactly(min(kinds, room), points, means, rng)]
        if kinds
        else list(merged_step_by_step(points, means, min(MOST_KINDS, room), rng))
    )
    scored = [
        (separation(points, means, one.kinds, recordings), one) for one in tried if one.kinds.any()
    ]
    if scored:
        apart, best = max(reversed(scored), key=lambda pair: pair[0].support)
        is_textured = differ_in_texture(
            windows_of(blocks, blocks.features[:, :levels]),
            separation(*projected(levels), best.kinds, recordings).value,
        )
        bare = replace(blocks, features=blocks.features[:, :0].copy())
        yield _Candidate(window, bare, axes, best, apart.value, is_textured)


def _stretches(recordings: Sequence[Floats], hop: float) -> tuple[Ints, bool]:
    """Rows of (recording, start, end) to fit on, and whether they hold every measured frame."""
    measured = [np.flatnonzero(measured_frames(one)) for one in recordings]
    is_all = sum(map(len, measured)) <= _MOST_BLOCKS * hop
    pieces = np.array(
        [
            (at, piece[0], piece[-1] + 1)
            for at, own in enumerate(measured)
            if len(own)
            for piece in np.array_split(
                own, 1 if is_all else -(-len(own) // int(_PIECE_BLOCKS * hop))
            )
        ]
    )
    if not is_all:
        wanted = int(np.ceil(len(pieces) * _MOST_BLOCKS * hop / sum(map(len, measured))))
        pieces = pieces[np.linspace(0, len(pieces) - 1, wanted).astype(int)]
    return pieces, is_all
