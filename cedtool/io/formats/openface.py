"""OpenFace's CSV output: a row per face and frame, of which only the wanted columns are read."""

import logging
from collections.abc import Sequence

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.errors import InputError
from cedtool.features.following import follow_by_position
from cedtool.io.keypoints.faces import LANDMARKS, Faces, TextFaceTable
from cedtool.io.keypoints.timing import Stamps, frames_from_times
from cedtool.io.keypoints.tracks import Capture, frame_numbers, in_frame_order
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_SWITCHES = {
    "aus": "-aus",
    "landmarks": "-3Dfp",
    "pixels": "-2Dfp",
    "head": "-pose",
    "gaze": "-gaze",
}
_KEYS = ("frame", "face_id", "timestamp", "confidence", "success")
# Columns that place a face: in millimetres from the camera, or as two points in the image.
_PLACES = (
    ("pose_tx", "pose_ty", "pose_tz"),
    ("x_27", "y_27", "z_27"),
    ("x_27", "y_27", "x_8", "y_8"),  # the top of the nose, and the chin
    ("eye_lmk_x_0", "eye_lmk_y_0", "eye_lmk_z_0"),
)
_FACE_MM = 120.0  # between those two points
_FASTEST_FPS = 900  # timestamps that merely count milliseconds give no rate

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    measures = r"au\d\d_[rc]|gaze_(0|angle)_x|pose_[tr]x|x_0|p_scale"
    return not file.is_parquet and file.has_header(
        measures, "success|confidence", "frame|face|timestamp"
    )


def read(file: Preview, options: ReadOptions) -> TextFaceTable:
    return _OpenFaceTable(file, options)


class _OpenFaceTable(TextFaceTable):
    def __init__(self, file: Preview, options: ReadOptions) -> None:
        super().__init__(path := file.path, "openface", options)
        fault = "OpenFace's header row is missing. Give the table as written."
        self._open(file, lambda names: bool(names & {"success", "confidence"}), fault)
        if not {"frame", "timestamp"}.intersection(self._at):
            raise InputError(
                f"{path}: it has no frame or timestamp column, so it describes still images. "
                "Run FeatureExtraction or FaceLandmarkVidMulti on the video."
            )
        self.names = [
            name.replace("au", "AU").replace("pose_r", "pose_R")
            for name in map(str.lower, self._header.filled)
        ]
        self.cures = {group: f"Run OpenFace with {switch}" for group, switch in _SWITCHES.items()}
        self.image_landmarks = self._landmarks(2)
        self.groups = {
            "aus": self._columns(r"au\d\d_r") or self._columns(r"au\d\d_c"),
            "landmarks": self._landmarks(3) or self.image_landmarks,
            "head": self._columns("pose_r[xyz]"),
            "gaze": self._columns("gaze_angle_[xy]") or self._columns("gaze_[01]_[xy]"),
        }

    def _landmarks(self, dimensions: int) -> list[int]:
        """The columns of the 68 landmarks, point by point; none if the table lacks any.

        Pixels are x_0, y_0... and millimetres X_0, Y_0, Z_0...; OpenFace writes pixels first.
        """
        found: dict[str, list[int]] = {}
        for at, name in sorted(
            enumerate(self._header.cells), key=lambda pair: pair[1][:1].isupper()
        ):
            found.setdefault(name.lower(), []).append(at)
        names = [f"{axis}_{at}" for at in range(len(LANDMARKS)) for axis in "xyz"[:dimensions]]
        least = 2 if dimensions == 2 and "z_0" in found else 1
        if any(len(found.get(name, [])) < least for name in names):
            return []
        return [found[name][0 if dimensions == 2 else -1] for name in names]

    def faces(self, columns: Sequence[int]) -> Faces:
        keys = [name for name in _KEYS if name in self._at]
        place = next((own for own in _PLACES if {"face_id", *own} <= self._at.keys()), ())
        table, key, values = self._read([*keys, *place], columns)
        confidence = key.get("confidence", np.ones(table.rows))
        is_found = (key.get("success", 1) > 0) & ~(confidence <= 0)
        values[~is_found | (confidence < (self.options.min_confidence or 0))] = np.nan

        if "frame" in key:
            frames = frame_numbers(self.where, key["frame"])
            frames -= frames.min() > 0  # OpenFace counts from 1
        else:
            frames = frame_numbers(
                self.where, frames_from_times(self.where, key["timestamp"], self.options.fps)
            )
        ids = key.get("face_id", np.zeros(table.rows))
        table.refuse(np.isnan(ids), "face_id is empty. Correct or delete that row.")
        rows_of = {
            name: in_frame_order(self.where, frames[ids == name], np.flatnonzero(ids == name))[1]
            for name in np.unique(ids)
        }
        if len(rows_of) > 1:
            rows_of = (
                self._followed(frames, ids, is_found, [key[name] for name in place]) or rows_of
            )
        faces = {
            f"{name:g}" if "face_id" in key else "": (frames[rows], values[rows])
            for name, rows in rows_of.items()
        }
        stamps = Stamps.of_rows(frames, key["timestamp"]) if "timestamp" in key else None
        rate = stamps.rate() if stamps else None
        if stamps and len(stamps.frames) > 1 and not 0 < (rate or 0) <= _FASTEST_FPS:
            _log.info(f"{self.where}: its timestamps give no plausible rate; --fps can set one.")
            rate = None
        return Faces(faces, np.unique(frames), Capture([], rate, stamps=stamps if rate else None))

    def _followed(
        self, frames: Ints, ids: Floats, is_found: Bools, place: list[Floats]
    ) -> dict[float, Ints]:
        """Each person's rows. OpenFace gives a face that it finds again any free face_id."""
        if not place:
            _log.warning(
                f"{self.where}: it does not say where the faces are, so a swap of face_id between "
                "people cannot be seen. Run OpenFace with -pose."
            )
            return {}
        with np.errstate(all="ignore"):
            places = np.column_stack(place[:2])
            if len(place) == 3:  # as the camera sees them, since depth is only a rough guess
                places, sizes = places / place[2][:, None], _FACE_MM / place[2]
            else:
                sizes = np.hypot(place[2] - place[0], place[3] - place[1])
            is_placed = (sizes > 0) & (np.abs(places).sum(axis=1) / sizes + sizes < 1e6)
        rows = np.flatnonzero(is_found & is_placed)
        rows = rows[np.argsort(frames[rows], kind="stable")]
        names, numbers = np.unique(ids[rows], return_inverse=True)
        people = follow_by_position(frames[rows], places[rows], sizes[rows], numbers)
        if changed := np.count_nonzero(people != numbers):
            _log.info(f"{self.where}: by their position, {changed} rows belong to another face_id.")
        return {names[person]: rows[people == person] for person in np.unique(people)}
