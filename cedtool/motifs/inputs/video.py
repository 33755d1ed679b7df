"""Videos of a fixed camera as documents, whose words are topics of motion."""

import logging
from array import array
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from cedtool.core.clock import Clock
from cedtool.core.durations import Duration
from cedtool.core.effort import each_of
from cedtool.core.errors import InputError
from cedtool.core.recording import Origin, Recording
from cedtool.features.pictures import Picture, Size, resized
from cedtool.features.scene import Scene
from cedtool.features.scene_words import SAMPLES_PER_S, SceneWords, WordCounter, background_size
from cedtool.io.files import stem_of
from cedtool.io.input_files import distinct_names
from cedtool.io.media.video import Video, after_breaks, mean_rate, open_video
from cedtool.io.tables.events import as_labels
from cedtool.motifs.inputs.documents import LAGS, Documents, spelled
from cedtool.motifs.model import Vocabulary
from cedtool.motifs.options import MotifOptions, MotifsFit

_MOST_STEPS = 10**6  # eleven days of seconds
_FIXED_CAMERA = "Video motifs need a fixed camera. Stabilise the video, or use `discover`."

_log = logging.getLogger(__name__)


def video_documents(
    paths: Sequence[Path], options: MotifOptions, known: Vocabulary | None
) -> Documents:
    if known:
        (scene, counted), chosen = count_topics(paths, scene=known.scene), {}
    else:
        assert isinstance(options, MotifsFit)
        fps = open_video(paths[0]).fps
        # The paper's step is a second. A short length needs less, as few lags would blur all paths.
        wanted = min(options.duration.seconds(fps) / LAGS, 1) if options.duration else 1
        usual = max(max(int(SAMPLES_PER_S * wanted + 1e-9), 1) / SAMPLES_PER_S, 1 / fps)
        step_s = Duration.parse(options.step or spelled(usual), "--step").seconds(fps)
        scene, counted = count_topics(paths, None, step_s, options.topics, options.seed)
        chosen = {"step": spelled(step_s), "topics": len(scene.topics)}
    named = zip(counted, distinct_names(counted), strict=True)
    counted = [replace(one, name=name) for one, name in named]
    vocabulary = known or Vocabulary("video", as_labels(scene.names), 1 / scene.step_s, scene=scene)
    # Results count the video's own frames, as in every other command.
    filmed = [replace(one, clock=one.clock.source or one.clock) for one in counted]
    return replace(Documents.of_frames(counted, vocabulary, chosen), sources=filmed)


def count_topics(
    paths: Sequence[Path],
    scene: Scene | None = None,
    step_s: float = 1.0,
    topics: int | None = None,
    seed: int = 0,
) -> tuple[Scene, list[Recording]]:
    """The scene, fitted unless it is given, and each video's whole counts as steps x topics."""
    step_s = scene.step_s if scene else step_s
    videos = [open_video(path) for path in paths]
    # Every video is scaled to the first, or to the model's, so that their cells agree.
    size = scene.size if scene else background_size(videos[0].width, videos[0].height)
    reference = "the model's video" if scene else str(paths[0])
    for video in videos:
        _check_shape(video, size, step_s, reference)
    each = each_of(lambda video: _count_words(video, size, step_s), videos)
    counted, clocks = zip(*each, strict=True)
    scene = scene or Scene.fit(counted, step_s, topics, seed)
    if scene is None:
        raise InputError(
            f"{', '.join(map(str, paths))}: nothing moves the same way twice, so there are no "
            "motifs to find. Give a longer video."
        )
    recordings, units = [], ("count",) * len(scene.names)
    for path, words, own_clock in zip(paths, counted, clocks, strict=True):
        values = scene.count(words)
        _check_view(path, words, scene, reference)
        steps = (own_clock.seconds(np.arange(own_clock.frames)) - own_clock.start_s) / step_s
        for frame in after_breaks(steps * step_s):  # what was not filmed is unknown, not still
            values[int(steps[frame - 1]) + 1 : int(steps[frame] + 1e-6)] = np.nan
        clock = Clock(len(values), 1 / step_s, own_clock.start_s, source=own_clock)
        origin = Origin(path, "video")
        recordings.append(
            Recording(stem_of(path), values, scene.names, units, clock, (path,), origin)
        )
    return scene, recordings


def _check_shape(video: Video, size: Size, step_s: float, reference: str) -> None:
    if abs(video.width * size[1] / (video.height * size[0]) - 1) > 0.03:
        raise InputError(
            f"{video.path}: its {video.width} x {video.height} picture has another shape than "
            f"{reference}. A model describes one camera view: fit one for each."
        )
    if not 0.999 / video.fps <= step_s < np.inf:
        raise InputError(
            f"{video.path}: a step of {step_s:g}s does not hold one of its frames. "
            f"Give a --step of at least {1 / video.fps:.3g}s."
        )


def _count_words(video: Video, size: Size, step_s: float) -> tuple[SceneWords, Clock]:
    """The video's words, and the clock of its frames."""
    counter, times_s = WordCounter(size, step_s), array("d")
    with closing(video.frames(gray=True)) as frames:
        for frame in frames:
            elapsed_s = frame.time_s - video.facts.start_s
            if elapsed_s > _MOST_STEPS * step_s:
                raise InputError(
                    f"{video.path}: its timestamps reach {frame.time_s:g}s, which is over "
                    f"{_MOST_STEPS} steps. Split it, or give a longer --step."
                )
            counter.add(elapsed_s, frame.image)
            times_s.append(frame.time_s)
    words = counter.finish()
    # A camera that only trembles is steadied by the tracker, and needs no message.
    if words.camera_travel > 0.1 and words.camera_share > 0.25:
        raise InputError(
            f"{video.path}: the camera moves in {words.camera_share:.0%} of it. {_FIXED_CAMERA}"
        )
    if words.moving_area > 0.5:
        raise InputError(
            f"{video.path}: most of the picture moves most of the time, as when the camera "
            f"moves. {_FIXED_CAMERA}"
        )
    if words.camera_travel > 0.1:
        _log.warning(
            "%s: the camera seems to move at times. Activities before and after will differ.",
            video.path,
        )
    times = np.array(times_s)
    return words, Clock(len(times), mean_rate(times, video.fps), float(times[0]), times)


def _check_view(path: Path, words: SceneWords, scene: Scene, reference: str) -> None:
    """Refuse a video only if both its background and its motion differ: dusk changes just one."""
    if _correlation(words.background, scene.background) > 0.5:
        return
    if words.counts[:, scene.words].sum() < words.counts.sum() / 2:
        raise InputError(
            f"{path} shows another scene than {reference}. "
            "A model describes one camera view: fit one for each."
        )
    _log.warning("%s looks unlike %s. Check that it is the same camera view.", path, reference)


def _correlation(first: Picture, second: Picture) -> float:
    """That of two backgrounds; 1 when both are blank."""
    small = [resized(each, (48, 32)) for each in (first, second)]
    covariance = np.cov([each.ravel() for each in small]) + 1  # a gray level of noise
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))
