"""Write the sample recordings and their true labels: python sample_data/make_samples.py [DIR]"""

import sys
from pathlib import Path

import cv2
import numpy as np
from figure import JOINTS, SKELETON, perform, positions, rotations
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

SEED = 7
FPS = 25
LAG_FRAMES = 20

TAKES = {
    "take1": ["walk", "wave", "squat", "jumping_jacks", "punch", "wave", "bow"],
    "take2": ["jumping_jacks", "kick", "squat", "walk", "twist", "punch", "squat"],
    "take3": ["twist", "walk", "bow", "jumping_jacks", "kick", "walk", "wave"],
}
# Each round: the leader's own actions, the follower's own, then one that the follower copies.
ROUNDS = [
    (["walk", "bow"], ["twist", "kick"], "wave"),
    (["punch", "walk"], ["side_bend", "twist"], "squat"),
    (["bow"], ["kick"], "jumping_jacks"),
]
# Actions, rotation order, size, heading in degrees, and place on the floor.
BVH_TAKES = {
    "actor1": (["walk", "wave", "squat", "punch"], "ZXY", 1.0, 0, (0, 0)),
    "actor2": (["squat", "twist", "kick", "wave"], "XYZ", 0.85, 140, (120, -80)),
}
VIDEO_ACTIONS = ["wave", "jumping_jacks", "squat", "jumping_jacks", "side_bend"]
MEASURED = [joint for joint in JOINTS if joint.endswith(("hips", "head", "elbow", "hand"))]
MEASURED += [joint for joint in JOINTS if joint.endswith(("knee", "foot"))]

Bout = tuple[str, int, np.ndarray]  # action, first frame, joint angles


def schedule(actions: list[str], rng: np.random.Generator, start: int = 0) -> list[Bout]:
    """The actions in turn, each 5 to 9 s long and after a rest of 1 to 2 s."""
    bouts = []
    for action in actions:
        start += int(rng.integers(FPS, 2 * FPS))
        bouts.append((action, start, perform(action, rng.integers(5 * FPS, 9 * FPS), FPS, rng)))
        start = end_of(bouts)
    return bouts


def end_of(bouts: list[Bout]) -> int:
    return bouts[-1][1] + len(bouts[-1][2]) if bouts else 0


def lead_and_follow(rng: np.random.Generator) -> tuple[list[Bout], list[Bout]]:
    leader: list[Bout] = []
    follower: list[Bout] = []
    for leader_alone, follower_alone, copied in ROUNDS:
        leader += schedule(leader_alone, rng, end_of(leader))
        follower += schedule(follower_alone, rng, end_of(follower))
        leader += schedule([copied], rng, max(end_of(leader), end_of(follower) - LAG_FRAMES))
        _, start, angles = leader[-1]
        follower.append((copied, start + LAG_FRAMES, angles * rng.uniform(0.93, 1.07)))
    return leader, follower


def animate(bouts: list[Bout], rng: np.random.Generator, frames: int | None = None) -> np.ndarray:
    """Joint angles of a whole recording: the bouts, over a slow sway of every joint."""
    sway = gaussian_filter1d(
        rng.normal(size=(frames or end_of(bouts) + FPS, len(JOINTS), 3)), 8, axis=0
    )
    angles = 1.5 * sway / sway.std()
    for _, start, bout in bouts:
        angles[start : start + len(bout)] += bout
    return angles


def write_table(path: Path, angles: np.ndarray, rng: np.random.Generator) -> None:
    millimetres = 10 * positions(angles)[:, [JOINTS.index(joint) for joint in MEASURED]]
    millimetres += rng.normal(scale=6, size=millimetres.shape)
    rows = np.rint(millimetres).reshape(len(angles), -1)
    np.savetxt(
        path,
        np.column_stack([np.arange(len(rows)) / FPS, rows]),
        fmt=["%.2f"] + ["%d"] * rows.shape[1],
        delimiter=",",
        header=",".join(["time_s"] + [f"{joint}_{axis}" for joint in MEASURED for axis in "xyz"]),
        comments="",
    )


