"""What the names of columns and body parts say about points and whose they are."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.io.keypoints.tracks import blank_placeholders

Parts = dict[str, dict[str, int]]
"""For each part, the columns of its fields: x, y, z, and a confidence under its own name."""

UNIQUE_PARTS = "single"  # DeepLabCut's individual for points that belong to no animal

# Trackers that guess every point are cut where their own drawings are. The others say what failed.
CONFIDENCES = {
    "likelihood": 0.6,
    **dict.fromkeys(("visibility", "vis", "v"), 0.5),
    **dict.fromkeys(("confidence", "conf"), 0.25),
    **dict.fromkeys(("score", "probability", "prob", "presence", "c", "p"), 0.0),
}

_FIELD = "|".join(["[xyz]", *CONFIDENCES])
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")
_SPELLINGS = (
    rf"(?i)(?P<part>.+?)[-_. :/]+(?P<axis>{_FIELD})",
    rf"(?i)(?P<axis>{_FIELD})[-_. :]+(?P<part>.+)",
    rf"(?i)(?P<axis>{_FIELD})(?P<part>\d+)",
    rf"(?i)(?P<part>.+?)[-_. :]+(?P<axis>{_FIELD})[-_. :]*(?P<number>\d+)",
    r"(?P<part>.*[a-z\d])(?P<axis>[XYZ]|Score|Conf|Confidence|Visibility)",
)
_NO_PLACE = re.compile(
    r"(?i)acc(?!es)|gyr|mag|quat|euler|angle|rot|orient|vel|speed|force|moment|torque|grf|gaze"
    r"|grav|imu|emg|\bco[pm]\b|box|rect|^[agmqv]\d?$"
)
_HEAD = re.compile("(?i)nose|snout|beak|head")
_TRUNK = re.compile(f"{_HEAD.pattern}|neck|spine|thorax|abdomen|body|tail")
# Words that tell apart the views, sides or ends of one body.
_NO_ANIMAL = re.compile(
    r"(?i).*(cam(era)?|view|mirror(ed)?).?\d*|([lr]|left|right|side|top|bot(tom)?|front(al)?"
    r"|back|rear|above|below|under|over(head)?|up(per)?|down|lower|lat(eral)?|dorsal|ventral|direct"
    r"|tip|base|start|end)[lr]?[-_ .]?\d*"
)
_ESTIMATED = re.compile(r"(?i)nose|snout|landmark|keypoint|marker|^(kp|lm)[-_ ]?\d")
# The points of COCO, OpenPose, Halpe, Kinect and MediaPipe's bodies, hands and faces.
MODEL_SIZES = {17, 18, 21, 25, 26, 32, 33, 42, 133, 468, 478, 543}
FEWEST_JOINTS = 6  # fewer triples are as likely to be the axes of worn sensors

_log = logging.getLogger(__name__)


def named_points(names: Sequence[str], pattern: str = "") -> dict[str, Parts]:
    """The parts of each individual that have an x and a y column, by `pattern` or any usual one."""
    bare, found = [_UNIT.sub("", name) for name in names], []
    for spelling in map(re.compile, [f"(?i){pattern}"] if pattern else _SPELLINGS):
        individuals: dict[str, Parts] = {}
        for column, match in enumerate(map(spelling.fullmatch, bare)):
            if match:
                given = match.groupdict("")
                part = given.get("part", "") + given.get("number", "") or "point"
                fields = individuals.setdefault(given.get("individual", ""), {}).setdefault(
                    part, {}
                )
                fields.setdefault(given["axis"].lower(), column)
        whole = {
            name: {part: own for part, own in parts.items() if {"x", "y"} <= own.keys()}
            for name, parts in individuals.items()
        }
        found.append({name: parts for name, parts in whole.items() if parts})
    return max(found, key=lambda individuals: sum(map(len, individuals.values())))


def places_among(parts: Parts) -> Parts:
    """Without the axes of sensors, angles and boxes, unless they have a tracker's confidence."""
    return {
        part: fields
        for part, fields in parts.items()
        if fields.keys() & CONFIDENCES or not _NO_PLACE.search(part.replace("_", " "))
    }


def are_keypoints(parts: Parts) -> bool:
    """Whether a tracker surely wrote these. Bare triples may be angles, or relative to a body."""
    if any(fields.keys() & CONFIDENCES for fields in parts.values()):
        return len(parts) > 1 or any(map(_TRUNK.search, parts))
    if not any("z" in fields for fields in parts.values()):
        return len(parts) > 2 or (len(parts) == 2 and any(map(_TRUNK.search, parts)))
    is_of_a_model = len(parts) in MODEL_SIZES or any(map(_ESTIMATED.search, parts))
    return len(parts) >= FEWEST_JOINTS and is_of_a_model


def are_animals(parts: Parts) -> bool:
    """Whether bare x1, y1, x2, y2... are more than a box, and fit no model of a body."""
    is_bare = all(fields.keys() == {"x", "y"} for fields in parts.values())
    is_numbered = set(parts) == {str(number + 1) for number in range(len(parts))}
    return is_bare and is_numbered and len(parts) > 2 and len(parts) not in MODEL_SIZES


def points_of(
    numbers: Callable[[list[int]], Floats], parts: Parts, min_confidence: float | None
) -> Floats:
    """Rows x parts x axes, from a function that gives the values of columns."""
    axes = "xyz" if all("z" in fields for fields in parts.values()) else "xy"
    points = numbers([fields[axis] for fields in parts.values() for axis in axes])
    points = points.reshape(len(points), len(parts), len(axes))
    scored = [
        (at, name, fields[name])
        for at, fields in enumerate(parts.values())
        for name in [name for name in CONFIDENCES if name in fields][:1]
    ]
    scores = numbers([column for _, _, column in scored]).T if scored else ()
    for (at, name, _), own in zip(scored, scores, strict=True):
        # MediaPipe writes a visibility of 0 for all points of a hand or a face.
        if not name.startswith("vis") or np.any(own > 0):
            least = CONFIDENCES[name] if min_confidence is None else min_confidence
            points[(own < least) | ((own <= 0) & (CONFIDENCES[name] > 0)), at] = np.nan
    return blank_placeholders(points)


def split_by_name(path: Path | str, parts: Parts) -> dict[str, Parts]:
    """Animals in the single-animal layout: `B_Nose` and `W_Nose`, or `Nose_1` and `Nose_2`."""
    for pattern in (
        r"(?P<animal>[^\W_]+)[-_ .](?P<part>.+)",
        r"(?P<animal>\D+[-_ .]?\d+)[-_ .]?(?P<part>\D.*)",
        r"(?P<part>.+)[-_ .](?P<animal>[^\W_]+)",
        r"(?P<part>.+)(?P<animal>\d)",
    ):
        animals: dict[str, Parts] = {}
        spare = {}
        for name, columns in parts.items():
            if match := re.fullmatch(pattern, name):
                animals.setdefault(match["animal"], {})[match["part"]] = columns
            else:
                spare[name] = columns
        bodies = {frozenset(body) for body in animals.values()}
        if len(animals) < 2 or len(bodies) > 1:
            continue
        (body,) = bodies
        is_whole = len(body) > 1 and any(map((_TRUNK if len(body) > 3 else _HEAD).search, body))
        if is_whole and any(map(_NO_ANIMAL.fullmatch, animals)):
            break
        if is_whole and not any(map(_TRUNK.search, spare)):
            _log.info(f"{path}: the names of its parts show the animals {', '.join(animals)}.")
            return animals | ({UNIQUE_PARTS: spare} if spare else {})
    return {"": parts}
