"""What is compared: one value for each recording or pair, label and measure."""

import logging

import numpy as np
import pandas as pd

from cedtool.core.errors import InputError
from cedtool.core.frequencies import FREQUENCY_COLUMNS
from cedtool.core.segments import Cover, Segment
from cedtool.group.summary import Observation, summary_of

_MOST_TRANSITIONS = 1000  # the most frequent
_PAIR_MEASURES = ("synchrony", "effect_size", "lag_s", "synchrony_share", "mean_lag_s")
PAIR_COLUMNS = (*_PAIR_MEASURES, "chance", "chance_share", "shared_s")
# Measures that depend on a session's length: the column of their level by chance, and the most
# that they grow with the length, as its power.
_OF_LENGTH = {
    "synchrony": ("chance", -0.5),
    "synchrony_share": ("chance_share", -1.0),
    "effect_size": (None, 1.0),
}

_log = logging.getLogger(__name__)


def event_measures(events: pd.DataFrame, seen: Observation, bin_length: str | None) -> pd.DataFrame:
    """Columns `recording`, `label`, `measure` and `value`, and with bins `bin`.

    Bins that divide a day are pooled over the days, and have a `local_time`.
    """
    summary = summary_of(events, seen, bin_length, pools_days=True)
    keys = ["recording", "label", *(["bin"] if bin_length else [])]
    spans = seen.pieces(bin_length, True).groupby(["recording", "bin"]).first()
    places = pd.MultiIndex.from_arrays(
        [summary["recording"], summary.get("bin", summary["count"] * 0 + 1)]
    )
    begins, ends = (spans[name].reindex(places).to_numpy() for name in ("start_s", "end_s"))
    # Latencies are capped at the shortest recording's length, which also stands for "never".
    limit = pd.Series(ends - begins).groupby(places.get_level_values(1)).transform("min")
    values = summary[keys].assign(
        share=summary["share"],
        rate=summary["per_minute"],
        duration=summary["mean_s"],
        latency=pd.Series(np.fmin(summary["first_start_s"] - begins, limit)).where(
            summary["share"].notna()
        ),
    )
    if "local_time" in summary:  # a bin of the clock begins with no trial
        del values["latency"]
        if summary["local_time"].str.match(r"\d\d:").all():
            values["local_time"] = summary["local_time"]
            keys.append("local_time")
    values = values.join(summary.filter(FREQUENCY_COLUMNS))
    if values["rate"].isna().all():
        _log.warning("The result has no seconds, so only shares and transitions count. Give --fps.")
        values = values[[*keys, "share"]]
    values = values.melt(keys, var_name="measure")
    return values if bin_length else pd.concat([values, transition_shares(events, seen)])


def transition_shares(events: pd.DataFrame, seen: Observation) -> pd.DataFrame:
    """For `a > b`: the share of the occurrences after an `a` that are a `b`, across no gap."""
    ordered = events.sort_values(["recording", "start_frame", "end_frame"])
    following = ordered.groupby("recording")[["label", "start_frame"]].shift(-1).dropna()
    steps = ordered.loc[following.index].assign(next=following["label"])
    ends = np.maximum(steps["end_frame"], following["start_frame"].astype(np.int64))
    between = list(map(Segment, steps["recording"], steps["end_frame"], ends))
    steps = steps[Cover(seen.gaps).within(between) == 0]
    if events["label"].nunique() < 2 or steps.empty:
        return pd.DataFrame()
    counts = steps.groupby(["recording", "label", "next"]).size()
    kept = counts.groupby(["label", "next"]).sum().nlargest(_MOST_TRANSITIONS).index.sort_values()
    totals = counts.groupby(["recording", "label"]).sum().rename("total").reset_index()
    rows = totals.merge(kept.to_frame(index=False), on="label")
    taken = counts.reindex(
        pd.MultiIndex.from_frame(rows[["recording", "label", "next"]]), fill_value=0
    )
    shares: pd.DataFrame = rows[["recording"]].assign(
        label=rows["label"] + " > " + rows["next"],
        measure="transition",
        value=taken.to_numpy() / rows["total"],
    )
    return shares


def pair_measures(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The same for the rows of `synchrony` or of the summary of `discover sd`, and their names.

    Short sessions have more synchrony by chance, and smaller effects where it is real. `adjusted`
    takes out the most that the length can explain, so that a fair value lies between the two.
    """
    table["recording"] = table["first"].astype(str) + " + " + table["second"].astype(str)
    if "session" in table and table["recording"].duplicated().any():
        table["recording"] = table["session"] + ": " + table["recording"]
    names = table.reindex(columns=["session", "first", "second"]).astype(object)
    aliases = {
        key: [str(name) for name in own if pd.notna(name)]
        for key, own in zip(table["recording"], names.to_numpy(), strict=True)
    }
    numbers = table.reindex(columns=PAIR_COLUMNS).astype(float)
    lengths = numbers["shared_s"].fillna(numbers["chance"] ** -2).fillna(1)
    adjusted = numbers.copy()
    adjusted["effect_size"] += 1  # by chance it lies a little below 0, the more so if short
    for name, (chance, power) in _OF_LENGTH.items():
        if chance and numbers[chance].notna().equals(numbers[name].notna()):
            adjusted[name] -= numbers[chance]
        else:
            adjusted[name] /= (lengths / lengths.median()) ** power
    rows = table[["recording"]].assign(label="synchrony")
    values = [
        rows.assign(measure=name, value=numbers[name], adjusted=adjusted[name])
        for name in _PAIR_MEASURES
        if name in table
    ]
    if not values:
        raise InputError("the table of pairs has no measure. Give what synchrony wrote.")
    return pd.concat(values), aliases
