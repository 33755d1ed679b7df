"""Time the tracking of a body beside MediaPipe's, by CPU time, with decoding.

Usage: python -m benchmarks.people_speed PYTHON VIDEO...

PYTHON is that of an environment with mediapipe==0.10.21, which runs the same networks and needs
its own OpenCV. MediaPipe follows one person, so give videos of one.
"""

import subprocess
import sys
import time
from pathlib import Path

from cedtool.io.keypoints.in_video import tracked
from cedtool.io.media.video import open_video

PEER = """
import sys, time, cv2, mediapipe
cv2.setNumThreads(1)
video, pose, seen = cv2.VideoCapture(sys.argv[1]), mediapipe.solutions.pose.Pose(), 0
began = time.process_time()
while (picture := video.read()[1]) is not None:
    seen += pose.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).pose_landmarks is not None
print(time.process_time() - began, seen)
"""


def main() -> None:
    for path in map(Path, sys.argv[2:]):
        peer = subprocess.check_output([sys.argv[1], "-c", PEER, path], stderr=subprocess.DEVNULL)
        theirs, seen = map(float, peer.split())
        began = time.process_time()
        times_s, frames, _, _ = tracked(open_video(path), "body", jobs=1)
        ours, count = time.process_time() - began, len(times_s)
        print(
            f"{path.name}: {1000 * ours / count:.1f} ms a frame, {theirs / ours:.2f} x as fast. "
            f"Found in {len(set(frames)) / count:.0%} of the frames, against {seen / count:.0%}."
        )


if __name__ == "__main__":
    main()
