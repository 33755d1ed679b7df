"""More recordings than fit in memory: each is read once, and the overflow waits on disk."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cedtool.core.recording import Recording
from cedtool.features.resampling import rate_changes, resample
from cedtool.io.input_files import distinct_names, refuse_repeats
from cedtool.io.inputs import Input, load_inputs, refuse_mixed_stages
from cedtool.io.read_options import ReadOptions
from cedtool.io.sound_band import StudyBand

_BYTES_IN_MEMORY = 128 << 20
_FILE_BYTES_AT_ONCE = 32 << 20

Named = tuple[str | None, "Input"]


class SpillStore:
    """`items` describe the recordings, and only `read` is sure to give their frames."""

    def __init__(self, folder: Path) -> None:
        self.items: list[Recording] = []
        self._folder, self._room = folder, _BYTES_IN_MEMORY
        self._stored: dict[int, Path] = {}

    def load(self, inputs: Sequence[Named], options: ReadOptions, band: StudyBand) -> None:
        """Add the recordings of `inputs`, with names that differ from all others."""
        refuse_repeats([Path(one) for _, one in inputs if isinstance(one, str | PathLike)])
        for batch in _batches(inputs):
            is_part = bool(self.items) or len(batch) < len(inputs)
            self.add(load_inputs(batch, options, band=band, is_part=is_part))
        names = distinct_names(self.items)
        self.items = [replace(one, name=name) for one, name in zip(self.items, names, strict=True)]

    def add(self, recordings: Sequence[Recording]) -> None:
        refuse_mixed_stages([*self.items[:1], *recordings])
        for one in recordings:
            self.items.append(one)
            self._keep(len(self.items) - 1, one)

    def at_one_rate(self, fitted: float | None) -> None:
        for index, fps in rate_changes(self.items, fitted).items():
            self._room += self.items[index].values.nbytes
            self._keep(index, resample(self.read(index), fps))

    def _keep(self, index: int, one: Recording) -> None:
        self._stored.pop(index, None)
        if one.values.nbytes <= self._room:
            self._room -= one.values.nbytes
        else:
            np.save(self._stored.setdefault(index, self._folder / f"{index}.npy"), one.values)
            one = replace(one, values=one.values[:0].copy())
        self.items[index] = one

    def read(self, index: int) -> Recording:
        path = self._stored.get(index)
        return replace(self.items[index], values=np.load(path)) if path else self.items[index]


@contextmanager
def spill_store() -> Iterator[SpillStore]:
    with TemporaryDirectory(prefix="cedtool-") as folder:
        yield SpillStore(Path(folder))


def _batches(inputs: Sequence[Named]) -> Iterator[Mapping[str, Input] | Sequence[Input]]:
    batches, total = list[list[Named]](), 0
    for name, one in inputs:
        path = Path(one) if isinstance(one, str | PathLike) else None
        size = path.stat().st_size if path and path.is_file() else 0
        if not batches or (size and total + size > _FILE_BYTES_AT_ONCE):
            batches.append([])
            total = 0
        batches[-1].append((name, one))
        total += size
    for batch in batches:
        yield {name: one for name, one in batch if name} or [one for _, one in batch]
