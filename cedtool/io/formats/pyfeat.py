"""Py-Feat's detections: a row per face and frame, with no ids and no rate."""

import logging
from collections.abc import Sequence

import numpy as np

from cedtool.core.errors import InputError
from cedtool.features.following import follow_by_position
from cedtool.io.keypoints.faces import LANDMARKS, Faces, TextFaceTable
from cedtool.io.keypoints.timing import stride_of
from cedtool.io.keypoints.tracks import Capture, frame_numbers
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_KEYS = ("frame", "facerectx", "facerecty", "facerectwidth", "facerectheight", "facescore")
_GROUPS = {
    "aus": r"au\d\d",
    "head": "pitch|roll|yaw",
    "gaze": "gaze_(pitch|yaw)",
    "emotions": "anger|disgust|fear|happiness|happy|sad(ness)?|surprise|neutral|valence|arousal",
}

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    return not file.is_parquet and file.has_header(*_KEYS)


def read(file: Preview, options: ReadOptions) -> TextFaceTable:
    return _PyFeatTable(file, options)


class _PyFeatTable(TextFaceTable):
    def __init__(self, file: Preview, options: ReadOptions) -> None:
        super().__init__(file.path, "pyfeat", options)
        self._open(
            file, set(_KEYS).issubset, "Py-Feat's header is damaged. Give the table as saved."
        )
        self.names, at = self._header.filled, self._at
        points = [f"{axis}_{point}" for point in range(len(LANDMARKS)) for axis in "xy"]
        # Its MediaPipe detector numbers 478 points in another order.
        is_whole = set(points) <= at.keys() and f"x_{len(LANDMARKS)}" not in at
        self.image_landmarks = [at[name] for name in points] if is_whole else []
        groups = {group: self._columns(pattern) for group, pattern in _GROUPS.items()}
        self.groups = {"landmarks": self.image_landmarks} | groups
        self.cures = dict.fromkeys([*self.groups, "pixels"], "Run Py-Feat with a model for them")

    def faces(self, columns: Sequence[int]) -> Faces:
        table, key, values = self._read(_KEYS, columns)
        numbers, left, top, width, height, score = key.values()
        frames = frame_numbers(self.where, numbers)
        is_restart = np.diff(frames, prepend=frames[0]) < 0
        table.refuse(is_restart, "the frame numbers start again. Give each video a file.")
        stride = stride_of(frames)
        frames //= stride
        places = np.column_stack([left + width / 2, top + height / 2])
        is_found = np.isfinite(places).all(axis=1) & (height > 0)
        rows = np.flatnonzero(is_found & ~(score < (self.options.min_confidence or 0)))
        if not len(rows):
            raise InputError(
                f"{self.where}: it holds no face. Check the video and --min-confidence."
            )
        people = follow_by_position(frames[rows], places[rows], height[rows])
        each = {
            str(one): (frames[own], values[own])
            for one in np.unique(people)
            for own in [rows[people == one]]
        }
        if len(each) > 1:
            _log.info(
                f"{self.where}: its faces have no ids, so they are followed by their position."
            )
        return Faces(each, np.unique(frames), Capture([], stride=stride))
