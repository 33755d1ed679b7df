"""Unworn and stuck time is missing; sleep, freezing and appliances that are off are not."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.arrays import runs_of
from cedtool.core.errors import InputError
from tests.days import DAY, machine, watch


def missing(table, **options):
    return runs_of(np.isnan(api.extract(table, **options)[0].values).any(axis=1)).tolist()


def test_unworn_days_are_missing_with_their_flicker_and_bumps(caplog):
    table = watch(7)
    table.loc[4 * DAY + 600 :, "activity"] = 3.0 * (np.arange(3 * DAY - 600) % 2)
    table.loc[5 * DAY, "activity"] = 900
    table.loc[6 * DAY : 6 * DAY + 40, "activity"] = 500  # it is carried to the lab
    table.loc[100, "activity"] = 1e9
    assert missing(table) == [[4 * DAY + 600, 7 * DAY]]
    assert "not worn for 2.58d (37%)" in caplog.text
    assert missing(table, max_flat="none") == []


@pytest.mark.parametrize(("minutes", "is_missing"), [(89, False), (90, True)])
def test_ninety_minutes_without_counts_by_day_are_unworn(minutes, is_missing):
    table = watch(3)
    table.loc[700 : 700 + minutes - 1, "activity"] = 0
    assert missing(table) == [[700, 700 + minutes]] * is_missing


def test_sleep_is_kept_even_without_one_count():
    assert missing(watch(5, asleep=0)) == []
    night = watch(1)
    night.loc[60:200, "activity"] = 0
    assert missing(night) == []


def test_the_rests_of_an_animal_are_kept_when_they_drift_or_come_at_any_hour():
    rng, minutes = np.random.default_rng(0), np.arange(40 * DAY)
    for is_up in (minutes % 1410 < 700, (rng.random(40 * 24) < 0.6).repeat(60)):
        assert missing(watch(40).assign(activity=rng.poisson(50 * is_up))) == []


def test_counts_are_no_labels_however_little_the_watch_was_worn():
    table = watch(30)
    table.loc[2 * DAY + 600 :, "activity"] = 0
    assert missing(table) == [[2 * DAY + 600, 30 * DAY]]


@pytest.mark.parametrize(("gravity", "prefix"), [(1, "acc_"), (64, "acc_"), (9.81, "")])
def test_raw_acceleration_is_unworn_on_a_table_and_not_in_sleep(gravity, prefix):
    rng, hour = np.random.default_rng(0), 3600
    values = rng.normal([0, 0, 1], 0.1, (12 * hour, 3))
    values[hour : 3 * hour] = rng.normal([0, 1, 0], 0.004, (2 * hour, 3))
    postures = rng.normal([0, 0, 1], 0.15, (12, 3)).repeat(hour // 2, axis=0)
    values[6 * hour :] = rng.normal(postures, 0.004)
    table = pd.DataFrame(values * gravity, columns=list("xyz")).add_prefix(prefix)
    assert missing(table, fps=1) == [[hour, 3 * hour]]


def test_only_the_stuck_column_is_missing():
    table = machine(3, columns=2)
    table.iloc[300:400, 0] = 90.5
    lacking = np.isnan(api.extract(table)[0].values)
    assert runs_of(lacking[:, 0]).tolist() == [[300, 400]]
    assert not lacking[:, 1].any()


@pytest.mark.parametrize("standby", [0, 3])
def test_an_appliance_that_is_off_is_kept(standby):
    power = np.full(10 * DAY, float(standby))
    power[[*range(500, 600), *range(9000, 9100)]] = np.random.default_rng(0).normal(2000, 50, 200)
    power[3000] = 0  # a power cut
    assert missing(pd.DataFrame({"power": power}), fps=1 / 60) == []


def test_a_setting_and_a_machine_that_stands_still_are_kept():
    rng = np.random.default_rng(0)
    fan = np.tile(np.repeat([0.0, 11, 36, 50, 60], [300, 1, 300, 1, 300]), 4)
    assert missing(pd.DataFrame({"power": fan}), fps=1 / 60) == []
    shaking = np.repeat([0.3, 0.002, 0.3], [7200, 90_000, 7200])[:, None]
    table = pd.DataFrame(rng.normal([0, 0, 1], shaking), columns=["acc_x", "acc_y", "acc_z"])
    assert missing(table, fps=1) == []


def test_real_appliances_and_freezing_mice_are_kept(shared):
    house = shared / "real/sensor/REFIT_House2_2014-04.gzip"
    assert missing(house) == missing(house, max_flat="none")
    mouse = shared / "kinds/freezing/demo1.csv.gz"
    assert missing(mouse, fps=50) == missing(mouse, fps=50, max_flat="none")


def test_a_freezing_animal_is_kept_unless_the_option_says_otherwise():
    place = np.random.default_rng(0).normal(size=(3 * 3600, 2)).cumsum(axis=0)
    place[5000:5600] = place[5000]
    table = pd.DataFrame(place, columns=["x", "y"])
    assert missing(table, fps=1) == missing(table, fps=1, max_flat="600s") == []
    assert missing(table, fps=1, max_flat="599s") == [[5000, 5600]]


def test_a_file_that_was_never_worn_is_refused():
    with pytest.raises(InputError, match=r"not worn throughout.*max.flat"):
        api.extract(watch(1).assign(activity=0).rename(columns={"activity": "counts"}))
