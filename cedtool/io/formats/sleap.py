"""SLEAP's HDF5 files: projects (.slp), and analysis exports. Its CSV is in `tables.tools`."""

import json
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats, Ints
from cedtool.features.following import without_doubles
from cedtool.io.hdf5 import array, member, open_hdf5, text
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
    bodies = Bodies(file.path, "sleap", options, _from_project(file.path, options))
    bodies.takes |= {"table"}
    return bodies


def _from_analysis(path: Path, min_confidence: float) -> list[PointTrack]:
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


def _from_project(path: Path, options: ReadOptions) -> Capture:
    """One video's instances. A correction replaces its prediction, and that of its track."""
    with open_hdf5(path, "a SLEAP project") as file:
        frames, instances = array(file, "frames"), array(file, "instances")
        frames = frames[np.argsort(frames["frame_id"])]
        of_frame = frames[np.searchsorted(frames["frame_id"], instances["frame_id"])]
        videos = [json.loads(text(one)) for one in array(file, "videos_json")]
        paths = [str(one["backend"].get("filename") or one.get("filename")) for one in videos]
        titles = distinct(PureWindowsPath(one).name for one in paths)
        labelled = {titles[int(at)]: int(at) for at in np.unique(of_frame["video"])}
        check_size(path, len(labelled), 1)
        video = labelled[chosen_table(path, list(labelled), options.table)]
        numbers, (ids, names) = of_frame["frame_idx"].astype(np.int64), _ids(file, instances)
        is_kept, is_predicted = of_frame["video"] == video, instances["instance_type"] == 1
        is_manual, place = is_kept & ~is_predicted, numbers * len(names) + ids
        is_kept &= ~(is_predicted & np.isin(place, place[is_manual & (ids > 0)]))
        is_kept &= ~np.isin(np.arange(len(instances)), instances["from_predicted"][is_manual])
        is_new = is_manual & (instances["from_predicted"] < 0)
        order = np.flatnonzero(is_kept)[np.argsort(numbers[is_kept], kind="stable")]
        metadata, tracks = json.loads(text(member(file, "metadata").attrs["json"])), []
        for skeleton in (skeletons := np.unique(instances["skeleton"][order])):
            own = order[instances["skeleton"][order] == skeleton]
            nodes, edges = _skeleton(metadata, int(skeleton))
            check_size(path, len(own), len(nodes))
            points = _points(file, instances[own], len(nodes), options.min_confidence or 0)
            if is_untracked := not ids[own].any():
                kept = without_doubles(numbers[own], points, is_predicted[own], is_new[own])
                own, points = own[kept], points[kept]
            present, which = np.unique(ids[own], return_inverse=True)
            rows = PointTrack("", numbers[own], points, nodes, edges)
            kind = f"skeleton{skeleton:g} " * (len(skeletons) > 1 and is_untracked)
            for one in tracks_of(path, rows, which, [names[at] for at in present]):
                tracks.append(replace(one, individual=f"{kind}{one.individual}".strip()))
        fps = float(videos[video]["backend"].get("fps") or 0)
    return Capture(tracks, fps if 0 < fps < np.inf else None, video=paths[video])


def _ids(file: Any, instances: NDArray[Any]) -> tuple[Ints, tuple[str, ...]]:
    """Each instance's track or, with none in the file, its identity. Number 0 is nobody."""
    ids = instances["track"].astype(np.int64) + 1
    names = [str(json.loads(text(one))[1]) for one in array(file, "tracks_json")]
    if not ids.any() and "identity" in file and "links" in (group := member(file, "identity")):
        links, names = array(group, "links"), list(map(text, array(group, "name")))
        links = links[links["owner_type"] == 0]  # others are those of masks and boxes
        ids[links["owner_id"].astype(np.int64)] = links["identity_idx"] + 1
    return ids, distinct(["", *names])


def _points(file: Any, instances: NDArray[Any], nodes: int, min_confidence: float) -> Floats:
    points = np.full((len(instances), nodes, 2), np.nan)
    for kind, name in enumerate(("points", "pred_points")):
        if (own := instances["instance_type"] == kind).any():
            first = instances["point_id_start"][own].astype(np.int64)
            found = array(file, name)[first[:, None] + np.arange(nodes)]
            is_lost = ~found["visible"].astype(bool)
            is_lost |= found["score"] < min_confidence if kind else False
            points[own] = np.where(is_lost[..., None], np.nan, np.dstack([found["x"], found["y"]]))
    return blank_placeholders(points)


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
