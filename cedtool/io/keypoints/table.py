"""Any table of keypoints: wide, with columns for each part, or long, with a row for each."""

import logging
import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.keypoints import names as naming
from cedtool.io.keypoints.following import tracks_of
from cedtool.io.keypoints.names import CONFIDENCES, Parts
from cedtool.io.keypoints.timing import Stamps, frames_from_times, stride_of
from cedtool.io.keypoints.tracks import Capture, PointTrack, check_size, frame_numbers
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.clocks import read_row_times
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.numbers import is_number
from cedtool.io.tables.roles import (
    NUMBERED,
    Role,
    Roles,
    find_roles,
    given_roles,
    is_frame_name,
    plain,
)
from cedtool.io.tables.tools import Tool
from cedtool.io.tables.value_patterns import are_whole

_PART = re.compile(
    f"(key ?point|landmark|body ?part|part|node|joint|marker|point|kpt?|lm)s?"
    f"( ?name| ?type|{NUMBERED})?"
)
_PART_GROUP = re.compile(
    "model|trajectory|type|(hand|landmark) type|hand(edness)?|side|view|cam(era)?"
)
_TRACKED = re.compile(
    "id|(individual|ind|identity|track|animal|subject|arena|fish|mouse|fly|particle)"
    f"( name|{NUMBERED})?"
)
_DETECTED = re.compile(f"(person|instance|detection|pose|body|skeleton|face|hand)({NUMBERED})?")
_QUALITY = re.compile(r".*(error|ncams|score|conf(idence)?|quality|presence)")
_CONFIDENCE = Role("confidence", "a confidence")

_Rows = TypeVar("_Rows", Floats, Ints)
_log = logging.getLogger(__name__)


def capture_of(table: Columns, tool: Tool, options: ReadOptions) -> Capture | None:
    """None for a table that holds no keypoints, or whose columns are wanted as they are."""
    names, given = [plain(name) for name in table.names], given_roles(table, tool, options)
    free = [at for at in range(len(names)) if at not in given]
    ids = [at for at, role in given.items() if role and role.kind == "individual"]
    ids = ids or [at for at in free if _holds_ids(table, at, names[at])]
    individuals, part_columns = _layout(table, names, free, bool(ids), tool, options)
    if not individuals:
        return None
    if not tool.point and not part_columns and "" in individuals:
        individuals = naming.split_by_name(table.where, individuals[""])
    ids = [at for at in ids if at not in part_columns]

    for parts in individuals.values():
        for field, at in (one for fields in parts.values() for one in fields.items()):
            given[at] = _CONFIDENCE if field in CONFIDENCES else None
    given |= dict.fromkeys(ids, Role("individual", "it names individuals"))
    given |= dict.fromkeys(part_columns, Role("part", "it names body parts"))
    roles = find_roles(table, options.time_column, given=given)
    rows = np.arange(table.rows)
    rows = np.delete(rows, table.empty_rows) if len(table.empty_rows) else rows
    capture, frames = _timing(table, rows, roles, tool, options, bool(ids or part_columns))
    who, id_names = _combined(table, ids, rows)
    are_guesses = any(_DETECTED.fullmatch(names[at]) for at in ids)

    for individual, parts in individuals.items():
        check_size(table.where, table.rows, len(parts))
        points = naming.points_of(table.numbers, parts, options.min_confidence)
        points = _in_rows(points, rows)
        if not tool.name and (is_marked := points[..., 0] == -1).any():
            points[is_marked & (points[..., 1] == -1)] = np.nan
        part_names, own_frames, own_ids = tuple(parts), frames, who
        if part_columns:
            part, part_names = _part_names(table, part_columns, rows)
            own_frames, own_ids, points = _widened(table.where, frames, who, part, points[:, 0])
        labels = [" ".join(filter(None, (individual, name))) for name in id_names]
        whole = PointTrack("", own_frames, points, part_names)
        capture.tracks.extend(tracks_of(table.where, whole, own_ids, labels, are_guesses))
    capture.facts["other_columns"] = _left_out(table, names, roles, given)
    table.release()
    return capture


