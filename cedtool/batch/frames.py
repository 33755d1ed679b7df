"""Recordings in the store. A command gets stand-ins for their arrays, and so holds only a few."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from cedtool.batch.store import Store, key_of
from cedtool.core.arrays import Bools
from cedtool.core.errors import InputError
from cedtool.core.recording import Origin, Recording


class Kept(NamedTuple):
    """A recording under the key of its contents, with its count of frames that have any value.

    `made_by` is the call that kept it.
    """

    key: str
    measured: int
    made_by: str
    name: str
    files: tuple[Path, ...]
    origin: Origin | None


@dataclass(frozen=True, eq=False)
class _OnDisk(NDArrayOperatorsMixin):
    """Code that takes this for an array gets right answers, and may only use more memory."""

    store: Store
    kept: Kept
    key: str
    frames: range
    width: tuple[int, ...]
    excluded: Bools | None = None  # of all kept frames

    is_on_disk, nbytes = True, 0

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.frames), *self.width

    def part(self, frames: slice) -> "_OnDisk":
        return replace(self, frames=self.frames[frames])

    def without(self, excluded: Bools) -> "_OnDisk":
        return replace(self, excluded=excluded)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._read(...), dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        return self._read(index).copy()  # a view would keep the file open

    def _read(self, index: Any) -> Any:
        whole = _intact(self.store.recent(self.key), self.store, self.kept)
        own = slice(self.frames.start, self.frames.stop, self.frames.step)
        if self.excluded is None:
            return whole[own][index]
        excluded = np.broadcast_to(self.excluded[own, None], self.shape)
        return np.where(excluded[index], np.nan, whole[own][index])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as pickle and numpy look for their hooks
            raise AttributeError(name)
        return getattr(self.__array__(), name)


def keep(store: Store, one: Recording, call_key: str) -> Kept:
    nameless = replace(one, name="", files=(), origin=None)
    key = key_of(nameless)
    arrays = {"values": one.values} | ({} if one.trace is None else {"trace": one.trace})
    for field, own in arrays.items():
        store.put(key + field, own)
    facts = {field: (range(len(own)), own.shape[1:]) for field, own in arrays.items()}
    store.put(key, (replace(nameless, values=np.empty(0), trace=None), facts))
    measured = len(one.values) - int(np.isnan(one.values).all(axis=1).sum())
    return Kept(key, measured, call_key, one.name, one.files, one.origin)


def recording_of(store: Store, kept: Kept) -> Recording:
    nameless, facts = _intact(store.get(kept.key), store, kept)
    arrays = {f: _OnDisk(store, kept, kept.key + f, *own) for f, own in facts.items()}  # type: ignore[abstract]
    one: Recording = replace(nameless, **arrays)
    return replace(one, name=kept.name, files=kept.files, origin=kept.origin)


def _intact(value: Any, store: Store, kept: Kept) -> Any:
    if value is None:
        store.forget(kept.made_by)
        raise InputError(f"The kept copy of {kept.name} is damaged. Run again to renew it.")
    return value
