"""`motifs fit`: the motifs of some documents, their number and their occurrences."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.atomic import writing_together
from cedtool.core.columns import some_of
from cedtool.core.effort import thread_count
from cedtool.core.errors import InputError, UsageError
from cedtool.io.provenance import provenance_of
from cedtool.motifs import results
from cedtool.motifs.checkpoints import Checkpoint
from cedtool.motifs.documents import Documents, Length, counted
from cedtool.motifs.files import MODEL
from cedtool.motifs.inputs import read_documents
from cedtool.motifs.model import MOST_CELLS, MOST_LAGS, MotifModel, save_model
from cedtool.motifs.options import MotifsFit
from cedtool.motifs.sampler.fitting import Effort, Fit, fit
from cedtool.motifs.sampler.prior import make_prior

_log = logging.getLogger(__name__)

_PUBLISHED_ROUNDS = 60  # it has only its sweeps to find the motifs with
_FILES = (MODEL, "motifs.parquet", "occurrences.parquet", "matches.parquet")


@dataclass(frozen=True)
class MotifFit:
    """`summary` has a row per motif; the other tables are those of the output folder."""

    model: MotifModel
    summary: pd.DataFrame
    motifs: pd.DataFrame
    occurrences: pd.DataFrame
    matches: pd.DataFrame
    agreeing_chains: int


def fit_motifs(options: MotifsFit) -> MotifFit:
    longest, threads = Length.parse(options.length), thread_count(options.jobs)
    is_robust = options.sampler == "robust"
    rounds = options.rounds or (Effort.rounds if is_robust else _PUBLISHED_ROUNDS)
    effort = Effort(options.chains, rounds, options.sweeps, options.seed)
    folder = None if options.output is None else Path(options.output)
    if folder:
        results.check_folder(folder, "motifs fit", _FILES)

    documents = read_documents(options.inputs, options, length=longest)
    lags = _checked_lags(documents, longest)
    documents, corpus = counted(documents, options.weights)
    prior = make_prior(
        lags,
        corpus.vocabulary_size,
        density=corpus.count.sum() / corpus.lengths.sum(),
        alpha=options.alpha,
        gamma=options.gamma,
        eta=options.eta,
        max_speed=options.max_speed,
        background=is_robust,
    )
    _describe(documents, int(corpus.count.sum()), lags)
    if folder:
        checkpoint = Checkpoint(folder, corpus, prior, effort)
        found = fit(
            corpus, prior, effort, threads=threads, chains=checkpoint.load(), save=checkpoint.save
        )
    else:
        found = fit(corpus, prior, effort, threads=threads)
    _report(found)

    model = MotifModel(found.motifs, documents.vocabulary)
    occurrences, matches = results.occurrence_tables(documents, found.motifs, found.occurrences)
    tables = {"motifs": model.table(), "occurrences": occurrences, "matches": matches}
    summary = _summary(model, found)
    # --length stays as it was given, since a duration also sets the default --step.
    chosen = {**documents.chosen, "rounds": rounds}
    provenance = provenance_of(
        "motifs",
        documents.sources,
        options,
        chosen,
        into_folder=True,
        lags=lags,
        task="motifs",
        seed=effort.seed,
        step_s=documents.vocabulary.step_s,
        codebook=documents.vocabulary.codebook_id,
        unobserved=results.unobserved_in(documents),
        agreement=found.agreement.round(3).tolist(),
    )
    results.label_tables(tables | {"summary": summary}, provenance)
    if folder:
        pictures = results.motif_pictures(model)
        pictures |= results.timeline_picture(documents, found.motifs, found.occurrences)
        with writing_together(results.input_files(documents)) as outputs:
            results.write_pictures(pictures, folder, outputs)
            results.write_tables(tables, folder, outputs)
            save_model(model, folder, outputs, provenance)
        results.remove_other_pictures(pictures, folder)
        checkpoint.remove()
    return MotifFit(model, summary, agreeing_chains=found.agreeing_chains, **tables)


def _checked_lags(documents: Documents, length: Length) -> int:
    corpus, vocabulary = documents.corpus, documents.vocabulary
    if not len(corpus.count):
        raise InputError(f"{documents.where}: every count is 0, so there is nothing to fit.")
    lags = length.in_steps(vocabulary.fps, vocabulary.step_frames)
    if lags > corpus.lengths.max():
        raise InputError(
            f"{documents.where}: --length is {lags} steps, but the longest document has only "
            f"{corpus.lengths.max()}. Give a shorter length, or longer data."
        )
    if lags > MOST_LAGS:
        raise UsageError(
            f"--length: {lags} steps are more than the limit of {MOST_LAGS}. Give a longer --step."
        )
    if lags * corpus.vocabulary_size > MOST_CELLS:
        raise InputError(
            f"{documents.where}: {corpus.vocabulary_size:,} words at {lags} lags are more than the "
            f"{MOST_CELLS:,} cells that a motif may have. Merge or drop rare words, or give a "
            "longer --step."
        )
    empty = np.setdiff1d(np.arange(len(corpus.lengths)), corpus.document)
    if len(empty):
        _log.info(
            "These documents are empty: %s.", some_of([str(x) for x in documents.names[empty]])
        )
    return lags


def _describe(documents: Documents, observations: int, lags: int) -> None:
    corpus, step_s = documents.corpus, documents.vocabulary.step_s
    _log.info(
        "Fitting motifs of up to %d steps%s to %s observations of %d words in %s steps.",
        lags,
        f" of {step_s:.4g}s" if step_s else "",
        f"{observations:,}",
        corpus.vocabulary_size,
        f"{corpus.lengths.sum():,}",
    )


def _report(found: Fit) -> None:
    share, chains = found.motifs.share, len(found.agreement)
    if len(share):
        plural = "s hold" if len(share) > 1 else " holds"
        _log.info("%d motif%s %.0f%% of the observations.", len(share), plural, 100 * share.sum())
    else:
        _log.info("No motif recurs clearly. More data or another --length may show some.")
        return
    if found.agreeing_chains == chains > 1:
        _log.info("All %d chains agree.", chains)
    elif chains > 1:
        _log.log(
            logging.INFO if found.agreeing_chains > 1 else logging.WARNING,
            "Only %d of %d chains found these motifs, which are the most probable. "
            "More --rounds, --chains or data may give better ones.",
            found.agreeing_chains,
            chains,
        )


def _summary(model: MotifModel, found: Fit) -> pd.DataFrame:
    motifs, words = model.motifs, model.vocabulary.words
    steps = np.diff(motifs.extents, axis=1)[:, 0]
    chief = []
    for table in motifs.tables:
        heaviest = np.argsort(-table.sum(axis=1), kind="stable")[: min(5, table.any(axis=1).sum())]
        in_order = heaviest[np.argsort(table[heaviest].argmax(axis=1), kind="stable")]
        chief.append(" ".join(map(str, words[in_order])))
    return pd.DataFrame(
        {
            "motif": np.arange(1, len(steps) + 1),
            "share": motifs.share,
            "occurrences": np.bincount(found.occurrences.motif, minlength=len(steps)),
            "steps": steps,
            "duration_s": (steps * (model.vocabulary.step_s or np.nan)).round(9),
            "words": pd.array(chief, dtype="str"),
        }
    )
