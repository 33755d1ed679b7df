"""What a fit learns: the motifs, and how its inputs became counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.io.tables.events import Labels
from cedtool.models.usual import Usual
from cedtool.motifs.shapes import faint_lags
from cedtool.words.codebook import Codebook

if TYPE_CHECKING:
    from cedtool.features.scene import Scene

AGREEING = 0.7  # the least `agreement_of` two chains that found the same motifs
MOST_LAGS = 500
MOST_CELLS = 1_000_000  # words x lags of one motif


@dataclass(frozen=True, eq=False)
class Motifs:
    """`tables` is motifs x words x lags, and each motif's sums to 1."""

    tables: Floats
    share: Floats  # of all observations
    size: Floats  # typical observations in an occurrence
    rate: Floats  # occurrences per step
    spread: Ints  # starts at most this many steps apart are one event
    background: Floats  # observations per step, by word
    speeds: Floats

    @property
    def extents(self) -> Ints:
        """Each motif's first lag, and the one after its last, without faint edges."""
        mass = self.tables.sum(axis=1)
        return np.stack([faint_lags(mass), mass.shape[1] - faint_lags(mass[:, ::-1])], axis=1)

    def widened(self, words: int) -> "Motifs":
        """In a vocabulary that has grown to this many words. No motif produces the new ones."""
        more = (0, words - len(self.background))
        tables = np.pad(self.tables, ((0, 0), more, (0, 0)))
        return replace(self, tables=tables, background=np.pad(self.background, more))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """How inputs became counts, so that new ones can be read in the same way."""

    source: str  # "table", "recording" or "video"
    words: Labels
    fps: float | None  # of the frames that steps are made of
    step_frames: int = 1
    scale: float = 1.0  # observations per unit of weight
    codebook_id: str | None = None
    codebook: Codebook | None = None
    scene: "Scene | None" = None

    @property
    def step_s(self) -> float | None:
        return self.step_frames / self.fps if self.fps else None


@dataclass(frozen=True, eq=False)
class MotifModel:
    """All that `motifs_apply`, `motifs_predict` and `discover_unusual` need."""

    motifs: Motifs
    vocabulary: Vocabulary
    usual: Usual | None = None

    def table(self) -> pd.DataFrame:
        """`motif, lag, word, probability`, with motifs counted from 1."""
        by_lag = self.motifs.tables.transpose(0, 2, 1)
        motif, lag, word = np.nonzero(by_lag)
        columns = {"motif": motif + 1, "lag": lag, "word": self.vocabulary.words[word]}
        return pd.DataFrame(columns | {"probability": by_lag[motif, lag, word]})


def disagreement(agreement: Sequence[float]) -> list[str]:
    """A warning, if some chains of a fit found other motifs than the best one."""
    if (agreeing := sum(one >= AGREEING for one in agreement)) == len(agreement):
        return []
    return [
        f"Only {agreeing} of {len(agreement)} chains found these motifs, which are the most "
        "probable. More --rounds, --chains or data may give better ones."
    ]
