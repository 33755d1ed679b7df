"""Progress of long work. It goes nowhere until a display is installed with `reporting_to`.

Notes and warnings go through `logging`, under the logger "cedtool".
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(description: str, total: float | None) -> AbstractContextManager[Advance]:
    """Open a task. Call what it yields, from any thread, with each amount of work done."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda _amount: None)


@contextmanager
def reporting_to(display: Display | None) -> Iterator[None]:
    """Send the tasks that this thread opens to `display`, or nowhere."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
