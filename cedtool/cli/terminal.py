"""Messages and progress bars, all on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cedtool.core import progress


class _Messages(logging.Handler):
    """Writes to the current `sys.stderr`, which rich redirects to keep text above its bar."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()  # each of a run's many searches may give the same advice

    def emit(self, record: logging.LogRecord) -> None:
        text = ("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        if text not in self._said:
            self._said.add(text)
            print(text, file=sys.stderr, flush=True)


@contextmanager
def messages(quiet: bool) -> Iterator[None]:
    """Show notes and warnings, and on a terminal progress, unless `quiet`."""
    log, handler = logging.getLogger("cedtool"), _Messages()
    log.setLevel(logging.ERROR if quiet else logging.INFO)
    log.addHandler(handler)
    try:
        with progress.reporting_to(_bar if sys.stderr.isatty() and not quiet else None):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    with bar, progress.reporting_to(None):  # the outermost task speaks for those inside it
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)
