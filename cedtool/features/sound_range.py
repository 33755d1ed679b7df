"""The range of frequencies in which the sounds of a study happen."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.features.sound import LOWEST_HZ, ULTRASOUND_HZ, Bands

_SURVEY_BANDS = 96
_AUDIBLE_EDGES_HZ = (50, 250, 500, 1000, 2000, 4000, 8000, 16_000)  # few, so that studies agree
_ULTRASONIC_GRID_HZ = 5000
_AUDIO_TOP_HZ = 24_000  # an ordinary recorder's; what whistles near it is the encoder
_FLANK = 3  # bands from a whistle to where it must have faded
_WHISTLE_DB = 6.0  # above both flanks
_FEWEST_FRAMES = 5
_ULTRASONIC_SHARE = 0.1  # of the whistles; squeaks, voices and ringing metal are the others
_LEFT_OUT = 0.01  # of the sound, at each end of the range
_MARGIN = 1.25  # beyond the whistles that were heard, for those that were not
_CLEAR_DB = 5.0  # steady noise never rises this far


def choose_range(
    sounds: Iterable[tuple[Iterable[Floats32], float]], top_hz: int
) -> tuple[int, int]:
    """From (blocks, sample rate) of each recording, whose rates all hold `top_hz`.

    Where animals whistle in ultrasound, the range is theirs, and leaves out the noise of the cage.
    Otherwise it holds nearly all that rises above the floors.
    """
    usual = Bands.over(LOWEST_HZ, top_hz)
    survey = replace(usual, count=_SURVEY_BANDS, step_s=usual.window_s)
    hz = survey.edges_hz[1:-1]
    rise, whistles = np.zeros(_SURVEY_BANDS), np.zeros(_SURVEY_BANDS)
    top_octave, above = (
        (_AUDIBLE_EDGES_HZ[-2] < hz) & (hz <= _AUDIBLE_EDGES_HZ[-1]),
        hz > _AUDIO_TOP_HZ,
    )
    inaudible = 0  # frames with an ultrasonic sound that is no audible one's upper part
    for blocks, rate in sounds:
        values = survey.features(blocks, rate)
        values = values[values.max(axis=1) > _CLEAR_DB]
        rise += (values - _CLEAR_DB).clip(0).sum(axis=0)
        if top_hz > _AUDIO_TOP_HZ:
            whistles += np.bincount(_whistles(values), minlength=_SURVEY_BANDS)
            lead = values[:, above].max(axis=1, initial=0) - values[:, top_octave].max(axis=1)
            inaudible += int((lead > 2 * _CLEAR_DB).sum())
    ultrasonic = whistles * (hz > _MARGIN * ULTRASOUND_HZ)
    if ultrasonic.sum() >= max(_FEWEST_FRAMES, _ULTRASONIC_SHARE * whistles.sum()):
        low, high = _ends(hz, ultrasonic) * [1 / _MARGIN, _MARGIN] / _ULTRASONIC_GRID_HZ
        return int(low) * _ULTRASONIC_GRID_HZ, min(int(high + 1) * _ULTRASONIC_GRID_HZ, top_hz)
    low, high = _ends(hz, rise) if rise.sum() > _FEWEST_FRAMES * _CLEAR_DB else (0, top_hz)
    is_audible = 2 * rise[hz < _AUDIBLE_EDGES_HZ[-1]].sum() >= rise.sum()
    low = max(edge for edge in _AUDIBLE_EDGES_HZ if edge <= max(low / _MARGIN, LOWEST_HZ))
    if inaudible >= _FEWEST_FRAMES or not is_audible:
        return low, top_hz
    high = next(
        (edge for edge in _AUDIBLE_EDGES_HZ if edge >= high * _MARGIN), _AUDIBLE_EDGES_HZ[-1]
    )
    return low, min(high, top_hz)


def _whistles(values: Floats) -> Ints:
    """The band of each frame's loudest narrow peak, where the next frame has one beside it."""
    padded = np.pad(values, ((0, 0), (_FLANK, _FLANK)), mode="edge")
    flanks = np.maximum(padded[:, : -2 * _FLANK], padded[:, 2 * _FLANK :])
    peaks = np.where(values > flanks + _WHISTLE_DB, values, 0)
    bands = np.where(peaks.any(axis=1), peaks.argmax(axis=1), -2 * _FLANK)
    return np.asarray(bands[1:][(bands[1:] >= 0) & (abs(np.diff(bands)) < _FLANK)])


def _ends(hz: Floats, weights: Floats) -> Floats:
    shares = np.cumsum(weights) / weights.sum()
    return np.asarray(hz[np.searchsorted(shares, [_LEFT_OUT, 1 - _LEFT_OUT])])
