"""Making a detector of sound hold for calls that are fainter, louder or higher than its examples.

Sound comes in decibels above each recording's own floor, so gain and steady noise are already gone.
Nothing here depends on the recording, so a stretch gets the same alone as within a long file.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.recording import Recording

PEAK_COLUMNS = 6  # the loudest band counts as much as this many others

_NOISE, _USUAL_NOISE = 1.0, 0.3  # dB
_FAINTER, _LOUDER = 0.45, 2.0  # the share of the usual peak that is lost, and a factor


def is_sound(recordings: Sequence[Recording]) -> bool:
    return all(set(one.units) == {"dB"} for one in recordings)


def heard(values: Floats) -> Floats:
    """Compressed levels, and that of the loudest band, which is the same at any pitch."""
    levels = np.empty((len(values), values.shape[1] + PEAK_COLUMNS), np.float32)
    np.arcsinh(values, out=levels[:, :-PEAK_COLUMNS])
    levels[:, -PEAK_COLUMNS:] = np.fmax.reduce(levels[:, :-PEAK_COLUMNS], axis=1, keepdims=True)
    return levels


def _fainter(values: Floats) -> Floats:
    peaks = np.fmax.reduce(values, axis=1)
    loss = _FAINTER * np.quantile(np.append(peaks[peaks > _NOISE], _NOISE), 0.85)
    return heard(np.where(values > _NOISE, np.maximum(values - loss, _USUAL_NOISE), values))


def _louder(values: Floats) -> Floats:
    return heard(np.where(values > _NOISE, _NOISE + _LOUDER * (values - _NOISE), values))


OTHER_LEVELS: tuple[Callable[[Floats], Floats], ...] = (_fainter, _louder)
"""What `heard` would give in more noise or farther away, and in less or nearer."""
