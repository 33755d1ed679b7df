import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.signal.faults import tame_limits, usable_columns

NOISE = np.random.default_rng(0).normal(size=(20_000, 4))


@pytest.mark.parametrize("frames", [[40], slice(100, 106), slice(0, None, 50)])
def test_error_codes_are_clipped_however_they_are_spread(frames):
    values = NOISE.copy()
    values[frames, 1] = 2147483647
    assert tame_limits(values, 8)[1, 1] < 25


def test_a_rare_large_event_and_spikes_in_silence_are_not_clipped():
    values = NOISE.copy()
    values[500:530, 0] = 1000
    values[:, 1] = np.arange(len(values)) % 900 == 0
    assert tame_limits(values, 8) is None


@pytest.mark.parametrize(("alive", "is_used"), [(0.2, False), (0.7, False), (0.8, True)])
def test_a_column_is_dropped_when_that_keeps_more_cells(alive, is_used):
    values = NOISE.copy()
    values[round(alive * len(values)) :, 2] = np.nan
    assert usable_columns([NOISE, values]).tolist() == [True, True, is_used, True]


def test_frames_that_lack_every_column_drop_none():
    assert usable_columns([np.vstack([NOISE, np.nan * NOISE])]).all()


def test_the_first_match_survives_a_wild_cell_and_a_dead_column(samples):
    takes = {name: pd.read_csv(samples / f"{name}.csv") for name in ("take1", "take2")}
    clean = api.discover_ced(takes, top=3)
    takes["take1"].iloc[40, 3] = 2147483647
    takes["take2"].iloc[200:, 5] = np.nan
    faulty = api.discover_ced(takes, top=1)["start_frame"].to_numpy()
    assert np.abs(clean["start_frame"].to_numpy().reshape(-1, 2) - faulty).max(axis=1).min() <= 10
