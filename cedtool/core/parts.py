"""The independent parts of one long call, which a batch computes on its workers and keeps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Sharing = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

_sharing: ContextVar[Sharing | None] = ContextVar("sharing", default=None)


def elsewhere(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result] | None:
    """`work` of each item, or None if the caller is to do it, as it is outside a batch.

    Each worker repeats the call up to here and does some of the items. So the way here must be
    the same every time, and `work` must give all its effects in its result.
    """
    sharing = _sharing.get()
    return sharing(work, items) if sharing and len(items) > 1 else None


def is_shared() -> bool:
    return _sharing.get() is not None


@contextmanager
def shared_by(sharing: Sharing | None) -> Iterator[None]:
    token = _sharing.set(sharing)
    try:
        yield
    finally:
        _sharing.reset(token)
