"""Bins, comparisons and figures go by the local clock."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import UsageError
from cedtool.group.bins import by_clock
from cedtool.group.options import bin_size
from cedtool.group.summary import Observation
from cedtool.report.actograms import _cells
from tests.days import DAY, watch

ZONE = "Europe/Oslo"


@pytest.mark.parametrize("length", ["30m", "1h", "7h", "1d"])
@pytest.mark.parametrize(
    ("start", "zone"),
    [("2024-03-29 15:07", ZONE), ("2024-10-25 09:00", ZONE), ("2024-04-05", "Australia/Lord_Howe")],
)
def test_each_frame_is_in_the_bin_that_pandas_gives_it(start, zone, length):
    times, size = pd.date_range(start, periods=4 * DAY, freq="min", tz=zone), bin_size(length)
    clock = Clock(len(times), 1 / 60, times[0].timestamp()).in_zone(zone)
    edges, numbers, _ = by_clock("", clock, 0, size, False)
    local = times.tz_localize(None)
    expected = (local - local[0].normalize()).total_seconds() // size.amount + 1
    assert numbers.repeat(np.diff(edges)).tolist() == expected.tolist()


def states(inputs, **options):
    found = api.discover_kinds(inputs, every_frame=True, kinds=2, min_length="1h", **options)
    return found.replace({"kind 1": "up", "kind 2": "asleep"})


@pytest.mark.parametrize("written", ["local", "offsets", "typed", "stage"])
def test_budgets_follow_summer_time(written, tmp_path):
    table, path = watch(4, start="2024-10-25", zone=ZONE), tmp_path / "a.csv"
    local = table.assign(time=table["time"].dt.tz_localize(None))
    (local if written == "local" else table).to_csv(path, index=False)
    if written == "stage":
        api.extract(path, resample=1 / 120, output=(path := tmp_path / "a.parquet"))
    found = states(
        table if written == "typed" else path, timezone=ZONE if written == "local" else None
    )
    hours = api.summarise_groups(found, bin="hour").query("label == 'up'").set_index("local_time")
    assert hours["share"].round().tolist() == [0] * 7 + [1] * 16 + [0]
    assert hours["observed_s"]["02:00"] == pytest.approx(5 * 3600)
    days = api.summarise_groups(found, bin="day").query("label == 'up'").set_index("local_time")
    assert days["observed_s"]["2024-10-27"] == pytest.approx(25 * 3600)


def test_compare_sets_each_hour_against_the_same_hour():
    study = {f"p{k}": watch(3, k, f"2024-03-0{k + 1} {9 + 6 * (k >= 4)}:00") for k in range(8)}
    for k in range(4, 8):
        table = study[f"p{k}"]
        table.loc[table["time"].dt.hour.isin([13, 14]), "activity"] %= 20
    design = pd.DataFrame({"recording": list(study), "group": list("aaaabbbb")})
    tests = api.compare(states(study), design=design, by="group", bin="1h")
    shares = tests.query("label == 'up' and measure == 'share'").set_index("local_time")
    assert len(shares) == 24
    assert list(shares.index[(shares["mean_a"] - shares["mean_b"]).abs() > 0.5]) == [
        "13:00",
        "14:00",
    ]


def test_minutes_of_a_session_count_from_its_start():
    seen = Observation({"a": Clock(600, 1.0, 1.7e9 + 17)}, [], {"a"})
    assert seen.pieces("5m")["start_frame"].tolist() == [0, 300]
    with pytest.raises(UsageError, match="needs dates"):
        Observation({"a": Clock(600, 1.0)}, [], {"a"}).pieces("hour")


def test_the_actogram_and_the_report_show_local_and_missing_time(tmp_path):
    clock = Clock(3 * DAY, 1 / 60, pd.Timestamp("2024-03-30", tz=ZONE).timestamp()).in_zone(ZONE)
    cells = _cells(clock, [(2 * DAY + 480, 2 * DAY + 540, 3)])[1]
    assert np.argwhere(cells == 3)[[0, -1]].tolist() == [[2, 9 * 20], [2, 10 * 20 - 1]]
    table = watch(4)
    table.loc[3 * DAY + 600 :, "activity"] = 0
    found = states(table)
    assert "with 15% of the time missing" in api.report(found)
    for name, text in (
        ("actogram", "2024-03-02"),
        ("actogram", "missing"),
        ("hours", "hour of day"),
    ):
        assert text in api.export(found, figure=name, output=tmp_path / "a.svg")[0].read_text()
