"""An ethogram without labels: the states of a study, and the state of every measured frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core import progress
from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort, in_parallel, in_turn
from cedtool.core.errors import InputError, UsageError
from cedtool.signal.phases import squared_distances
from cedtool.signal.scaling import content_order
from cedtool.signal.texture_blocks import Blocks, blocks_of
from cedtool.signal.textures import Textures, fit_textures, scales_within
from cedtool.states.axes import level_memory
from cedtool.states.choice import Division, View, divisions_of, ranked
from cedtool.states.clusters import Clusters, merged, refined, stabilities
from cedtool.states.model import Occurrences, StateModel
from cedtool.states.null import is_more_than_noise
from cedtool.states.sample import Sample
from cedtool.states.tuning import WINDOW, Tuning

_PIECE_WINDOWS, _FEWEST_PIECES = 16, 16  # a long study is fitted on pieces spread over it
_EXCERPT, _EXCERPT_VALUES = 2048, 1 << 20  # by which the textures are scaled
_IDLE_WINDOWS, _MOST_IDLE = 4, 64  # read of each idle stretch, and of so many


@dataclass(frozen=True, eq=False)
class Ethogram:
    """`occurrences` follow the order of the recordings, and kind 0 takes the most time.

    `separation` says how well the kinds are told apart; it is 0 for one kind, and below 1.
    `stability` is, for each kind, the F1 with which one half of the study finds it in the other.
    """

    model: StateModel
    occurrences: list[Occurrences]
    separation: float
    stability: Floats


def find_states(
    recordings: Sequence[Floats],
    units: Sequence[str] | None = None,
    *,
    kinds: int | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    threads: int = 1,
    tuning: Tuning | None = None,
) -> Ethogram:
    """Recordings are frames x the same columns, with NaN for what is missing or excluded.

    Lengths are in frames. The number of kinds and the minimum length, where absent, are those
    that separate best. There is one kind if no states explain the values better than noise does.
    There are fewer than `kinds` if the study is too short or too uniform to hold them.
    """
    if kinds is not None and kinds < 1:
        raise UsageError(f"--kinds: {kinds} is not a number of kinds. Give 1 or more.")
    if not 1 <= (1 if min_length is None else min_length) <= (max_length or np.inf):
        raise UsageError("--min-length must be at least one frame, and at most --max-length.")
    tuning, units = tuning or Tuning(), units or [""] * recordings[0].shape[1]
    with threadpool_limits(1):  # the same digits on any number of cores
        ordered = [recordings[at] for at in content_order(recordings)]
        sample = Sample.of(ordered, units, min_length, tuning)
        if not sample.active:
            raise InputError(
                "No frame has a value. Check the inputs, and what is excluded from them."
            )
        model, apart, stability = _fit(sample, kinds, min_length, max_length, threads, tuning)
        found = _decoded(model, recordings, threads)
        starts, ends, labels = np.vstack([one.segments for one in found]).T
        frames = np.bincount(labels, ends - starts, model.kinds)
        order = np.argsort(-frames, kind="stable")
        kept = order[: np.count_nonzero(frames)]
        model = replace(model, centres=model.centres[kept])
        if frames.all():
            for one in found:
                one.segments[:, 2] = np.argsort(order)[one.segments[:, 2]]
        else:  # the scores change when a kind that was never found is dropped
            found = _decoded(model, recordings, threads)
    return Ethogram(model, found, apart, stability[kept])


def _decoded(model: StateModel, recordings: Sequence[Floats], threads: int) -> list[Occurrences]:
    lengths = [len(one) for one in recordings]
    each = in_parallel if 2 * threads * max(lengths) <= sum(lengths) else in_turn
    with progress.task("Labelling frames", sum(lengths)) as advance:
        return each(model.decode, recordings, Effort(threads, on_match=advance))


def _fit(
    sample: Sample,
    kinds: int | None,
    least: int | None,
    most: int | None,
    threads: int,
    tuning: Tuning,
) -> tuple[StateModel, float, Floats]:
    """The model, its separation and its kinds' stabilities."""
    windows = _windows(sample, kinds or 2, least, most, tuning)
    width = len(sample.scaling.used)
    pieces = sample.stretches(_EXCERPT, max(_EXCERPT_VALUES // max(width, 8), 8 * _EXCERPT))
    excerpts = [sample.active[at][start:end] for at, start, end in pieces.tolist()]
    scales = scales_within(tuning.filter_span * windows[-1])
    textures = fit_textures(excerpts, scales, np.random.default_rng(0))  # one bank of filters
    memory = level_memory(textures.channels, excerpts)

    def divide(task: tuple[int, Blocks], effort: Effort) -> tuple[View, list[Division]]:
        view = View.of(*task, sample.sources, memory, tuning)
        divisions = divisions_of(view, kinds, tuning)
        effort.on_match(1)
        return view, divisions

    with progress.task("Finding states", 2 * len(windows)) as advance:
        effort = Effort(threads, on_match=advance)
        tasks = [] if kinds == 1 else _in_blocks(sample, textures, windows, effort, tuning)
        tried = in_parallel(divide, tasks, effort)
    model = StateModel.of_one_kind(sample.step, sample.scaling, textures, least or 1, most)
    if not tried:
        return model, 0.0, np.ones(1)
    best = next(
        (
            one
            for one in ranked([divisions for _, divisions in tried], kinds, tuning)
            if kinds or is_more_than_noise(one, textures.channels, sample.active, tuning)
        ),
        None,
    )
    view = best.view if best else tried[0][0]
    if best is None and not sample.idle:
        return model, 0.0, np.ones(1)
    middle = view.points.mean(axis=0)[None]
    clusters = best.clusters if best else refined(view.points, view.windows, middle, tuning)
    textures = textures.up_to(scales_within(tuning.filter_span * view.window))
    centres, stability = _with_idle(sample, textures, view, clusters, kinds, tuning)
    least = least or min(view.window * sample.step, max((most or 1 << 62) // 2, 1))
    cost = tuning.switch_cost * clusters.misfit * view.window * sample.step
    model = replace(model, textures=textures, axes=view.axes, centres=centres)
    model = replace(model, switch_cost=cost, min_length=least)
    return model, max(float(np.prod(best.separation)), 0) if best else 0.0, stability


def _windows(
    sample: Sample, kinds: int, least: int | None, most: int | None, tuning: Tuning
) -> list[int]:
    """That of the minimum length, or lengths that double as far as enough of them fit."""
    if least:
        return [max(least // sample.step, WINDOW)]
    frames = sample.frames if sample.frames <= tuning.most_frames else tuning.most_frames // 16
    longest = min(
        frames // max(tuning.fewest_windows, 2 * kinds),
        max(map(len, sample.active)) // 2,
        (most or 1 << 62) // sample.step // 2,
    )
    count = (longest // tuning.shortest_window).bit_length()
    return [tuning.shortest_window << times for times in range(count)] or [WINDOW]


def _in_blocks(
    sample: Sample, textures: Textures, windows: Sequence[int], effort: Effort, tuning: Tuning
) -> list[tuple[int, Blocks]]:
    """For each window that the study has room for. A long one need not describe frames again."""
    found, whole = [], None
    for window in windows:
        hop, own = window / WINDOW, textures.up_to(scales_within(tuning.filter_span * window))
        most = max(tuning.most_frames, _FEWEST_PIECES * _PIECE_WINDOWS * window)
        is_last = tuning.most_blocks * hop >= min(sample.frames, most)
        if whole is None:
            size = _PIECE_WINDOWS * (windows[-1] if is_last else window)
            stretches = sample.stretches(size, min(tuning.most_blocks * hop, most))
            blocks = blocks_of(
                textures if is_last else own, sample.active, stretches, hop, None, effort
            )
        else:
            blocks = whole.halved()
        whole = blocks if is_last else None
        if len(blocks.spans) >= 2 * WINDOW:
            found.append((window, replace(blocks, features=blocks.features[:, : len(own.usual)])))
        effort.on_match(1)
    return found


def _with_idle(
    sample: Sample,
    textures: Textures,
    view: View,
    clusters: Clusters,
    kinds: int | None,
    tuning: Tuning,
) -> tuple[Floats, Floats]:
    """The centres, with further ones for idle stretches that none is near, and their stabilities."""
    points, windows, labels, centres = view.points, view.windows, clusters.kinds, clusters.centres
    is_early = np.arange(len(points)) < len(points) // 2
    idle = sample.idle[:: len(sample.idle) // _MOST_IDLE + 1]
    if idle:
        reach = _IDLE_WINDOWS * view.window // 2
        middles: Ints = np.array([len(one) // 2 for one in idle])
        reaches = np.minimum(reach, middles // 2)
        stretches = np.column_stack([np.arange(len(idle)), middles - reaches, middles + reaches])
        blocks = blocks_of(textures, idle, stretches, view.window / WINDOW, view.axes)
        own = blocks.smoothed(blocks.features, _IDLE_WINDOWS * WINDOW).astype(np.float64)
        for point in own[blocks.firsts[:-1]]:
            if squared_distances(point[None], centres).min() > _NEW_KIND * clusters.misfit:
                centres = np.vstack([centres, point])
        most = kinds or tuning.most_kinds
        labels = np.append(labels, squared_distances(own, centres).argmin(axis=1))
        points, windows = np.vstack([points, own]), np.vstack([windows, own])
        is_early = np.append(is_early, np.arange(len(own)) < len(own) // 2)
        if len(centres) > most:
            centres = merged(centres, np.bincount(labels).astype(np.float64), most)[0]
            labels = squared_distances(windows, centres).argmin(axis=1)
    stability = np.zeros(len(centres))
    used, labels = np.unique(labels, return_inverse=True)
    stability[used] = stabilities(points, windows, labels, is_early, tuning)
    return centres, stability


_NEW_KIND = 2.0