def _layout(
    table: Columns,
    names: list[str],
    free: list[int],
    has_ids: bool,
    tool: Tool,
    options: ReadOptions,
) -> tuple[dict[str, Parts], list[int]]:
    """The columns of each individual's parts, and in a long table those that name the part."""
    asked = (options.features or "").strip().lower()
    names_columns = options.each_column or table.picked(options.column_globs)
    if asked == "columns" or (not asked and names_columns):
        return {}, []
    is_free = set(free)
    headings = [name if at in is_free else "" for at, name in enumerate(table.names)]
    if tool.point:
        return naming.named_points(headings, tool.point), []
    fields = {
        re.sub(r"^pos(ition)? ?| pos(ition)?$| (px|[cm]?m)$", "", names[at]): at for at in free
    }
    fields = {name: at for name, at in fields.items() if name in {*"xyz", *CONFIDENCES}}
    if {"x", "y"} <= fields.keys() and table.is_numeric(fields["x"]):
        labels = [at for at in free if _PART.fullmatch(names[at]) and _holds_labels(table, at)]
        if labels:  # of a name and a number, the name
            groups = [at for at in free if _PART_GROUP.fullmatch(names[at])]
            return {"": {"": fields}}, [
                *groups,
                min(labels, key=lambda at: table.arrays[at].type != pa.string()),
            ]
        is_a_path = has_ids and "z" not in fields and any(map(is_frame_name, names))
        if (is_a_path and len(names) - len(fields) <= 4) or asked:
            return {"": {"point": fields}}, []
    found = naming.named_points(headings).get("", {})
    parts = {
        part: own for part, own in naming.places_among(found).items() if table.is_numeric(own["x"])
    }
    is_most = 3 * sum(map(len, parts.values())) >= len(free) - 2
    if is_most and not options.parts and naming.are_animals(parts):
        _log.info(
            f"{table.where}: each numbered point is an animal; for one body, give --parts '*'."
        )
        return {name: {"point": fields} for name, fields in parts.items()}, []
    if parts and (asked or options.parts or (is_most and naming.are_keypoints(parts))):
        return {"": parts}, []
    if is_most and len(parts) >= naming.FEWEST_JOINTS:
        _log.info(f"{table.where}: its coordinates are taken as they are (see --features pose).")
    return {}, []


def _holds_labels(table: Columns, index: int) -> bool:
    """Whether a column holds words or whole numbers."""
    cells = table.arrays[index]
    if cells.type in (pa.string(), pa.large_string()) and not is_number(str(cells[0]) or "0"):
        return True
    return not table.is_empty(index) and (
        not table.is_numeric(index) or are_whole(table.known(index))
    )


def _holds_ids(table: Columns, index: int, name: str) -> bool:
    if not (_TRACKED.fullmatch(name) or _DETECTED.fullmatch(name)) or not _holds_labels(
        table, index
    ):
        return False
    return name != "id" or 2 * len(table.cells(index).unique()) <= table.rows  # or it counts rows


def _combined(table: Columns, columns: Sequence[int], rows: Ints) -> tuple[Ints, list[str]]:
    """A number for each row's values in `columns`, and those values as one name each."""
    codes, names = np.zeros(len(rows), np.int64), [""]
    for column in columns:
        own, labels = table.coded(column)
        if len(columns) > 1 and table.is_numeric(column):
            labels = [f"{table.names[column]}{label}" for label in labels]
        own = _in_rows(own, rows)
        used, codes = _distinct(codes * len(labels) + own if len(names) > 1 else own)
        pairs = (divmod(at, len(labels)) for at in used)
        names = ["_".join(filter(None, (names[before], labels[at]))) for before, at in pairs]
    return codes, names


def _in_rows(values: _Rows, rows: Ints) -> _Rows:
    return values[rows] if len(rows) < len(values) else values


