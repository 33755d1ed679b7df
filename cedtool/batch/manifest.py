"""Reading a manifest: sets of recordings, and the jobs on them."""

import difflib
import glob
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cedtool.api.signatures import COMMANDS
from cedtool.batch import commands
from cedtool.batch.commands import JOB_COMMANDS, MOTIFS, READING, VS
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import Option, one_of
from cedtool.io.options import ReadOptions
from cedtool.io.result_tables import EXTENSIONS

FAILURES = "failures"

_NAME = re.compile(r"\w[\w-]{0,99}")
_MOST_BYTES = 64 << 20
_FILES = Option("", "", name="files", annotation=str, many=True)
_OF_JOBS = (
    Option("", "", name="command", annotation=str),
    replace(_FILES, name="inputs"),
    Option("", "", name="for_each", annotation=int | str),
    Option("", "", name="format", annotation=str),
)


@dataclass(frozen=True, eq=False)
class Source:
    """The files that are read together (one, unless they are joined), and their options."""

    files: tuple[Path, ...]
    reading: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Job:
    """The command runs once on each of the `groups`. Options that name files are paths."""

    name: str
    command: str
    groups: list[list[Source]]
    options: dict[str, Any]
    extension: str


def read_manifest(path: Path, skipped: Collection[Path] = ()) -> list[Job]:
    """The jobs in the file at `path`. No pattern matches the resolved paths in `skipped`."""
    with _within(f"{path}:"):
        stated = _parsed(path)
        _refuse_unknown(stated, ("recordings", "jobs"))
        folder, jobs = path.absolute().parent, _sections(stated, "jobs")
        sets = {}
        for name, table in _sections(stated, "recordings").items():
            with _within(f"[recordings.{name}]"):
                sets[name] = _sources(table, folder, skipped)
        names = [FAILURES]
        for name in jobs:
            if not _NAME.fullmatch(name) or name.casefold() in names:
                raise UsageError(
                    f"{name!r} cannot name a job and its file. Use letters, digits, - and _, "
                    f"and differ from other jobs and from {FAILURES!r} by more than case."
                )
            names.append(name.casefold())
        return [_job(name, table, sets, folder) for name, table in jobs.items()]


@contextmanager
def _within(where: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, InputError) as error:
        raise InputError(f"{where} {error}") from None


