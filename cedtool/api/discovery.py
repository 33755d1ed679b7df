"""`discover ced`: the events that recordings share, or that one repeats."""

import itertools
from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from cedtool.api.inputs import Inputs
from cedtool.api.many_recordings import check_request, fewest_holders, with_holders
from cedtool.api.match_table import match_table
from cedtool.api.search_many import search_many
from cedtool.api.search_options import DiscoverOptions
from cedtool.api.search_run import SearchRun
from cedtool.core.errors import UsageError
from cedtool.core.read_options import PathName
from cedtool.core.recording import Recording, Words
from cedtool.search.effort import Effort
from cedtool.search.partial import held_events
from cedtool.search.problem import Outcome, Problem
from cedtool.search.segments import Track


def discover_ced(
    inputs: Inputs,
    *,
    output: PathName | None = None,
    all_pairs: bool = False,
    min_recordings: int | None = None,
    exact: bool = False,
    **options: Unpack[DiscoverOptions],
) -> pd.DataFrame:
    """The events common to all `inputs`, or the repeats of a single one, as a match table.

    With `all_pairs`, each pair of inputs is searched as if it were alone. With `min_recordings`,
    events are ranked by how many inputs hold them, and not proven best; five or more long inputs
    get that too, unless `exact`. The table's `attrs["cedtool"]` holds its provenance, and
    `attrs["stats"]` the search's time and work.
    """
    run = SearchRun("ced", options, DiscoverOptions.__optional_keys__, output)
    check_request(min_recordings, exact, all_pairs)
    recordings: Sequence[Recording | Words] = run.load(inputs)
    if all_pairs and len(recordings) < 2:
        raise UsageError("--all-pairs needs two or more recordings. Give more, or leave it out.")
    groups = list(itertools.combinations(recordings, 2)) if all_pairs else [tuple(recordings)]
    frames = [one.clock.frames for one in groups[0]]
    fewest = fewest_holders(min_recordings, exact, frames, run.lengths(groups[0]))

    def search(tracks: Sequence[Track], effort: Effort) -> Outcome:
        if fewest:
            return held_events(tracks, run.criteria, fewest, effort)
        parts = [[track] for track in tracks]
        return Problem(parts, run.criteria, effort, repeats=len(tracks) == 1).solve(effort)

    outcomes, codebook = search_many(run, groups, search)
    table = match_table(zip((outcome.matches for outcome in outcomes), groups, strict=True))
    own = {"all_pairs": all_pairs, "min_recordings": fewest}
    return run.finish(with_holders(table) if fewest else table, recordings, own, codebook=codebook)
