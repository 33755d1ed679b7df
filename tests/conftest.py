import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.forking import program_in

ROOT = Path(__file__).resolve().parents[1]

# As on the command line. Idle BLAS threads spin on the cores that other test workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The garbage collector would walk through all tests and libraries, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def samples():
    return ROOT / "sample_data"


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public recordings in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def quick_program(tmp_path_factory):
    with program_in(tmp_path_factory.mktemp("bin"), ROOT) as program:
        yield program


@pytest.fixture
def cedtool(tmp_path, quick_program):
    """Runs the program in `tmp_path` and checks its exit code. A `fresh` one starts from zero."""

    def run(*arguments, code=0, env=None, text=True, fresh=False, **options):
        program = [sys.executable, "-m", "cedtool"] if fresh or env else [quick_program]
        done = subprocess.run(
            [*program, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=text,
            check=False,
            **options,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in str(done.stderr)
        return done

    return run
