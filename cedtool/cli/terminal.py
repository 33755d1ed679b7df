"""Messages and progress bars, all on standard error."""

import logging
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from cedtool.core import progress

_READING = ("cedtool.io.", "cedtool.features.")
_ABOUT_A_FILE = re.compile(r"(.+?): (.+)", re.DOTALL)


class _Messages(logging.Handler):
    """Writes to the current `sys.stderr`, which rich redirects to keep text above its bar."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()  # each of a run's many searches may give the same advice
        self._files: dict[str, list[str]] = defaultdict(list)  # by what was said of them

    def emit(self, record: logging.LogRecord) -> None:
        is_warning, message = record.levelno >= logging.WARNING, record.getMessage()
        if message in self._said:
            return
        self._said.add(message)
        if record.name.startswith(_READING) and (about := _ABOUT_A_FILE.fullmatch(message)):
            # Notes are alike if only their figures differ.
            files = self._files[about[2] if is_warning else re.sub(r"\d[\d.]*", "#", about[2])]
            files.append(about[1])
            if files[0] != about[1]:
                return
        print("Warning: " * is_warning + message, file=sys.stderr, flush=True)

    def sum_up(self) -> None:
        for first, *others in dict.fromkeys(map(tuple, map(dict.fromkeys, self._files.values()))):
            if others:
                more = f" and {len(others) - 3} more" * (len(others) > 3)
                names = ", ".join(others[:3]) + more
                print(f"Notes like those on {first} hold for {names}.", file=sys.stderr)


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
        handler.sum_up()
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
