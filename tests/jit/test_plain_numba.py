"""Our compiler and plain numba give the same results."""

import io
import os

import pandas as pd
import pytest

TAKES = "take1.csv take2.csv"


@pytest.mark.skipif(not os.environ.get("CI"), reason="plain numba compiles for minutes: set CI=1")
@pytest.mark.parametrize(
    "command",
    [
        f"discover kinds {TAKES}",
        f"discover kinds {TAKES} --every-frame",
        f"discover ced {TAKES} --boundaries any",
        f"synchrony {TAKES} --max-lag 2s",
        "motifs fit spikes/day1.csv --length 1s --rounds 2",
    ],
)
def test_both_compilers_agree(cedtool, samples, command):
    arguments = [samples / word if word.endswith(".csv") else word for word in command.split()]
    ours, plain = (
        pd.read_csv(io.StringIO(cedtool(*arguments, env={"CEDTOOL_PLAIN_NUMBA": one}).stdout))
        for one in "01"
    )
    assert len(ours)
    pd.testing.assert_frame_equal(ours, plain, atol=1e-4)
