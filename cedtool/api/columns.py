"""Choosing feature columns, and putting those of several recordings in one order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from cedtool.core.errors import InputError
from cedtool.core.recording import Recording


def aligned(recordings: Sequence[Recording]) -> list[Recording]:
    """The recordings with their columns in one order, whatever order and letter case they had.

    The order depends on the names alone. Names and units come back in lower case.
    """
    shared = set.intersection(*({name.casefold() for name in one.columns} for one in recordings))
    ordered = [_in_order(recording, shared) for recording in recordings]
    first = ordered[0]
    for other in ordered[1:]:
        if other.columns != first.columns:
            only = [
                f"only {one.where} has {some_of(names)}"
                for one, rest in ((first, other), (other, first))
                if (names := [name for name in one.columns if name not in set(rest.columns)])
            ]
            raise InputError(
                f"{first.where} and {other.where} have different columns: {'; '.join(only)}. "
                "Keep those that they share with --columns, or rename them."
            )
    # A table saved from a features file has lost its units, so the inputs may disagree.
    units = min((one.units for one in ordered), key=lambda units: (units.count(""), units))
    return [replace(one, units=units) for one in ordered]


def _in_order(recording: Recording, shared: set[str]) -> Recording:
    names = [name.casefold() for name in recording.columns]
    if len(set(names)) < len(names):  # such as OpenFace's x_0 and X_0
        names = list(recording.columns)

    def natural(index: int) -> tuple[list[str], str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", names[index])], names[index]

    def counts(index: int) -> bool:  # an empty column of notes is no reason to refuse
        return names[index].casefold() in shared or not np.isnan(recording.values[:, index]).all()

    order = sorted(filter(counts, range(len(names))), key=natural)
    units = tuple(recording.units[index].casefold() for index in order)
    return replace(taking(recording, order), columns=tuple(names[i] for i in order), units=units)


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


def matching(names: Sequence[str], globs: Sequence[str], where: str) -> list[int]:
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
                    f"{where}: --columns {glob!r} matches none of its features ({some_of(names)})."
                )
            kept |= found
    return sorted(kept)


def some_of(names: Sequence[str], most: int = 8) -> str:
    """A list short enough for a message."""
    shown = ", ".join(name[:40] for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
