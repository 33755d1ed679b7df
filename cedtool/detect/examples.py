"""What `train` learns from: the labelled recordings, the examples, and what a review rejected."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from cedtool.io.label_choice import chosen_labels
from cedtool.io.labels import Labels
from cedtool.io.recording_names import listed

OTHER = "other"
"""The label of what shows none of the behaviours."""

_UNNAMED = "event"  # the label of intervals in a file that names none
_DOUBTFUL_F1 = 0.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Examples:
    """`shown`, `rejected` and `other` are label tables. A rejection with no label holds for all.

    In a review, nobody has looked at the unlabelled time.
    """

    recordings: list[Recording]
    labels: list[str]
    shown: pd.DataFrame
    rejected: pd.DataFrame
    other: pd.DataFrame
    is_review: bool
    where: str


def examples_of(
    coded: Labels,
    recordings: Sequence[Recording],
    wanted: Sequence[str] | None,
    keeps_bare: bool = False,
) -> Examples:
    table = coded.reviewed_on({one.name: one.clock for one in recordings})
    is_rejected = table["review"] == "rejected"
    is_other = is_none(table["label"])
    if (is_rejected | is_other).all():
        raise InputError(f"{coded.where}: there is no example to learn from. Label some events.")
    if (table["label"][~is_rejected & ~is_other] == "").all():
        table.loc[~is_other, "label"] = _UNNAMED
    shown = trusted_rows(table)
    known = sorted(set(shown["label"][~is_none(shown["label"])]) - {""})
    labels = chosen_labels(wanted, known, f"{coded.where}: these recordings have no example of")
    is_told = (shown["review"] == "accepted") | is_none(shown["label"])
    # A review leaves nearly all time unlabelled, and a whole recording is no different.
    named = set(table["recording"])
    return Examples(
        list(recordings)
        if coded.is_review and keeps_bare
        else _labelled(recordings, named, coded.where),
        labels,
        shown[shown["label"].isin(labels)].drop(columns="review").drop_duplicates(),
        table[is_rejected],
        shown[~shown["label"].isin(labels) & is_told],
        coded.is_review,
        coded.where,
    )


def trusted_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Once some examples of a label are accepted, its unreviewed ones are only guesses."""
    is_checked = table["label"].isin(table["label"][table["review"] == "accepted"])
    is_guess = is_checked & (table["review"] == "unreviewed")
    return table[(table["review"] != "rejected") & ~is_guess]


def is_none(labels: pd.Series) -> pd.Series:
    return labels.str.casefold() == OTHER


def report_quality(
    label: str, count: int, f1: float | None, held: str = "", detects: str = ""
) -> None:
    """Say how a label's detector did on examples that it had not seen."""
    said = f"{label}: {count} example{'s' * (count > 1)}{detects}"
    if f1 is None:
        _log.warning("%s. None could be held back, so the threshold is a guess: label more.", said)
    elif f1 < _DOUBTFUL_F1:
        _log.warning("%s; held-back F1 only %.2f%s. Expect errors.", said, f1, held)
    else:
        _log.info("%s; held-back F1 %.2f%s.", said, f1, held)


def _labelled(recordings: Sequence[Recording], named: set[str], where: str) -> list[Recording]:
    """A recording without any label was probably never coded, so it is no sure background."""
    if bare := [one.name for one in recordings if one.name not in named]:
        _log.warning(
            "Leaving out %s, for which %s has no label at all. To use a recording as background, "
            "give it an interval with any other label.",
            listed(bare),
            where,
        )
    return [one for one in recordings if one.name in named]
