"""The command line that makes a stored file again, from its provenance."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cedtool.api.signatures import COMMANDS
from cedtool.core.options import Option, options_of
from cedtool.io.provenance import IN_MEMORY, Provenance


def remake_command(provenance: Provenance, path: Path) -> str | None:
    """None if an input was not a file, or the file's version did not record its command."""
    made = provenance.get("remake", provenance)
    if (command := COMMANDS.get(str(made.get("command")))) is None:
        return None
    values = made["arguments"] | made["parameters"]
    options = {option.name: option for option in options_of(command.options)}
    # A second table, such as the summary, has its option's name as its kind.
    named = options.get(str(provenance.get("kind")))
    written_by = named.name if named and not named.decides else "output"
    target = path.absolute().parent if made.get("into_folder") else path.absolute()
    values[written_by] = str(target)
    words = ["cedtool", *command.options.COMMAND.split()]
    for option in options.values():
        if option.name in values:
            words += _spelled(option, values[option.name])
    if any(word.endswith(IN_MEMORY) for word in words):
        return None
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _spelled(option: Option, value: Any) -> Iterator[str]:
    if option.kind is bool:
        yield from option.flag.split("/")[not value :][:1]
    elif value != option.default:
        for one in map(str, value if isinstance(value, list) else [value]):
            if option.is_positional:
                yield one
            else:
                yield from [f"{option.flag}={one}"] if one[:1] == "-" else [option.flag, one]
