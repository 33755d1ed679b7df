"""Tracked bodies made fit to be recognised: whole, with a head, and alike in every recording."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np

from cedtool.core.arrays import Floats, runs_of
from cedtool.core.clock import Clock
from cedtool.core.palette import PALETTE
from cedtool.core.recording import Recording
from cedtool.features.body_axes import lengths
from cedtool.features.point_pose import fixtures, steady_links
from cedtool.io.contents import Figure

# For the middle, the left and the right, or for individuals. The page has its own shade of a name.
TONES = ("ink", "blue", "orange", *PALETTE[2:5], PALETTE[6], PALETTE[1])
_SIDES = (
    re.compile(r"(?i:left)|^[lL](?![oe])|[_. -][lL]$"),
    re.compile(r"(?i:right)|^[rR](?!oot|ear$)|[_. -][rR]$"),
)
_HEADS = (re.compile("(?i)nose|snout|beak"), re.compile("(?i)(^|:|top.?|fore)head"))
_COORDINATE = re.compile(r"(.+?)[_. -]?([xyz])\s*(?:[(\[].*[)\]])?", re.IGNORECASE)
_FEWEST_JOINTS, _MOST_BODY_JOINTS = 6, 45  # more are a face, or hands
_STEADY = 0.1  # the length of a bone varies by less than this share
_USUAL_FPS = 30


@dataclass(eq=False)
class Body:
    """Points are frames x joints x (right, up), or x (right, up, towards the viewer).

    `sure` are those that were tracked well, and `guessed` also those that the tracker doubted.
    """

    name: str
    joints: tuple[str, ...]
    sure: Floats
    guessed: Floats
    bones: tuple[tuple[int, int], ...]
    head: int | None = None

    @property
    def trunk(self) -> list[tuple[int, int]]:
        """The bones that are not those of a tail."""
        return [
            one for one in self.bones if not all("tail" in self.joints[at].lower() for at in one)
        ]

    @property
    def sides(self) -> list[int]:
        """For each joint 1 (left), 2 (right) or 0, as far as pairs of names tell."""
        names = [name.rpartition(":")[2] for name in self.joints]
        left, right = (
            {side.sub("", name).lower(): at for at, name in enumerate(names) if side.search(name)}
            for side in _SIDES
        )
        sides = [0] * len(names)
        for part in left.keys() & right.keys():
            sides[left[part]], sides[right[part]] = 1, 2
        return sides


@dataclass(eq=False)
class Skeleton:
    """The bodies in one picture. If it `is_on_film`, their points are the pixels of its film."""

    bodies: list[Body]
    clock: Clock
    is_on_film: bool = False

    @property
    def fps(self) -> float:
        return self.clock.fps or _USUAL_FPS

    @cached_property
    def size(self) -> float:
        """How far one body typically extends; for single points, an eighth of their range."""
        some = [one.guessed[:: 1 + len(one.guessed) // 500] for one in self.bodies]
        extents = np.hstack([_extents(one) for one in some])
        if not (extents > 0).any():
            extents = _extents(np.hstack(some).swapaxes(0, 1)) / 8
        return float(np.median(extents[extents > 0])) if (extents > 0).any() else 1.0

    @cached_property
    def points(self) -> Floats:
        """Of all bodies, to be drawn. Flat pictures hide parts, so there short gaps are filled."""
        every = [one.guessed for one in self.bodies]
        if every[0].shape[2] == 2:
            every = [_filled(one, self.size, self.fps) for one in every]
        return np.hstack(every)

    @cached_property
    def is_sure(self) -> Floats:
        """Frames x joints, as 0 or 1."""
        return np.hstack([np.isfinite(one.sure[..., 0]) for one in self.bodies]).astype(np.float32)

    def tones(self) -> tuple[list[list[int]], dict[int, str]]:
        """The tone of each body's joints, and what the tones mean: individuals, or else sides."""
        if len(self.bodies) > 1:
            own = list(zip(cycle(range(1, len(TONES))), self.bodies, strict=False))
            return [[at] * len(one.joints) for at, one in own], {at: one.name for at, one in own}
        (body,) = self.bodies
        middle = 3 if body.sure.shape[2] == 2 else 0
        meanings = {middle: "middle", 1: "left", 2: "right"} if any(body.sides) else {}
        return [[side or middle for side in body.sides]], meanings


def skeleton_of(figures: Sequence[Figure], doubted: Sequence[Figure], clock: Clock) -> Skeleton:
    """`doubted` are the same figures with the points of low confidence too."""
    bodies, guesses, up = [], {one.individual: one for one in doubted}, figures[0].up
    for figure in figures:
        sure, guessed = figure.points, guesses.get(figure.individual, figure).points
        guessed = guessed if guessed.shape == sure.shape else sure
        if not up:  # the corners of an arena are no part of a body
            guessed = np.where(fixtures(sure)[:, None], np.nan, guessed)
        sure, guessed = (_upright(one, *up) if up else _as_seen(one) for one in (sure, guessed))
        bodies.append(Body(figure.individual, figure.names, sure, guessed, figure.bones))
    return Skeleton(bodies, clock)


