"""An ethogram without labels: the states of a study, and the state of every measured frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.effort import Effort, cluster, in_parallel, in_turn, one_blas_thread
from cedtool.core.errors import InputError, UsageError
from cedtool.signal.scaling import content_order
from cedtool.states.fitting import fit_states
from cedtool.states.model import StateModel, StateRuns
from cedtool.states.sample import Sample
from cedtool.states.tuning import StateTuning


@dataclass(frozen=True, eq=False)
class Ethogram:
    """`occurrences` follow the order of the recordings, and kind 0 takes the most time.

    `separation` says how well the kinds are told apart; it is 0 for one kind, and below 1.
    `stability` is, for each kind, the F1 with which one half of the study finds it in the other.
    """

    model: StateModel
    occurrences: list[StateRuns]
    separation: float
    stability: Floats


def find_states(
    recordings: Sequence[Floats],
    units: Sequence[str] | None = None,
    *,
    kinds: int | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    calibrates: bool = True,
    threads: int = 1,
    tuning: StateTuning | None = None,
) -> Ethogram:
    """Recordings are frames x the same columns, with NaN for what is missing or excluded.

    Lengths are in frames. The number of kinds and the minimum length, where absent, are those
    that separate best. There is one kind if no states explain the values better than noise does.
    There are fewer than `kinds` if the study is too short or too uniform to hold them.
    """
    if kinds is not None and kinds < 1:
        raise UsageError(f"--kinds: {kinds} is not a number of kinds. Give 1 or more.")
    if not 1 <= (1 if min_length is None else min_length) <= (max_length or np.inf):
        raise UsageError("--min-length must be at least one frame, and at most --max-length.")
    tuning, units = tuning or StateTuning(), units or [""] * recordings[0].shape[1]
    with one_blas_thread():
        ordered = [recordings[at] for at in content_order(recordings)]
        sample = Sample.of(ordered, units, min_length, calibrates, Effort(threads))
        if not sample.active:
            raise InputError(
                "No frame has a value. Check the inputs, and what is excluded from them."
            )
        model, apart, stability = fit_states(sample, kinds, min_length, max_length, threads, tuning)
        found = _decoded(model, recordings, threads)
        starts, ends, labels = np.vstack([one.segments for one in found]).T
        frames = np.bincount(labels, ends - starts, model.kinds)
        order = np.argsort(-frames, kind="stable")
        kept = order[: np.count_nonzero(frames)]
        model = replace(model, centres=model.centres[kept])
        if frames.all():
            for one in found:
                one.segments[:, 2] = np.argsort(order)[one.segments[:, 2]]
        else:  # the scores change when a kind that was never found is dropped
            found = _decoded(model, recordings, threads)
    return Ethogram(model, found, apart, stability[kept])


def _decoded(model: StateModel, recordings: Sequence[Floats], threads: int) -> list[StateRuns]:
    lengths = [len(one) for one in recordings]
    each = in_parallel if 2 * threads * max(lengths) <= sum(lengths) else in_turn
    with progress.task("Labelling frames", sum(lengths)) as advance:
        return (cluster() or each)(
            lambda at, effort: model.decode(np.asarray(recordings[at]), effort),
            range(len(recordings)),
            Effort(threads, on_match=advance),
        )
