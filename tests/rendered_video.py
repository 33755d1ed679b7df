"""Small videos with known content."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np

# Start and end of each path, as shares of the picture. They cross near the middle.
PATHS = {
    "east": ((0.05, 0.45), (0.95, 0.55)),
    "south": ((0.45, 0.05), (0.55, 0.95)),
    "northwest": ((0.9, 0.9), (0.1, 0.1)),
}


def write_video(path, images, fps=25.0, codec="mp4v"):
    writer = None
    for image in images:
        if writer is None:
            size = image.shape[1::-1]
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, size)
            assert writer.isOpened()
        writer.write(image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def write_played_video(path, images, *, delay_s=0.0, sound_s=0, stretch=1, turn=0, mirror=False):
    """At 25 frames a second, with what only the container tells a player.

    The picture begins `delay_s` after the sound. A player widens it by `stretch`, turns it by
    `turn` degrees anticlockwise, and then swaps left and right if `mirror` is set.
    """
    with av.open(str(path), "w") as file:
        video = file.add_stream("mpeg4", 25, options={"qmax": "2"})
        video.codec_context.height, video.codec_context.width = images[0].shape
        video.codec_context.time_base = Fraction(1, 1000)
        video.codec_context.sample_aspect_ratio = Fraction(stretch)
        if turn or mirror:
            video.set_display_rotation(turn, hflip=mirror)
        if sound_s:
            sound = file.add_stream("pcm_s16le", 8000, layout="mono")
            silence = np.zeros((1, 8000 * sound_s), np.int16)
            samples = av.AudioFrame.from_ndarray(silence, "s16", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            file.mux(sound.encode(samples))
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "gray")
            frame.pts, frame.time_base = round(1000 * delay_s) + 40 * index, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


def write_uneven_video(path, images, ticks, fps):
    """An AVI that shows image i at `ticks[i] / fps`: an empty chunk holds the frame before."""

    def chunk(name, data):
        return name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)

    height, width = images[0].shape[:2]
    count = ticks[-1] + 1
    shown = dict(zip(ticks, images, strict=True))
    movie, index = bytearray(b"movi"), b""
    for tick in range(count):
        data = cv2.imencode(".jpg", shown[tick])[1].tobytes() if tick in shown else b""
        index += b"00dc" + struct.pack("<3I", 16 * bool(data), len(movie), len(data))
        movie += chunk(b"00dc", data)
    main = struct.pack("<10I16x", 10**6 // fps, 0, 0, 16, count, 0, 1, 0, width, height)
    stream = b"vidsMJPG" + struct.pack("<10I8x", 0, 0, 0, 1, fps, 0, count, 0, 0, 0)
    bitmap = struct.pack("<3I2H4s20x", 40, width, height, 1, 24, b"MJPG")
    streams = chunk(b"LIST", b"strl" + chunk(b"strh", stream) + chunk(b"strf", bitmap))
    header = chunk(b"LIST", b"hdrl" + chunk(b"avih", main) + streams)
    body = b"AVI " + header + chunk(b"LIST", bytes(movie)) + chunk(b"idx1", index)
    path.write_bytes(chunk(b"RIFF", body))
    return path


def texture(width, height, seed=0, low=60, high=140):
    """A smooth random picture, the same at any size of equal shape."""
    coarse = np.random.default_rng(seed).uniform(low, high, (round(32 * height / width), 32))
    fine = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return fine.clip(0, 255).astype(np.uint8)


def with_balls(background, centres, radius=0.06):
    """Ringed balls at `centres`; places and `radius` are shares of the picture."""
    image = background.copy()
    height, width = image.shape
    for x, y in centres:
        centre = (round(16 * x * width), round(16 * y * height))
        for share, shade in ((1.0, 240), (0.6, 20), (0.3, 200)):
            size = round(16 * share * radius * height)
            cv2.circle(image, centre, size, shade, -1, cv2.LINE_AA, shift=4)
    return image


def crossing_paths(path, seconds, *, seed=0, speeds=(1.0, 1.0), size=(160, 120), crossing_s=6.0):
    """Balls travel `PATHS` at random times, often together. Gives (name, start_s, speed) rows."""
    random, fps = np.random.default_rng(seed), 10
    trips = []
    for name in PATHS:
        start_s = random.uniform(1, 15)
        while start_s < seconds - 1.5 * crossing_s:
            trips.append((name, start_s, float(np.exp(random.uniform(*np.log(speeds))))))
            start_s += 3 + random.exponential(15)
    background = texture(*size)

    def images():
        for frame in range(seconds * fps):
            centres = [
                (1 - done) * np.array(PATHS[name][0]) + done * np.array(PATHS[name][1])
                for name, start_s, speed in trips
                if 0 <= (done := (frame / fps - start_s) * speed / crossing_s) < 1
            ]
            yield with_balls(background, centres)

    write_video(path, images(), fps)
    return trips
