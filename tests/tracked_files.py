"""Writers of motion capture, pose and face files, from the formats' specifications."""

import pickle
import struct

import h5py
import numpy as np
from scipy.spatial.transform import Rotation

INTEL, DEC, MIPS = 84, 85, 86

ASF = """# two limbs
:version 1.10
:units
  length 0.45
  angle deg
:documentation
  name begin end
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    id 1
    name upper
    direction 0 -1 0
    length 7
    axis 10 -30 20 XYZ
    dof rx ry rz
    limits (-160.0 20.0)
           (-70.0 70.0)
           (-inf inf)
  end
  begin
    name lower
    direction 0.6 -0.8 0
    length 5
    axis 0 40 20 ZYX
    dof rz rx l
  end
  begin
    name stub
    direction 0 1 0
    length 2
    axis 0 0 0 XYZ
  end
:hierarchy
  begin
    root upper stub
    upper lower
  end
"""


def amc_text(values, header=":FULLY-SPECIFIED\n:DEGREES\n"):
    """Frames x 12 values for `ASF`."""
    lines = []
    for frame, row in enumerate(values, 1):
        lines.append(str(frame))
        for name, part in zip(("root", "upper", "lower"), np.split(row, [6, 9]), strict=True):
            lines.append(" ".join([name, *map(str, part)]))
    return "# a comment\n" + header + "\n".join(lines) + "\n"


