"""A jointed figure and the actions it can do. Y is up and the figure faces +Z."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

# Joint: parent, and offset from it in centimetres. Parents come before their children.
SKELETON: dict[str, tuple[str | None, tuple[float, float, float]]] = {
    "hips": (None, (0, 0, 0)),
    "spine": ("hips", (0, 10, 0)),
    "head": ("spine", (0, 60, 0)),
    "left_shoulder": ("spine", (19, 40, 0)),
    "left_elbow": ("left_shoulder", (0, -29, 0)),
    "left_hand": ("left_elbow", (0, -30, 0)),
    "right_shoulder": ("spine", (-19, 40, 0)),
    "right_elbow": ("right_shoulder", (0, -29, 0)),
    "right_hand": ("right_elbow", (0, -30, 0)),
    "left_hip": ("hips", (10, -5, 0)),
    "left_knee": ("left_hip", (0, -44, 0)),
    "left_foot": ("left_knee", (0, -45, 0)),
    "right_hip": ("hips", (-10, -5, 0)),
    "right_knee": ("right_hip", (0, -44, 0)),
    "right_foot": ("right_knee", (0, -45, 0)),
}
JOINTS = list(SKELETON)

# Degrees about X (negative swings a limb forward), Y (twist) and Z (sideways), by joint.
Pose = dict[str, tuple[np.ndarray | float, np.ndarray | float, np.ndarray | float]]


def _rise(phase: np.ndarray) -> np.ndarray:
    """From 0 to 1 and back in one cycle."""
    return (1 - np.cos(phase)) / 2


def _walk(phase: np.ndarray) -> Pose:
    swing = np.sin(phase)
    return {
        "left_hip": (-8 - 32 * swing, 0, 0),
        "right_hip": (-8 + 32 * swing, 0, 0),
        "left_knee": (55 * _rise(phase + np.pi), 0, 0),
        "right_knee": (55 * _rise(phase), 0, 0),
        "left_shoulder": (35 * swing, 0, 0),
        "right_shoulder": (-35 * swing, 0, 0),
        "left_elbow": (-35, 0, 0),
        "right_elbow": (-35, 0, 0),
    }


def _wave(phase: np.ndarray) -> Pose:
    return {
        "right_shoulder": (-10, 0, -115 - 10 * np.sin(phase)),
        "right_elbow": (0, 0, -50 - 35 * np.sin(phase)),
    }


def _squat(phase: np.ndarray) -> Pose:
    depth = _rise(phase)
    pose: Pose = {"spine": (30 * depth, 0, 0)}
    for side, out in (("left", 1), ("right", -1)):
        pose[f"{side}_hip"] = (-85 * depth, 0, out * (5 + 15 * depth))
        pose[f"{side}_knee"] = (115 * depth, 0, 0)
        pose[f"{side}_shoulder"] = (-80 - 30 * depth, 0, 0)
    return pose


def _jumping_jacks(phase: np.ndarray) -> Pose:
    spread = _rise(phase)
    pose: Pose = {}
    for side, out in (("left", 1), ("right", -1)):
        pose[f"{side}_shoulder"] = (0, 0, out * (20 + 140 * spread))
        pose[f"{side}_hip"] = (0, 0, out * 24 * spread)
        pose[f"{side}_knee"] = (20 * _rise(2 * phase), 0, 0)
    return pose


def _punch(phase: np.ndarray) -> Pose:
    pose: Pose = {"spine": (8, -25 * np.sin(phase), 0)}
    for side, out in (("left", 1), ("right", -1)):
        reach = np.maximum(out * np.sin(phase), 0) ** 2
        pose[f"{side}_shoulder"] = (-35 - 60 * reach, 0, 0)
        pose[f"{side}_elbow"] = (-125 + 120 * reach, 0, 0)
        pose[f"{side}_hip"] = (-10 - out * 15, 0, out * 8)
        pose[f"{side}_knee"] = (20, 0, 0)
    return pose


def _kick(phase: np.ndarray) -> Pose:
    lift = _rise(phase)
    return {
        "spine": (-15 * lift, 0, 0),
        "right_hip": (-10 - 80 * lift, 0, -12 * lift),
        "right_knee": (70 * np.sin(phase) ** 2, 0, 0),
        "left_shoulder": (0, 0, 45),
        "right_shoulder": (0, 0, -45),
    }


def _bow(phase: np.ndarray) -> Pose:
    bend = 20 + 65 * _rise(phase)
    return {"spine": (bend, 0, 0), "left_shoulder": (-bend, 0, 0), "right_shoulder": (-bend, 0, 0)}


def _twist(phase: np.ndarray) -> Pose:
    return {
        "spine": (0, 55 * np.sin(phase), 0),
        "left_shoulder": (0, 0, 88),
        "right_shoulder": (0, 0, -88),
    }


def _side_bend(phase: np.ndarray) -> Pose:
    return {
        "spine": (0, 0, 32 * np.sin(phase)),
        "left_shoulder": (0, 0, 165),
        "right_shoulder": (0, 0, -165),
        "left_hip": (0, 0, 12),
        "right_hip": (0, 0, -12),
    }


# Action: its pose at each phase, and its usual cycles per second.
ACTIONS: dict[str, tuple[Callable[[np.ndarray], Pose], float]] = {
    "walk": (_walk, 0.95),
    "wave": (_wave, 1.4),
    "squat": (_squat, 0.55),
    "jumping_jacks": (_jumping_jacks, 0.9),
    "punch": (_punch, 0.8),
    "kick": (_kick, 0.7),
    "bow": (_bow, 0.5),
    "twist": (_twist, 0.6),
    "side_bend": (_side_bend, 0.5),
}


def perform(action: str, frames: int, fps: float, rng: np.random.Generator) -> np.ndarray:
    """Joint angles (frames x joints x 3) of one bout, with its own drifting pace and vigour."""
    pose_at, pace = ACTIONS[action]
    time_s = np.arange(frames) / fps
    drift = 1 + 0.1 * np.sin(time_s * rng.uniform(0.5, 1.2) + rng.uniform(0, 2 * np.pi))
    phase = 2 * np.pi * np.cumsum(pace * rng.uniform(0.8, 1.25) * drift) / fps
    angles = np.zeros((frames, len(JOINTS), 3))
    for joint, turns in pose_at(phase).items():
        for axis, degrees in enumerate(turns):
            angles[:, JOINTS.index(joint), axis] = degrees
    ease = _rise(np.pi * np.clip(np.minimum(time_s, time_s[::-1]) / 0.35, 0, 1))
    return angles * ease[:, None, None] * rng.uniform(0.93, 1.07)


def rotations(angles: np.ndarray, joint: str) -> Rotation:
    """A joint's rotation from its parent in each frame."""
    return Rotation.from_euler("ZYX", angles[:, JOINTS.index(joint), ::-1], degrees=True)


def positions(angles: np.ndarray) -> np.ndarray:
    """Joint positions in centimetres (frames x joints x 3), with the lower foot on the floor."""
    placed = np.zeros_like(angles)
    turned = {"hips": rotations(angles, "hips")}
    for index, (joint, (parent, offset)) in enumerate(SKELETON.items()):
        if parent is not None:
            placed[:, index] = placed[:, JOINTS.index(parent)] + turned[parent].apply(offset)
            turned[joint] = turned[parent] * rotations(angles, joint)
    feet = placed[:, [JOINTS.index("left_foot"), JOINTS.index("right_foot")], 1]
    placed[:, :, 1] -= feet.min(axis=1, keepdims=True)
    return placed
