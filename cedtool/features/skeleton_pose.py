"""The pose of a jointed skeleton, as its bones in the axes of its own trunk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.features.body_axes import body_axes, in_axes, lengths
from cedtool.features.travel import travel

_DIRECTIONS = ("left", "up", "front")
_NEGLIGIBLE = 1e-3  # of a leg's length
_SAMPLED_FRAMES = 2000


@dataclass(frozen=True)
class Trunk:
    """The (left, right) joints where the limbs begin, the bones of the body, and a leg's length.

    `bones` maps a joint to its parent.
    """

    hips: tuple[int, int]
    shoulders: tuple[int, int]
    bones: dict[int, int]
    leg_length: float

    def spine(self, points: Floats) -> Floats:
        """From the middle of the hips to the middle of the shoulders, in each frame."""
        return np.asarray((points[:, self.shoulders] - points[:, self.hips]).mean(axis=1))


def find_trunk(
    points: Floats, names: Sequence[str], edges: Sequence[tuple[int, int]]
) -> Trunk | None:
    """The trunk between the two longest pairs of limbs, which names such as LeftArm reveal.

    `edges` are (parent, child), parents first. None for a skeleton without two such pairs.
    """
    sample = points[:: 1 + len(points) // _SAMPLED_FRAMES]
    sample = sample[np.isfinite(sample).all(axis=(1, 2))]
    if not len(sample):
        return None

    def apart(one: int, other: int) -> float:
        return float(np.median(lengths(sample[:, one] - sample[:, other])))

    parents = {child: parent for parent, child in edges}
    bone_lengths = {child: apart(parent, child) for parent, child in edges}
    reach = [0.0] * len(names)  # along the longest chain of bones below each joint
    for parent, child in reversed(edges):
        reach[parent] = max(reach[parent], bone_lengths[child] + reach[child])

    limbs: list[tuple[int, int]] = []
    for left, right in _mirror_pairs(names):
        is_inside = not {start for start, _ in limbs}.isdisjoint(_lineage(left, parents))
        if not is_inside and apart(left, right) > _NEGLIGIBLE * reach[left] > 0:
            limbs.append((left, right))
    if len(limbs) < 2:
        return None
    longest = sorted(limbs, key=lambda pair: -reach[pair[0]])[:2]
    hips, shoulders = sorted(longest, key=lambda pair: len(_lineage(pair[0], parents)))
    # Joints outside the body, such as a root that stays on the floor, would give its place away.
    common = set.intersection(*(set(_lineage(joint, parents)) for joint in (*hips, *shoulders)))
    leg_length = (reach[hips[0]] + reach[hips[1]]) / 2
    bones = {
        joint: parents[joint]
        for joint in sorted(_below(max(common), edges), key=lambda joint: names[joint])
        if bone_lengths[joint] > _NEGLIGIBLE * leg_length
    }
    trunk = Trunk(hips, shoulders, bones, leg_length)
    return trunk if np.median(lengths(trunk.spine(sample))) > _NEGLIGIBLE * leg_length else None


def up_direction(spine: Floats) -> Floats:
    """The world axis, with its sign, that the spine most often follows. +Y is the usual one."""
    candidates = np.vstack([np.eye(3), -np.eye(3)])
    with np.errstate(invalid="ignore", divide="ignore"):
        cosines = spine @ candidates.T / lengths(spine)[:, None]
    votes = np.nansum(np.maximum(cosines, 0) ** 8, axis=0) * (1, 3, 1, 1, 1, 1)
    return np.asarray(candidates[votes.argmax()])


def skeleton_pose(
    points: Floats, names: Sequence[str], trunk: Trunk, joints: Sequence[int] | None, fps: float
) -> tuple[Floats, list[str]]:
    """Values in leg lengths, and their columns: the bone that ends at each joint.

    For the whole body (`joints` is None) they include the trunk's tilt and the hips' travel.
    """
    spine = trunk.spine(points)
    leftward = sum(points[:, a] - points[:, b] for a, b in (trunk.hips, trunk.shoulders))
    axes = body_axes(spine, np.asarray(leftward))[:, [1, 0, 2]] * [[1], [1], [-1]]
    ends = [joint for joint in trunk.bones if joints is None or joint in joints]
    vectors = (points[:, ends] - points[:, [trunk.bones[end] for end in ends]]) / trunk.leg_length
    labels = [names[end] for end in ends]
    if joints is None:
        vertical = np.broadcast_to(up_direction(spine) / 2, spine.shape)
        way = travel(points[:, trunk.hips].mean(axis=1), fps) / trunk.leg_length
        vectors = np.concatenate([vectors, vertical[:, None], way[:, None]], axis=1)
        labels += ["vertical", "travel"]
    columns = [f"{label}_{direction}" for label in labels for direction in _DIRECTIONS]
    return in_axes(vectors, axes).reshape(len(points), -1), columns


def _mirror_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """Joints whose names differ only in left and right, or in one l and r; in the tree's order."""
    index = {name.lower(): at for at, name in enumerate(names)}
    pairs = []
    for name, at in index.items():
        mirrors = (
            name[: side.start()] + {"left": "right", "l": "r"}[side[0]] + name[side.end() :]
            for side in re.finditer("left|l", name[:200])
        )
        if mirror := next(filter(index.__contains__, mirrors), None):
            pairs.append((at, index[mirror]))
    return pairs


def _lineage(joint: int, parents: dict[int, int]) -> list[int]:
    """A joint and all joints above it."""
    joints = [joint]
    while joints[-1] in parents:
        joints.append(parents[joints[-1]])
    return joints


def _below(joint: int, edges: Sequence[tuple[int, int]]) -> set[int]:
    joints = {joint}
    for parent, child in edges:
        if parent in joints:
            joints.add(child)
    return joints - {joint}
