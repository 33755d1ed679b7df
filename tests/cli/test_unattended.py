"""The program under cron, in pipes, and when it is stopped."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.conftest import ROOT

HEAVY = (
    "numpy",
    "numba",
    "llvmlite",
    "pandas",
    "pyarrow",
    "cv2",
    "scipy",
    "matplotlib",
    "distributed",
)


@pytest.fixture
def endless(tmp_path):
    """The arguments of a search in which millions of candidates nearly tie."""
    phases = np.arange(20_000)[:, None] / 6 + np.arange(4)
    for name, shift in (("a", 0), ("b", 1)):
        np.save(tmp_path / f"{name}.npy", np.sin(phases + shift))
    limits = ["--min-length", "150f", "--max-length", "none"]
    return ["discover", "ced", "a.npy", "b.npy", "--objective", "distance", *limits]


@pytest.mark.parametrize("words", ["--version", "--help", "discover ced --help"])
def test_help_loads_no_heavy_library(cedtool, words):
    imports = cedtool(*words.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded.intersection(HEAVY)


def test_a_time_limit_gives_the_best_so_far(cedtool, endless, tmp_path):
    done = cedtool(*endless, "--time-limit", "0.2s", "-o", "m.csv", code=3)
    table = pd.read_csv(tmp_path / "m.csv")
    assert "Time ran out" in done.stderr
    assert not table["exact"].all()
    assert (table["gap"] >= 0).all()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_long_search_says_so_and_can_be_stopped(endless, tmp_path, number, code):
    (tmp_path / "m.csv").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-m", "cedtool", *endless, "-o", "m.csv"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert any("will be long" in line for line in process.stderr)
            process.send_signal(number)
            assert process.wait(timeout=20) == code
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert (tmp_path / "m.csv").read_text() == "earlier"


def test_a_full_disk_keeps_the_earlier_output(cedtool, samples, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (tmp_path / "f.parquet").write_text("earlier")
    done = cedtool(
        "extract",
        samples / "take1.csv",
        "-o",
        "f.parquet",
        code=1,
        fresh=True,
        preexec_fn=limit_files,
    )
    assert "f.parquet: cannot be written" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_kill_in_mid_write_keeps_the_earlier_output(tmp_path):
    output = tmp_path / "m.csv"
    output.write_text("earlier")
    script = (
        "import os, sys, pathlib\n"
        "from cedtool.core.atomic import writing\n"
        "with writing(pathlib.Path(sys.argv[1])) as stream:\n"
        "    stream.write(b'half'); stream.flush(); os.kill(os.getpid(), 9)\n"
    )
    assert subprocess.run([sys.executable, "-c", script, output]).returncode == -9
    assert output.read_text() == "earlier"


def test_a_reader_that_leaves_is_no_error(samples):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "cedtool", "info", samples / "actor1.bvh"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_wheel_runs_under_cron_and_keeps_its_compiled_code(samples, tmp_path):
    site = tmp_path / "site"
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    install = [
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        site,
        *tmp_path.glob("*.whl"),
    ]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    cron = {"PATH": "/usr/bin:/bin", "HOME": "/dev/null", "TMPDIR": tmp_path, "PYTHONPATH": site}

    def run(*arguments):
        done = subprocess.run(
            arguments,
            cwd=tmp_path,
            env=cron,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    assert str(site) in run(sys.executable, "-c", "import cedtool; print(cedtool)").stdout
    search = [site / "bin/cedtool", "discover", "ced", samples / "take1.csv", samples / "take2.csv"]
    first, second = run(*search), run(*search, "-o", "m.parquet")
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr
    assert first.stdout.startswith("match,recording")
    run(site / "bin/cedtool", "report", "m.parquet", "-o", "report.html")
    assert "take1" in (tmp_path / "report.html").read_text()


def test_patterns_are_expanded_where_the_shell_leaves_them(cedtool, samples, tmp_path):
    cedtool("extract", samples / "take*.csv", "-o", "out")
    assert len(list((tmp_path / "out").glob("take?.parquet"))) == 3
    assert "none*.csv: there is no" in cedtool("extract", "none*.csv", code=1).stderr


def test_a_pipe_gets_utf8_whatever_the_code_page(cedtool, tmp_path):
    (tmp_path / "a.csv").write_text("速度,角度\n1.5,2\n2.5,1\n0.5,4\n", encoding="utf-8")
    done = cedtool("info", "a.csv", env={"PYTHONIOENCODING": "cp1252"}, text=False)
    assert "速度" in done.stdout.decode()
