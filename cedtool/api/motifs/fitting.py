"""`motifs fit`: the motifs of some documents, their number and their occurrences."""

import logging
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from cedtool.api.columns import some_of
from cedtool.api.inputs import Inputs
from cedtool.api.motifs import results
from cedtool.api.motifs.checkpoints import Checkpoint
from cedtool.api.motifs.documents import Documents, Length, counted
from cedtool.api.motifs.inputs import read_documents
from cedtool.api.motifs.model import FASTEST, MOST_CELLS, MOST_LAGS, MotifModel, save_model
from cedtool.api.word_options import WordOptions
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import given, one_of, refuse_unknown
from cedtool.core.read_options import PathName, ReadOptions
from cedtool.core.threads import thread_count
from cedtool.formats.atomic import writing_together
from cedtool.formats.motif_files import MODEL
from cedtool.formats.provenance import provenance_of
from cedtool.motifs.fitting import Effort, Fit, fit
from cedtool.motifs.prior import make_prior

_log = logging.getLogger(__name__)

_SAMPLERS = ("robust", "published")
_PUBLISHED_ROUNDS = 60  # it has only its sweeps to find the motifs with
_MOST_CHAINS = 256
_FILES = (MODEL, "motifs.parquet", "occurrences.parquet", "matches.parquet")


class FitOptions(WordOptions, ReadOptions, total=False):
    """The keywords of `motifs_fit` that say how inputs become counts."""

    step: str | None
    """The duration of a step."""
    word_column: str | None
    """The column that names each event."""
    topics: int | None
    """The size of a video's vocabulary."""


@dataclass(frozen=True)
class MotifFit:
    """`summary` has a row per motif; the other tables are those of the output folder."""

    model: MotifModel
    summary: pd.DataFrame
    motifs: pd.DataFrame
    occurrences: pd.DataFrame
    matches: pd.DataFrame
    agreeing_chains: int


def motifs_fit(
    inputs: Inputs,
    *,
    length: int | str,
    output: PathName | None = None,
    max_speed: float = 1.0,
    weights: bool = False,
    sampler: str | None = None,
    chains: int = Effort.chains,
    rounds: int | None = None,
    sweeps: int = Effort.sweeps,
    alpha: float | None = None,
    gamma: float = 1.0,
    eta: float | None = None,
    jobs: int | None = None,
    **options: Unpack[FitOptions],
) -> MotifFit:
    """Find the motifs of `inputs`, none longer than `length` (steps, or a duration).

    With `max_speed` above 1, an occurrence may be up to that many times faster or slower than its
    motif. With `weights`, whole numbers are rescaled as real ones are. The folder `output` gets
    the model, and meanwhile a checkpoint from which the same call resumes.
    """
    refuse_unknown(options, FitOptions.__optional_keys__)
    longest, threads = Length.parse(length), thread_count(jobs)
    is_robust = one_of(sampler, _SAMPLERS, "--sampler") == "robust"
    if rounds is None:
        rounds = Effort.rounds if is_robust else _PUBLISHED_ROUNDS
    effort = Effort(chains, rounds, sweeps, options.get("seed") or 0)
    settings = {"alpha": alpha, "gamma": gamma, "eta": eta, "max_speed": max_speed}
    _check_settings(effort, settings)
    folder = None if output is None else Path(output)
    if folder:
        results.check_folder(folder, "motifs fit", _FILES)

    documents = read_documents(inputs, options, length=longest)
    lags = _checked_lags(documents, longest)
    documents, corpus = counted(documents, weights)
    prior = make_prior(
        lags,
        corpus.vocabulary_size,
        density=corpus.count.sum() / corpus.lengths.sum(),
        alpha=alpha,
        gamma=gamma,
        eta=eta,
        max_speed=max_speed,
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
    parameters = {
        **given(options, FitOptions.__optional_keys__ - {"codebook"}),
        **asdict(effort),
        **settings,
        "length": lags,
        "sampler": _SAMPLERS[not is_robust],
        "weights": weights,
    }
    provenance = provenance_of(
        "motifs",
        documents.sources,
        parameters,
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
            save_model(model, folder, outputs)
        results.remove_other_pictures(pictures, folder)
        checkpoint.remove()
    return MotifFit(model, summary, agreeing_chains=found.agreeing_chains, **tables)


def _check_settings(effort: Effort, settings: dict[str, float | None]) -> None:
    limits: dict[str, tuple[float, float]]
    limits = {"chains": (1, _MOST_CHAINS), "seed": (0, math.inf), "max_speed": (1, FASTEST)}
    limits |= dict.fromkeys(("rounds", "sweeps"), (1, 10**7))
    limits |= dict.fromkeys(("alpha", "gamma", "eta"), (1e-6, 1e3))
    for name, value in (asdict(effort) | settings).items():
        low, high = limits[name]
        if value is not None and not low <= value <= high:
            flag = name.replace("_", "-")
            raise UsageError(f"--{flag}: {value} is out of range. Give {low:g} to {high:g}.")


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
