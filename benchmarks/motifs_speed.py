"""Time the motif sampler: one sweep beside tomotopy's HDP, and whole fits as the data grows.

python -m benchmarks.motifs_speed [--peer PYTHON] [--rival SCRIPT]

PYTHON is an interpreter that has tomotopy. SCRIPT is another sampler with the options of
`motifs fit`. Sweeps and fits are timed on one core, and whole commands as they run by default.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cedtool import api
from cedtool.core.effort import Effort
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.sampler.chain import Sampler
from cedtool.motifs.sampler.prior import default_alpha, default_eta, make_prior
from cedtool.motifs.sampler.search import search
from cedtool.motifs.sampler.sweep import sweep
from cedtool.motifs.sampler.workspace import open_workspace
from reproduce.motif_corpora import LAGS, WORDS, plant

SWEEPS = 10
PEER = f"""
import json, sys, time, tomotopy
model = tomotopy.HDPModel(seed=1)
for words in json.load(sys.stdin):
    model.add_doc([str(word) for word in words])
model.train(50, workers=1)
began = time.process_time()
model.train({SWEEPS}, workers=1)
print(model.num_words * {SWEEPS} / (time.process_time() - began))
"""


def sweep_rate(corpus: Corpus, length: int) -> float:
    """Observations a second in whole sweeps of a fitted chain."""
    alpha = default_alpha(length, corpus.count.sum() / corpus.lengths.sum())
    prior = make_prior(length, WORDS, alpha, default_eta(length, WORDS))
    sampler = Sampler(corpus, prior, rounds=20, sweeps=12, seed=0)
    work = open_workspace(sampler.data, prior, sampler.tally(search(sampler, 4, Effort())[0]), 1)
    began = time.process_time()
    for _ in range(SWEEPS):
        sweep(sampler.data, prior, work, Effort())
    return corpus.count.sum() * SWEEPS / (time.process_time() - began)


def peer_rate(corpus: Corpus, python: str) -> float:
    ends = np.cumsum(np.bincount(corpus.document, corpus.count)).astype(int)
    documents = [
        words.tolist() for words in np.split(np.repeat(corpus.word, corpus.count), ends[:-1])
    ]
    done = subprocess.run(
        [python, "-c", PEER],
        input=json.dumps(documents),
        capture_output=True,
        text=True,
        check=True,
    )
    return float(done.stdout)


def run(command: Sequence[str | Path]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[1]} failed")
    return time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def compare_commands(rival: Path | None) -> None:
    print("The whole command on 420 documents with 50% noise, after a small run that compiles")
    programs = {"cedtool": ["-m", "cedtool", "motifs", "fit", "--quiet"]}
    with tempfile.TemporaryDirectory() as folder:
        counts = Path(folder, "counts.parquet")
        for name, program in (programs | ({rival.name: [str(rival)]} if rival else {})).items():
            for documents in (5, 420):
                plant(1, documents=documents, noise=0.5).table().to_parquet(counts)
                options = ["--length", str(LAGS), "--seed", "1", "-o", f"{folder}/model"]
                wall, cpu, peak = run([sys.executable, *program, counts, *options])
            print(f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB")


def compare_sweeps(peer: str | None) -> None:
    print("Millions of observations a second in a sweep")
    for noise in (0.0, 0.5):
        corpus = plant(1, documents=420, noise=noise).corpus()
        theirs = peer_rate(corpus, peer) if peer else np.nan
        for length in (5, 15):
            ours = sweep_rate(corpus, length)
            print(
                f"noise {noise:.0%}, L = {length}: {ours / 1e6:.1f}, "
                f"tomotopy {theirs / 1e6:.1f}, ratio {ours / theirs:.2f}"
            )


def compare_sizes() -> None:
    print("CPU seconds for a whole fit, with 50% noise")
    for documents, steps in ((42, 100), (420, 100), (1, 42_000), (4200, 100), (1, 420_000)):
        planted = plant(2, documents=documents, steps=steps, noise=0.5)
        table, began = planted.table(), time.process_time()
        model = api.motifs_fit(table, length=LAGS, jobs=1).model
        seconds = time.process_time() - began
        worst = planted.similarities(model).min()
        print(
            f"{documents} x {steps} steps, {planted.counts.sum():,} observations: "
            f"{seconds:.2f}, {len(model.motifs.tables)} motifs, worst similarity {worst:.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--rival", metavar="SCRIPT", type=Path)
    arguments = parser.parse_args()
    compare_commands(arguments.rival)  # first, as a child's peak memory starts at this process's
    compare_sweeps(arguments.peer)
    compare_sizes()


if __name__ == "__main__":
    main()
