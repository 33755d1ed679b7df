"""Documents of word weights, whatever they came from, and how their steps lie in time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.recording import Recording
from cedtool.io.tables.events import Labels
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.model import Vocabulary

LAGS = 20  # that a duration is cut into by default, where frames are finer


@dataclass(frozen=True, eq=False)
class Documents:
    """The counts of `corpus` are weights as given. Its step 0 is step `first_steps` of the input.

    `sources` hold each document's clock and files. `chosen` holds the options that reading took.
    `features` are the columns that a codebook made into words, after it `calibrated` some sources.
    """

    names: Labels
    sources: Sequence[Recording]
    first_steps: Ints
    corpus: Corpus
    vocabulary: Vocabulary
    chosen: Mapping[str, Any] = field(default_factory=dict)
    features: Sequence[Floats] = ()
    calibrated: Sequence[str] = ()

    @classmethod
    def of_frames(
        cls, sources: Sequence[Recording], vocabulary: Vocabulary, chosen: Mapping[str, Any]
    ) -> "Documents":
        """Add up the frames of each step. A step is missing if all its frames are."""
        cells, missing, lengths = [], [], []
        for index, source in enumerate(sources):
            opens = np.arange(0, len(source.values), vocabulary.step_frames)
            is_known = ~missing_frames(source.values)
            sums = np.add.reduceat(np.where(is_known[:, None], source.values, 0), opens)
            step, word = np.nonzero(sums)
            cells.append((np.full(len(step), index), step, word, sums[step, word]))
            gaps = np.flatnonzero(~np.logical_or.reduceat(is_known, opens))
            missing.append(np.stack([np.full(len(gaps), index), gaps], axis=1))
            lengths.append(len(opens))
        document, step, word, count = map(np.concatenate, zip(*cells, strict=True))
        words, gaps = len(vocabulary.words), np.concatenate(missing)
        corpus = Corpus(np.array(lengths), words, document, step, word, count, gaps)
        names = np.array([source.name for source in sources], dtype=object)
        return cls(names, sources, np.zeros(len(sources), np.int64), corpus, vocabulary, chosen)

    @property
    def where(self) -> str:
        """How a message names the inputs."""
        files = dict.fromkeys(str(one.files[0]) if one.files else one.name for one in self.sources)
        return next(iter(files)) + (f" and {len(files) - 1} more" if len(files) > 1 else "")

    def frames(self, document: Ints, step: Ints | Floats) -> Ints:
        """The input's frame at which each step begins."""
        exact = (self.first_steps[document] + step) * self.vocabulary.step_frames
        if not self.vocabulary.scene:
            return np.rint(exact).astype(np.int64)
        frames = np.empty(len(exact), np.int64)
        for clock, rows in self._clocks(document):
            frames[rows] = clock.frames_at(exact[rows] * self.vocabulary.scene.step_s)
        return frames

    def seconds(self, document: Ints, frames: Ints) -> Floats:
        seconds = np.empty(len(frames))
        for clock, rows in self._clocks(document):
            seconds[rows] = clock.seconds(frames[rows])
        return seconds

    def _clocks(self, document: Ints) -> Iterator[tuple[Clock, Ints]]:
        """Each document's clock, and the places where `document` names it."""
        order = np.argsort(document, kind="stable")
        edges = np.searchsorted(document[order], np.arange(1, len(self.sources)))
        return zip((one.clock for one in self.sources), np.split(order, edges), strict=True)


def spelled(seconds: float) -> str:
    """A duration that reads back as exactly these seconds."""
    return f"{np.format_float_positional(seconds, trim='-')}s"
