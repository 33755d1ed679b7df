"""`--method windowed`. The expected means are `grandAver`, from the code of rMEA 1.2.0 in R 4.2."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.synchrony_pairs import fidget, following
from cedtool import api
from cedtool.core.errors import InputError

WINDOWED = {"method": "windowed", "fps": 25}


def made_up():
    """With a short gap, a gap of more than half a window, and a window of stillness."""
    time = np.arange(3000)
    first = (time**2 * 7 % 101) * (time // 90 % 3 > 0) * 1.0
    second = np.roll(first, 8) // 2 + time**3 % 53
    first[400:430], second[1500:1800], first[2200:2600] = np.nan, np.nan, 0
    return [first, second]


@pytest.mark.parametrize(
    ("smooth", "expected"),
    [
        (None, 0.296450089860919),
        ("0.5s", 0.862740372130259),
        ("0.2s", 0.591877334942178),
        ("0.4s", 0.794758529426433),
    ],
)
def test_the_numbers_of_rmea(smooth, expected):
    options = {"max_lag": "1s", "window": "10s", "increment": "4s", "surrogates": 0}
    found = api.synchrony(made_up(), smooth=smooth, **options, **WINDOWED)
    assert found["synchrony"].item() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"smooth": "0.5s", "signed": True}, -0.00337537191907026),
        ({"window": "60s", "increment": "30s"}, 0.0757660139022674),
    ],
)
def test_the_numbers_of_rmea_on_its_own_example(shared, options, expected):
    path = shared / "real" / "mea" / "normal" / "200_01.txt"
    found = api.synchrony(path, each_column=True, max_lag="5s", surrogates=0, **options, **WINDOWED)
    assert found["synchrony"].item() == pytest.approx(expected, abs=1e-12)


def test_every_cell_against_pandas(tmp_path):
    first, second = map(pd.Series, made_up())
    options = {"max_lag": "9f", "window": "200f", "increment": "150f", "signed": True}
    api.synchrony(made_up(), profile=tmp_path / "p.parquet", **options, **WINDOWED)
    cells = pd.read_parquet(tmp_path / "p.parquet")
    assert len(cells) == 19 * 19 and 0 < cells["strength"].isna().sum() < 100
    for window, lag, strength in (
        cells[["window", "lag_frames", "strength"]].dropna().itertuples(False)
    ):
        one, other = (
            own.shift(-150 * (window - 1) - max(late, 0))[:200]
            for own, late in ((first, -lag), (second, lag))
        )
        assert strength == pytest.approx(np.arctanh(one.corr(other)))


def test_a_follower_is_found():
    pair = [own[:5000] for own in following(fidget, 1, -15)(np.random.default_rng(0))]
    found = api.synchrony(
        dict(zip("ab", pair, strict=True)), max_lag="1s", surrogates=39, **WINDOWED
    )
    assert found[["leader", "lag_frames", "p_value"]].to_numpy().tolist() == [["b", -15, 0.025]]


def test_it_needs_a_column_in_common():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)))
    with pytest.raises(InputError, match="no column in common"):
        api.synchrony([values.add_prefix("x"), values.add_prefix("y")], max_lag="1s", **WINDOWED)
