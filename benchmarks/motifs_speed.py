"""Time the motif sampler: one sweep beside tomotopy's HDP, and whole fits as the data grows.

python -m benchmarks.motifs_speed [--peer PYTHON]

PYTHON is an interpreter that has tomotopy. All times are CPU seconds on one core.
"""

import argparse
import json
import subprocess
import time

import numpy as np

from cedtool.motifs.chain import Chain
from cedtool.motifs.corpus import Corpus, lay_out
from cedtool.motifs.fitting import Effort, fit
from cedtool.motifs.prior import make_prior
from cedtool.motifs.sampler import sweep
from cedtool.motifs.state import tally
from cedtool.motifs.workspace import open_workspace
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
    prior, chains = make_prior(length, WORDS), list[Chain]()
    fit(corpus, prior, Effort(), chains=chains)
    data = lay_out(corpus, prior.reach)
    work = open_workspace(data, prior, tally(data, prior, chains[-1].state), 1, np.zeros(1, bool))
    began = time.process_time()
    sweep(data, prior, work, SWEEPS)
    return len(data.word) * SWEEPS / (time.process_time() - began)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--sweeps-only", action="store_true")
    arguments = parser.parse_args()
    print("Millions of observations a second in a sweep")
    for noise in (0.0, 0.5):
        corpus = plant(1, documents=420, noise=noise).corpus()
        theirs = peer_rate(corpus, arguments.peer) if arguments.peer else np.nan
        for length in (5, 15):
            ours = sweep_rate(corpus, length)
            print(
                f"noise {noise:.0%}, L = {length}: {ours / 1e6:.1f}, "
                f"tomotopy {theirs / 1e6:.1f}, ratio {ours / theirs:.2f}"
            )
    if arguments.sweeps_only:
        return
    print("Seconds for a whole fit, with 50% noise")
    for documents, steps in ((42, 100), (420, 100), (1, 42_000), (4200, 100), (1, 420_000)):
        planted = plant(2, documents=documents, steps=steps, noise=0.5)
        corpus, began = planted.corpus(), time.process_time()
        found = fit(corpus, make_prior(LAGS, WORDS), Effort()).motifs
        print(
            f"{documents} x {steps} steps, {corpus.count.sum():,} observations: "
            f"{time.process_time() - began:.2f}, {len(found.tables)} motifs, "
            f"worst similarity {planted.similarities(found.tables).min():.3f}"
        )


if __name__ == "__main__":
    main()
