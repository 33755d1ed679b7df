"""From recordings to their kinds: cut them into events, group some, and label them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints, runs_of
from cedtool.core.effort import Effort, in_parallel, one_blas_thread
from cedtool.core.errors import UsageError
from cedtool.kinds.fitting import CutEvents
from cedtool.kinds.levels import ranked
from cedtool.kinds.model import EventModel
from cedtool.kinds.study import ProjectedStudy
from cedtool.segment.cutter import FEWEST_FRAMES, Division, survey
from cedtool.segment.network import FORMS
from cedtool.segment.pauses import LEAST_PAUSE, without_pauses
from cedtool.segment.series import Series
from cedtool.signal.scaling import Scaling
from cedtool.signal.stillness import movements_of, still_limit

_STILL_WINDOW = 16  # samples
_SHARES = 0.1, 0.1, 0.7  # of the progress: scaling, the survey and cutting


@dataclass(frozen=True)
class Settings:
    """Inclusive limits on an event's frames, and the number of kinds. None: as the data say."""

    shortest: int | None = None
    longest: int | None = None
    kinds: int | None = None
    rate: float | None = None
    calibrates: bool = True

    def __post_init__(self) -> None:
        if self.longest is not None and self.longest < max(self.shortest or 0, FEWEST_FRAMES):
            raise UsageError(
                f"--max-length: {self.longest} frames are fewer than the shortest event has. "
                f"Give {max(self.shortest or 0, FEWEST_FRAMES)} or more."
            )


class Kind(NamedTuple):
    form: str
    still: bool
    stability: float


@dataclass(frozen=True, eq=False)
class Discovery:
    """`rows` are of recording, start, end and kind. With no kinds there is no model.

    `still_share` is of the measured frames, and `unexplained_share` of those that are not still.
    `rivals` are other lengths at which the study divides about as clearly.
    """

    kinds: tuple[Kind, ...]
    rows: Ints
    scores: Floats
    model: EventModel | None
    measured: list[Bools]
    p_value: float
    still_share: float
    unexplained_share: float
    rivals: list[float]


def discover(
    tables: list[Floats],
    units: Sequence[str] | None = None,
    settings: Settings | None = None,
    effort: Effort | None = None,
) -> Discovery:
    """The kinds of event in recordings of equal columns and rate, and every occurrence of each.

    A table is frames x columns, with NaN where a value is missing or a frame is excluded. Columns
    with equal `units` share a scale. Kinds are in order of the time they cover, still ones last.
    The list is left with empty tables. The progress that `effort` is told of adds up to 1.
    """
    settings, effort = settings or Settings(), effort or Effort()
    with one_blas_thread():
        scaling = Scaling.fit(
            tables, units or [""] * tables[0].shape[1], calibrates=settings.calibrates
        )
        study = ProjectedStudy.of(tables, scaling, effort)
        effort.on_match(_SHARES[0])
        found = _discovered(study, scaling, settings, effort)
    effort.on_match(1 - sum(_SHARES))
    return found


def _discovered(
    study: ProjectedStudy, scaling: Scaling, settings: Settings, effort: Effort
) -> Discovery:
    def part(share: float) -> Effort:
        return replace(effort, on_match=lambda done: effort.on_match(share * done))

    series, limits = study.series, (settings.shortest, settings.longest)
    divisions = survey(series, study.loud, settings.rate or 1, limits, part(_SHARES[1]))
    divisions = ranked(series, divisions, effort)
    is_still = _still_frames(series, divisions[0] if divisions else None, settings.rate, effort)
    still_share = float(is_still.mean()) if len(series) else 1.0
    nothing = Discovery(
        (), np.empty((0, 4), np.int64), np.empty(0), None, study.measured, 1.0, still_share, 1.0, []
    )
    if not divisions:
        return nothing
    cutter = divisions[0].fitted(series, study.loud)
    least_pause = LEAST_PAUSE * settings.rate if settings.rate else float(cutter.longest)
    cut = without_pauses(series, cutter.cut(series, part(_SHARES[2])), least_pause, cutter.shortest)
    fit = CutEvents(series, cut, cutter.usual_length, effort).fit(settings.kinds)
    if fit.examples is None or fit.labels is None or fit.stability is None:
        return replace(nothing, p_value=fit.p_value)

    has_kind = fit.labels.kinds >= 0
    cut, kinds, count = cut[has_kind], fit.labels.kinds[has_kind], len(fit.stability)
    active = [np.count_nonzero(~is_still[start:end]) for start, end in cut.frames.tolist()]
    times, moving = (np.bincount(kinds, one, count) for one in (cut.lengths, active))
    forms = np.array([np.bincount(kinds, one, count) for one in cut.forms.T]).argmax(axis=0)
    are_still = moving < times / 4
    order = np.lexsort((-times, are_still))
    numbers = np.argsort(order)
    return replace(
        nothing,
        kinds=tuple(
            Kind(FORMS[forms[k]], bool(are_still[k]), round(float(fit.stability[k]), 3))
            for k in order
        ),
        rows=np.column_stack([study.located(cut.frames), numbers[kinds]]),
        scores=fit.labels.scores[has_kind],
        model=EventModel(
            scaling, study.idle_limit, cutter, least_pause, fit.examples.renumbered(numbers)
        ),
        p_value=fit.p_value,
        unexplained_share=float(1 - moving.sum() / max(np.count_nonzero(~is_still), 1)),
        rivals=[one.cutter.usual_length for one in divisions[1:]],
    )


def _still_frames(
    series: Series, division: Division | None, rate: float | None, effort: Effort
) -> Bools:
    """Those in any window that is still beside the events: half a usual event, or a second."""
    frames = max(0.6 * division.cutter.usual_length, 4) if division else _STILL_WINDOW
    frames = min(frames, max(rate, _STILL_WINDOW)) if rate else frames
    stride = max(int(frames / _STILL_WINDOW), 1)
    window = round(frames / stride)

    def movements_in(number: int, _effort: Effort) -> Floats32:
        # Of sums of a few frames, so that a sensor's noise is no movement.
        values = series.recording(number).values
        rows = np.arange(-series.firsts[number] % stride, len(values), stride)
        before, at, after = (values.take(rows + k, 0, mode="clip") for k in (-1, 0, 1))
        return movements_of(np.add(before + at, after, out=at), window)

    movements = np.concatenate(in_parallel(movements_in, range(len(series.firsts) - 1), effort))
    middles = division.found.frames.sum(axis=1) // (2 * stride) if division else []
    still = movements <= still_limit(movements[middles] if len(middles) else movements)
    for start, end in runs_of(still).tolist():
        still[max(start - window // 2, 0) : end + (window - 1) // 2] = True
    return still.repeat(stride)[: len(series)]
