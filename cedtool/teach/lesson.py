"""What `suggest` and `teach` begin with: the recordings, their clips, and the answers so far."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Ints
from cedtool.core.durations import describe_frames
from cedtool.core.lengths import common_rate, given_lengths
from cedtool.core.recording import Recording
from cedtool.detect.examples import OTHER, trusted_rows
from cedtool.detect.kernel.answers import CLIP_LENGTHS
from cedtool.detect.kernel.loudness import heard, is_sound
from cedtool.io.labels import Labels, label_files
from cedtool.io.run import Run
from cedtool.models.saved import as_features, measured_values
from cedtool.teach.options import Suggest, Teach
from cedtool.teach.study import Answers, TaughtStudy

_USUAL_S, _USUAL_FRAMES = 2.0, (16, 200)  # of an event that nothing is known of
_SOUND_FRAMES = 16  # the step of a sound's features already follows its pitch
_ONE_LIMIT = 4  # an event is so many times a lone minimum, and half that below a lone maximum

_log = logging.getLogger(__name__)


class Lesson:
    """`labels` name the classes of answers, and the first is `OTHER`."""

    def __init__(self, options: Suggest | Teach, run: Run) -> None:
        run.files += label_files([] if options.labels is None else options.labels)
        self.recordings = run.load(options.inputs, options, groups_together=True)
        self.clocks = {one.name: one.clock for one in self.recordings}
        self.labels = [OTHER]
        features, fps = as_features(self.recordings), common_rate(self.recordings)
        length, least, most = _clip_lengths(features, *given_lengths(options, fps))
        _log.info(
            "Clips last %s to %s (--min-length, --max-length).",
            *(describe_frames(frames, fps) for frames in (least, most)),
        )
        values = [measured_values(one, run) for one in features]
        values = list(map(heard, values)) if is_sound(features) else values
        with progress.task("Describing the study", None):
            self.study = TaughtStudy(values, length, least, most, options.seed)

    def class_of(self, label: str) -> int:
        """A new label gets the next class."""
        if label.casefold() == OTHER:
            return 0
        if label not in self.labels:
            self.labels.append(label)
        return self.labels.index(label)

    def answers_in(self, labels: Labels) -> tuple[Answers, Ints]:
        """The answers, and the spans that were judged without getting a label."""
        table = labels.reviewed_on(self.clocks)
        named = trusted_rows(table).query("label != ''")
        classes = np.array([self.class_of(label) for label in named["label"]], np.int64)
        unnamed = table[(table["review"] != "unreviewed") & ~table.index.isin(named.index)]
        return Answers(self._spans(named), classes), self._spans(unnamed)

    def _spans(self, table: pd.DataFrame) -> Ints:
        numbers = pd.Index(self.clocks).get_indexer(pd.Index(table["recording"]))
        return np.column_stack([numbers, table[["start_frame", "end_frame"]]]).astype(np.int64)


def _clip_lengths(
    recordings: Sequence[Recording], least: int | None, most: int | None
) -> tuple[float, int, int]:
    """The frames of a usual event, and the limits on a clip."""
    first = recordings[0]
    if least and most:
        length = float(np.sqrt(least * most))
    elif least or most:
        length = _ONE_LIMIT * least if least else 2 * (most or 0) / _ONE_LIMIT
    elif is_sound(recordings):
        length = _SOUND_FRAMES
    else:
        length = float(np.clip(_USUAL_S * (first.clock.fps or 25), *_USUAL_FRAMES))
    shortest, longest = (max(round(length * share), 1) for share in CLIP_LENGTHS)
    return length, max(shortest, least or 0), min(longest, most or longest)
