"""Models that label a recording from its features: kinds, states, and trained detectors.

All are one JSON file of numbers and text. A decoder is an explicit schema, and the reader of each
method brings older versions of it up to date.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, without_frames
from cedtool.core.clock import Clock
from cedtool.core.columns import aligned, check_fit
from cedtool.core.errors import InputError
from cedtool.core.plain_values import as_plain, floats, reading
from cedtool.core.recording import Recording
from cedtool.io.provenance import as_loaded, as_stored
from cedtool.io.run import Run
from cedtool.models.usual import ObservedSeries, Usual
from cedtool.signal.calibration import keeps_levels

FORMAT_VERSION = 3

_LARGEST_FILE = 1 << 30

Loaded = TypeVar("Loaded")


class Decoder(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns and of labels."""

    def measured(self, values: Floats) -> Bools:
        """The frames that hold enough to judge."""

    def occurrences(self, values: Floats) -> tuple[Ints, Floats]:
        """Rows of (start, end, index of the label), and their scores from 0 to 1."""

    def as_plain(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class FeatureModel:
    """`method` names the class of the `decoder`. `training` is a record in JSON values."""

    method: str
    labels: tuple[str, ...]
    columns: tuple[str, ...]
    fps: float | None
    decoder: Decoder
    training: dict[str, Any] = field(default_factory=dict)
    usual: Usual | None = None

    def as_bytes(self, output: Path) -> bytes:
        stored = vars(self) | {
            "training": as_stored(self.training, output),
            "decoder": self.decoder.as_plain(),
        }
        stored["usual"] = self.usual and self.usual.as_plain()
        return stored_bytes("model", FORMAT_VERSION, stored)

    @classmethod
    def from_plain(cls, stored: Any, path: Path, decoder: Decoder) -> Self:
        """What `as_bytes` wrote to `path`, with its `decoder` read. A fault is a ValueError."""
        labels, columns = (tuple(map(str, stored[key])) for key in ("labels", "columns"))
        if decoder.shape != (len(columns), len(labels)):
            raise ValueError("its parts do not agree")
        usual = Usual.from_plain(stored["usual"], len(columns)) if stored.get("usual") else None
        training = as_loaded(stored["training"], path)
        return cls(
            str(stored["method"]), labels, columns, rate_in(stored), decoder, training, usual
        )

    def knowing_usual(self, tables: Sequence[Floats], recordings: Sequence[Recording]) -> Self:
        """With what is usual in its training `recordings`, whose measured values are `tables`."""
        plain, clocks = self.as_recorded(), [one.clock for one in recordings]
        series: list[ObservedSeries] = []
        for run in _unbroken(clocks):
            own = [tables[at] for at in run]
            misfit = plain.unexplained(np.vstack(own) if len(own) > 1 else own[0])
            parts = np.split(misfit, np.cumsum([len(one) for one in own[:-1]], dtype=int))
            series += map(ObservedSeries, own, parts, (clocks[at] for at in run))
        return replace(plain if keeps_levels(recordings) else self, usual=Usual.fit(series))

    def unexplained(self, values: Floats) -> Floats:
        """Among events, a frame is unexplained by 1, less the score of the one that holds it."""
        if hasattr(self.decoder, "unexplained"):
            return np.asarray(self.decoder.unexplained(values))
        segments, scores = self.decoder.occurrences(values)
        unexplained = np.ones(len(values))
        for (start, end, _), score in zip(segments.tolist(), scores.tolist(), strict=True):
            unexplained[start:end] = 1 - score
        return unexplained

    def as_recorded(self) -> Self:
        """The model that matches no recording's levels to those of its training."""
        decoder: Any = self.decoder
        if not hasattr(decoder, "scaling"):
            return self
        scaling = replace(decoder.scaling, anchors=decoder.scaling.anchors[:, :0])
        return replace(self, decoder=replace(decoder, scaling=scaling))

    def values_of(self, recording: Recording, run: Run, name: str) -> Floats:
        """As `measured_values`, in the model's columns. Messages call the model `name`."""
        (recording,) = as_features([recording])
        empty = np.isnan(recording.values).all(axis=0)
        check_fit(
            recording, self.columns, np.array(recording.columns)[empty].tolist(), self.fps, name
        )
        values = measured_values(recording, run)
        order = [recording.columns.index(column) for column in self.columns]
        values = values if order == list(range(values.shape[1])) else values[:, order]
        scaling, step = getattr(self.decoder, "scaling", None), getattr(self.decoder, "step", 1)
        if scaling and scaling.move_for(values[::step]) is not None:
            run.matched.append(recording.name)
        return values


def _unbroken(clocks: Sequence[Clock]) -> list[Ints]:
    """Runs of dated files that follow each other. Apart, daily ones would never show a midnight."""
    spans = np.array([one.seconds([0, one.frames, 1]) for one in clocks])
    starts, ends, second = spans[order := spans[:, 0].argsort()].T
    follows = np.abs(starts[1:] - ends[:-1]) < (second - starts)[1:] / 2
    return np.split(order, np.flatnonzero(~follows | (not clocks[0].is_dated)) + 1)


class HeldModel(dict[str, Any]):
    """A model in a data frame's `attrs`, which pandas copies at each step and stores as JSON."""

    def __init__(self, model: FeatureModel) -> None:
        super().__init__(method=model.method, labels=list(model.labels))
        self.model = model

    def __deepcopy__(self, _memo: object) -> Self:
        return self


def stored_bytes(kind: str, version: int, entries: dict[str, Any]) -> bytes:
    """The file of any model."""
    stored = {"kind": kind, "format_version": version} | entries
    return json.dumps(stored, allow_nan=False, default=as_plain).encode() + b"\n"


def read_stored(
    path: Path, kind: str, version: int, build: Callable[[Any, Path], Loaded], fault: str
) -> Loaded:
    """What `build` makes of a file of at most this `version`. If it fails, the `fault` is told."""
    try:
        with path.open("rb") as stream, reading():
            stored = json.loads(stream.read(_LARGEST_FILE))
            if stored["kind"] != kind:
                raise ValueError("another kind of file")
            if stored["format_version"] <= version:
                return build(stored, path)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {fault}") from error
    raise InputError(f"{path}: a newer cedtool wrote this file. Upgrade cedtool to read it.")


def rate_in(stored: Any) -> float | None:
    return None if stored["fps"] is None else float(floats(stored, "fps", low=1e-18))


def as_features(recordings: Sequence[Recording]) -> list[Recording]:
    """With equal columns. Words count as features whose distances are Hellinger's."""
    return aligned([_words_as_features(one) if one.is_words else one for one in recordings])


def _words_as_features(words: Recording) -> Recording:
    columns = tuple(f"{words.codebook}_{n}".replace("-", "_") for n in range(words.values.shape[1]))
    units = ("word",) * len(columns)
    return replace(words, values=np.sqrt(words.values), columns=columns, units=units, codebook="")


def measured_values(recording: Recording, run: Run) -> Floats:
    """The values, with NaN in excluded frames."""
    excluded = run.excluded(recording.name)
    return recording.values if excluded is None else without_frames(recording.values, excluded)
