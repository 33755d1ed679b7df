"""Which column of a table, if any, says whose each row is."""

import re

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.roles import NUMBERED, Role, Roles, plain
from cedtool.io.tables.value_patterns import are_codes, are_whole, counts_by_one

MOST_INDIVIDUALS = 1000

_MOST_UNNAMED = 12
_WHO = "individual|subject|participant|person|animal|track|user|device|patient|player"
_BARE_NAME = re.compile(f"{_WHO}|id")
_ID_NAME = re.compile(
    f"({_WHO}){NUMBERED}|(face|instance|object|body|skeleton|tracker|mouse|fly|fish|sensor) ?id"
)
_COMPARED_COLUMNS = 20
# Features jump between rows of different individuals. These are ratios of that jump to the step
# between one individual's rows: below the first the column is a signal, above the second an id.
_NO_JUMP, _CLEAR_JUMP = 1.5, 3.0


def find_individuals(
    table: Columns, roles: Roles, times: Floats | None, *, are_asked_for: bool
) -> tuple[Ints, list[str]] | None:
    """Each row's individual and their names, if the table holds several. Adds to `roles`."""
    for index in [index for index, role in roles.of.items() if role.kind == "individual"]:
        codes, names = table.coded(index)
        if len(set(names) - {""}) > 1:
            return codes, names
    repeats = None
    if times is not None and not np.all(np.diff(times) > 0):
        moments, which = np.unique(times, return_inverse=True)
        repeats = which if np.isfinite(times).sum() >= 1.2 * len(moments) else None
    free = [i for i in range(len(table.names)) if i not in roles.of or roles.of[i].kind == "text"]
    free = [i for i in free if i not in roles.kept and not table.cells(i).type.num_fields]
    for index in free:
        name = plain(table.names[index])
        if not (_BARE_NAME.fullmatch(name) or _ID_NAME.fullmatch(name)):
            continue
        if table.is_numeric(index) and not are_whole(table.known(index)):
            continue
        codes, names = table.coded(index)
        count = len(set(names) - {""})
        is_sure = not table.is_numeric(index) or _ID_NAME.fullmatch(name) or count == 1
        if is_sure and not 1 < count <= table.rows / 2:
            roles.of[index] = Role("label", "an id")
        elif is_sure or (
            count <= table.rows / 2
            and (
                are_asked_for
                or _tells_apart(codes, times, repeats)
                or _holds_ids(table, roles, index, codes, times)
            )
        ):
            roles.of[index] = Role("individual", "its name and values are those of ids")
            return codes, names
    labels = [index for index, role in roles.of.items() if role.kind == "label"]
    for index in sorted({*free, *labels}) if repeats is not None else ():
        most = _MOST_UNNAMED if table.is_numeric(index) else MOST_INDIVIDUALS
        if len(table.cells(index).unique()) <= most:
            codes, names = table.coded(index)
            if _tells_apart(codes, times, repeats):
                roles.of[index] = Role("individual", "it tells apart rows with equal times")
                return codes, names
    return None


def _tells_apart(codes: Ints, times: Floats | None, repeats: Ints | None) -> bool:
    if times is None or repeats is None:
        return False
    pairs = (repeats * (codes.max() + 1) + codes)[np.isfinite(times)]
    return bool(len(pairs) >= 2 * (codes.max() + 1) and np.diff(np.sort(pairs)).all())


def _holds_ids(table: Columns, roles: Roles, index: int, codes: Ints, times: Floats | None) -> bool:
    """A column such as `patient` may number the patients, or hold one patient's ratings."""
    count, changes = int(codes.max()) + 1, np.diff(codes) != 0
    others = [i for i in range(len(table.names)) if i != index and i not in roles.of]
    if not others:
        return False
    if count <= _MOST_UNNAMED and np.array_equal(codes[count:], codes[:-count]):  # they take turns
        return True
    own, compared = table.known(index), others[:_COMPARED_COLUMNS]
    on_its_scale = [
        are_whole(other) and other.min() <= own.max() and own.min() <= other.max()
        for other in map(table.known, compared)
    ]
    one_clock = times is not None and not np.any(np.diff(times) <= 0)
    if changes.sum() < count:  # each has one block of rows
        return not (one_clock and all(on_its_scale))
    is_smooth = count > _MOST_UNNAMED and np.abs(np.diff(own)).mean() < own.std() / 2
    if all(on_its_scale) or (is_smooth and changes.mean() > 0.1 and not counts_by_one(own)):
        return False
    order, jumps = np.argsort(codes, kind="stable"), []
    for other in compared:
        values = table.column(other)
        across = np.abs(np.diff(values))[changes]
        within = np.abs(np.diff(values[order]))[np.diff(codes[order]) == 0]
        if np.nansum(across) or np.nansum(within):
            with np.errstate(all="ignore"):
                jumps.append(np.nansum(across) / len(across) / (np.nansum(within) / len(within)))
    jump = np.median(jumps) if jumps else 0
    if _NO_JUMP < jump < _CLEAR_JUMP and are_codes(own):
        name = table.names[index]
        raise InputError(
            f"{table.where}: {table.label(index)} may be a signal, or say whose each row is. Give "
            f"--columns '*,{name}' for a signal, or --individual with each id to read."
        )
    return bool(jump >= _CLEAR_JUMP)
