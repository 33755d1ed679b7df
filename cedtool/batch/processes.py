"""Workers on this machine: child processes that take tasks through pipes."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Any

from cedtool.batch.tasks import DIED, Share, Sharing, WorkerDied
from cedtool.core.errors import CedtoolError

_TRIES = 3
_WORKER = """import gc, signal
gc.set_threshold(200_000)  # as on the command line
signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch ends its workers
from cedtool.batch.processes import serve
serve()"""

_Child = subprocess.Popen[bytes]


class Processes:
    """At most `count` compute at a time. One that waits for its shares gives its turn to them."""

    def __init__(self, count: int) -> None:
        self._turns, self._starting = threading.Semaphore(count), threading.Lock()
        self._calls, self._shares = ThreadPoolExecutor(count), ThreadPoolExecutor(count)
        self._children: list[_Child] = []
        self._idle: list[_Child] = []
        self._is_closed = False

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        return self._calls.submit(self._run, pickle.dumps(task))

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        for child in self._children:
            child.kill()
        for pool in (self._calls, self._shares):
            pool.shutdown(cancel_futures=True)
        for child in self._children:
            with suppress(OSError), child:  # which closes its pipes
                pass

    def _run(self, task: bytes) -> Any:
        for _ in range(_TRIES):
            with self._turns:
                child = self._child()
                assert child.stdin and child.stdout
                try:
                    _send(child.stdin, task)
                    while isinstance(reply := pickle.load(child.stdout), list):
                        self._relay(reply, child.stdin)
                except (OSError, EOFError, pickle.UnpicklingError):
                    child.kill()
                    continue
                self._idle.append(child)
            if isinstance(reply, CedtoolError):
                raise reply
            return reply[0]
        raise WorkerDied

    def _relay(self, shares: list[bytes], to_child: IO[bytes]) -> None:
        """Answer for each share in order. After an error, those that still wait are dropped."""
        futures, error = [self._shares.submit(self._run, one) for one in shares], None
        self._turns.release()
        try:
            for future in futures:
                try:
                    error = error or future.result()
                except (WorkerDied, CedtoolError) as cause:
                    error = str(cause) or DIED
                _send(to_child, pickle.dumps(error))
        finally:
            for future in futures:
                future.cancel()
            self._turns.acquire()

    def _child(self) -> _Child:
        with self._starting:
            if self._is_closed:
                raise CancelledError
            if self._idle:
                return self._idle.pop()
            own = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
            own["PYTHONPATH"] = os.pathsep.join(sys.path)
            command, pipe = [sys.executable, "-P", "-c", _WORKER], subprocess.PIPE
            child = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | own)
            self._children.append(child)
            return child


def _send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


_inbox = queue.SimpleQueue[bytes]()
_outbox: IO[bytes]


def serve() -> None:
    """The life of a child, which ends with that of the batch."""
    global _outbox
    _outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not enter the pipe

    def listen() -> None:
        try:
            while True:
                _inbox.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            _send(_outbox, (pickle.loads(_inbox.get())(),))
        except CedtoolError as error:
            _send(_outbox, error)


@contextmanager
def among_processes(count: int) -> Iterator[Sharing]:
    """For a child that shares out one stage of its call."""
    unread = 0

    def run(shares: Sequence[Share]) -> Iterator[str | None]:
        nonlocal unread
        _send(_outbox, list(map(pickle.dumps, shares)))
        unread = len(shares)
        while unread:
            unread -= 1
            yield pickle.loads(_inbox.get())

    try:
        yield Sharing(count, run)
    finally:
        for _ in range(unread):
            _inbox.get()
