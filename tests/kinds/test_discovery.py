import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.core.errors import UsageError
from cedtool.kinds.discovery import Settings, discover
from tests.kinds import made_events as made
from tests.kinds.made_events import f1

FAMILIES = {
    "bursts": (made.bursts, Settings(50, 200), "path"),
    "regimes": (made.regimes, Settings(100, 600), "bout"),
    "passages": (made.passages, Settings(60, 110), "path"),
    "motifs": (made.motifs, Settings(60, 110), "path"),
    "cycles": (made.cycles, Settings(25, 200), "cycle"),
}
each_family = pytest.mark.parametrize("family", FAMILIES)


def study(family, seed=0):
    make, settings, _ = FAMILIES[family]
    return *make(np.random.default_rng(seed)), settings


def counts(found):
    return np.bincount(found.rows[:, 3]).tolist()


@each_family
@pytest.mark.parametrize("has_lengths", [True, False])
def test_each_family_is_found_with_the_same_defaults(family, has_lengths):
    scores = []
    for seed in range(4):
        table, truth, settings = study(family, seed)
        found = discover([table], None, settings if has_lengths else None)
        scores.append(f1(found.rows, truth))
    assert np.mean(scores) >= (0.9 if has_lengths else 0.8), scores


@each_family
def test_it_says_what_it_chose_and_keeps_the_limits(family):
    table, truth, settings = study(family)
    found = discover([table], None, settings)
    _, starts, ends, kinds = found.rows.T
    assert found.p_value < 0.05
    assert [kind.form for kind in found.kinds] == [FAMILIES[family][2]] * len(
        {k for *_, k in truth}
    )
    for kind, count in zip(found.kinds, counts(found), strict=True):
        assert kind.stability > 0.8 or count < 4  # half of three events is no kind
    assert (np.diff(np.bincount(kinds, ends - starts)) <= 0).all()
    assert settings.shortest <= (ends - starts).min() <= (ends - starts).max() <= settings.longest
    assert (starts[1:] >= ends[:-1]).all()
    assert 0.5 < found.scores.min() <= found.scores.max() <= 1


@pytest.mark.parametrize("count", [6, 12, 14, 31])
def test_repetitions_are_counted(count):
    table, _ = made.cycles(np.random.default_rng(count), count)
    assert counts(discover([table])) == [count]


def test_rhythmic_bursts_are_bouts():
    rng = np.random.default_rng(0)
    bouts, rest = [made.rhythm(rng) for _ in range(3)], (np.zeros((80, 4)), -1)
    parts = [
        one for kind in [0, 1, 2] * 4 for one in ((bouts[kind](rng.integers(120, 220)), kind), rest)
    ]
    table, truth = made.laid_out(rng, parts)
    found = discover([table])
    assert f1(found.rows, truth) == 1
    assert {kind.form for kind in found.kinds} == {"bout"}


def test_noise_seldom_gives_kinds():
    rng, false = np.random.default_rng(0), 0
    for columns in (1, 3, 12):
        for settings in (Settings(), Settings(30, 60), Settings(20, 120)):
            white = made.noise(rng, 900, columns)
            for table in (white, white.cumsum(axis=0), made.noise(rng, 900, columns, 5)):
                found = discover([table], None, settings)
                false += bool(found.kinds)
                assert (found.model is None) == (not len(found.rows)) == (not found.kinds)
    assert false <= 2


def test_two_real_events_do_not_take_noise_along():
    rng = np.random.default_rng(0)
    table, event = made.noise(rng, 4000, 4, 4), made.noise(rng, 100, 4, 4)
    table[700:800] = table[2500:2600] = event
    found = discover([table], None, Settings(70, 140))
    assert f1(found.rows, [(700, 800, 0), (2500, 2600, 0)]) == 1


