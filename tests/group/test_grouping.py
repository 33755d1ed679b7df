from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.group_quality import purity_and_completeness
from cedtool.api import group, summarise_groups
from cedtool.core.errors import UsageError
from cedtool.core.segments import Segment
from cedtool.group.links import group_matches
from cedtool.io.results import load_matches
from tests.label_files import match_table

WALKS = [("a", 0, 100), ("a", 400, 500), ("b", 200, 300), ("c", 50, 150)]
WAVES = [("a", 200, 300), ("b", 0, 100), ("c", 300, 400)]


def planted():
    """True matches with ragged ends, then one that pairs a walk with a wave."""
    generator = np.random.default_rng(0)
    pairs = [p for kind in (WALKS, WAVES) for p in combinations(kind, 2) if p[0][0] != p[1][0]]
    ragged = [
        [
            (name, start + generator.integers(10), end - generator.integers(10))
            for name, start, end in p
        ]
        for p in pairs
    ]
    table = match_table(*ragged, [WALKS[0], WAVES[1]]).assign(score=0.5, distance=0.01)
    table.loc[table["match"] == len(pairs) + 1, ["score", "distance"]] = 0.3, 0.2
    return table


def kinds(table):
    """Each group's occurrences, rounded to the planted ones."""
    return [
        sorted(
            (row.recording, row.start_frame // 50 * 50, -(-row.end_frame // 50) * 50)
            for row in own.itertuples()
        )
        for _, own in table.groupby("label")
    ]


@pytest.mark.parametrize("objective", ["event", "distance"])
def test_planted_kinds_are_found_despite_a_false_match(objective):
    table = planted()
    if objective == "distance":
        table["score"] = -table["distance"]
    found = group(table)
    assert kinds(found) == [WALKS, WAVES]
    assert found.groupby("label")["typical"].sum().tolist() == [1, 1]
    assert found["start_s"].tolist() == pytest.approx((found["start_frame"] / 25).tolist())
    assert group(table, tightness=0)["label"].nunique() == 1


def test_frequent_events_hold_together_on_few_of_their_pairs():
    generator = np.random.default_rng(0)
    events = [[("a", at, at + 50) for at in range(first, 20_000, 200)] for first in (0, 100)]
    pairs = [
        [kind[i] for i in generator.choice(100, 2, replace=False)]
        for kind in events
        for _ in range(500)
    ]
    table = match_table(*pairs).assign(score=np.repeat(generator.uniform(0.4, 0.6, 1000), 2))
    assert sorted(kinds(group(table))) == events


def test_more_occurrences_than_are_linked_at_once_keep_their_rare_kinds():
    rng, often = np.random.default_rng(0), [("a", at, at + 50) for at in range(0, 90_000, 100)]
    rare = [[(name, at, at + 50) for name in "bc"] for at in range(0, 2000, 100)]
    pairs = [[often[i] for i in rng.choice(900, 2, replace=False)] for _ in range(9000)]
    assert sorted(kinds(group(match_table(*pairs, *rare).assign(score=0.5)))) == [often, *rare]


def test_the_order_of_rows_does_not_matter():
    table = planted()
    pd.testing.assert_frame_equal(group(table), group(table.sample(frac=1, random_state=0)))


def test_the_typical_example_is_the_one_most_like_the_rest():
    hub = ("b", 0, 50)
    table = match_table(*[[hub, (name, 0, 50)] for name in "acd"]).assign(score=1.0)
    found = group(table)
    assert len(found) == 4
    assert found[found["typical"]]["recording"].tolist() == ["b"]


def test_pieces_of_one_event_are_counted_once_and_repeats_apart():
    halves = [("a", 0, 50), ("a", 50, 100)]
    pieces = match_table(*[[half, ("b", 0, 50)] for half in halves]).assign(score=1.0)
    assert kinds(group(pieces)) == [[("a", 0, 100), ("b", 0, 50)]]
    assert kinds(group(match_table(halves))) == [halves]


sides = st.builds(
    lambda name, start, length: Segment(name, start, start + length),
    st.sampled_from("abc"),
    st.integers(0, 30),
    st.integers(1, 12),
)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.lists(sides, min_size=2, max_size=3), st.floats(0, 1)), max_size=14))
def test_occurrences_never_overlap_or_vanish(drawn):
    matches, strengths = [tuple(m) for m, _ in drawn], np.array([s for _, s in drawn])
    groups = group_matches(matches, strengths).values()
    found = sorted(segment for members in groups for segment, _ in members)
    assert all(len(members) > 1 for members in groups)
    assert all(segment.length > 0 for segment in found)
    assert all(a.recording != b.recording or a.end <= b.start for a, b in pairwise(found))


