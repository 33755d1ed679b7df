import copy
import json

import numpy as np
import pytest

from cedtool.kinds.discovery import discover
from cedtool.kinds.model import EventModel
from tests.kinds import made_events as made
from tests.kinds.made_events import f1

MAKERS = [made.bursts, made.regimes, made.passages, made.motifs, made.cycles]


def stored(model):
    return json.loads(json.dumps(model.as_plain(), allow_nan=False))


@pytest.fixture(scope="module")
def gestures():
    rng = np.random.default_rng(0)
    templates = [made.gesture(rng) for _ in range(3)]
    table, truth = made.between_rests(rng, templates)
    found = discover([table])
    assert f1(found.rows, truth) == 1
    names = dict(zip((kind for *_, kind in truth), found.rows[:, 3], strict=True))
    return templates, found.model, names


@pytest.mark.parametrize("make", MAKERS)
def test_a_stored_model_gives_the_same_rows(make):
    table, _ = make(np.random.default_rng(0))
    found = discover([table])
    rows, scores = EventModel.from_plain(stored(found.model)).occurrences(table)
    assert rows.tolist() == found.rows[:, 1:].tolist()
    assert scores.tolist() == found.scores.tolist()


@pytest.mark.parametrize("make", MAKERS)
def test_a_model_of_two_thirds_finds_the_rest(make):
    table, truth = make(np.random.default_rng(0))
    cut = truth[2 * len(truth) // 3][0]
    model = discover([table[:cut]]).model
    seen = np.bincount([kind for start, _, kind in truth if start < cut]) > 1
    later = [(a - cut, b - cut, kind) for a, b, kind in truth if a >= cut and seen[kind]]
    assert f1(model.occurrences(table[cut:])[0], later) >= 0.8


@pytest.mark.parametrize("rest", [60, 0])
def test_a_recording_of_one_kind_alone_gets_that_kind(gestures, rest):
    templates, model, names = gestures
    for kind, template in enumerate(templates):
        table, truth = made.between_rests(np.random.default_rng(kind), [template], 10, rest)
        found = model.occurrences(table)[0]
        assert set(found[:, 2]) == {names[kind]}
        assert f1(found, truth) >= 0.9


def test_other_gestures_and_noise_get_no_kind(gestures):
    rng, model = np.random.default_rng(9), gestures[1]
    table, _ = made.between_rests(rng, [made.gesture(rng) for _ in range(10)], 1)
    others = [table, made.noise(rng, 2000, 4, 5), table[:0], table[:9]]
    assert sum(len(model.occurrences(one)[0]) for one in others) <= 1


def test_a_model_copes_with_another_gain_and_a_dead_column(gestures):
    templates, model, _ = gestures
    table, truth = made.between_rests(np.random.default_rng(5), templates)
    assert f1(model.occurrences(table * [1.2, 0.85, 1.1, 0.9] + 0.15)[0], truth) >= 0.9
    table[len(table) // 2 :, 0] = np.nan
    assert f1(model.occurrences(table)[0], truth) >= 0.6


def leaves(plain, path=()):
    for key, value in plain.items():
        if key == "levels":
            yield from leaves(value[0], (*path, key, 0))
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]


@pytest.mark.parametrize("wrong", [None, "text", [], [[1], 2], float("nan"), {}])
def test_any_damaged_entry_is_refused(gestures, wrong):
    whole = stored(gestures[1])
    for *path, last in leaves(whole):
        part = plain = copy.copy(whole)
        for key in path:
            part[key] = copy.copy(part[key])
            part = part[key]
        part[last] = wrong
        if (last, wrong) == ("levels", []):  # as in a model of version 2
            continue
        with pytest.raises(ValueError):
            EventModel.from_plain(plain)


def test_parts_that_do_not_fit_each_other_are_refused(gestures):
    plain = stored(gestures[1])
    plain["examples"]["kinds"][0] = 99
    with pytest.raises(ValueError, match="kinds"):
        EventModel.from_plain(plain)
    plain = stored(gestures[1])
    plain["scaling"]["centre"] = [0, 0]
    with pytest.raises(ValueError, match="centre"):
        EventModel.from_plain(plain)
