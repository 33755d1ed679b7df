"""Batches on real Dask processes, all on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import pandas as pd
import psutil
import pytest

from cedtool.batch import run_batch
from cedtool.core.errors import CedtoolError

LOOPBACK = "127.0.0.1"
JOBS = """
[recordings.dyad]
files = ["data/take1.csv", "data/take2.csv"]
[recordings.spikes]
files = {spikes}
[jobs.pairs]
command = "discover ced"
inputs = "takes"
all_pairs = true
top = 3
[jobs.synchrony]
command = "discover sd"
inputs = "dyad"
max_lag = "2s"
surrogates = 5
step = "5f"
[jobs.chains]
command = "motifs fit"
inputs = "spikes"
length = "1s"
chains = 2
rounds = 6
sweeps = 2
"""
JOBS += "".join(  # many small calls, among which to stop a run
    f'[jobs.own{seed}]\ncommand = "discover ced"\ninputs = "takes"\nfor_each = 1\nseed = {seed}\n'
    for seed in range(4)
)
RESULTS = ("pairs.parquet", "synchrony.parquet", "synchrony.summary.parquet", "chains/model.json")


@pytest.fixture
def manifest(study, samples):
    """A study of 10 takes, whose one-process results are in `alone`."""
    take = pd.read_csv(samples / "take3.csv")
    for number in range(7):
        take[90 * number :][:800].to_csv(study.data / f"part{number}.csv", index=False)
    path = study(JOBS.format(spikes=json.dumps(str(samples / "spikes" / "day1.csv"))))
    assert not run_batch(path, output=path.parent / "alone", jobs=1).failures
    return path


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
    return len(list(folder.glob(".work/*/*/*.zip")))


def assert_as_alone(folder):
    for name in RESULTS:
        assert (folder / name).read_bytes() == (folder.parent / "alone" / name).read_bytes(), name


def test_a_run_survives_a_worker_and_resumes_after_its_client(manifest, start, study, tmp_path):
    place = ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    place += ["--scheduler-file", address_file := tmp_path / "scheduler.json"]
    start("distributed.cli.dask_scheduler", "--port", 0, *place)
    lone = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    workers = [start("distributed.cli.dask_worker", *lone, *place) for _ in range(2)]
    wait_until(lambda: all("Registered to" in worker.said() for worker in workers))
    address = json.loads(address_file.read_text())["address"]
    command = ["cedtool", "batch", manifest, "-o", study.out, "--scheduler", address]

    client, total = start(*command), kept(manifest.parent / "alone")
    wait_until(lambda: kept(study.out) >= total - 40)
    workers[0].kill()
    before = kept(study.out)
    wait_until(lambda: kept(study.out) >= before + 8)
    client.kill()
    assert client.wait() < 0 and not (study.out / "pairs.parquet").exists()

    resumed = run_batch(manifest, output=study.out, scheduler=address)
    assert not resumed.failures and resumed.computed > 0 and resumed.reused > 10
    assert_as_alone(study.out)


def test_overlapping_runs_on_local_processes_listen_on_loopback_only(manifest, start, study):
    command = ["cedtool", "batch", manifest, "-o", study.out, "--jobs", 2]
    first = start(*command)
    wait_until(lambda: kept(study.out))
    second, own = start(*command), psutil.Process(first.pid)
    listening, peers = {}, set()
    while first.poll() is None:
        with suppress(psutil.Error):
            for process in (own, *own.children(recursive=True)):
                for socket in process.net_connections("inet"):
                    if socket.raddr:
                        peers.add(socket.raddr.ip)
                    elif socket.status in (psutil.CONN_LISTEN, psutil.CONN_NONE):
                        listening[process.pid, socket.laddr.port] = socket.laddr.ip
        time.sleep(0.2)
    assert len({process for process, _ in listening}) == 3  # the scheduler and both workers
    assert set(listening.values()) == peers == {LOOPBACK}
    assert (first.wait(), second.wait()) == (0, 0), first.said()
    assert "Traceback" not in first.said()
    assert "Waiting for it to end" in second.said() and "\n0 calls computed" in second.said()
    assert_as_alone(study.out)


def test_a_cluster_without_workers_is_an_error(start, study, tmp_path):
    place = ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    file = tmp_path / "scheduler.json"
    start("distributed.cli.dask_scheduler", "--port", 0, *place, "--scheduler-file", file)
    wait_until(lambda: file.exists() and file.stat().st_size)
    manifest = study('[jobs.all]\ncommand = "discover ced"')
    address = json.loads(file.read_text())["address"]
    with pytest.raises(CedtoolError, match=r"no worker for 0\.5s"):
        run_batch(manifest, output=study.out, scheduler=address, wait="0.5s")
