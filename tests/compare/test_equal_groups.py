"""Groups that are equal must not differ through how they were coded, named or recorded."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError

NAMES = [f"m{number}" for number in range(8)]
DESIGN = pd.DataFrame({"recording": NAMES, "group": list("aaaabbbb"), "duration_s": 600})
NO_LENGTHS = DESIGN.drop(columns="duration_s")


def coded(seconds=(600,) * 8, label="groom"):
    """Two seconds in every ten."""
    rows = [
        (name, label, start, start + 2)
        for name, length in zip(NAMES, seconds, strict=False)
        for start in range(8, length, 10)
    ]
    return pd.DataFrame(rows, columns=["recording", "label", "start_s", "end_s"])


def in_frames(labels):
    frames = {f"{edge}_frame": round(labels[f"{edge}_s"] * 25) for edge in ("start", "end")}
    return labels.assign(**frames)


def rates(labels, design=DESIGN):
    tests = api.compare(labels, design=design, by="group").query("measure == 'rate'")
    return pytest.approx(tests[["mean_a", "mean_b"]].to_numpy().ravel().tolist())


@pytest.fixture(params=[pd.DataFrame, in_frames])
def form(request):
    return request.param


def test_unknown_lengths_must_plainly_be_alike(form):
    assert rates(form(coded()), NO_LENGTHS) == [6, 6]
    for longer in (900, 660):
        labels = form(coded([600] * 4 + [longer] * 4))
        with pytest.raises(InputError, match="Give each a duration_s"):
            rates(labels, NO_LENGTHS)
        assert rates(labels, DESIGN.assign(duration_s=[600] * 4 + [longer] * 4)) == [6, 6]


def test_no_event_is_dropped_for_lying_outside_the_duration(form):
    labels = coded()
    labels.loc[labels["recording"] >= "m4", ["start_s", "end_s"]] += 300
    with pytest.raises(InputError, match=r"'m4' was observed from 0s to 600s.*start_s"):
        rates(form(labels))
    tests = api.compare(form(labels), design=DESIGN.assign(start_s=[0] * 4 + [300] * 4), by="group")
    assert (tests["p_value"] == 1).all()


def test_a_recording_without_rows_counts_only_if_it_was_coded(form):
    labels = form(coded([600] * 7))
    with pytest.raises(InputError, match=r"no row for 'm7'.*column called coded"):
        rates(labels)
    assert rates(labels, DESIGN.assign(coded=[""] * 7 + ["Yes"])) == [6, 4.5]
    with pytest.raises(InputError, match="no row for 'm7', but has 'n7'"):
        rates(form(coded().replace("m7", "n7")), DESIGN.assign(coded="yes"))


@pytest.mark.parametrize("spelling", ["{}.mp4", "D:\\videos\\{}.MP4", " {} "])
def test_names_match_however_either_table_spells_them(form, spelling):
    def respelled(table, rows):
        other = table["recording"].str.upper().map(spelling.format)
        return table.assign(recording=table["recording"].mask(rows(table), other))

    assert rates(form(coded()), respelled(DESIGN, lambda own: own["group"] == "b")) == [6, 6]
    assert rates(form(respelled(coded(), lambda own: own["recording"] >= "m4"))) == [6, 6]
    mixed = form(respelled(coded(), lambda own: own["start_s"] > 300))
    if spelling == " {} ":
        assert rates(mixed) == [6, 6]
    else:
        with pytest.raises(InputError, match="Spell each recording one way"):
            rates(mixed)


def test_spellings_of_a_label_are_one_label(form):
    labels = coded(label="léchage")
    labels.loc[labels["recording"] >= "m4", "label"] = "Le\u0301chage "
    assert rates(form(labels)) == [6, 6]


@pytest.mark.parametrize("late_s", [0, 0.2])
def test_what_was_coded_twice_counts_once_unless_two_animals_did_it(form, late_s):
    again = coded().query("recording >= 'm4' and end_s < 600")
    again[["start_s", "end_s"]] += late_s
    assert rates(form(pd.concat([coded(), again]))) == [6, 6]
    both = pd.concat([coded().assign(subject="left"), again.assign(subject="right")])
    assert rates(form(both)) == [6, 11.9]


@pytest.mark.parametrize(("cell", "separator"), [('"15,000"', ","), ("15.000", ";")])
def test_a_review_with_grouped_digits(tmp_path, cell, separator):
    review = in_frames(coded()).assign(review="accepted", observed_frames=15_000)
    review.loc[review["recording"] >= "m4", "observed_frames"] = 77_777
    text = review.to_csv(index=False, sep=separator).replace("77777", cell)
    (tmp_path / "review.csv").write_text(text)
    assert rates(tmp_path / "review.csv", NO_LENGTHS) == [6, 6]


def test_a_design_with_only_a_header(tmp_path):
    (tmp_path / "design.csv").write_text("recording,group\n")
    with pytest.raises(InputError, match="Add a row for each recording"):
        rates(coded(), tmp_path / "design.csv")


@pytest.mark.parametrize("has_chance", [True, False])
@pytest.mark.parametrize(("first", "second"), [(0, 0), (0.3, 0.3), (0.3, 0), (0, 0.3)])
def test_the_length_of_sessions_is_no_difference_in_synchrony(first, second, has_chance):
    seconds, coupling = np.repeat([120, 480], 4), np.repeat([first, second], 4)
    chance, noise = 1 / np.sqrt(seconds), np.tile([1, 1.02, 1.04, 0.94], 2)
    pairs = pd.DataFrame({"session": NAMES, "first": "mother", "second": "infant"}).assign(
        synchrony=np.maximum(coupling, chance) * noise,
        chance=chance if has_chance else np.nan,
        effect_size=coupling / chance + noise - 1,
        shared_s=seconds,
    )
    p_values = api.compare(pairs, design=NO_LENGTHS, by="group")["p_value"]
    assert (p_values < 0.05).tolist() == [first != second] * 2
