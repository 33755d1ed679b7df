"""Choosing feature columns, and putting those of several recordings in one order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from cedtool.core.errors import InputError
from cedtool.core.lengths import describe_rate, same_rate
from cedtool.core.recording import Recording

_STATED_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")


def aligned(recordings: Sequence[Recording]) -> list[Recording]:
    """The recordings with their columns in one order, however each ordered and spelled them.

    The order depends on the names alone. `Acc X (g)` comes back as `acc_x`.
    """
    keys = [_keys(recording.columns) for recording in recordings]
    shared = set(keys[0]).intersection(*keys)
    _refuse_other_units(recordings, keys)
    ordered = [_in_order(one, own, shared) for one, own in zip(recordings, keys, strict=True)]
    first = ordered[0]
    for other in ordered[1:]:
        if other.columns != first.columns:
            only = [
                f"only {one.where} has {some_of(sorted(names))}"
                for one, rest in ((first, other), (other, first))
                if (names := set(one.columns) - set(rest.columns))
            ]
            raise InputError(
                f"{first.where} and {other.where} have different columns: {'; '.join(only)}. "
                "Keep those that they share with --columns, or rename them."
            )
    # A table saved from a features file has lost its units, so the inputs may disagree.
    units = min((one.units for one in ordered), key=lambda units: (units.count(""), units))
    return [replace(one, units=units) for one in ordered]


def in_name_order(recording: Recording) -> Recording:
    """`recording` with its columns in the order of `aligned`, which then needs no copy of it."""
    return taking(recording, _order(_keys(recording.columns)))


def _keys(names: Sequence[str]) -> list[str]:
    """The plainest spelling of the names that keeps them distinct."""
    folded = [name.casefold() for name in names]
    bare = [re.sub(r"[\s_.-]+", "_", _STATED_UNIT.sub("", name)) for name in folded]
    return next((keys for keys in (bare, folded) if len(set(keys)) == len(keys)), list(names))


def _refuse_other_units(recordings: Sequence[Recording], keys: list[list[str]]) -> None:
    stated: dict[str, tuple[str, str, Recording]] = {}
    for recording, own in zip(recordings, keys, strict=True):
        for name, key in zip(recording.columns, own, strict=True):
            if found := _STATED_UNIT.search(name.casefold()):
                unit, first_name, first = stated.setdefault(key, (found[1], name, recording))
                if unit.split() != found[1].split():
                    raise InputError(
                        f"{first.where} has {first_name!r}, but {recording.where} has {name!r}. "
                        "Convert them to one unit."
                    )


def _order(keys: list[str]) -> list[int]:
    def natural(index: int) -> tuple[list[str], str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", keys[index])], keys[index]

    return sorted(range(len(keys)), key=natural)


def _in_order(recording: Recording, keys: list[str], shared: set[str]) -> Recording:
    def counts(index: int) -> bool:  # an empty column of notes is no reason to refuse
        return keys[index] in shared or not np.isnan(recording.values[:, index]).all()

    order = list(filter(counts, _order(keys)))
    return replace(taking(recording, order), columns=tuple(keys[index] for index in order))


def check_fit(
    recording: Recording,
    columns: Sequence[str],
    unused: Sequence[str],
    fps: float | None,
    name: str,
) -> None:
    """Refuse a recording that lacks the `columns` or the rate of the codebook or model `name`."""
    if absent := sorted(set(columns) - set(recording.columns)):
        raise InputError(
            f"{recording.where} does not fit {name}: it lacks {len(absent)} of its columns "
            f"({some_of(absent)}). "
            "Give a recording of the same channels, read with the same options."
        )
    if extra := sorted(set(recording.columns) - {*columns, *unused}):
        raise InputError(
            f"{recording.where} does not fit {name}: it has {len(extra)} other columns "
            f"({some_of(extra)}). Choose the same channels with --columns."
        )
    check_rate(recording, fps, name)


def check_rate(recording: Recording, fps: float | None, name: str) -> None:
    own = recording.clock.fps
    if own and fps and not same_rate(own, fps):
        raise InputError(
            f"{recording.where} has {describe_rate(own)}, but {name} was made for "
            f"{describe_rate(fps)}. Give the recording that it was made from."
        )


def taking(recording: Recording, indices: Sequence[int]) -> Recording:
    """`recording` with only the columns at these positions."""
    if list(indices) == list(range(len(recording.columns))):
        return recording
    return replace(
        recording,
        values=np.take(recording.values, indices, axis=1),
        columns=tuple(recording.columns[index] for index in indices),
        units=tuple(recording.units[index] for index in indices),
    )


def matching(
    names: Sequence[str], globs: Sequence[str], where: str, flag: str = "--columns"
) -> list[int]:
    """The positions of the names that match a glob, in any letter case. Each glob must match."""
    folded, kept = [name.casefold() for name in names], set()
    for given in globs:
        # `acc [g]` and `a,b` may be whole names; otherwise a comma separates globs.
        for glob in [given] if given.casefold() in folded else given.split(","):
            wanted = glob.strip().casefold()
            found = {i for i, name in enumerate(folded) if name == wanted}
            found = found or {i for i, name in enumerate(folded) if fnmatchcase(name, wanted)}
            if not found:
                raise InputError(
                    f"{where}: {flag} {glob!r} matches none of its columns ({some_of(names)})."
                )
            kept |= found
    return sorted(kept)


def shortened(name: str, longest: int = 60) -> str:
    """For a message. Names tend to differ at their ends, so the middle goes."""
    return name if len(name) <= longest else f"{name[: longest // 2]}...{name[3 - longest // 2 :]}"


def some_of(names: Sequence[str], most: int = 8, longest: int = 60) -> str:
    """A list short enough for a message."""
    shown = ", ".join(shortened(name, longest) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
