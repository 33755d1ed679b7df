"""One range of frequencies for all the sounds of a run."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from cedtool.core.arrays import Floats32
from cedtool.core.effort import one_blas_thread
from cedtool.core.errors import InputError
from cedtool.core.frequencies import describe_band
from cedtool.core.recording import Recording
from cedtool.features.sound import LOWEST_RATE, Bands, band_of
from cedtool.features.sound_range import choose_range
from cedtool.io.parquet import open_parquet
from cedtool.io.preview import Preview
from cedtool.io.registry import format_of

if TYPE_CHECKING:
    from cedtool.io.media.sound import Sound

_WHOLLY_SURVEYED_S = 120  # of a study
_SURVEYED_SHARE = 0.1  # of a longer one
_MOST_SURVEYED = 1 << 27  # samples of one file
_EXCERPT = 1 << 18  # samples, unless that would make more than
_MOST_EXCERPTS = 64

_log = logging.getLogger(__name__)


class StudyBand:
    """The `--band` of a run that was given none, worked out when its first sound is read.

    It is that of a codebook's or model's `columns`, or else of features among the `inputs`, or
    else chosen from the sounds among them.
    """

    def __init__(self, inputs: Iterable[object], columns: Sequence[str] = ()) -> None:
        self._inputs, self._band = list(inputs), band_of(columns)

    def including(self, path: Path) -> str:
        """`path` is a sound, which may be the copy of a pipe."""
        if self._band is None:
            self._band = self._chosen(path)
        return self._band

    def _chosen(self, path: Path) -> str:
        from cedtool.io.media.sound import open_sound

        sounds = {path: open_sound(path)}
        for one in self._inputs:
            with suppress(InputError, OSError):  # reading it will name the fault
                is_file = isinstance(one, str | PathLike) and Path(one).is_file()
                file = Preview(Path(str(one))) if is_file else None
                if band := band_of(_stored_columns(file or one)):
                    return band
                if file and format_of(file).holds == "sound" and file.path not in sounds:
                    sounds[file.path] = open_sound(file.path)
        low, high = range_of(list(sounds.values()))
        bands, band = Bands.over(low, high), describe_band(low, high)
        rates = {one.sample_rate for one in sounds.values()}
        _log.info(
            "Sound is read in %d bands, every %g ms, from the range in which it happens%s: "
            "--band %s.",
            bands.count,
            1000 * bands.step_s,
            f" and that {min(rates)} samples a second can hold" * (len(rates) > 1),
            band,
        )
        return band


def range_of(sounds: "Sequence[Sound]") -> tuple[int, int]:
    slowest = min(sounds, key=lambda one: one.sample_rate)
    check_sample_rate(slowest)
    seconds = sum(one.stated_samples / one.sample_rate for one in sounds)
    share = max(_WHOLLY_SURVEYED_S / max(seconds, 1), _SURVEYED_SHARE)
    with one_blas_thread():
        each = ((_surveyed(one, share), one.sample_rate) for one in sounds)
        return choose_range(each, slowest.sample_rate // 2)


def check_sample_rate(sound: "Sound") -> None:
    if sound.sample_rate < LOWEST_RATE:
        raise InputError(
            f"{sound.path}: {sound.sample_rate} samples a second are too few for sound, which "
            f"needs {LOWEST_RATE}. Give such a signal as a table."
        )


def _stored_columns(one: object) -> Sequence[str]:
    if isinstance(one, Recording):
        return one.columns
    if not isinstance(one, Preview) or one.stored_kind != "features":
        return ()
    with open_parquet(one.path) as file:
        return list(file.schema_arrow.names[2:])


def _surveyed(sound: "Sound", share: float) -> Iterator[Floats32]:
    samples = sound.stated_samples or _WHOLLY_SURVEYED_S * sound.sample_rate
    return excerpts(sound, 0, samples, min(max(share * samples, _EXCERPT), _MOST_SURVEYED))


def excerpts(sound: "Sound", first: float, end: float, most: float) -> Iterator[Floats32]:
    """The samples from `first` to `end`: all of them, or `most` in evenly spread blocks."""
    samples, rate = end - first, sound.sample_rate
    wanted = min(most, samples)
    count = min(math.ceil(wanted / _EXCERPT), _MOST_EXCERPTS)
    for part in range(count):
        start = first + (part * samples + (samples - wanted) / 2) // count
        yield sound.stretch(start / rate, (start + wanted // count) / rate)
