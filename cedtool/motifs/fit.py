"""`motifs fit`: the motifs of some documents, their number and their occurrences."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats
from cedtool.core.columns import some_of
from cedtool.core.effort import Effort, thread_count
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import flag_of
from cedtool.models.usual import Usual
from cedtool.motifs.apply import series_of
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.inputs.documents import Documents
from cedtool.motifs.inputs.reading import read_documents
from cedtool.motifs.model import AGREEING, MOST_CELLS, MOST_LAGS, MotifModel, disagreement
from cedtool.motifs.model_file import CHECKPOINT, model_files
from cedtool.motifs.occurrences import Occurrences
from cedtool.motifs.options import MotifsFit
from cedtool.motifs.results import TIMELINE, FolderRun, label_tables, occurrence_tables
from cedtool.motifs.sampler.chain import Sampler
from cedtool.motifs.sampler.prior import default_alpha, default_eta, make_prior
from cedtool.motifs.sampler.search import search
from cedtool.motifs.sampler.summary import summarise

_log = logging.getLogger(__name__)

_ROUNDS = {"robust": 20, "published": 60}  # the latter has only its sweeps to find motifs with
_MOST_OBSERVATIONS = 50_000_000
_TYPICAL_COUNT = 4.0  # the observations that a typical weight counts as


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
    run = FolderRun(options, ("motifs", "occurrences", "matches"))
    documents = read_documents(options)
    run.adopt(documents.sources)
    lags, words = _checked_lags(documents, options), documents.corpus.vocabulary_size
    weights = np.asarray(documents.corpus.count, np.float64)
    are_weights = options.weights or (not options.count_unit and bool(np.any(weights % 1)))
    unit = options.count_unit or (_shown(_typical(weights) / _TYPICAL_COUNT) if are_weights else 1)
    corpus = _counted(documents, unit)
    observations, steps = corpus.count.sum(), corpus.lengths.sum()
    alpha = options.alpha or _shown(default_alpha(lags, observations / steps))
    eta = options.eta or _shown(default_eta(lags, words))
    rounds = options.rounds or _ROUNDS[options.sampler]
    run.chosen |= {**documents.chosen, "weights": are_weights, "count_unit": float(unit)}
    run.chosen |= {"alpha": alpha, "eta": eta, "rounds": rounds}
    stated = (f"{flag_of(key)} {run.chosen[key]}" for key in ("read_as", "step"))
    kind = "weights" if are_weights else "counts"
    _log.info(
        "Reading with %s, and numbers as %s (--count-unit %.4g).", " ".join(stated), kind, unit
    )
    sizes = f"{observations:,} observations of {words} words in {steps:,} steps"
    _log.info("Fitting motifs of up to %d steps to %s.", lags, sizes)

    is_robust = options.sampler == "robust"
    prior = make_prior(lags, words, alpha, eta, options.gamma, options.max_speed, is_robust)
    sampler = Sampler(corpus, prior, rounds, options.sweeps, options.seed)
    effort, checkpoint = Effort(thread_count(options.jobs)), run.folder and run.folder / CHECKPOINT
    chain, agreement = search(sampler, options.chains, effort, checkpoint)
    motifs, found = summarise(sampler, chain)
    agreement = agreement.round(3)  # as it is stored
    agreeing = int((agreement >= AGREEING).sum())
    _report(motifs.share, agreeing, agreement.tolist())

    documents = replace(documents, vocabulary=replace(documents.vocabulary, scale=1 / unit))
    usual = Usual.fit(series_of(documents, motifs, options.jobs))
    model = MotifModel(motifs, documents.vocabulary, usual)
    tables = {"motifs": model.table(), **occurrence_tables(documents, motifs, found)}
    summary = _summary(model, found)
    facts = {"lags": lags, "seed": options.seed, "agreement": agreement.tolist()}
    provenance = label_tables(tables | {"summary": summary}, run, documents, **facts)
    if run.folder and checkpoint:
        from cedtool.motifs.pictures import motif_pictures, timeline

        pictures = motif_pictures(model) | {TIMELINE: timeline(documents, motifs, found)}
        run.write_folder(tables, pictures | model_files(model, run.folder, provenance))
        checkpoint.unlink(missing_ok=True)
    return MotifFit(model, summary, agreeing_chains=agreeing, **tables)


def _shown(value: float) -> float:
    """To the digits that a report shows, so that its settings give the same fit."""
    return float(f"{value:.12g}")


def _typical(weights: Floats) -> float:
    """The mean weight, with each counted by its own size, so that the many small ones do not."""
    relative = weights / weights.max()
    return float(weights.max() * ((relative**2).sum() / relative.sum()))


def _counted(documents: Documents, unit: float) -> Corpus:
    """Whole counts. Rounding at random keeps small weights, which plain rounding would all drop."""
    corpus = documents.corpus
    if not (total := float(corpus.count.sum()) / unit) <= _MOST_OBSERVATIONS:
        raise InputError(
            f"{documents.where}: its counts add up to {total:.3g}, and the limit is "
            f"{_MOST_OBSERVATIONS:,}. If they are amounts rather than events, give --weights, a "
            "larger --count-unit or a longer --step."
        )
    random = np.random.default_rng(0).random(len(corpus.count))
    counts = (corpus.count / unit + random).astype(np.int64)
    if not (kept := counts > 0).any():
        raise InputError(f"{documents.where}: no count is left. Give a smaller --count-unit.")
    document, step, word = corpus.document[kept], corpus.step[kept], corpus.word[kept]
    return replace(corpus, document=document, step=step, word=word, count=counts[kept])


def _checked_lags(documents: Documents, options: MotifsFit) -> int:
    corpus, vocabulary, length = documents.corpus, documents.vocabulary, options.duration
    if not len(corpus.count):
        raise InputError(f"{documents.where}: every count is 0, so there is nothing to fit.")
    if length and vocabulary.scene:  # frames are the video's own
        lags = round(length.seconds(documents.sources[0].clock.fps) / vocabulary.scene.step_s)
    elif length:
        lags = -(-length.frames(vocabulary.fps) // vocabulary.step_frames)
    else:
        lags = int(options.length)
    if lags < 1:
        raise UsageError("--length: that is less than one step. Give a longer one.")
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


def _report(share: Floats, agreeing: int, agreement: list[float]) -> None:
    if not len(share):
        _log.info("No motif recurs clearly. More data or another --length may show some.")
        return
    plural = "s hold" if len(share) > 1 else " holds"
    _log.info("%d motif%s %.0f%% of the observations.", len(share), plural, 100 * share.sum())
    if agreeing == len(agreement) > 1:
        _log.info("All %d chains agree.", agreeing)
    for note in disagreement(agreement):
        _log.log(logging.INFO if agreeing > 1 else logging.WARNING, note)


def _summary(model: MotifModel, found: Occurrences) -> pd.DataFrame:
    motifs, words = model.motifs, model.vocabulary.words
    steps = np.diff(motifs.extents, axis=1)[:, 0]
    main_words = []
    for table in motifs.tables:
        heaviest = np.argsort(-table.sum(axis=1), kind="stable")[: min(5, table.any(axis=1).sum())]
        in_order = heaviest[np.argsort(table[heaviest].argmax(axis=1), kind="stable")]
        main_words.append(" ".join(map(str, words[in_order])))
    return pd.DataFrame(
        {
            "motif": np.arange(1, len(steps) + 1),
            "share": motifs.share,
            "occurrences": np.bincount(found.motif, minlength=len(steps)),
            "steps": steps,
            "duration_s": (steps * (model.vocabulary.step_s or np.nan)).round(9),
            "words": pd.array(main_words, dtype="str"),
        }
    )
