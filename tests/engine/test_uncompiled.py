"""The kernels also run as plain Python, for debuggers and for coverage."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from cedtool.core.effort import Effort
from cedtool.engine.problem import Problem
from cedtool.engine.segments import Track
from tests.engine.cases import CRITERIA, STYLES, assert_same, random_weights
from tests.oracles import best_matches


def test_the_small_searches_pass_without_the_compiler():
    command = [sys.executable, "-m", "pytest", "-m", "uncompiled", "-W", "error", __file__]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.uncompiled
@pytest.mark.parametrize(("seed", "criteria"), list(enumerate(CRITERIA)))
def test_small_searches(seed, criteria):
    rng, style = np.random.default_rng([12, seed]), STYLES[seed % len(STYLES)]
    frames, least, most = (60, 52, 55) if seed % 4 == 0 else (12, 4, 6)
    count, shape = [(2, {}), (1, {"repeats": True}), (3, {"max_lag": 1}), (2, {})][seed % 4]
    parts = [[Track(random_weights(rng, frames, 3, style), least, most)] for _ in range(count)]
    criteria = replace(criteria, top=2, one_to_one=seed % 3 == 0)
    outcome = Problem(parts, criteria, Effort(), **shape).solve(Effort())
    assert_same(outcome, best_matches(parts, criteria, **shape))
