"""Batches on local processes, and on Dask's as separate processes on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from functools import partial

import pandas as pd
import psutil
import pytest
from distributed import Client

from cedtool import api
from cedtool.batch import run_batch
from cedtool.batch.processes import Processes
from cedtool.batch.tasks import WorkerDied
from cedtool.core.errors import CedtoolError

LOOPBACK = "127.0.0.1"
STUDY = """
[recordings.takes]
files = "data/*.csv"
[recordings.dyads]
files = "data/part[0-3].csv"
[jobs]
pairs = { command = "discover ced", inputs = "takes", all_pairs = true, boundaries = "passages" }
"""
MORE_JOBS = """
held = { command = "discover ced", inputs = "dyads", min_recordings = 2, top = 1 }
own = { command = "discover ced", inputs = "takes", for_each = 1 }
like = { command = "discover vs", inputs = "takes", query = "data/take1.csv", to = "6s" }
kinds = { command = "discover kinds", inputs = "takes" }
states = { command = "discover kinds", inputs = "dyads", every_frame = true, kinds = 3 }
labels = { command = "discover ed", inputs = "takes", model = "kinds.json" }
whole = { command = "synchrony", inputs = "dyads", sessions = 2, max_lag = "2s" }
moments = { command = "discover sd", inputs = "dyads", sessions = 2, max_lag = "1s", surrogates = 5 }
chains = { command = "motifs fit", inputs = "dyads", length = "2s", chains = 2, rounds = 6, sweeps = 2 }
"""  # noqa: E501


@pytest.fixture(scope="module")
def folder(tmp_path_factory, samples):
    """A study of 12 takes, whose one-process results are in `alone`."""
    folder, take = tmp_path_factory.mktemp("study"), pd.read_csv(samples / "take3.csv")
    (folder / "data").mkdir()
    takes = [shutil.copy(one, folder / "data") for one in samples.glob("take*.csv")]
    for number in range(9):
        part = take[45 * number :][:800].assign(time_s=take["time_s"][:800].to_numpy())
        part.to_csv(folder / "data" / f"part{number}.csv", index=False)
    api.discover_kinds(takes, save_model=folder / "kinds.json")
    (folder / "pairs.toml").write_text(STUDY)
    (folder / "all.toml").write_text(STUDY + MORE_JOBS)
    assert not run_batch(folder / "all.toml", output=folder / "alone", jobs=1).failures
    return folder


@pytest.fixture
def start(tmp_path):
    """Starts a Python module, and ends it after the test."""
    with ExitStack() as stack:

        def module(*arguments):
            command = [sys.executable, "-m", *map(str, arguments)]
            log = stack.enter_context((tmp_path / f"{time.time_ns()}.log").open("w+"))
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=log))
            stack.callback(process.kill)
            process.said = lambda: (tmp_path / log.name).read_text()
            return process

        yield module


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def kept(folder):
    return len(list(folder.glob(".work/*/*/*.kept")))


def sharing_pairs(output):
    """Waits until the study is read, its words are made, and some of its 66 pairs are done."""
    wait_until(lambda: kept(output) > 12 * 7 + 3)


def assert_as_alone(output, pattern="**/*.parquet"):
    alone = output.parent / "alone"
    files = list(alone.glob(pattern))
    assert files
    for file in files:
        assert pd.read_parquet(output / file.relative_to(alone)).equals(pd.read_parquet(file)), file


def test_a_cluster_survives_the_worker_that_leads_a_call(folder, start, tmp_path):
    place = ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    place += ["--scheduler-file", address_file := tmp_path / "scheduler.json"]
    start("distributed.cli.dask_scheduler", "--port", 0, *place)
    lone = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    workers = [start("distributed.cli.dask_worker", *lone, *place) for _ in range(3)]
    wait_until(lambda: all("Registered to" in worker.said() for worker in workers))
    address, output = json.loads(address_file.read_text())["address"], folder / "dask"

    with Client(address, set_as_default=False) as client:
        batch = start(
            "cedtool", "batch", folder / "pairs.toml", "-o", output, "--scheduler", address
        )
        sharing_pairs(output)
        (leader,) = (one for one, keys in client.processing().items() if "perform" in str(keys))
    (doomed,) = (one for one in workers if f"{leader}\n" in one.said().split("Registered")[0])
    doomed.kill()
    assert batch.wait() == 0, batch.said()
    assert_as_alone(output, "pairs.parquet")

    result = run_batch(folder / "all.toml", output=output, scheduler=address)
    assert not result.failures and result.reused >= 13
    assert_as_alone(output)


def test_local_processes_survive_one_and_take_turns_with_another_run(folder, start):
    command = ["cedtool", "batch", folder / "all.toml", "-o", output := folder / "two", "--jobs", 2]
    first = start(*command)
    sharing_pairs(output)
    second, own = start(*command), psutil.Process(first.pid)
    assert not any(one.net_connections("inet") for one in (own, *own.children()))
    own.children()[0].kill()
    assert (first.wait(), second.wait()) == (0, 0), first.said()
    assert "Traceback" not in first.said()
    assert "Waiting for it to end" in second.said() and "\n0 calls computed" in second.said()
    assert_as_alone(output)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_local_processes_end_with_their_run_which_resumes(stop, folder, start):
    output = folder / stop.name
    batch = start("cedtool", "batch", folder / "pairs.toml", "-o", output, "--jobs", 2)
    sharing_pairs(output)
    children = psutil.Process(batch.pid).children()
    batch.send_signal(stop)
    assert batch.wait() and len(children) > 1 and "Traceback" not in batch.said()
    wait_until(lambda: not any(map(is_alive, children)))
    before = {file: file.stat().st_ino for file in output.glob(".work/*/*/*.kept")}
    assert run_batch(folder / "pairs.toml", output=output, jobs=1).computed == 1
    assert all(file.stat().st_ino == inode for file, inode in before.items())
    assert not list(output.glob(".work/parcels/*"))
    assert_as_alone(output, "pairs.parquet")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_task_that_ends_every_worker_fails_alone():
    with closing(Processes(2)) as processes:
        fatal, fine = processes.submit(partial(os._exit, 1)), processes.submit(partial(max, 1, 2))
        assert isinstance(fatal.exception(), WorkerDied) and fine.result() == 2


def test_an_error_in_a_share_is_that_of_the_plain_command(study, folder):
    for name in "abc":
        pd.read_csv(folder / "data/take1.csv").iloc[:, :5].to_csv(study.data / f"few_{name}.csv")
    job = f'[jobs.a]\ncommand = "discover ed"\nmodel = {json.dumps(str(folder / "kinds.json"))}\n'
    manifest = study(
        job + '[jobs.b]\ncommand = "discover ced"', '[recordings.a]\nfiles = "data/f*"'
    )
    result = run_batch(manifest, output=study.out, jobs=2)
    assert list(result.outputs) == ["b"] and "few_a does not fit" in result.failures[0].cause


def test_a_cluster_without_workers_is_an_error(start, study, tmp_path):
    place = ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    file = tmp_path / "scheduler.json"
    start("distributed.cli.dask_scheduler", "--port", 0, *place, "--scheduler-file", file)
    wait_until(lambda: file.exists() and file.stat().st_size)
    manifest = study('[jobs.all]\ncommand = "discover ced"')
    address = json.loads(file.read_text())["address"]
    with pytest.raises(CedtoolError, match=r"no worker for 0\.5s"):
        run_batch(manifest, output=study.out, scheduler=address, wait="0.5s")
