"""SLEAP's HDF5 files: projects (.slp), and analysis exports. Its CSV is in `tables.tools`."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.following import tracks_of
from cedtool.io.keypoints.tracks import (
    Capture,
    PointTrack,
    blank_placeholders,
    check_size,
    distinct,
)
from cedtool.io.preview import Preview, chosen_table
from cedtool.io.read_options import ReadOptions


def recognises(file: Preview) -> bool:
    return bool(file.members & {"node_names", "track_occupancy", "pred_points"})


def read(file: Preview, options: ReadOptions) -> Bodies:
    """Points that are scored below --min-confidence are missing; unscored ones stay."""
    if "pred_points" not in file.members:
        tracks = _from_analysis(file.path, options.min_confidence or 0)
        return Bodies(file.path, "sleap", options, Capture(tracks))
    bodies = Bodies(file.path, "sleap", options, Capture(_from_project(file.path, options)))
    bodies.takes |= {"table"}
    return bodies


def _from_analysis(path: Path, min_confidence: float) -> list[PointTrack]:
    from cedtool.io.hdf5 import array, open_hdf5, text

    with open_hdf5(path, "a SLEAP analysis file") as file:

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


def _from_project(path: Path, options: ReadOptions) -> list[PointTrack]:
    """One video's instances. A person's correction replaces the prediction of its track."""
    from cedtool.io.hdf5 import array, member, open_hdf5, text

    with open_hdf5(path, "a SLEAP project") as file:
        frames, instances = array(file, "frames"), array(file, "instances")
        frames = frames[np.argsort(frames["frame_id"])]
        of_frame = frames[np.searchsorted(frames["frame_id"], instances["frame_id"])]
        videos = [_video_name(json.loads(text(one))) for one in array(file, "videos_json")]
        labelled = {distinct(videos)[int(at)]: at for at in np.unique(of_frame["video"])}
        check_size(path, len(labelled), 1)
        is_kept = of_frame["video"] == labelled[chosen_table(path, list(labelled), options.table)]
        numbers = of_frame["frame_idx"].astype(np.int64)
        track, is_predicted = instances["track"].astype(np.int64), instances["instance_type"] == 1
        place = numbers * (track.max() + 2) + track
        is_kept &= ~(is_predicted & np.isin(place, place[is_kept & ~is_predicted]))
        order = np.flatnonzero(is_kept)[np.argsort(numbers[is_kept], kind="stable")]
        instances, is_predicted = instances[order], is_predicted[order]

        metadata = json.loads(text(member(file, "metadata").attrs["json"]))
        (used,) = np.unique(instances["skeleton"])
        nodes, edges = _skeleton(metadata, int(used))
        check_size(path, len(instances), len(nodes))
        points = np.full((len(instances), len(nodes), 2), np.nan)
        for name, own in (("pred_points", is_predicted), ("points", ~is_predicted)):
            if own.any():
                first = instances["point_id_start"][own].astype(np.int64)
                found = array(file, name)[first[:, None] + np.arange(len(nodes))]
                is_hidden = ~found["visible"].astype(bool)
                if name == "pred_points":
                    is_hidden |= found["score"] < (options.min_confidence or 0)
                points[own] = np.where(
                    is_hidden[..., None], np.nan, np.dstack([found["x"], found["y"]])
                )
        names = distinct(
            ["", *(str(json.loads(text(one))[1]) for one in array(file, "tracks_json"))]
        )
        present, ids = np.unique(track[order] + 1, return_inverse=True)
        present_names = [names[at] for at in present]
    rows = PointTrack("", numbers[order], blank_placeholders(points), nodes, edges)
    return tracks_of(path, rows, ids, present_names)


def _video_name(video: dict[str, Any]) -> str:
    return PureWindowsPath(str(video["backend"].get("filename") or video.get("filename"))).name


def _skeleton(metadata: Any, index: int) -> tuple[tuple[str, ...], tuple[tuple[int, int], ...]]:
    """The names in the order of an instance's points, and the edges, without the symmetries."""
    skeleton = metadata["skeletons"][index]
    graph = skeleton.get("nx_graph", skeleton)
    order = [node["id"] for node in graph["nodes"]]
    # The type of a link is spelled out once, and then referred to by its number.
    spelled = [
        one["type"]["py/reduce"][1]["py/tuple"][0]
        for one in graph["links"]
        if "py/reduce" in one["type"]
    ]
    kinds, new = dict(enumerate(spelled, 1)), iter(spelled)
    edges = tuple(
        (order.index(link["source"]), order.index(link["target"]))
        for link in graph["links"]
        if (next(new) if "py/reduce" in link["type"] else kinds.get(link["type"]["py/id"], 1)) == 1
    )
    return distinct(metadata["nodes"][at]["name"] for at in order), edges
