"""What counts as one occurrence of a label, and in which recordings a label was sought."""

import re

import pandas as pd

from cedtool.io.match_tables import joined_states
from cedtool.io.repeated_events import OF_ONE_ACTOR, are_new

_OF_PART = re.compile(r"(?:kind|group) \d+ \(in (.+)\)", re.DOTALL)


def occurrences(table: pd.DataFrame) -> pd.DataFrame:
    """The rows with a label, each event once, and states that touch as one.

    An event that several matches share, or that was coded twice, counts as its first row.
    """
    table = table[table["label"] != ""]
    table = table.drop_duplicates([*table.filter(OF_ONE_ACTOR), "start_frame", "end_frame"])
    if not table["match"].is_unique:
        return table[are_new(table, most_shared=0)]
    if not {"score", "review"} & set(table):  # what a model finds, such as motifs, may overlap
        table = table[are_new(table)]
    return joined_states(table)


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
