"""`group`: kinds of event, their occurrences, and counts and durations per recording."""

import logging
import re

import numpy as np
import pandas as pd

from cedtool.core.columns import some_of
from cedtool.group.links import Member, group_matches, match_strengths
from cedtool.group.occurrences import of_part
from cedtool.group.options import Group
from cedtool.group.summary import (
    Observation,
    cut_by_top,
    note_unknown_lengths,
    scores_and_distances,
    summary_of,
)
from cedtool.io.match_tables import joined_states, occurrence_table
from cedtool.io.provenance import CALL, provenance_of
from cedtool.io.results import (
    clocks_of,
    load_matches,
    matches_in,
    name_of,
    result_files,
    searched_files,
)
from cedtool.io.run import Run
from cedtool.io.sound_frequencies import add_frequencies

log = logging.getLogger(__name__)


def group_result(options: Group) -> pd.DataFrame:
    run, result, fps, tightness = Run(options), options.result, options.fps, options.tightness
    matches = joined_states(load_matches(result))
    run.files += searched_files(matches)
    run.check_outputs()
    groups = _groups(matches, name_of(result), tightness)
    if cut := cut_by_top(matches):
        log.warning(
            "%s: the search stopped at --top %s while its matches were still good, so the counts "
            "of %s may be too low, and have `complete` false. Search again with --top all.",
            name_of(result),
            matches.attrs["cedtool"]["parameters"]["top"],
            some_of(cut),
        )
    rows = [(*one[:3], label, score) for label, members in groups.items() for one, score in members]
    table = occurrence_table(rows, clocks_of(matches, fps))
    source = matches.attrs["cedtool"]
    table.attrs["cedtool"] = provenance_of(
        "matches", [], options, other_inputs=result_files(result), task="group"
    ) | {
        "fps": source.get("fps"),
        "recordings": source.get("recordings", []),
        "unobserved": source.get("unobserved"),
        "cut_by_top": cut,
        "parts": source.get("parts", {}),
        "search": {key: source[key] for key in ("task", *CALL) if key in source},
    }
    log.info("%d kinds of event, with %d occurrences.", len(groups), len(table))

    add_frequencies(table, table.attrs["cedtool"])
    seen = Observation.of(matches, fps, options.timezone)
    if options.summary:
        note_unknown_lengths(seen, name_of(result))
    summary = summary_of(table, seen, options.bin)
    run.write({"output": table, "summary": summary}, table.attrs["cedtool"])
    return table


def _groups(matches: pd.DataFrame, where: str, tightness: float) -> dict[str, list[Member]]:
    found = matches_in(matches)
    if not found:
        return {}
    scores, distances = scores_and_distances(matches)
    if any(len(match) > 1 for match in found.values()):
        strengths = match_strengths(scores, distances)
        groups = group_matches(list(found.values()), strengths, tightness)
        if not groups:
            log.warning("%s: no match stands out from the background, so none is grouped.", where)
        # A group cannot reach into recordings that a batch searched apart.
        parts = matches.attrs["cedtool"].get("parts", {})
        part_of = {name: part for part, names in parts.items() for name in names}
        return {
            of_part(label, part_of[own[0][0].recording])
            if part_of and re.fullmatch(r"group \d+", label)
            else label: own
            for label, own in groups.items()
        }
    segments = [match[0] for match in found.values()]
    given: dict[str, list[Member]] = {segment.label or "group 1": [] for segment in segments}
    for row in np.argsort(-scores, kind="stable"):
        given[segments[row].label or "group 1"].append((segments[row], scores[row]))
    return given
