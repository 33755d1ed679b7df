"""From a sample of a study to a model of its states."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort, in_parallel
from cedtool.signal.phases import squared_distances
from cedtool.signal.texture_blocks import TextureBlocks, blocks_of
from cedtool.signal.textures import Textures, fit_textures, scales_within
from cedtool.states.axes import level_memory
from cedtool.states.choice import SlowView, StateDivision, chosen, divisions_of
from cedtool.states.clusters import Clusters, merged, refined, stabilities
from cedtool.states.model import StateModel
from cedtool.states.null import is_more_than_noise
from cedtool.states.sample import Sample
from cedtool.states.tuning import WINDOW, StateTuning

_PIECE_WINDOWS, _FEWEST_PIECES = 16, 16  # a long study is fitted on pieces spread over it
_EXCERPT, _EXCERPT_VALUES = 2048, 1 << 20  # by which the textures are scaled
_IDLE_WINDOWS, _MOST_IDLE = 4, 64  # that are read of an idle stretch, and the stretches
_COARSER = 3
_UNLIMITED = 1 << 62


class StatesFit(NamedTuple):
    model: StateModel
    separation: float
    stability: Floats


def fit_states(
    sample: Sample,
    kinds: int | None,
    least: int | None,
    most: int | None,
    threads: int,
    tuning: StateTuning,
) -> StatesFit:
    for windows in _windows(sample, kinds or 2, least, most, tuning):
        textures, divisions = _divided(sample, windows, kinds, threads, tuning)
        if best := _real(divisions, sample, textures, kinds, tuning):
            break
    if best:
        view, clusters = best.view, best.clusters
    elif divisions and sample.idle:
        view = divisions[0].view
        clusters = refined(view.points, view.windows, view.points.mean(axis=0)[None], tuning)
    else:
        model = StateModel.of_one_kind(sample.step, sample.scaling, textures, least or 1, most)
        return StatesFit(model, 0.0, np.ones(1))
    textures = textures.up_to(scales_within(tuning.filter_span * view.window))
    centres, stability = _with_idle(sample, textures, view, clusters, kinds, tuning)
    frames = view.window * sample.step
    least = least or min(frames, max((most or _UNLIMITED) // 2, 1))
    cost = tuning.switch_cost * clusters.misfit * frames
    model = StateModel(sample.step, sample.scaling, textures, view.axes, centres, cost, least, most)
    return StatesFit(model, max(float(np.prod(best.separation)), 0) if best else 0.0, stability)


def _windows(
    sample: Sample, kinds: int, least: int | None, most: int | None, tuning: StateTuning
) -> Iterator[list[int]]:
    """The lengths of window to choose among, and then those to try if they hold only noise."""
    frames = sample.frames if sample.frames <= tuning.most_frames else tuning.most_frames // 16
    longest = min(
        frames // max(tuning.fewest_windows, 2 * kinds),
        max(map(len, sample.active)) // 2,
        (most or _UNLIMITED) // sample.step // 2,
    )
    first = max(least // sample.step, WINDOW) if least else tuning.shortest_window
    doubling = [first << times for times in range((longest // first).bit_length())]
    if not least:
        yield doubling or [WINDOW]
        return
    yield [first]
    if doubling[2:]:
        yield doubling[2:5]


def _divided(
    sample: Sample, windows: Sequence[int], kinds: int | None, threads: int, tuning: StateTuning
) -> tuple[Textures, list[StateDivision]]:
    frames = max(_EXCERPT_VALUES // max(len(sample.scaling.used), 8), 8 * _EXCERPT)
    pieces = sample.stretches(_EXCERPT, frames).tolist()
    excerpts = [sample.active[at][start:end] for at, start, end in pieces]
    scales = scales_within(tuning.filter_span * windows[-1])
    textures = fit_textures(excerpts, scales)
    if kinds == 1:
        return textures, []
    memory = level_memory(textures.channels, excerpts)

    def divide(task: tuple[int, TextureBlocks], effort: Effort) -> list[StateDivision]:
        divisions = divisions_of(SlowView.of(*task, sample.sources, memory, tuning), kinds, tuning)
        effort.on_match(1)
        return divisions

    with progress.task("Finding states", 2 * len(windows)) as advance:
        effort = Effort(threads, on_match=advance)
        each = in_parallel(divide, _in_blocks(sample, textures, windows, effort, tuning), effort)
    return textures, [one for own in each for one in own]


def _real(
    divisions: list[StateDivision],
    sample: Sample,
    textures: Textures,
    kinds: int | None,
    tuning: StateTuning,
) -> StateDivision | None:
    """The chosen division. If that is no more than noise, the choice among the other windows."""
    if kinds and divisions:
        reached = max(len(one.clusters.centres) for one in divisions)
        return chosen([one for one in divisions if len(one.clusters.centres) == reached], tuning)
    while divisions:
        best = chosen(divisions, tuning)
        # A state too many costs evidence, so the next coarser divisions are tried too.
        own = [one for one in divisions if one.view is best.view]
        for one in own[own.index(best) :][:_COARSER]:
            if is_more_than_noise(one, textures.channels, sample.active, tuning):
                return one
        divisions = [one for one in divisions if one.view is not best.view]
    return None


def _in_blocks(
    sample: Sample, textures: Textures, windows: Sequence[int], effort: Effort, tuning: StateTuning
) -> list[tuple[int, TextureBlocks]]:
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
    view: SlowView,
    clusters: Clusters,
    kinds: int | None,
    tuning: StateTuning,
) -> tuple[Floats, Floats]:
    """The centres, with more for the idle stretches that none is near, and their stabilities."""
    points, windows, labels, centres = view.points, view.windows, clusters.kinds, clusters.centres
    is_early = np.arange(len(points)) < len(points) // 2
    if idle := sample.idle[:: len(sample.idle) // _MOST_IDLE + 1]:
        middles = np.array([len(one) // 2 for one in idle])
        reaches = np.minimum(_IDLE_WINDOWS * view.window // 2, middles // 2)
        stretches = np.column_stack([np.arange(len(idle)), middles - reaches, middles + reaches])
        blocks = blocks_of(textures, idle, stretches, view.window / WINDOW, view.axes)
        own = blocks.smoothed(blocks.features, _IDLE_WINDOWS * WINDOW).astype(np.float64)
        for point in own[blocks.firsts[:-1], None]:
            if squared_distances(point, centres).min() > tuning.new_kind * clusters.misfit:
                centres = np.vstack([centres, point])
        labels = np.append(labels, squared_distances(own, centres).argmin(axis=1))
        points, windows = np.vstack([points, own]), np.vstack([windows, own])
        is_early = np.append(is_early, np.arange(len(own)) < len(own) // 2)
        if len(centres) > (most := kinds or tuning.most_kinds):
            centres = merged(centres, np.bincount(labels).astype(np.float64), most)[0]
            labels = squared_distances(windows, centres).argmin(axis=1)
    stability = np.zeros(len(centres))
    used, labels = np.unique(labels, return_inverse=True)
    stability[used] = stabilities(points, windows, labels, is_early, tuning)
    return centres, stability
