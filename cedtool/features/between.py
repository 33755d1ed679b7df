"""One table of features for a group: how its members stand to each other, and what each does.

Each individual is measured against its nearest neighbour. A measure then gives two columns, its
mean over the lower and over the upper half of the group: for a pair, the smaller and the larger
value. So the columns depend on the names of the parts alone, and not on who is who.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, runs_of
from cedtool.features.body_axes import lengths
from cedtool.features.gaps import mean_of_known
from cedtool.features.identities import completed, relinked
from cedtool.features.point_pose import fixtures
from cedtool.features.travel import travel

LONGEST_ABSENCE_S = 3.0
"""Trackers lose an animal that another one covers; it is taken to be there for this long."""

_CHUNK, _SIZE_FRAMES = 8192, 20_000
_MOST_PARTS = 17  # with columns of their own
_RARE = 0.1  # a part that is seen in less of the time is left out
_TOUCHING = 0.25  # body sizes: added to a distance before its logarithm
_JITTER = 0.05  # body sizes in a quarter of a second: added to a speed before its logarithm

# The unit of each measure. Those of the last group have a pair of columns for each part.
_OF_A_POINT = {
    "distance": "log distance",
    "speed": "log speed",
    "speed_difference": "log speed",
    "approach": "log speed",
    "bearing": "cosine",
    "same_course": "cosine",
}
_OF_A_BODY = {
    "gap": "log distance",
    "relative_speed": "log speed",
    "alignment": "cosine",
    "spread": "body size",
    "hidden": "share",  # of its parts; animals that wrestle hide each other
}
_OF_A_PART = {
    "distance": "log distance",  # to the neighbour's centre; a gap is to its nearest part
    "gap": "log distance",
    "facing": "body size",
    "reach": "body size",
    "leading": "log speed",  # how far the body moves with this part in front
    "speed": "log speed",
}


@dataclass(frozen=True, eq=False)
class GroupFeatures:
    """Frames x columns, with NaN for what could not be measured. `rare` parts are not used."""

    values: Floats
    columns: tuple[str, ...]
    units: tuple[str, ...]
    rare: tuple[str, ...]


def group_features(
    individuals: Sequence[Floats],
    names: Sequence[str],
    fps: float,
    longest_absence: int | None = None,
) -> GroupFeatures:
    """Each individual is frames x parts x 2 or 3, on the same frames and with the parts `names`.

    Lengths are in body sizes or, with one point each, in the spread of the places visited. An
    individual that is out of view for over `longest_absence` frames does not count meanwhile.
    """
    if len(individuals) < 2:
        raise ValueError("Features between individuals need at least two of them.")
    if longest_absence is None:
        longest_absence = round(LONGEST_ABSENCE_S * fps)
    seen = np.sum([np.isfinite(one[..., 0]).sum(axis=0) for one in individuals], axis=0)
    usable, units, frames = seen > _RARE * seen.max(), _units(names), len(individuals[0])
    values = np.full((frames, len(units), 2), np.nan)
    if usable.any():
        points, hidden = _in_body_sizes(individuals, usable, longest_absence)
        margin = int(fps) + 1  # more than a speed reaches
        for start in range(0, frames, _CHUNK):
            first = max(start - margin, 0)
            chunk = slice(first, start + _CHUNK + margin)
            measured = _measures(points[chunk], list(compress(names, usable)), fps)
            measured["hidden"] = hidden[chunk]
            for column, name in enumerate(units):
                if name in measured:
                    own = measured[name][start - first :][:_CHUNK]
                    values[start : start + _CHUNK, column] = _halves(own)
    return GroupFeatures(
        values.reshape(frames, 2 * len(units)),
        tuple(f"{name}_{half}" for name in units for half in ("low", "high")),
        tuple(unit for unit in units.values() for _ in range(2)),
        tuple(compress(names, ~usable)),
    )


def centre_of(body: Floats) -> Floats:
    """Frames x 1 x axes. It does not jump when a part is hidden, and fixed points do not count."""
    body = body[:, ~fixtures(body)]
    is_absent = np.isnan(mean_of_known(body, axis=1))
    return np.where(is_absent, np.nan, mean_of_known(completed(body), axis=1))[:, None]


def _units(names: Sequence[str]) -> dict[str, str]:
    """The measures that a group with these parts has, and their units."""
    if len(names) == 1:
        return _OF_A_POINT
    parts = sorted(names, key=str.lower)[:: -(-len(names) // _MOST_PARTS)]
    own = {f"{part}.{name}": unit for name, unit in _OF_A_PART.items() for part in parts}
    return _OF_A_POINT | _OF_A_BODY | own


def _in_body_sizes(
    individuals: Sequence[Floats], usable: Bools, longest_absence: int
) -> tuple[Floats, Floats]:
    """Frames x individuals x usable parts x axes, and the share of the parts that is estimated.

    An individual is either whole or absent.
    """
    points = relinked(np.stack([one[:, usable] for one in individuals], axis=1, dtype=np.float64))
    hidden = np.isnan(points[..., 0]).mean(axis=2)
    present = _present(hidden < 1, longest_absence)
    for one in range(points.shape[1]):
        points[:, one] = completed(points[:, one])
    points[~present] = hidden[~present] = np.nan
    points /= _size(points[:: 1 + len(points) // _SIZE_FRAMES])
    return points, hidden


def _present(seen: Bools, longest_absence: int) -> Bools:
    """Frames x individuals: in view, or out of it only briefly."""
    present = seen.copy()
    for own in present.T:
        for start, end in runs_of(~own):
            own[start:end] = start > 0 and end < len(own) and end - start <= longest_absence
    return present


def _measures(points: Floats, names: Sequence[str], fps: float) -> dict[str, Floats]:
    """Frames x individuals for each measure."""
    centres = mean_of_known(points, axis=2)
    nearest = np.arange(len(points))[:, None], _nearest(centres)
    alone = np.isnan(centres[..., 0]).sum(axis=1) >= points.shape[1] - 1

    def of_neighbour(series: Floats) -> Floats:
        theirs = series[nearest]
        theirs[alone] = np.nan
        return theirs

    ways, line = travel(points, fps), of_neighbour(centres) - centres
    way, distance = mean_of_known(ways, axis=2), lengths(line)
    towards = line / np.maximum(distance, 1e-9)[..., None]
    # A course fades out as its speed sinks into the jitter.
    course = way / (lengths(way) + _JITTER)[..., None]
    measures = {
        "distance": np.log(distance + _TOUCHING),
        "speed": _log_speed(lengths(way)),
        "speed_difference": _log_speed(lengths(way - of_neighbour(way))),
        "approach": np.arcsinh(np.vecdot(way, towards) / (2 * _JITTER)),
        "bearing": np.vecdot(course, towards),
        "same_course": np.vecdot(course, of_neighbour(course)),
    }
    if len(names) == 1:
        return measures
    offsets, others = points - centres[:, :, None], of_neighbour(points)
    shape = np.nan_to_num(offsets).reshape(*centres.shape[:2], -1)
    shape /= np.maximum(lengths(shape), 1e-9)[..., None]
    shape[np.isnan(centres[..., 0])] = np.nan
    gaps = np.full(points.shape[:3], np.nan)
    for part in range(len(names)):
        gaps = np.fmin(gaps, lengths(points - others[:, :, [part]]))
    measures |= {
        "gap": np.log(np.fmin.reduce(gaps, axis=2) + _TOUCHING),
        "relative_speed": _log_speed(mean_of_known(lengths(ways - way[:, :, None]), axis=2)),
        "alignment": np.vecdot(shape, of_neighbour(shape)),
        "spread": np.sqrt(mean_of_known(lengths(offsets) ** 2, axis=2)),
    }
    by_part = {
        "distance": np.log(lengths(offsets - line[:, :, None]) + _TOUCHING),
        "leading": np.arcsinh(np.vecdot(offsets, way[:, :, None]) / (2 * _JITTER)),
        "gap": np.log(gaps + _TOUCHING),
        "facing": np.vecdot(offsets, towards[:, :, None]),
        "reach": lengths(offsets),
        "speed": _log_speed(lengths(ways)),
    }
    return measures | {
        f"{part}.{name}": series[:, :, at]
        for name, series in by_part.items()
        for at, part in enumerate(names)
    }


def _size(points: Floats) -> float:
    """Twice the usual spread of a body's parts or, for lone points, half that of their places."""
    centres = mean_of_known(points, axis=2)
    if points.shape[2] > 1:
        spreads = 2 * np.sqrt(mean_of_known(lengths(points - centres[:, :, None]) ** 2, axis=2))
    else:
        spreads = lengths(centres - mean_of_known(centres.reshape(-1, points.shape[3]), axis=0)) / 2
    spreads = spreads[spreads > 0]
    return float(np.median(spreads)) if len(spreads) else 1.0


def _nearest(centres: Floats) -> Ints:
    nearest = np.empty(centres.shape[:2], np.int64)
    for one in range(centres.shape[1]):
        apart = np.nan_to_num(lengths(centres - centres[:, [one]]), nan=np.inf)
        apart[:, one] = np.inf
        nearest[:, one] = apart.argmin(axis=1)
    return nearest


def _halves(series: Floats) -> Floats:
    """Frames x 2: the means of the lower and the upper half of the values that each frame has."""
    ranked, ranks = np.sort(series, axis=1), np.arange(series.shape[1])
    count = (~np.isnan(series)).sum(axis=1, keepdims=True)
    halves = (2 * ranks < count, 2 * ranks >= count - 1)
    return np.column_stack(
        [mean_of_known(np.where(half, ranked, np.nan), axis=1) for half in halves]
    )


def _log_speed(way: Floats) -> Floats:
    return np.asarray(np.log(way + _JITTER))
