"""Fitting a codebook on recordings, and turning a recording into words with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.effort import each_of
from cedtool.core.errors import InputError
from cedtool.core.lazy_weights import made
from cedtool.core.recording import Recording
from cedtool.signal.axes import damped_axes
from cedtool.signal.calibration import Reference, anchors_of
from cedtool.signal.clustering import fit_centres
from cedtool.signal.column_scales import fit_scaling
from cedtool.signal.context import described, described_at, spread_floor
from cedtool.signal.faults import usable_columns
from cedtool.signal.phases import squared_distances
from cedtool.signal.stillness import usual_movement
from cedtool.signal.table import FeatureRows
from cedtool.words.codebook import Codebook
from cedtool.words.options import KERNELS
from cedtool.words.shapes import fit_shapes, shape_maker

CONTEXT_SHARE = 0.15  # of the minimum length

_ADAPTIVE_GAMMA = 3.3  # over the squared distance that reaches a fifth of the centres
_REACHED_SHARE = 0.19
POINTS_PER_WORD = 200
_IDLE_WEIGHT = 0.05  # of a still frame in the sample, where a lively one has about 1
_LIVELY = 0.3  # of the usual movement; a frame with this much counts half
_GRAIN = 2.0**-24  # features are rounded to this, so that equal frames get equal words


@dataclass(frozen=True)
class Recipe:
    """How to fit a codebook."""

    context_frames: int
    words: int = 64
    kernel: str = KERNELS[0]
    transitions: bool = False
    scaling: str = "group"
    seed: int = 0
    shapes: bool = False
    calibrates: bool = True


def fit_codebook(recordings: Sequence[Recording], recipe: Recipe) -> Codebook:
    """Fit on recordings with equal columns. Their order and names do not matter."""
    first = recordings[0]
    used = usable_columns([one.values for one in recordings])
    if not used.any():
        raise InputError(
            f"{first.where} and the other inputs have no column that holds data in all of them. "
            "Give recordings of the same channels."
        )
    tables = [
        FeatureRows.of(one.values, np.flatnonzero(used), recipe.context_frames)
        for one in recordings
    ]
    for recording, table in zip(recordings, tables, strict=True):
        if not table.present.any():
            raise InputError(
                f"{recording.where}: no frame has a value in every column. Leave out the sparse "
                "columns with --columns, or bridge longer gaps with --max-gap."
            )
    tables.sort(
        key=lambda table: (len(table), table[len(table) // 2 : len(table) // 2 + 64].tobytes())
    )

    rng = np.random.default_rng(recipe.seed)
    if recipe.shapes:
        return fit_shapes(
            first, [one[:] for one in tables], recipe.context_frames, recipe.words, rng
        )
    units, context = np.array(first.units)[used].tolist(), recipe.context_frames
    is_refined = context > 0 and recipe.scaling != "none"
    anchors = anchors_of(tables[-1], context) if is_refined and recipe.calibrates else None
    if anchors is not None:
        reference = Reference(anchors, units, context)
        tables[:-1] = map(reference.moved, tables, each_of(reference.move_for, tables[:-1]))
    share = POINTS_PER_WORD * recipe.words / sum(map(len, tables))
    offsets, scales = fit_scaling(tables, units, recipe.scaling)
    if is_refined:
        picks = _lively_sample([one.scaled(offsets, scales) for one in tables], context, share, rng)
    else:
        picks = [_spread_sample(table.present, share, rng) for table in tables]
    # A wide table's sample is large, so from here on it is changed in place.
    sample = np.empty((sum(map(len, picks)), 2 if context else 1, len(units)))
    ends = np.cumsum([len(pick) for pick in picks])
    for table, pick, own in zip(tables, picks, np.split(sample, ends[:-1]), strict=True):
        described_at(table.scaled(offsets, scales), context, pick, own.swapaxes(0, 1))
    floor = spread_floor(sample[:, 1]) if context else 1.0
    movement = _lengths(sample[:, 1]) if context else _step_lengths(tables, picks, scales)
    points, axes = _as_points(sample, floor), None
    if is_refined:
        middle = points.mean(axis=0)
        axes = damped_axes(np.subtract(points, middle, out=points))
        points = _rounded(np.add(points, middle, out=points)) @ axes
    centres = fit_centres(points, recipe.words, rng)
    distances = squared_distances(points, centres)
    centres = centres[_stillest_first(distances, movement)]
    gamma = _ADAPTIVE_GAMMA
    if recipe.kernel == "published":
        gamma = 1 / max(float(np.median(distances)), 1e-9)
    columns = np.array(first.columns)
    return Codebook(
        columns=tuple(columns[used].tolist()),
        unused_columns=tuple(columns[~used].tolist()),
        fps=first.clock.fps,
        offsets=offsets,
        scales=scales,
        context_frames=recipe.context_frames,
        spread_floor=floor,
        centres=centres,
        kernel=recipe.kernel,
        gamma=gamma,
        transitions=recipe.transitions,
        axes=axes,
        anchors=anchors,
        units=() if anchors is None else tuple(units),
    )


def table_for(recording: Recording, codebook: Codebook, calibrates: bool = True) -> FeatureRows:
    """The codebook's columns of a recording, calibrated if that clearly helps."""
    position = {name: index for index, name in enumerate(recording.columns)}
    columns = np.array([position[name] for name in codebook.columns])
    table = FeatureRows.of(recording.values, columns, codebook.context_frames)
    if codebook.anchors is None or not calibrates:
        return table
    return Reference(codebook.anchors, codebook.units, codebook.context_frames).calibrated(table)


