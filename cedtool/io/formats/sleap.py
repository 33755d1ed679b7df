"""SLEAP's analysis exports: HDF5 with an array of all tracks, or CSV with a row per instance."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.tracks import (
    Capture,
    PointTrack,
    blank_placeholders,
    check_size,
    distinct,
    frame_numbers,
    in_frame_order,
)
from cedtool.io.options import ReadOptions
from cedtool.io.preview import Preview
from cedtool.io.tables.delimited import DelimitedFile

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    is_hdf5 = bool(file.members & {"node_names", "track_occupancy", "pred_points"})
    is_csv = not file.is_parquet and file.has_header("frame_idx", "instance_score|track", ".+_x")
    return is_hdf5 or is_csv


def read(path: Path, options: ReadOptions) -> Bodies:
    """Points that are scored below --min-confidence are missing; unscored ones stay."""
    least, is_hdf5 = options.min_confidence or 0, Preview(path).is_hdf5
    tracks = _from_hdf5(path, least) if is_hdf5 else _from_csv(path, least, options.decimal)
    return Bodies(path, "sleap", options, Capture(tracks))


def _from_hdf5(path: Path, min_confidence: float) -> list[PointTrack]:
    from cedtool.io.hdf5 import array, open_hdf5, text

    with open_hdf5(path, "a SLEAP analysis file") as file:
        if "pred_points" in file:
            raise InputError(
                f"{path}: this is a SLEAP project. Export its tracks first: "
                "File > Export Analysis HDF5, or sleap-convert --format analysis."
            )

        def arranged(name: str, stored: list[str], wanted: list[str]) -> NDArray[Any]:
            values = array(file, name)
            if "dims" in file[name].attrs:
                stored = json.loads(text(file[name].attrs["dims"]))
            elif not file.attrs.get("transpose", True):
                stored = stored[::-1]
            return values.transpose([stored.index(axis) for axis in wanted])

        axes = ["track", "frame", "node", "xy"]
        points = arranged("tracks", ["track", "xy", "node", "frame"], axes).astype(float, order="C")
        nodes = distinct(map(text, array(file, "node_names")))
        if points.shape[2] != len(nodes) or points.shape[3] not in (2, 3):
            raise ValueError(f"its tracks do not have the {len(nodes)} nodes that it names")
        check_size(path, points.shape[1], len(points) * len(nodes))
        if min_confidence > 0 and "point_scores" in file:
            scores = arranged("point_scores", ["track", "node", "frame"], axes[:3])
            points[scores < min_confidence] = np.nan
        names = list(map(text, array(file, "track_names"))) if "track_names" in file else []
        if len(names) != len(points):
            names = [f"track_{at}" for at in range(len(points))] if len(points) > 1 else [""]
        pairs = array(file, "edge_inds").reshape(-1, 2).tolist() if "edge_inds" in file else []
        edges = tuple(
            (int(a), int(b)) for a, b in pairs if 0 <= min(a, b) <= max(a, b) < len(nodes)
        )
    frames = np.arange(points.shape[1])
    return [
        PointTrack(name, frames, blank_placeholders(track), nodes, edges)
        for name, track in zip(distinct(names), points, strict=True)
    ]


def _from_csv(path: Path, min_confidence: float, decimal: str | None) -> list[PointTrack]:
    file = DelimitedFile(path)
    header = next((row for row in file.head if "frame_idx" in map(str.lower, row.cells)), None)
    at = {name.lower(): index for index, name in enumerate(header.cells if header else [])}
    nodes = [name[:-2] for name in at if name.endswith(".x") and f"{name[:-2]}.y" in at]
    if header is None or not nodes:
        raise InputError(
            f"{path}: expected the columns frame_idx, NODE.x and NODE.y. "
            "Give the table from SLEAP's Export Analysis CSV."
        )
    names = header.cells[: max(index for name, index in at.items() if name) + 1]
    text = [at["track"]] if "track" in at else []
    table = file.body(header.line + 1, names, decimal=decimal, text=text)
    check_size(path, table.rows, len(nodes))
    frames = frame_numbers(path, table.numbers([at["frame_idx"]])[:, 0])
    coordinates = table.numbers([at[f"{node}.{axis}"] for node in nodes for axis in "xy"])
    points: Floats = blank_placeholders(coordinates.reshape(table.rows, -1, 2))
    for index, node in enumerate(nodes):
        if min_confidence > 0 and f"{node}.score" in at:
            points[table.numbers([at[f"{node}.score"]])[:, 0] < min_confidence, index] = np.nan

    rows_of: dict[str, list[int]] = {}
    for row, track in enumerate(table.text(text[0]) if text else [""] * table.rows):
        rows_of.setdefault(track, []).append(row)
    if len(rows_of) > 1 and (untracked := rows_of.pop("", None)):
        _log.info(f"{path}: {len(untracked)} rows belong to no track and are left out.")
    spelled = tuple(names[at[f"{node}.x"]][:-2] for node in nodes)
    return [
        PointTrack(track, *in_frame_order(path, frames[rows], points[rows]), spelled)
        for track, rows in rows_of.items()
    ]
