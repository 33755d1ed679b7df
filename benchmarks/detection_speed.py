"""Time `discover ed` against dynamic programming, from the same words and detectors to events.

Run from the top of a checkout: python -m benchmarks.detection_speed
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import SAMPLES, TAKES, least_seconds, long_recording, sample_takes
from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.recording import Recording
from cedtool.detect.svm.model import Model
from reproduce.baselines import decoding

FPS, RUNS = 25.0, 7


def words_for(minutes: int, model: Model) -> Recording:
    frames = round(minutes * 60 * FPS)
    values = long_recording(sample_takes(), frames, seed=0)
    (take,) = api.extract(TAKES[0])
    long = replace(take, values=values, clock=Clock(frames, FPS), files=(), origin=None)
    return api.quantize(long, codebook=model.codebook).words[0]


def compare(minutes: int, model: Model) -> None:
    words, detectors = words_for(minutes, model), list(model.detectors.values())

    def published() -> object:
        sums = decoding.prefix_sums(words.values)
        return [decoding.segment_by_histograms(sums, one) for one in detectors]

    def fastest() -> object:
        scores = np.array([one.weights for one in detectors]) @ words.values.T
        return list(map(decoding.segment_by_frame_scores, scores, detectors))

    found = [api.discover_ed(words, model=model, jobs=1) for _ in range(RUNS)]
    ours = min(table.attrs["stats"]["search_seconds"] for table in found)
    print(f"{minutes} minutes, {len(detectors)} labels, {len(found[0])} detections")
    print(f"  {'ed':28}{ours:8.4f} s")
    for name, work in (("DP on histograms", published), ("DP on frame scores", fastest)):
        seconds = least_seconds(work, RUNS)
        print(f"  {name:28}{seconds:8.4f} s  {seconds / ours:6.1f} times as long")


if __name__ == "__main__":
    with threadpool_limits(1):
        trained = api.train(
            TAKES, labels=SAMPLES / "labels.csv", label=["squat", "walk", "wave"], method="svm"
        )
        for length in (6, 60):
            compare(length, trained)