def c3d_bytes(
    points, labels, processor=INTEL, scale=-0.1, analog=0, first=1, extra=(), stated=None
):
    """NaN points get a negative residual. `extra` holds (group, name, value) parameters."""
    order = ">" if processor == MIPS else "<"

    def floats(values):
        values = np.asarray(values, np.float32).ravel()
        if processor == DEC:
            return (values * 4).view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
        return values.astype(f"{order}f4").tobytes()

    def words(*values):
        return struct.pack(f"{order}{len(values)}H", *values)

    def encoded(value):
        if isinstance(value, float):
            return b"\x04\0" + floats(value)
        if isinstance(value, tuple):
            return bytes([2, 1, len(value)]) + words(*value)
        width = max(map(len, value))
        return bytes([255, 2, width, len(value)]) + "".join(t.ljust(width) for t in value).encode()

    def record(group, name, body):
        return struct.pack("bb", len(name), group) + name.encode() + words(len(body) + 2) + body

    frames, markers = points.shape[:2]
    entries = [("POINT", "USED", (markers,)), ("POINT", "SCALE", scale), ("POINT", "RATE", 50.0)]
    for part, start in enumerate(range(0, len(labels), 255), 1):
        entries.append(("POINT", f"LABELS{part if part > 1 else ''}", labels[start : start + 255]))
    entries += extra
    groups = list(dict.fromkeys(group for group, _, _ in entries))
    section = bytes([1, 80, 8, processor])
    section += b"".join(record(groups.index(g) + 1, n, encoded(v) + b"\0") for g, n, v in entries)
    section += b"".join(record(-at, group, b"\0") for at, group in enumerate(groups, 1))
    section += bytes(512 - len(section) % 512)

    last = min(first + (stated or frames) - 1, 65535)
    header = bytes([2, 80]) + words(markers, analog, first, last, 0) + floats(scale)
    header += words(2 + len(section) // 512, 1) + floats(50.0)
    residual = np.where(np.isnan(points[..., :1]), -1, 3)
    stored = np.nan_to_num(points / scale if scale > 0 else points, nan=7)
    rows = np.concatenate([stored, residual], axis=2).reshape(frames, -1)
    rows = np.hstack([rows, np.full((frames, analog), -5)])
    data = floats(rows) if scale < 0 else np.rint(rows).astype(f"{order}i2").tobytes()
    return header.ljust(512, b"\0") + section + data + bytes(-len(data) % 512)


def table_text(header_rows, rows, separator=","):
    cells = [["" if value != value else f"{value:.10g}" for value in row] for row in rows]
    return "".join(separator.join(map(str, row)) + "\n" for row in [*header_rows, *cells])


def trc_text(points, labels, frames=None, stated=None):
    frames = np.arange(1, len(points) + 1) if frames is None else np.asarray(frames)
    header = [
        ["PathFileType", 4, "(X/Y/Z)", "take.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [50, 50, stated or len(points), len(labels), "mm"],
        ["Frame#", "Time", *(cell for label in labels for cell in (label, "", ""))],
        ["", "", *(f"{axis}{at + 1}" for at in range(len(labels)) for axis in "XYZ")],
        [],
    ]
    rows = np.column_stack([frames, (frames - 1) / 50, points.reshape(len(points), -1)])
    return table_text(header, rows, "\t")


def dlc_columns(parts, individuals=None):
    animals = [(name,) for name in individuals] if individuals else [()]
    coordinates = ("x", "y", "likelihood")
    return [("net", *a, part, c) for a in animals for part in parts for c in coordinates]


def dlc_text(values, columns, frames=None):
    titles = ["scorer", "individuals", "bodyparts", "coords"]
    if len(columns[0]) == 3:
        titles.remove("individuals")
    frames = np.arange(len(values)) if frames is None else frames
    rows = np.column_stack([frames, values.reshape(len(values), -1)])
    return table_text(zip(titles, *columns, strict=True), rows)


def write_dlc_table(path, values, columns, pickled=None):
    """pandas' table layout."""
    rows = np.zeros(len(values), [("index", "i8"), ("values_block_0", "f8", len(columns))])
    rows["index"], rows["values_block_0"] = np.arange(len(values)), values.reshape(len(values), -1)
    with h5py.File(path, "w") as file:
        file["df_with_missing/table"] = rows
        file["df_with_missing"].attrs["pandas_type"] = np.bytes_(b"frame_table")
        kind = np.bytes_(pickled or pickle.dumps(columns, 0))
        file["df_with_missing/table"].attrs["values_block_0_kind"] = kind


def write_dlc_fixed(path, values, columns):
    """pandas' fixed layout."""
    with h5py.File(path, "w") as file:
        group = file.create_group("tracks")
        group.attrs.update(pandas_type=np.bytes_(b"frame"), block0_items_nlevels=len(columns[0]))
        group["axis1"] = np.arange(len(values))
        group["block0_values"] = values.reshape(len(values), -1)
        for at, names in enumerate(zip(*columns, strict=True)):
            level, label = np.unique(np.array(names, "S"), return_inverse=True)
            group[f"block0_items_level{at}"], group[f"block0_items_label{at}"] = level, label


def write_sleap(path, points, nodes, tracks=(), scores=None):
    """`points` are frames x tracks x nodes x 2."""
    with h5py.File(path, "w") as file:
        file["tracks"] = points.transpose(1, 3, 2, 0)
        file["node_names"], file["track_names"] = np.array(nodes, "S"), np.array(tracks, "S")
        file["edge_inds"] = [[0, 1]]
        if scores is not None:
            file["point_scores"] = scores.transpose(1, 2, 0)


def sleap_text(points, nodes, tracks):
    header = ["track", "frame_idx", "instance.score"]
    lines = [header + [f"{node}.{field}" for node in nodes for field in ("x", "y", "score")]]
    for frame, instances in enumerate(points):
        for track, instance in zip(tracks, instances, strict=True):
            if not np.isnan(instance).all():
                lines.append([track, frame, 1, *np.insert(instance, 2, 0.9, axis=1).ravel()])
    return table_text(lines, [])


def openface_text(frames, columns, face_id=0, success=1, confidence=0.98, times_s=None):
    """`frames` count from 1, and `columns` maps names to values."""
    times_s = np.round((np.asarray(frames) - 1) / 30, 3) if times_s is None else times_s
    table = {"frame": frames, "face_id": face_id, "timestamp": times_s}
    table |= {"confidence": confidence, "success": success} | columns
    return table_text([table], np.column_stack(np.broadcast_arrays(*table.values())), ", ")


def moved(points, seed=0):
    """The same motion in another place, facing another way, at another size."""
    rng = np.random.default_rng(seed)
    if points.shape[-1] == 3:
        turn = Rotation.random(rng=rng).as_matrix()
    else:
        turn = Rotation.from_euler("z", rng.uniform(1, 5)).as_matrix()[:2, :2]
    return rng.uniform(2, 9) * points @ turn.T + rng.uniform(500, 900, points.shape[-1])
