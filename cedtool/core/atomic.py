"""Writing that leaves an earlier output whole when a run fails, is killed or fills the disk."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cedtool.core.errors import OutputError, UsageError
from cedtool.core.paths import same_file

STANDARD_STREAM = Path("-")


def check_output(output: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file name that is a folder or one of the inputs. Call it before long work."""
    if output == STANDARD_STREAM:
        return
    if output.is_dir():
        raise UsageError(f"{output} is a folder. Give the name of a file to write.")
    if output.is_file() and any(same_file(output, path) for path in inputs):
        raise UsageError(f"{output} is also an input, and would be lost. Choose another output.")


class Outputs:
    """Files that appear together, once all of them are written. See `writing_together`."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._inputs = tuple(inputs)
        self._drafts: dict[Path, Path] = {}

    def draft(self, output: Path) -> Path:
        """The hidden file to write in place of `output`, for libraries that want a name."""
        check_output(output, self._inputs)
        target = output.resolve()  # a link keeps pointing at the new file
        with _explaining(output):
            target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".cedtool-{secrets.token_hex(8)}.part{target.suffix}")
        self._drafts[draft] = target
        return draft

    @contextmanager
    def open(self, output: Path) -> Iterator[BinaryIO]:
        """A stream for `output`. Standard output, pipes and devices are written directly."""
        with _explaining(output):
            if output == STANDARD_STREAM:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
                return
            is_device = output.exists() and not (output.is_file() or output.is_dir())
            with (output if is_device else self.draft(output)).open("wb") as stream:
                yield stream

    def publish(self) -> None:
        for draft, target in self._drafts.items():
            with _explaining(target), draft.open("r+b") as stream:
                os.fsync(stream.fileno())
                if target.exists():
                    shutil.copymode(target, draft)
        for draft, target in self._drafts.items():
            with _explaining(target):
                draft.replace(target)

    def discard(self) -> None:
        for draft in self._drafts:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def writing_together(inputs: Iterable[Path] = ()) -> Iterator[Outputs]:
    """Write several files; none replaces an earlier one unless the block ends well."""
    outputs = Outputs(inputs)
    try:
        yield outputs
        outputs.publish()
    finally:
        outputs.discard()


@contextmanager
def writing(output: Path, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """Write one file, or standard output for `-`."""
    with writing_together(inputs) as outputs, outputs.open(output) as stream:
        yield stream


@contextmanager
def _explaining(output: Path) -> Iterator[None]:
    try:
        yield
    except (BrokenPipeError, OutputError):
        raise
    except OSError as error:
        raise OutputError(
            f"{output}: cannot be written ({error.strerror or error}). "
            "Check the folder's permissions and free space, or choose another output."
        ) from error