def children(joint: str) -> list[str]:
    return [child for child, (parent, _) in SKELETON.items() if parent == joint]


def hierarchy(joint: str, order: str, size: float) -> list[str]:
    parent, offset = SKELETON[joint]
    body = ["OFFSET " + " ".join(f"{size * length:g}" for length in offset)]
    channels = [] if parent else [f"{axis}position" for axis in "XYZ"]
    channels += [f"{axis}rotation" for axis in order]
    if children(joint):
        body.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
    for child in children(joint):
        body += hierarchy(child, order, size)
    title = f"{'JOINT' if parent else 'ROOT'} {joint}" if children(joint) else "End Site"
    return [title, "{", *(f"\t{line}" for line in body), "}"]


def write_bvh(
    path: Path,
    angles: np.ndarray,
    order: str,
    size: float,
    heading: float,
    place: tuple[int, int],
    decimals: int = 1,
) -> None:
    channels = [size * positions(angles)[:, 0] + (place[0], 0, place[1])]
    for joint in filter(children, JOINTS):
        turn = rotations(angles, joint)
        if joint == "hips":
            turn = Rotation.from_euler("Y", heading, degrees=True) * turn
        channels.append(turn.as_euler(order, degrees=True))
    header = ["HIERARCHY", *hierarchy("hips", order, size), "MOTION"]
    header += [f"Frames: {len(angles)}", f"Frame Time: {1 / FPS}"]
    np.savetxt(path, np.hstack(channels), f"%.{decimals}f", header="\n".join(header), comments="")


def write_video(path: Path, angles: np.ndarray) -> None:
    width, height, subpixel_bits = 112, 96, 4
    room = np.full((height, width, 3), (225, 220, 210), np.uint8)
    room[84:] = (150, 165, 180)
    cv2.rectangle(room, (4, 16), (20, 36), (190, 160, 120), cv2.FILLED)
    camera = Rotation.from_euler("Y", 25, degrees=True).as_matrix()
    seen = (positions(angles) @ camera.T)[..., :2] * (0.39, -0.39) + (width / 2, 90)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (width, height))
    if not writer.isOpened():
        raise OSError(f"OpenCV cannot write {path}")
    for points in np.rint(seen * 2**subpixel_bits).astype(int):
        at, image = dict(zip(JOINTS, points.tolist(), strict=True)), room.copy()
        for joint, (parent, _) in SKELETON.items():
            if parent is not None:
                cv2.line(image, at[parent], at[joint], (90, 50, 30), 2, cv2.LINE_AA, subpixel_bits)
        radius = 5 << subpixel_bits
        cv2.circle(image, at["head"], radius, (90, 50, 30), cv2.FILLED, cv2.LINE_AA, subpixel_bits)
        writer.write(image)
    writer.release()


def main(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    folder.mkdir(parents=True, exist_ok=True)
    recordings = {name: schedule(actions, rng) for name, actions in TAKES.items()}
    for name, bouts in recordings.items():
        write_table(folder / f"{name}.csv", animate(bouts, rng), rng)

    recordings["leader"], recordings["follower"] = lead_and_follow(rng)
    for name in ("leader", "follower"):
        angles = animate(recordings[name], rng, end_of(recordings["follower"]) + FPS)
        write_table(folder / f"{name}.csv", angles, rng)

    for name, (actions, *style) in BVH_TAKES.items():
        recordings[name] = schedule(actions, rng)
        write_bvh(folder / f"{name}.bvh", animate(recordings[name], rng), *style)

    recordings["exercise"] = schedule(VIDEO_ACTIONS, rng)
    write_video(folder / "exercise.mp4", animate(recordings["exercise"], rng))

    write_labels(folder / "labels.csv", recordings)


def write_labels(path: Path, recordings: dict[str, list[Bout]]) -> None:
    rows = [
        f"{name},{start},{start + len(angles)},{action}\n"
        for name, bouts in recordings.items()
        for action, start, angles in bouts
    ]
    path.write_text("recording,start_frame,end_frame,label\n" + "".join(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