@each_family
@pytest.mark.parametrize("fault", ["wild cell", "empty column", "constant column", "column dies"])
def test_a_faulty_sensor_changes_little(family, fault):
    table, truth, settings = study(family)
    clean = f1(discover([table], None, settings).rows, truth)
    if fault == "wild cell":
        table[40, 1] = 2147483647
    else:
        extra = {"empty column": np.nan, "constant column": 7.0, "column dies": table[:, 0]}[fault]
        table = np.column_stack([table, np.broadcast_to(extra, len(table))])
        if fault == "constant column":
            table[40, -1] = 2147483647
        if fault == "column dies":
            table[len(table) // 5 :, -1] = np.nan
    assert f1(discover([table], None, settings).rows, truth) >= clean - 0.02


@each_family
def test_no_occurrence_spans_missing_frames(family):
    table, truth, settings = study(family)
    start, end, _ = truth.pop(4)
    table[start + 20 : end - 20] = table[3] = np.nan
    events = discover([table], None, settings).rows
    assert not any(np.isnan(table[a:b]).any() for _, a, b, _ in events)
    assert f1(events, truth) >= 0.85


@each_family
def test_much_idle_time_changes_little_and_never_ranks_first(family):
    table, truth, settings = study(family)
    clean = discover([table], None, settings)
    rest = 0.05 * np.random.default_rng(1).normal(size=(3 * len(table), table.shape[1]))
    found = discover([np.vstack([table, rest])], None, settings)
    _, starts, _, kinds = found.rows.T
    assert f1(found.rows[starts < len(table) - 20], truth) >= f1(clean.rows, truth) - 0.1
    assert (starts[kinds == 0] < len(table)).all()
    assert all(found.kinds[kind].still for kind in kinds[starts >= len(table)])
    assert found.still_share == pytest.approx(0.75 + clean.still_share / 4, abs=0.07)


@each_family
def test_order_of_recordings_and_threads_do_not_matter(family):
    table, _, settings = study(family)
    tables = np.split(table, [len(table) // 4, len(table) // 2])
    forward = discover(tables[:], None, settings)
    backward = discover(tables[::-1], None, settings, Effort(4))
    assert forward.rows.tolist() == [
        [2 - number, *rest] for number, *rest in backward.rows.tolist()
    ]
    assert sorted(forward.scores) == sorted(backward.scores)


@each_family
@pytest.mark.parametrize("kinds", [1, 2, 3])
def test_the_number_of_kinds_can_be_given(family, kinds):
    table, _, settings = study(family)
    found = discover([table], None, Settings(settings.shortest, settings.longest, kinds))
    assert len(found.kinds) == kinds


def test_a_long_recording_is_fitted_on_a_sample_and_decoded_whole():
    rng = np.random.default_rng(0)
    table, truth = made.between_rests(rng, [made.gesture(rng) for _ in range(3)], each=300)
    assert f1(discover([table], None, Settings(40, 200)).rows, truth) > 0.98


@pytest.mark.parametrize(
    "table",
    [np.zeros((0, 2)), np.ones((1, 2)), np.ones((500, 2)), np.full((500, 2), np.nan), np.eye(7)],
    ids=["empty", "one frame", "constant", "missing", "tiny"],
)
@pytest.mark.parametrize("settings", [Settings(), Settings(1, 5), Settings(400), Settings(50, 50)])
def test_nothing_to_find_is_no_error(table, settings):
    found = discover([table], None, settings)
    assert (found.kinds, found.model, len(found.rows)) == ((), None, 0)


def test_lengths_that_no_event_has_are_refused():
    with pytest.raises(UsageError, match="--max-length"):
        Settings(30, 20)


@pytest.mark.parametrize("family", ["bursts", "regimes"])
def test_people_with_other_gains_and_offsets_share_their_kinds(family):
    table, truth, settings = study(family)
    cut = truth[len(truth) // 2][0]
    other = table[cut:] * [1.6, 0.7, 1.3, 0.8] + [0.8, -0.6, 0.5, 1]
    events = discover([table[:cut], other], None, settings).rows
    assert f1(events + cut * events[:, :1] * [0, 1, 1, 0], truth) > 0.9


def test_a_short_noisy_set_is_counted_to_within_one():
    counted = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = np.sin(np.arange(8 * 25) * np.pi / 25)[:, None] ** 2
        table = np.pad(table, ((20, 20), (0, 0))) + 0.17 * made.noise(rng, 240, 1)
        counted += counts(discover([table])) in ([7], [8], [9])
    assert counted >= 5


def test_quick_and_slow_exercises_are_counted_together():
    rng, parts = np.random.default_rng(0), []
    depth = np.sin(np.linspace(0, np.pi, 200))[:, None] ** 2
    for kind, (frames, count) in enumerate([(30, 14), (90, 8)]):
        template = depth * rng.normal(size=6)
        parts += [(made.warped(rng, template, frames), kind) for _ in range(count)]
        parts.append((np.zeros((40, 6)), -1))
    assert sorted(counts(discover([made.laid_out(rng, parts)[0]]))) == [8, 14]


def test_a_smooth_signal_has_no_events_of_a_few_frames():
    turns = np.arange(700)[:, None] / 160 * [1, 1, 2, 2] + [0, 0.25, 0, 0.25]
    found = discover([np.sin(2 * np.pi * turns)])
    assert counts(found) == [4]
    assert np.median(np.diff(found.rows[:, 1:3])) == pytest.approx(160, abs=10)


def test_spikes_in_noise_are_seldom_events():
    rng = np.random.default_rng(0)
    assert sum(bool(discover([rng.standard_t(3, (900, 12))]).kinds) for _ in range(8)) <= 2


def test_the_still_share_is_that_of_the_rests():
    table, _ = made.cycles(np.random.default_rng(1))
    assert discover([table]).still_share == pytest.approx(110 / len(table), abs=0.06)
    assert discover([np.ones((300, 2))]).still_share == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_repetition_does_not_hold_the_pause_after_it(seed):
    rng = np.random.default_rng(seed)
    squat = np.sin(np.linspace(0, np.pi, 200))[:, None] ** 2 * rng.normal(size=4)
    parts = [(np.zeros((70, 4)), -1)]
    for _ in range(12):
        parts += [(made.warped(rng, squat, 58), 0), (np.zeros((rng.integers(60, 75), 4)), -1)]
    table, truth = made.laid_out(rng, parts)
    found = discover([table], None, Settings(rate=25))
    assert counts(found) == [12]
    assert f1(found.rows, truth) > 0.9
    assert np.quantile(np.diff(found.rows[:, 1:3]), 0.9) < 75
    assert found.model.occurrences(table)[0].tolist() == found.rows[:, 1:].tolist()


def test_a_rare_kind_is_found_among_thousands_of_events():
    rng = np.random.default_rng(0)
    common, rare = [made.gesture(rng) for _ in range(2)], made.gesture(rng)
    tables = [made.between_rests(rng, common, each=100)[0] for _ in range(10)]
    found = discover([*tables, made.between_rests(rng, [rare])[0]])
    assert counts(found)[2:] == [5]
    assert set(found.rows[found.rows[:, 3] == 2, 0]) == {10}


def test_the_other_level_of_sets_and_repetitions_is_named():
    rng = np.random.default_rng(0)
    bouts, rest = [made.rhythm(rng) for _ in range(2)], (np.zeros((120, 4)), -1)
    parts = [one for kind in [0, 1] * 3 for one in ((bouts[kind](200), kind), rest)]
    found = discover([made.laid_out(rng, [rest, *parts])[0]])
    shorter, longer = sorted([np.median(np.diff(found.rows[:, 1:3])), found.rivals[0]])
    assert 10 < shorter < 30 and 150 < longer < 250


def test_the_unexplained_share_is_that_of_the_events_that_occur_once():
    rng = np.random.default_rng(0)
    often, once = made.gesture(rng), [made.gesture(rng) for _ in range(5)]
    table, _ = made.between_rests(rng, [often] * 15 + once, each=1)
    assert discover([table]).unexplained_share == pytest.approx(0.25, abs=0.1)


def test_the_progress_adds_up_to_one():
    done = []
    discover([made.bursts(np.random.default_rng(0))[0]], effort=Effort(on_match=done.append))
    assert len(done) > 5 and sum(done) == pytest.approx(1)


def test_brief_rests_between_long_bouts_are_still():
    rng = np.random.default_rng(0)
    bouts, rest = [made.rhythm(rng) for _ in range(2)], (np.zeros((40, 4)), -1)
    parts = [one for kind in [0, 1] * 5 for one in ((bouts[kind](200), kind), rest)]
    found = discover([made.laid_out(rng, parts)[0]], None, Settings(rate=25))
    assert found.still_share == pytest.approx(1 / 6, abs=0.04)
    assert found.unexplained_share < 0.05