def test_the_summary_has_zeros_and_shares():
    table = match_table([("a", 0, 50, "x")], [("a", 100, 200, "x")], [("b", 25, 50, "y")])
    entry = {"frames": 750, "fps": 25.0, "start_s": 0.0, "origin": None}
    table.attrs["cedtool"] = {"recordings": [entry | {"name": name} for name in "abc"]}
    summary = summarise_groups(group(table)).set_index(["recording", "label"])
    assert summary["count"].tolist() == [2, 0, 0, 1, 0, 0]
    assert summary.loc["a", "x"].tolist() == pytest.approx([2, 150, 6, 3, 3, 0, 0.2, 4, 30, True])
    assert summary.loc["c", "x"].fillna(-1).tolist() == [0, 0, 0, -1, -1, -1, 0, 0, 30, True]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    labelled = match_table([("=1+1", 0, 10, "@x")], [("=1+1", 20, 30, "@x")])
    group(labelled, output=tmp_path / "groups.csv", summary=tmp_path / "counts.csv")
    assert (tmp_path / "counts.csv").read_text().splitlines()[1].startswith("'=1+1,'@x,2,")
    again = group(tmp_path / "groups.csv")
    assert (again["recording"][0], again["label"][0]) == ("=1+1", "@x")


def test_no_match_gives_empty_tables(tmp_path):
    group(match_table(), output=tmp_path / "g.parquet", summary=tmp_path / "s.csv")
    assert load_matches(tmp_path / "g.parquet").empty
    assert (tmp_path / "s.csv").read_text().startswith("recording,label,count,")


def test_outputs_replace_neither_the_input_nor_each_other(tmp_path):
    planted().to_csv(source := tmp_path / "m.csv", index=False)
    with pytest.raises(UsageError, match="also an input"):
        group(source, summary=source)
    with pytest.raises(UsageError, match="the same name"):
        group(source, output=tmp_path / "g.csv", summary=tmp_path / "g.csv")


def test_purity_and_completeness():
    truth = [Segment("a", 0, 100, "walk"), Segment("a", 100, 200, "wave")]
    found = [Segment("a", 0, 20, "1"), Segment("a", 40, 110, "2"), Segment("a", 190, 250, "3")]
    expected = {"purity": 0.9, "completeness": 0.7, "coverage": 0.5}
    assert purity_and_completeness(found, truth) == pytest.approx(expected)


def test_the_command(cedtool, tmp_path):
    piped = planted().to_csv(index=False)
    done = cedtool("group", "-", "-o", "groups.csv", "--summary", "-", input=piped)
    assert done.stdout.splitlines()[1].startswith("a,group 1,2,")
    assert kinds(load_matches(tmp_path / "groups.csv")) == [WALKS, WAVES]


def test_labels_that_the_user_gave_name_the_groups(tmp_path):
    table = planted().assign(Label="")
    table.loc[table["match"] == 1, "Label"] = "walk"
    table.to_csv(tmp_path / "edited.csv", index=False)
    found = group(tmp_path / "edited.csv")
    assert kinds(found) == [WAVES, WALKS]
    assert found["label"].value_counts().to_dict() == {"walk": 4, "group 1": 3}


def test_a_labelled_match_is_kept_however_weak_and_whatever_its_group():
    table = planted().assign(label="")
    table.loc[table["match"] == table["match"].max(), ["label", "score"]] = "odd", -1.0
    table.loc[(table["label"] == "") & (table["recording"] == "c"), "label"] = "of c"
    found = group(table)
    assert set(found.query("recording == 'c'")["label"]) == {"of c"}
    assert set(found["label"]) == {"odd", "of c"} and len(found) == 7
