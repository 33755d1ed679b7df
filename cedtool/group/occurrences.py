"""What counts as one occurrence of a label, and in which recordings a label was sought."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from cedtool.core.arrays import Bools
from cedtool.io.match_tables import joined_states

_OF_PART = re.compile(r"(?:kind|group) \d+ \(in (.+)\)", re.DOTALL)
_SAME_EVENT = 0.5  # the intersection over union above which two coded rows are one event


def occurrences(table: pd.DataFrame) -> pd.DataFrame:
    """The rows with a label, each event once, and states that touch as one.

    An event that several matches share, or that was coded twice, counts as its first row.
    """
    table = table[table["label"] != ""]
    keys = list(table.filter(["recording", "label", "subject", "individual"]))
    table = table.drop_duplicates([*keys, "start_frame", "end_frame"])
    if not table["match"].is_unique:
        return table[_are_new(table, keys, 0)]
    if not {"score", "review"} & set(table):  # what a model finds, such as motifs, may overlap
        table = table[_are_new(table, keys, _SAME_EVENT)]
    return joined_states(table)


def _are_new(table: pd.DataFrame, keys: list[Hashable], most_shared: float) -> Bools:
    spans, is_new = table[["start_frame", "end_frame"]].to_numpy(), np.ones(len(table), bool)
    for own in map(np.array, table.groupby(keys, dropna=False).indices.values()):
        starts, ends = spans[own].T
        if (np.sort(ends)[:-1] <= np.sort(starts)[1:]).all():
            continue
        for at, (start, end) in enumerate(spans[own]):
            shared = np.minimum(ends[:at], end) - np.maximum(starts[:at], start)
            whole = np.maximum(ends[:at], end) - np.minimum(starts[:at], start)
            is_new[own[at]] = not (shared > most_shared * whole)[is_new[own[:at]]].any()
    return is_new


def of_part(label: str, part: str) -> str:
    """The label of a kind that was found in one part of a study alone, such as a folder."""
    return f"{label} (in {part})"


def sought_in(table: pd.DataFrame) -> dict[str, set[str]]:
    """The recordings of each such label's part. It says nothing about the others.

    The part is in the label, so that text tables keep it, and a review that names the kind ends it.
    """
    parts = {one: own[1] for one in table["label"].unique() if (own := _OF_PART.fullmatch(one))}
    stated = table.attrs["cedtool"].get("parts", {})
    found = table.groupby(table["label"].map(parts))["recording"].unique()
    return {label: {*found[part], *stated.get(part, ())} for label, part in parts.items()}
