"""The `discover` commands, `synchrony`, `train`, `suggest` and `teach`."""

from typing import TYPE_CHECKING

from cedtool.api.signatures import command
from cedtool.detect.options import DiscoverEd, Train
from cedtool.discover.options import DiscoverCed, DiscoverVs
from cedtool.kinds.options import DiscoverKinds
from cedtool.synchrony.options import DiscoverSd, Synchrony
from cedtool.teach.options import Suggest, Teach
from cedtool.unusual.options import DiscoverUnusual

if TYPE_CHECKING:
    import pandas as pd

    from cedtool.detect.models import AnyModel


@command(DiscoverKinds)
def discover_kinds(options: DiscoverKinds) -> "pd.DataFrame":
    """Find the kinds of event in a study, and every occurrence of each.

    The number of kinds and their lengths follow the data, unless they are given. Noise has none.

    Returns
    -------
    pandas.DataFrame
        A match table with one row per occurrence, and `label`, `score` from 0 to 1 and `typical`.
        `attrs["cedtool"]["kinds"]` says what was chosen, and `attrs["model"]` is for `discover_ed`.
    """
    from cedtool.kinds.command import find_kinds

    return find_kinds(options)


@command(DiscoverCed)
def discover_ced(options: DiscoverCed) -> "pd.DataFrame":
    """Find the events common to all inputs, or the repeats in a single one.

    Five or more recordings are ranked by how many of them hold each event, unless `exact`.

    Returns
    -------
    pandas.DataFrame
        The match table, best match first, with each match's `p_value` against noise.
        `attrs["cedtool"]` holds its provenance, and `attrs["stats"]` the search's time and work.
    """
    from cedtool.discover.common_events import common_events

    return common_events(options)


@command(DiscoverSd)
def discover_sd(options: DiscoverSd) -> "pd.DataFrame":
    """Find the events that start within `max_lag` of each other in all recordings of a session.

    Returns
    -------
    pandas.DataFrame
        The match table, with `lag_s` and `leader`, and with `surrogates` also `p_value` and
        `effect_size`. `attrs["cedtool"]["sessions"]` has each pair's time in synchrony.
    """
    from cedtool.core.effort import one_blas_thread
    from cedtool.synchrony.moments import moments_of_synchrony

    with one_blas_thread():
        return moments_of_synchrony(options)


@command(Synchrony)
def synchrony(options: Synchrony) -> "pd.DataFrame":
    """Measure how far each pair moves together over a whole session, and test it against chance.

    Returns
    -------
    pandas.DataFrame
        One row per pair, with `synchrony`, `lag_s`, `leader`, `effect_size` and `p_value`. For
        several sessions, `attrs["cedtool"]["studies"]` has the test against false partners.
    """
    from cedtool.synchrony.whole_session import whole_session_synchrony

    return whole_session_synchrony(options)


@command(DiscoverVs)
def discover_vs(options: DiscoverVs) -> "pd.DataFrame":
    """Find the segments of the targets that are most like the query.

    By default a match is from 2/3 to 3/2 as long as the query. No match overlaps another, or the
    query.

    Returns
    -------
    pandas.DataFrame
        The match table, with one row per match.
    """
    from cedtool.core.effort import one_blas_thread
    from cedtool.discover.query import search_for_query

    with one_blas_thread():
        return search_for_query(options)


@command(Train)
def train(options: Train) -> "AnyModel":
    """Learn a detector for each label from its intervals.

    Labels that never overlap here never overlap in detections. What a review rejected counts as
    a negative example, and so does the label `other`.

    Returns
    -------
    A model
        For `discover_ed`. `training["labels"]` says how each detector did on held-back examples.
    """
    from cedtool.detect.train import train_model

    return train_model(options)


@command(Suggest)
def suggest(options: Suggest) -> "pd.DataFrame":
    """Give the clips whose labels would teach the most. None overlaps an answered clip.

    Returns
    -------
    pandas.DataFrame
        A match table, best first. With `labels`, `label` is a guess and `score` its lead over the
        next, from 0 to 1. To answer a row, set its `label`, and its `review` to "accepted".
    """
    from cedtool.teach.suggest import suggest_clips

    return suggest_clips(options)


@command(Teach)
def teach(options: Teach) -> "pd.DataFrame":
    """Serve a page that plays clips and learns from each answer, until the user finishes.

    Returns
    -------
    pandas.DataFrame
        The answers that were added to the review, as a label table.
    """
    from cedtool.teach.command import teach_in_page

    return teach_in_page(options)


@command(DiscoverEd)
def discover_ed(options: DiscoverEd) -> "pd.DataFrame":
    """Find the events that a model was trained on.

    By default every detection above the model's threshold is given. `min_score` moves that limit;
    a number for `top` lifts it, and gives that many for each label.

    Returns
    -------
    pandas.DataFrame
        The match table, with `label`. `score` is a probability, or for an SVM the margin over its
        threshold.
    """
    from cedtool.detect.apply import detect_events

    return detect_events(options)


@command(DiscoverUnusual)
def discover_unusual(options: DiscoverUnusual) -> "pd.DataFrame":
    """Find the stretches that are unlike all that a model of motifs, kinds or states was fitted on.

    Returns
    -------
    pandas.DataFrame
        A match table, the most unusual first. `label` says what stands out, `score` is 1 at the
        threshold, and usual time gets that far once in `once_in_s` seconds.
    """
    from cedtool.unusual.command import find_unusual

    return find_unusual(options)
