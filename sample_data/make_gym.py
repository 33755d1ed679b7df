"""Write the tutorial's study of twelve people: python sample_data/make_gym.py [DIR]"""

import sys
from pathlib import Path

import numpy as np
from make_samples import FPS, Bout, animate, end_of, schedule, write_bvh, write_labels

SEED = 3
PEOPLE, FRAMES = 12, 90 * FPS
ACTIONS = ["walk", "squat", "jumping_jacks", "side_bend"]
# How readily each action is chosen. Music moves people from walking to jumping jacks.
ODDS = {"quiet": [6, 2, 1, 2], "music": [1, 2, 6, 2]}


def workout(odds: list[int], rng: np.random.Generator) -> list[Bout]:
    chosen = rng.choice(ACTIONS, FRAMES // (5 * FPS), p=np.divide(odds, sum(odds)))
    return [bout for bout in schedule(chosen.tolist(), rng) if end_of([bout]) < FRAMES]


def main(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    folder.mkdir(parents=True, exist_ok=True)
    rooms = {f"person{number + 1:02}": list(ODDS)[number % 2] for number in range(PEOPLE)}
    recordings = {name: workout(ODDS[room], rng) for name, room in rooms.items()}
    for name, bouts in recordings.items():
        size, heading = round(rng.uniform(0.85, 1.1), 2), rng.uniform(-60, 60)
        angles = animate(bouts, rng, FRAMES)
        write_bvh(folder / f"{name}.bvh.gz", angles, "ZXY", size, heading, (0, 0), decimals=0)
    write_labels(folder / "labels.csv", recordings)
    rows = [f"{name},{room}\n" for name, room in rooms.items()]
    (folder / "design.csv").write_text("recording,room\n" + "".join(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "gym")
