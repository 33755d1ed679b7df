"""More recordings than fit in memory: each is read once, and the overflow waits on disk."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cedtool.api.input_files import distinct_names, refuse_repeats
from cedtool.api.inputs import Input, Inputs, load_inputs
from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.core.read_options import ReadOptions
from cedtool.core.recording import Recording, Words

_BYTES_IN_MEMORY = 128 << 20
_FILE_BYTES_AT_ONCE = 32 << 20

Named = tuple[str | None, "Input"]


def named_inputs(inputs: "Inputs | None") -> list[Named]:
    if isinstance(inputs, Mapping):
        return [(str(name), one) for name, one in inputs.items()]
    if isinstance(inputs, Sequence) and not isinstance(inputs, str):
        return [(None, one) for one in inputs]
    return [] if inputs is None else [(None, inputs)]


class Shelf:
    """`items` describe the recordings, and only `read` is sure to give their frames."""

    def __init__(self, folder: Path) -> None:
        self.items: list[Recording | Words] = []
        self._folder, self._room = folder, _BYTES_IN_MEMORY
        self._stored: dict[int, Path] = {}

    def load(self, inputs: Sequence[Named], options: ReadOptions) -> None:
        """Add the recordings of `inputs`, with names that differ from all others."""
        refuse_repeats([Path(one) for _, one in inputs if isinstance(one, str | PathLike)])
        for batch in _batches(inputs):
            self.add(load_inputs(batch, options))
        names = distinct_names(self.items)
        self.items = [replace(one, name=name) for one, name in zip(self.items, names, strict=True)]

    def add(self, recordings: Sequence[Recording | Words]) -> None:
        for one in recordings:
            if self.items and type(one) is not type(self.items[0]):
                words, other = sorted([one, self.items[0]], key=lambda x: isinstance(x, Recording))
                raise InputError(
                    f"{words.where} holds words, but {other.where} does not. Quantize both with "
                    "one codebook, or give both as recordings."
                )
            table = one.weights if isinstance(one, Words) else one.values
            if table.nbytes <= self._room:
                self._room -= table.nbytes
            else:
                path = self._stored[len(self.items)] = self._folder / f"{len(self.items)}.npy"
                np.save(path, table)
                one = _holding(one, table[:0].copy())
            self.items.append(one)

    def read(self, index: int) -> Recording | Words:
        path = self._stored.get(index)
        return _holding(self.items[index], np.load(path)) if path else self.items[index]


@contextmanager
def shelf() -> Iterator[Shelf]:
    with TemporaryDirectory(prefix="cedtool-") as folder:
        yield Shelf(Path(folder))


def _holding(one: Recording | Words, table: Floats) -> Recording | Words:
    return replace(one, weights=table) if isinstance(one, Words) else replace(one, values=table)


def _batches(inputs: Sequence[Named]) -> "Iterator[Inputs]":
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