def share_anatomy(skeletons: Iterable[Skeleton]) -> None:
    """Bodies with the same joints get one head, and one set of bones where files state none."""
    alike = defaultdict(list)
    for body in (one for skeleton in skeletons for one in skeleton.bodies):
        alike[frozenset(body.joints), body.sure.shape[2]].append(body)
    for bodies in alike.values():
        joints = bodies[0].joints
        samples = [
            one.guessed[:: 1 + len(one.guessed) // 200, list(map(one.joints.index, joints))]
            for one in bodies
        ]
        is_flat = bodies[0].sure.shape[2] == 2  # and so with few points, which would zigzag
        spine = [at for at, side in enumerate(bodies[0].sides) if is_flat and not side]
        bones = (
            steady_links(np.vstack(samples), spine) if not all(one.bones for one in bodies) else ()
        )
        head = _head_of(bodies) if len(joints) <= _MOST_BODY_JOINTS else None
        for one in bodies:
            own = list(map(one.joints.index, joints))
            one.bones = one.bones or tuple((own[a], own[b]) for a, b in bones)
            one.head = None if head is None else one.joints.index(head)


def _head_of(bodies: list[Body]) -> str | None:
    """By its name; or else, of a flat body, the joint that is furthest in front as it travels."""
    joints = bodies[0].joints
    if named := [name for pattern in _HEADS for name in joints if pattern.search(name)]:
        return named[0]
    if bodies[0].sure.shape[2] == 3:
        return None
    leads = np.zeros(len(joints))
    for body in bodies:
        points = body.guessed[:, list(map(body.joints.index, joints))]
        way = _middles(np.diff(points, axis=0))
        way /= lengths(way)[..., None] + np.finfo(float).tiny  # a jump counts as one step
        leads += np.nansum((points - _middles(points))[1:] * way, axis=(0, 2))
    return joints[int(leads.argmax())]


def _middles(points: Floats) -> Floats:
    """Frames x 1 x axes: the median of the joints that are there."""
    ranks = np.isfinite(points).sum(axis=1, keepdims=True) // 2
    return np.asarray(np.take_along_axis(np.sort(points, axis=1), ranks, axis=1))


def _extents(points: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(np.fmax.reduce(points, 1) - np.fmin.reduce(points, 1), 1))


def _filled(points: Floats, size: float, fps: float) -> Floats:
    """Without guesses that lie far from the body, and with the gaps filled that a search fills."""
    from cedtool.features.between import LONGEST_ABSENCE_S
    from cedtool.features.identities import completed

    is_near = lengths(points - _middles(points)) <= 1.5 * size
    filled = completed(np.where(is_near[..., None], points, np.nan))
    for joint, is_seen in enumerate(is_near.T):
        for start, end in runs_of(~is_seen).tolist():
            if end - start > LONGEST_ABSENCE_S * fps or not start or end == len(points):
                filled[start:end, joint] = np.nan
    return filled


def _upright(points: Floats, up_axis: int, up_sign: int) -> Floats:
    """Three-dimensional points turned, never mirrored, so that their second axis points up."""
    turned = points[..., [(up_axis - 1) % 3, up_axis, (up_axis + 1) % 3]]
    return np.asarray(turned * [up_sign, up_sign, 1])


def _as_seen(points: Floats) -> Floats:
    """Points whose y runs down, as a camera's does."""
    return np.asarray(points * [1, -1, -1][: points.shape[2]])


def skeleton_in(recording: Recording) -> Skeleton | None:
    """The body in a table, if its x, y and z columns are joints that keep their distances."""
    axes: dict[str, dict[str, int]] = defaultdict(dict)
    for index, column in enumerate(recording.columns):
        if parts := _COORDINATE.fullmatch(column):
            axes[parts[1]][parts[2].lower()] = index
    joints = {joint: [own[axis] for axis in "xyz"] for joint, own in axes.items() if len(own) == 3}
    if len(joints) < _FEWEST_JOINTS:
        return None
    points = recording.values[:, list(joints.values())]
    sample = points[:: 1 + len(points) // 2000]
    sample = sample[np.isfinite(sample).all(axis=(1, 2))]
    if len(sample) < 2 or not (bones := steady_links(sample)):
        return None
    one, other = np.transpose(bones)
    apart = lengths(sample[:, one] - sample[:, other])
    if not np.median(apart.std(axis=0) - _STEADY * apart.mean(axis=0)) < 0:
        return None
    _, along_y, along_z = np.ptp(sample, axis=1).mean(axis=0)
    points = _upright(points, 1 if along_y >= along_z else 2, 1)
    return Skeleton([Body("", tuple(joints), points, points, ())], recording.clock)