def _parsed(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise InputError("there is no manifest of that name. Give a TOML file of jobs.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'this is not TOML in UTF-8: {error}. Write text in quotes, like min_length = "4s", '
            "and paths with /."
        ) from None


def _sections(stated: Mapping[str, Any], kind: str) -> dict[str, dict[str, Any]]:
    tables = stated.get(kind)
    if not (isinstance(tables, dict) and {type(one) for one in tables.values()} == {dict}):
        raise UsageError(f"it needs one or more sections that begin like [{kind}.NAME].")
    return tables


def _refuse_unknown(keys: Collection[str], known: Collection[str], what: str = "a key") -> None:
    for key in keys:
        if key not in known:
            near = difflib.get_close_matches(key, sorted(known), 1)
            cure = f"Is it {near[0]}?" if near else f"Choose from {', '.join(sorted(known))}."
            raise UsageError(f"{key!r} is not {what} here. {cure}")


def _options(table: Mapping[str, Any], known: Iterable[Option], folder: Path) -> dict[str, Any]:
    options: dict[str, Any] = {}
    keys = commands.by_key(known)
    for spelling, value in table.items():
        key = spelling.replace("-", "_")
        if key not in keys and key in commands.by_key(READING):
            raise UsageError(f"{spelling} is a reading option. Move it to the [recordings.NAME].")
        _refuse_unknown([key], keys)
        if (option := keys[key]).name in options:
            raise UsageError(f"{spelling} is given twice. Remove one.")
        with _within(f"{spelling} cannot be {value!r}."):
            own = commands.typed(value, option)
        options[option.name] = _path(own, folder) if option.kind is Path else own
    return options


def _path(text: str, folder: Path) -> Path:
    if not text or "\0" in text:
        raise UsageError(f"{text!r} is not a file name. Correct it.")
    return folder / (Path.home() / text[2:] if text.startswith("~/") else text)


def _sources(table: Mapping[str, Any], folder: Path, skipped: Collection[Path]) -> list[Source]:
    reading = _options(table, (*READING, _FILES), folder)
    if not (patterns := reading.pop("files", None)):
        raise UsageError('it names no files. Add a line like files = "data/*.csv".')
    reading = ReadOptions(**reading).reading
    files = list(dict.fromkeys(f for one in patterns for f in _matches(one, folder, skipped)))
    if reading.get("join"):
        return [Source(tuple(files), reading)]
    return [Source((file,), reading) for file in files]


def _matches(pattern: str, folder: Path, skipped: Collection[Path]) -> list[Path]:
    """A file that is named in full and absent is a bad file, and no fault of the manifest."""
    if (named := _path(pattern, folder)).is_file() or not set(pattern) & set("*?["):
        return [named]
    root, pattern = (Path.home(), pattern[2:]) if pattern.startswith("~/") else (folder, pattern)
    found = (root / name for name in glob.iglob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    if files := sorted(one for one in found if not one.is_dir() and one.resolve() not in skipped):
        return files
    raise InputError(f"no file matches {pattern!r}. Patterns begin in {root}.")


def _job(name: str, table: Mapping[str, Any], sets: dict[str, list[Source]], folder: Path) -> Job:
    with _within(f"[jobs.{name}]"):
        if "command" not in table:
            raise UsageError(f'it has no command. Add a line like command = "{JOB_COMMANDS[0]}".')
        command = one_of(" ".join(str(table["command"]).split()), JOB_COMMANDS, "command")
        options = _options(table, (*commands.job_options(command), *_OF_JOBS), folder)
        own = {one.name: options.pop(one.name, None) for one in _OF_JOBS}
        for option in commands.job_options(command):
            if option.is_required and option.name not in options:
                raise UsageError(f"{command} needs {option.name}. Add it.")
        if not own["inputs"] and len(sets) > 1:
            raise UsageError(f'it names no recordings. Add a line like inputs = "{min(sets)}".')
        chosen = list(dict.fromkeys(own["inputs"] or sets))
        _refuse_unknown(chosen, sets, "a set of recordings")
        _check(command, options, own, [sets[one][0].reading for one in chosen])
        groups = _groups([source for one in chosen for source in sets[one]], own["for_each"])
        extension = one_of(own["format"], [one[1:] for one in EXTENSIONS], "format")
        return Job(name, command, groups, options, f".{extension}")


def _check(
    command: str, options: dict[str, Any], own: dict[str, Any], readings: list[dict[str, Any]]
) -> None:
    """Refuse, before any work, the options that are wrong whatever the recordings."""
    if command in (VS, MOTIFS) and any(one != readings[0] for one in readings):
        raise UsageError(
            f"{command} reads all its inputs alike. Give sets with the same options, or extract "
            "their features first."
        )
    if command == MOTIFS and (own["for_each"] is not None or own["format"]):
        raise UsageError(f"{command} writes one folder. Leave out for_each and format.")
    COMMANDS[command].options(**options, **({} if command == VS else {"inputs": [""]}))


def _groups(sources: list[Source], for_each: int | str | None) -> list[list[Source]]:
    if for_each is None:
        return [sources]
    if for_each == "folder":
        folders: dict[Path, list[Source]] = {}
        for source in sources:
            folders.setdefault(source.files[0].parent, []).append(source)
        return list(folders.values())
    size = 1 if for_each == "file" else for_each
    if isinstance(size, str) or size < 1:
        raise UsageError(f'for_each cannot be {size!r}. Give "file", "folder" or a count of files.')
    if len(sources) % size:
        raise InputError(
            f"for_each: {len(sources)} files do not make groups of {size}. Add what is missing."
        )
    return [sources[first : first + size] for first in range(0, len(sources), size)]
