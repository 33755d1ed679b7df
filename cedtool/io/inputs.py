"""The one way in: paths, arrays and data frames become recordings, or stay words."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.columns import matching, taking
from cedtool.core.durations import Duration, describe_frames, describe_span
from cedtool.core.effort import each_of
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import PathName, parse_max_length
from cedtool.core.reading_memory import hold, reserve
from cedtool.core.recording import Recording
from cedtool.features.gaps import bridge_gaps, count_missing_frames, default_gap
from cedtool.features.joining import join
from cedtool.features.resampling import resample
from cedtool.features.sound import band_of
from cedtool.io.contents import Contents
from cedtool.io.input_files import distinct_names, refuse_repeats, regular_file
from cedtool.io.read_options import ReadOptions
from cedtool.io.registry import read_file
from cedtool.io.sound_band import StudyBand
from cedtool.io.tables.arrays import from_memory
from cedtool.io.tables.columns import release_unused
from cedtool.io.tables.reading import contents_of
from cedtool.signal.unmeasured import SHORTEST_S, flat_frames, stuck_frames, unworn_frames

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Input: TypeAlias = "PathName | NDArray[Any] | pd.DataFrame | Recording | Contents"
Inputs: TypeAlias = "Input | Sequence[Input] | Mapping[str, Input]"

_SAME_RATE = 1e-3
_NOMINAL_RATE = 0.03  # how far a device may run from the rate that it was set to
# The options that are applied here, to recordings of any format.
_STEPS = {"columns", "each_column", "join", "resample", "max_gap", "max_flat"}


@dataclass(frozen=True)
class _Loaded:
    """A recording, with some attributes of the `Contents` that gave it."""

    item: Recording
    kind: str = ""
    takes: frozenset[str] = frozenset()
    applied: dict[str, Any] | None = None
    converts_fps: bool = False


def load_recordings(
    inputs: Inputs, options: ReadOptions | Mapping[str, Any], is_part: bool = False
) -> list[Recording]:
    """The features of one input, of a sequence of inputs, or of a mapping from their names."""
    loaded = load_inputs(inputs, options, is_part=is_part)
    if loaded[0].is_words:
        raise InputError(
            f"{loaded[0].where}: it holds words, and features are needed here. "
            "Give the recording or the features file that it was made from."
        )
    return loaded


def load_inputs(
    inputs: Inputs,
    options: ReadOptions | Mapping[str, Any],
    *,
    groups_together: bool = False,
    band: StudyBand | None = None,
    is_part: bool = False,
) -> list[Recording]:
    """Like `load_recordings`, but the inputs may all be words instead.

    With `groups_together`, a tracking file of several individuals gets `--features between`,
    unless the options name individuals or features. `band` is for sounds that must agree with
    more than these inputs. With `is_part`, --fps may be meant for others.
    """
    options = options if isinstance(options, ReadOptions) else ReadOptions(**options)
    if not (named := named_inputs(inputs)):
        raise UsageError("There are no inputs. Give at least one recording.")
    refuse_repeats([Path(one) for _, one in named if isinstance(one, str | PathLike)])
    band = band or study_band(inputs)

    def read(at: int) -> list[_Loaded]:
        name, one = named[at]
        return [*map(_held, _load(one, name, f"input{at + 1}", options, groups_together, band))]

    are_files = isinstance(named[0][1], str | PathLike)
    loaded = list(chain(*(each_of if are_files else map)(read, range(len(named)))))
    names = distinct_names([one.item for one in loaded])
    loaded = [
        replace(one, item=_with_rate(replace(one.item, name=name), options.fps))
        for one, name in zip(loaded, names, strict=True)
    ]
    refuse_mixed_stages([one.item for one in loaded])
    stating = [one.item for one in loaded if not _follows_fps(one, options)]
    is_part |= len(stating) < len(loaded)
    check_fps({one.where: one.clock.fps for one in stating}, options.fps, is_part)
    _refuse_idle_options(loaded, options)
    if loaded[0].item.is_words:
        return [one.item for one in loaded]
    _refuse_lone_among_groups([one.item for one in loaded if one.kind == "pose"])
    _refuse_unlike_sounds([one.item for one in loaded if band_of(one.item.columns)])
    if options.join and len(loaded) > 1:
        joined = join([one.item for one in loaded], options.resample)
        is_raw_table = all(one.kind == "table" for one in loaded)
        loaded = [_Loaded(joined, "table" if is_raw_table else "")]
    finished: list[Recording] = []
    while loaded:  # so that each is freed once a changed copy replaces it
        for recording in _finished(loaded.pop(0), options):
            hold(recording.values)
            finished.append(recording)
    return finished


def study_band(inputs: Inputs, columns: Sequence[str] = ()) -> StudyBand:
    """`columns` are those of the codebook or model that the inputs must fit."""
    return StudyBand((one for _, one in named_inputs(inputs)), columns)


def describes_group(columns: Sequence[str]) -> bool:
    """Whether these are the columns of `--features between`."""
    return {"distance_low", "distance_high", "speed_low", "speed_high"} <= set(columns)


def _refuse_lone_among_groups(tracked: Sequence[Recording]) -> None:
    by_kind = {describes_group(one.columns): one for one in reversed(tracked)}
    if len(by_kind) > 1:
        raise InputError(
            f"{by_kind[True].where} holds a group, but {by_kind[False].where} holds one "
            "individual. Give --features pose (body,pose for a video) to take each individual "
            "alone, or leave one out."
        )


def _refuse_unlike_sounds(sounds: Sequence[Recording]) -> None:
    if other := next((one for one in sounds if {*one.columns} != {*sounds[0].columns}), None):
        raise InputError(
            f"{sounds[0].where} and {other.where} hold sound in different bands. Extract them in "
            "one run, or each with the same range, such as --band 500Hz-8kHz."
        )


def _held(one: _Loaded) -> _Loaded:
    table = one.item.values
    hold(table)
    release_unused(table.size)
    return one


def named_inputs(inputs: "Inputs | None") -> list[tuple[str | None, Input]]:
    """Each input, with the name that a mapping gives it."""
    if isinstance(inputs, Mapping):
        return [(str(name), one) for name, one in inputs.items()]
    if isinstance(inputs, Sequence) and not isinstance(inputs, str):
        return [(None, one) for one in inputs]
    return [] if inputs is None else [(None, inputs)]


def _load(
    one: Input,
    name: str | None,
    fallback: str,
    options: ReadOptions,
    together: bool,
    band: StudyBand,
) -> list[_Loaded]:
    def loaded(contents: Contents) -> list[_Loaded]:
        if contents.kind == "sound" and not contents.options.band:
            contents.options = replace(contents.options, band=band.including(contents.files[0]))
        found, stem = contents.recordings(together), contents.name
        named = (replace(own, name=(name or stem) + own.name.removeprefix(stem)) for own in found)
        known = contents.kind, contents.takes, contents.applied, contents.converts_fps
        return [_Loaded(own, *known) for own in named]

    if isinstance(one, Recording):
        applied = one.origin.options if one.origin else {}
        return [_Loaded(replace(one, name=name or one.name), applied=applied)]
    if isinstance(one, Contents):
        return loaded(one)
    if not isinstance(one, str | PathLike):
        where = name or fallback
        return loaded(contents_of(where, "table", options, from_memory(one, where)))
    with regular_file(Path(one), may_be_folder=True) as path:
        found = loaded(read_file(path, options))
    return found if path == Path(one) else list(map(_without_copy, found))


def _without_copy(one: _Loaded) -> _Loaded:
    """A pipe was read from a temporary copy, which is gone."""
    origin = None if one.applied is None else one.item.origin
    return replace(one, item=replace(one.item, files=(), origin=origin))


def refuse_mixed_stages(recordings: Sequence[Recording]) -> None:
    if len(by_stage := {one.is_words: one for one in reversed(recordings)}) > 1:
        raise InputError(
            f"{by_stage[True].where} holds words, but {by_stage[False].where} does not. Quantize "
            "both with one codebook, or give both as recordings."
        )


def _with_rate(item: Recording, fps: float | None) -> Recording:
    is_needed = fps and item.clock.fps is None
    return replace(item, clock=Clock(item.clock.frames, fps)) if is_needed else item


def _follows_fps(one: _Loaded, options: ReadOptions) -> bool:
    earlier = one.applied or {}
    return one.converts_fps or bool(earlier.get("resample")) or earlier.get("fps") == options.fps


def check_fps(rates: Mapping[str, float | None], fps: float | None, is_part: bool = False) -> None:
    """--fps is for inputs that state no rate. It is refused if it contradicts them all."""
    errors = {where: abs(own / fps - 1) if own and fps else 0.0 for where, own in rates.items()}
    for where in (where for where, error in errors.items() if error > _SAME_RATE):
        own = f"{where}: it has its own rate of {rates[where]:.6g} Hz"
        if min(errors.values()) > _NOMINAL_RATE and not is_part:
            raise InputError(
                f"{own}, which contradicts --fps {fps:g}. Leave that out, or give --resample to "
                "change the rate. For a table whose times are wrong, add --time-column none."
            )
        log.warning(f"{own}, which is used instead of --fps {fps:g}.")


def _is_applied(key: str, one: _Loaded, options: ReadOptions) -> bool:
    """Whether an earlier stage has done what this option asks for."""
    value, stored = getattr(options, key), (one.applied or {}).get(key)
    if key in ("landmarks", "skeleton"):  # stored without their folders
        return stored is not None
    if key == "resample":
        return one.item.clock.fps == value and one.item.clock.times_s is None
    return bool(value == stored)


def _refuse_idle_options(loaded: list[_Loaded], options: ReadOptions) -> None:
    general = {"fps"} if loaded[0].item.is_words else {"fps", *_STEPS}
    for key in options.reading:
        is_taken = any(key in one.takes or _is_applied(key, one, options) for one in loaded)
        if key not in general and not is_taken:
            is_stage = loaded[0].applied is not None
            raise UsageError(
                f"--{key.replace('_', '-')} does not apply to {loaded[0].item.where}"
                f"{' or any other input' if len(loaded) > 1 else ''}. "
                + ("Give it to the step that read the raw files." if is_stage else "Leave it out.")
            )


def _finished(one: _Loaded, options: ReadOptions) -> list[Recording]:
    """Choose columns, bridge and find gaps, resample and split, unless an earlier stage has."""
    recording = one.item
    if hasattr(recording.values, "is_on_disk"):  # a batch has read it
        return [recording]
    todo = {key for key in options.given(*_STEPS) if not _is_applied(key, one, options)}
    if "columns" in todo and "columns" not in one.takes:  # a table picks them before it parses them
        chosen = matching(recording.columns, options.columns or (), recording.where)
        recording = taking(recording, chosen)
    recording = replace(recording, values=np.ascontiguousarray(recording.values, dtype=np.float64))
    if not np.isfinite(recording.values).all():
        _refuse_unusable(recording)
        if "max_gap" in todo or one.applied is None:
            recording = _bridged(recording, options.max_gap)
    if "max_flat" in todo or one.kind == "table":
        recording = _without_unmeasured(recording, options.max_flat)
    if options.timezone:
        recording = replace(recording, clock=recording.clock.in_zone(options.timezone))
    if len(recording.values) > 1 and _is_constant(recording.values):
        log.warning("%s: no value ever changes, so there is nothing to find.", recording.where)
    if "resample" in todo:
        recording = resample(recording, options.resample or 0)
    if recording.origin:
        stated = {key: _as_json(value) for key, value in options.reading.items()}
        own = recording.origin.options
        both = stated | own if one.applied is None else own | {key: stated[key] for key in todo}
        recording = replace(recording, origin=replace(recording.origin, options=both))
    return _each_column(recording) if "each_column" in todo else [recording]


def _as_json(value: Any) -> Any:
    return str(Path(value).absolute()) if isinstance(value, PathLike) else value


def _refuse_unusable(recording: Recording) -> None:
    if np.isinf(recording.values).any():
        frame, column = np.argwhere(np.isinf(recording.values))[0]
        raise InputError(
            f"{recording.where}: {recording.columns[column]} is infinite in frame {frame}. "
            "Correct it, or mark it as missing."
        )
    if np.isnan(recording.values).all():
        raise InputError(f"{recording.where}: every value is missing. Check the file.")


def _is_constant(values: Floats) -> bool:
    def never_changes(rows: Floats) -> bool:
        return not (np.fmax.reduce(rows) > np.fmin.reduce(rows)).any()

    return never_changes(values[:: 1 + len(values) // 100]) and never_changes(values)


def _bridged(recording: Recording, max_gap: str | None) -> Recording:
    fps = recording.clock.fps
    longest = (
        default_gap(fps) if max_gap is None else Duration.parse(max_gap, "--max-gap").frames(fps)
    )
    reserve(1.25 * recording.values.nbytes, recording.where)
    values = bridge_gaps(recording.values, longest, slow_columns=max_gap is None)
    before, after = map(count_missing_frames, (recording.values, values))
    if before:
        log.info(
            "%s: %d of %d frames lack data, and %d after bridging gaps of up to %s (--max-gap).",
            recording.where,
            before,
            len(values),
            after,
            describe_frames(longest, fps),
        )
    hold(values)
    return replace(recording, values=values)


def _without_unmeasured(recording: Recording, max_flat: str | None) -> Recording:
    values, fps = recording.values, recording.clock.fps
    if longest := max_flat and parse_max_length(max_flat, "--max-flat"):
        frames, cause = flat_frames(values, longest.frames(fps)), "flat"
        cells = np.broadcast_to(frames[:, None], values.shape)
    elif max_flat or not fps or len(values) < SHORTEST_S * fps:
        return recording
    else:
        unworn = unworn_frames(values, recording.columns, fps)
        cells = np.column_stack([unworn | stuck_frames(column, fps) for column in values.T])
        frames = np.asarray(cells.any(axis=1))
        causes = {"not worn": unworn.any(), "stuck": (frames & ~unworn).any()}
        cause = " or ".join(name for name, holds in causes.items() if holds)
    if not (lost := int(frames.sum())):
        return recording
    reserve(values.nbytes, recording.where)
    values = np.where(cells, np.nan, values)
    if np.isnan(values).all():
        raise InputError(
            f"{recording.where}: the sensor was {cause} throughout. Leave the file out, or give "
            "--max-flat none to take it as it is."
        )
    log.warning(
        "%s: the sensor was %s for %s (%.0f%%), which counts as missing (--max-flat).",
        *(recording.where, cause, describe_span(lost, fps), 100 * lost / len(values)),
    )
    return replace(recording, values=values)


def _each_column(recording: Recording) -> list[Recording]:
    """Recordings of one column, all named alike so that they can be compared."""
    split = []
    for index, column in enumerate(recording.columns):
        origin = recording.origin
        origin = origin and replace(origin, options=origin.options | {"columns": [column]})
        single = replace(taking(recording, [index]), columns=("value",), units=("value",))
        split.append(replace(single, name=f"{recording.name}:{column}", origin=origin))
    return split