def _distinct(codes: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, which need not sort numbers from 0 that are not large."""
    if codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    is_used = np.bincount(codes) > 0
    return np.flatnonzero(is_used), codes if is_used.all() else (np.cumsum(is_used) - 1)[codes]


def _part_names(table: Columns, columns: list[int], rows: Ints) -> tuple[Ints, tuple[str, ...]]:
    varying = [at for at in columns[:-1] if len(table.cells(at).drop_null().unique()) > 1]
    codes, names = _combined(table, [*varying, columns[-1]], rows)
    return codes, tuple(names)


def _widened(
    where: str, frames: Ints, ids: Ints, part: Ints, points: Floats
) -> tuple[Ints, Ints, Floats]:
    """A row for each body in each frame. A part that repeats in a frame is another body's."""
    parts, people = int(part.max()) + 1, int(ids.max()) + 1
    if len(part) % parts == 0 and (part.reshape(-1, parts) == np.arange(parts)).all():
        keys = frames.reshape(-1, parts), ids.reshape(-1, parts)
        if all((key == key[:, :1]).all() for key in keys):  # each body's rows follow each other
            return frames[::parts], ids[::parts], points.reshape(-1, parts, points.shape[1])
    bodies, body = _distinct((frames - frames.min()) * people + ids)
    check_size(where, len(bodies), parts)
    cell = body * parts + part
    if (most := int(np.bincount(cell).max())) > 1:
        if np.any(np.diff(frames) < 0):
            raise InputError(
                f"{where}: a body part occurs twice in one frame. Name the column that tells "
                "individuals apart with --role NAME=individual, or give each take a file."
            )
        order, repeat = np.argsort(cell, kind="stable"), np.empty_like(cell)
        repeat[order] = np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])
        copies, body = _distinct(body * most + repeat)
        bodies = bodies[copies // most]
        check_size(where, len(bodies), parts)
    wide = np.full((len(bodies), parts, points.shape[1]), np.nan)
    wide.reshape(-1, points.shape[1])[body * parts + part] = points
    return bodies // people + frames.min(), bodies % people, wide


def _timing(
    table: Columns, rows: Ints, roles: Roles, tool: Tool, options: ReadOptions, shares_frames: bool
) -> tuple[Capture, Ints]:
    """A capture that lacks only its tracks, and each row's frame."""
    times = read_row_times(table, roles, options, tool.time_units) if roles.time else None
    values = None if times is None or times.values is None else times.values[rows]
    times_s = values * times.unit_s if values is not None and times and times.unit_s else None
    fps, counter, stride = table.fps, roles.counter, 1
    is_video = counter is not None and (
        is_frame_name(table.names[counter]) or roles.of[counter].kind == "frame"
    )
    if counter is not None and is_video:
        roles.of[counter] = Role("frame", "frame numbers")
        frames = frame_numbers(table.where, _in_rows(table.column(counter), rows))
        frames -= int(frames.min() == 1) if tool.first_frame is None else tool.first_frame
        if (stride := stride_of(frames)) > 1:
            _log.info(f"{table.where}: it has one frame in {stride}, and only those are counted.")
            frames //= stride
            fps = fps and fps / stride
    elif values is not None:
        numbers = frames_from_times(
            table.where, values if times_s is None else times_s, None if times_s is None else fps
        )
        frames = frame_numbers(table.where, numbers)
    elif shares_frames:
        raise InputError(
            f"{table.where}: several rows make up a frame, but no column numbers the frames. "
            "Name it with --role NAME=frame, or give --features columns."
        )
    else:
        frames = np.arange(len(rows)) if options.empty_rows == "skip" else rows
    stamps = None if times_s is None else Stamps.of_rows(frames, times_s)
    rate = stamps and stamps.rate()
    capture = Capture(
        [],
        fps or rate,
        stamps=stamps if rate else None,
        stride=stride,
        is_mocap=tool.is_mocap,
        has_details=not tool.name,
        counts_from_video=is_video and not tool.is_mocap,
    )
    return capture, frames


def _left_out(
    table: Columns, names: list[str], roles: Roles, given: dict[int, Role | None]
) -> dict[str, str]:
    """The role of each column that is no coordinate. Other measures get a note."""
    others = [at for at in range(len(names)) if at not in given and at not in roles.of]
    for at in others:
        role = _CONFIDENCE if _QUALITY.fullmatch(names[at]) else Role("ignore", "no keypoint")
        roles.of[at] = Role("empty", "no values") if table.is_empty(at) else role
    roles.note(table, "To search such columns, give --features columns")
    return roles.described(table)
