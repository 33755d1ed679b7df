"""`compare`: from a result and a design to one test for each label and measure."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from cedtool.compare.design import Design
from cedtool.compare.findings import findings_of
from cedtool.compare.options import Compare
from cedtool.compare.permutation import Tested, false_discovery_rates, tested
from cedtool.core.errors import InputError
from cedtool.io.recording_names import listed
from cedtool.io.results import name_of
from cedtool.io.run import Run

_LEVEL = 0.05
_MOST_GROUPS = 20
_MOST_NAMED = 8

_log = logging.getLogger(__name__)


def compare_groups(options: Compare) -> pd.DataFrame:
    run, design = Run(options), Design(options.design, options.by, options.within)
    values, aliases, files = findings_of(options, design)
    run.files += files
    run.check_outputs()
    keys = ["label", "measure", *values.filter(["bin", "local_time"])]
    rows = design.rows_of(aliases)
    values = values.join(rows[["group", "subject"]], on="recording", how="inner")
    # The individuals of a file, and a subject's recordings in one condition, are one unit.
    numbers = list(values.filter(["value", "adjusted"]))
    units = values.groupby(["subject", "group", *keys], sort=False)[numbers].mean().reset_index()
    groups = [name for name in design.groups if name in set(rows["group"])]
    is_paired = bool((rows.groupby("subject")["group"].nunique() > 1).any())
    subjects = _subjects(rows, groups, is_paired, options, design)

    tests = units[keys].drop_duplicates(ignore_index=True)
    wide = units.pivot(index=keys, columns=["group", "subject"], values=numbers)
    wide = wide.reindex(pd.MultiIndex.from_frame(tests))
    samples, *adjusted = (
        [
            wide.reindex(columns=[(number, name, one) for one in subjects[name]]).to_numpy(float)
            for name in groups
        ]
        for number in numbers
    )
    table = tests.join(_tests(samples, groups, is_paired, options.seed))
    if table["p_value"].isna().all():
        raise InputError(
            f"{name_of(options.result)}: no label was measured twice in every group. Find the "
            "kinds of all recordings in one run, with no for_each, or name them in a review."
        )
    for other in adjusted:
        _keep_weaker(table, _tests(other, groups, is_paired, options.seed), groups)
    table["q_value"] = table.groupby("measure")["p_value"].transform(
        lambda own: false_discovery_rates(own.to_numpy())
    )
    _say(table, groups, subjects, is_paired)
    facts = {"task": "compare", "groups": groups, "paired": is_paired, "seed": options.seed}
    facts["units"] = _units(tests, samples, subjects, is_paired)
    table.attrs["cedtool"] = run.provenance("comparison", [], **facts)
    run.write({"output": table, "summary": units}, table.attrs["cedtool"])
    return table


def _subjects(
    rows: pd.DataFrame, groups: list[str], is_paired: bool, options: Compare, design: Design
) -> dict[str, list[str]]:
    """The units of each group. Paired, they are the subjects that have every condition."""
    if not 2 <= len(groups) <= _MOST_GROUPS:
        raise InputError(
            f"{design.where}: the result's recordings have {len(groups)} "
            f"value{'s' * (len(groups) > 1)} of {options.by!r} ({listed(groups)}). "
            f"Give --by a column with 2 to {_MOST_GROUPS} groups."
        )
    subjects = {name: sorted(set(rows["subject"][rows["group"] == name])) for name in groups}
    if is_paired:
        whole = sorted(set(subjects[groups[0]]).intersection(*subjects.values()))
        if partial := sorted(set(rows["subject"]) - set(whole)):
            _log.warning("Leaving out %s, who lack a condition.", listed(partial))
        subjects = dict.fromkeys(groups, whole)
    for name, own in subjects.items():
        if len(own) < 2:
            unit = "subjects with every condition" if is_paired else "recordings or subjects"
            raise InputError(
                f"{design.where}: a test needs two or more {unit} in each group, and {name!r} has "
                f"{len(own)}. Events within one recording are not independent: add recordings."
            )
    return subjects


def _tests(samples: list[Any], groups: list[str], is_paired: bool, seed: int) -> pd.DataFrame:
    """Measures that the same units lack, such as the duration of an absent label, go together."""
    present = [~np.isnan(one) for one in samples]
    if is_paired:
        present = [np.all(present, axis=0)] * len(samples)
    columns: dict[str, Any] = {}
    for name, values, has in zip(groups, samples, present, strict=True):
        counts = has.sum(axis=1)
        columns[f"mean_{name}"] = np.where(has, values, 0).sum(axis=1) / np.where(
            counts, counts, np.nan
        )
    columns |= {f"n_{name}": has.sum(axis=1) for name, has in zip(groups, present, strict=True)}
    results = np.full((len(Tested._fields), len(samples[0])), np.nan)
    patterns = np.unique(np.hstack(present), axis=0, return_inverse=True)[1].ravel()
    for rows in pd.Series(patterns).groupby(patterns).indices.values():
        own = [values[rows][:, has[rows[0]]] for values, has in zip(samples, present, strict=True)]
        if min(one.shape[1] for one in own) >= 2:
            results[:, rows] = tested(own, is_paired, seed)
    return pd.DataFrame(columns | dict(zip(Tested._fields, results, strict=True)))


def _keep_weaker(table: pd.DataFrame, adjusted: pd.DataFrame, groups: list[str]) -> None:
    """A difference must hold, in one direction, with and without the adjustment for length."""
    means = (one[[f"mean_{name}" for name in groups]].to_numpy() for one in (table, adjusted))
    raw, other = (one - one.mean(axis=1, keepdims=True) for one in means)
    was_found, is_weaker = table["p_value"] <= _LEVEL, adjusted["p_value"] > table["p_value"]
    table.loc[is_weaker, list(Tested._fields)] = adjusted.loc[is_weaker, list(Tested._fields)]
    table.loc[(raw * other).sum(axis=1) < 0, list(Tested._fields)] = [0, np.nan, np.nan, 1]
    if len(lost := table["measure"][was_found & (table["p_value"] > _LEVEL)]):
        _log.info("Chance or the sessions' lengths can explain the means of %s.", listed(lost))


def _units(
    tests: pd.DataFrame, samples: list[Any], subjects: dict[str, list[str]], is_paired: bool
) -> dict[str, Any]:
    """The tested values, for figures: a list for each test, with a number or None for each unit."""
    is_absent = [np.isnan(one) for one in samples]
    if is_paired:
        is_absent = [np.any(is_absent, axis=0)] * len(samples)
    values = np.hstack(samples).astype(object)
    values[np.hstack(is_absent)] = None
    return {
        "group": [name for name, own in subjects.items() for _ in own],
        "subject": [one for own in subjects.values() for one in own],
        "tests": tests.to_dict("list"),
        "values": values.tolist(),
    }


def _say(
    table: pd.DataFrame, groups: list[str], subjects: dict[str, list[str]], is_paired: bool
) -> None:
    sizes = " and ".join(f"{name} ({len(subjects[name])})" for name in groups)
    meaning = f"above 0, {groups[1]} has more" if len(groups) == 2 else "partial eta squared"
    _log.info("Compared %s%s; effect_size: %s.", sizes, " within subjects" * is_paired, meaning)
    found = table[table["q_value"] <= _LEVEL].drop_duplicates(["label", "measure"])
    if len(found):
        names = listed(found["measure"] + " of " + found["label"], _MOST_NAMED)
        _log.info("They differ at q <= %g in %s.", _LEVEL, names)
    else:
        _log.info("No difference reaches q <= %g.", _LEVEL)
