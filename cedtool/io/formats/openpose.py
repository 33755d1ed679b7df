"""OpenPose's folder, with a JSON file for each frame: x, y and a confidence for each point."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.columns import some_of
from cedtool.core.errors import InputError
from cedtool.io.files import refusing
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.following import tracks_of
from cedtool.io.keypoints.timing import stride_of
from cedtool.io.keypoints.tracks import Capture, PointTrack, blank_placeholders, check_size
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_FILE = re.compile(r"(?!\.)(?P<video>.*?)(?P<frame>\d{1,12})(_keypoints)?\.json")
_ARMS = "Nose Neck RShoulder RElbow RWrist LShoulder LElbow LWrist"
_LEGS = "RHip RKnee RAnkle LHip LKnee LAnkle"
_BODIES = (  # the models BODY_25, COCO and MPI
    f"{_ARMS} MidHip {_LEGS} REye LEye REar LEar LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel",
    f"{_ARMS} {_LEGS} REye LEye REar LEar",
    f"{_ARMS.replace('Nose', 'Head')} {_LEGS} Chest",
)
_NAMES = {len(names): names for names in map(str.split, _BODIES)}
_GROUPS = {"pose": "point", "hand_left": "left_hand", "hand_right": "right_hand", "face": "face"}
_BAD_FRAME = (
    "this frame is truncated, or is not OpenPose's JSON. Delete it, and it will count as missing."
)


def recognises(file: Preview) -> bool:
    first = next((one for one in file.path.iterdir() if _FILE.fullmatch(one.name)), None)
    return first is not None and first.is_file() and Preview(first).has('"people"')


def read(file: Preview, options: ReadOptions) -> Bodies:
    folder = file.path
    files = {path: match for path in folder.iterdir() if (match := _FILE.fullmatch(path.name))}
    if len(videos := sorted({match["video"] for match in files.values()})) > 1:
        raise InputError(
            f"{folder}: it holds the frames of several videos: {some_of(videos)}. "
            "Give each a folder."
        )
    by_frame = {int(match["frame"]): path for path, match in files.items()}
    listed = np.array(sorted(by_frame))
    people = [(frame, one) for frame in listed.tolist() for one in _people(by_frame[frame])]
    keys = {key for _, one in people for key in one if one[key]}
    sizes, blocks = {}, []
    fault = "its frames differ in their points. Run OpenPose again."
    with refusing(folder, fault, ValueError, TypeError, OverflowError):
        for group in _GROUPS:  # before version 1.3 of OpenPose, the keys lack `_2d`
            key = next(iter(keys & {f"{group}_keypoints_2d", f"{group}_keypoints"}), None)
            lists = [one.get(key) or () for _, one in people] if key else []
            sizes[group] = max(map(len, lists), default=0) // 3
            if sizes[group]:
                check_size(folder, len(people), sum(sizes.values()))
                unseen = [0] * 3 * sizes[group]
                blocks.append(np.array([own or unseen for own in lists], float))
        check_size(folder, len(listed), len(blocks))
        scored = np.hstack(blocks).reshape(len(people), -1, 3)
    points = blank_placeholders(scored[..., :2].copy())
    points[(scored[..., 2] <= 0) | (scored[..., 2] < (options.min_confidence or 0))] = np.nan
    names = [f"{_GROUPS[group]}_{at}" for group, size in sizes.items() for at in range(size)]
    names[: sizes["pose"]] = _NAMES.get(sizes["pose"], names[: sizes["pose"]])

    stride = stride_of(listed)
    rows = PointTrack("", np.array([frame for frame, _ in people]) // stride, points, tuple(names))
    tracks = tracks_of(folder, rows, np.zeros(len(people), np.int64), [""])
    capture = Capture(tracks, stride=stride, listed=listed // stride, has_details=True)
    return Bodies(folder, "openpose", options, capture)


def _people(path: Path) -> list[dict[str, Any]]:
    with refusing(
        path, _BAD_FRAME, ValueError, KeyError, TypeError, AttributeError, RecursionError
    ):
        return list(map(dict, json.loads(path.read_bytes())["people"]))