def word_weights(
    table: FeatureRows, codebook: Codebook, frames_at_once: int | None = None
) -> Floats:
    """Frames x bins, NaN in frames that lack a value.

    With `frames_at_once`, the same weights are made only as they are asked for.
    """
    present, axes = table.present, codebook.axes
    if codebook.resting is not None:
        return made(shape_maker(table[:][:, 0], codebook), ~present, frames_at_once)
    table = table.scaled(codebook.offsets, codebook.scales)
    points = np.empty((len(table), codebook.centres.shape[1]))
    for frames, parts in described(table, codebook.context_frames):
        piece = _as_points(parts.swapaxes(0, 1).copy(), codebook.spread_floor)
        points[frames] = piece if axes is None else piece @ axes

    def make(frames: slice) -> Floats:
        own = slice(frames.start, frames.stop + codebook.transitions)
        weights = _observations(squared_distances(points[own], codebook.centres), codebook)
        weights[~present[own]] = np.nan
        if codebook.transitions:
            return _with_transitions(weights, present[own])[: frames.stop - frames.start]
        return weights

    return made(make, ~present, frames_at_once)


def _spread_sample(present: Bools, share: float, rng: np.random.Generator) -> Ints:
    """About `share` of the frames, one from each of equal stretches."""
    frames = np.flatnonzero(present)
    count = max(round(min(share, 1) * len(frames)), 1)
    edges = np.arange(count + 1) * len(frames) // count
    return np.asarray(frames[rng.integers(edges[:-1], edges[1:])])


def _lively_sample(
    tables: Sequence[FeatureRows], context: int, share: float, rng: np.random.Generator
) -> list[Ints]:
    """As `_spread_sample`, but still frames count for little, so that idle time takes few words."""

    def movement(one: FeatureRows) -> Floats:
        squares = [_lengths(parts[1]) ** 2 for _, parts in described(one, context)]
        return np.hstack(squares)[one.present]

    movements = each_of(movement, tables)
    knee = _LIVELY * usual_movement(np.hstack(movements))
    totals = [np.cumsum(_IDLE_WEIGHT + own / (own + knee)) for own in movements]
    per_weight = min(share, 1) * sum(map(len, totals)) / sum(own[-1] for own in totals)
    picks = []
    for table, own in zip(tables, totals, strict=True):
        count = max(round(per_weight * own[-1]), 1)
        places = (np.arange(count) + rng.uniform(0.01, 0.99, count)) * (own[-1] / count)
        picks.append(np.flatnonzero(table.present)[own.searchsorted(places)])
    return picks


def _as_points(parts: Floats, floor: float) -> Floats:
    """Turns frames x (level, spread) x columns, in place, into a point for each frame."""
    spreads = parts[:, 1:]
    np.log(np.add(spreads, floor, out=spreads), out=spreads)
    return _rounded(parts.reshape(len(parts), -1))


def _rounded(points: Floats) -> Floats:
    points /= _GRAIN
    np.rint(points, out=points)
    points *= _GRAIN
    return points


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _step_lengths(tables: Sequence[FeatureRows], picks: Sequence[Ints], scales: Floats) -> Floats:
    """The scaled change from the frame before each picked one."""
    steps = (
        table[some] / scales - table[(some - 1).clip(0)] / scales
        for table, pick in zip(tables, picks, strict=True)
        for some in np.array_split(pick, 16)
    )
    return np.hstack([_lengths(np.nan_to_num(some)) for some in steps])


def _stillest_first(distances: Floats, movement: Floats) -> Ints:
    """The centres in order of the mean movement of the points that are nearest to each."""
    nearest, count = distances.argmin(axis=1), distances.shape[1]
    sizes = np.bincount(nearest, minlength=count).clip(1)
    return np.argsort(np.bincount(nearest, movement, count) / sizes, kind="stable")


def _observations(distances: Floats, codebook: Codebook) -> Floats:
    if codebook.kernel == "hard":
        return np.asarray(np.arange(distances.shape[1]) == distances.argmin(axis=1)[:, None], float)
    if codebook.kernel == "published":
        return np.exp(-codebook.gamma * distances)
    distances -= distances.min(axis=1, keepdims=True)
    reached = round(_REACHED_SHARE * distances.shape[1]) or distances.shape[1] - 1
    distances *= -codebook.gamma / (np.partition(distances, reached)[:, reached, None] + 1e-9)
    weights = np.exp(distances, out=distances)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _with_transitions(seen: Floats, present: Bools) -> Floats:
    """Append each frame's outer product with the next; a frame with no next one takes itself."""
    frames = np.arange(len(seen))
    following = seen[frames + np.append(present[1:], False)]
    return np.hstack([seen, (seen[:, :, None] * following[:, None]).reshape(len(seen), -1)])
