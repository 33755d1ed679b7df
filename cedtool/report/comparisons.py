"""What `compare` wrote, read back to be shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.provenance import Provenance
from cedtool.io.results import name_of
from cedtool.report.shown_results import Shown, table_in

# A measure's title, its axis, and the factor from its values to that axis.
_MEASURES = {
    "share": ("Time share", "share of the observed time (%)", 100),
    "rate": ("Rate", "occurrences per minute", 1),
    "duration": ("Duration", "mean duration (s)", 1),
    "latency": ("Latency", "time to the first occurrence (s)", 1),
    "low_hz": ("Low frequency", "median (kHz)", 1e-3),
    "high_hz": ("High frequency", "median (kHz)", 1e-3),
    "peak_hz": ("Peak frequency", "median (kHz)", 1e-3),
    "transition": ("Transitions", "share of what follows the first kind (%)", 100),
    "synchrony": ("Synchrony", "synchrony", 1),
    "effect_size": ("Synchrony against chance", "synchrony's effect size against chance", 1),
    "lag_s": ("Lag", "lag (s)", 1),
    "synchrony_share": ("Time in synchrony", "time in synchrony (%)", 100),
    "mean_lag_s": ("Lag", "mean lag (s)", 1),
}
_TEXT = ("label", "measure")
_TEST = ("effect_size", "effect_low", "effect_high", "p_value", "q_value")


@dataclass(frozen=True, eq=False)
class Comparison:
    """`tests` has the columns that `compare` gives.

    `values` is tests x units, and `units` has the `group` and `subject` of each. Only Parquet
    keeps those; otherwise there are no units.
    """

    tests: pd.DataFrame
    groups: list[str]
    units: pd.DataFrame
    values: Floats
    provenance: Provenance

    @property
    def is_paired(self) -> bool:
        return bool(self.provenance.get("paired"))


def measure_facts(measure: str) -> tuple[str, str, float]:
    return _MEASURES.get(measure, (measure, measure, 1))


def load_comparison(source: Shown) -> Comparison:
    table = None if isinstance(source, Mapping) else table_in(source, "q_value")
    headings = [] if table is None else table.headings
    groups = [name[5:] for name in headings if name.lower().startswith(("mean_", "mean "))]
    where = "comparison" if isinstance(source, Mapping) else name_of(source)
    if not table or len(groups) < 2 or not {*_TEXT, *_TEST} <= set(table.names):
        raise InputError(f"{where}: this is not a comparison. Give what compare -o wrote.")
    columns: dict[str, Any] = {}
    for index, (heading, name) in enumerate(zip(headings, table.names, strict=True)):
        if name in (*_TEXT, "local_time"):
            columns[name] = table.text(index)
        elif name in (*_TEST, "bin"):
            columns[name] = table.numbers(index)
        elif heading.lower().startswith("mean") and heading[5:] in groups:
            columns[f"mean_{heading[5:]}"] = table.numbers(index)
    tests, provenance = pd.DataFrame(columns), dict(table.provenance or {})
    tests = tests[tests["measure"] != ""].reset_index(drop=True)
    rises = tests[f"mean_{groups[1]}"] - tests[f"mean_{groups[0]}"]
    if len(groups) == 2 and (np.sign(rises) * np.sign(tests["effect_size"])).sum() < 0:
        groups.reverse()  # the columns were moved, and an effect is of the second over the first
    try:
        units, values = _units(tests, provenance.pop("units", None))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{where}: its cedtool metadata is damaged. Write it again.") from error
    return Comparison(tests, groups, units, values, provenance)


def comparison_contents(comparison: Comparison) -> dict[str, Any]:
    """The tests of each measure as a table, for assets/figures.js."""
    groups, by = comparison.groups, comparison.provenance.get("parameters", {}).get("by")
    summary = " against ".join(groups[::-1]) if len(groups) == 2 else ", ".join(groups)
    names = {"effect_size": "effect", "effect_low": "from", "effect_high": "to"}
    names |= {"p_value": "p", "q_value": "q"} | {f"mean_{own}": f"mean {own}" for own in groups}
    order = ["label", "local_time" if "local_time" in comparison.tests else "bin"]
    order += [*(f"mean_{own}" for own in groups), *_TEST]
    table = comparison.tests.sort_values("p_value", kind="stable")
    shown, means = [name for name in order if name in table], [f"mean_{own}" for own in groups]
    factors = table["measure"].map(lambda measure: measure_facts(measure)[2])
    table[means] = table[means].mul(factors, axis=0)  # in the unit of the figure's axis
    summary += ", within subjects" * comparison.is_paired
    return {
        "summary": f"{by}: {summary}" if by else summary,
        "tests": [
            {
                "measure": measure,
                "columns": [names.get(name, name) for name in shown],
                "rows": table.loc[table["measure"] == measure, shown].to_numpy().tolist(),
            }
            for measure in comparison.tests["measure"].unique()
        ],
    }


def _units(tests: pd.DataFrame, stored: Any) -> tuple[pd.DataFrame, Floats]:
    """By each test's own name, since a data frame's rows may have been sorted or filtered."""
    if not stored:
        return pd.DataFrame({"group": [], "subject": []}), np.empty((len(tests), 0))
    units = pd.DataFrame({name: stored[name] for name in ("group", "subject")})
    names = pd.MultiIndex.from_frame(pd.DataFrame(stored["tests"]))
    values = pd.DataFrame(np.array(stored["values"], np.float64), names, units.index)
    return units, values.reindex(pd.MultiIndex.from_frame(tests[list(names.names)])).to_numpy()
