"""The low, high and peak frequency of each row of a result that lies in sound."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.errors import InputError
from cedtool.core.frequencies import FIXED_BANDS, FREQUENCY_COLUMNS
from cedtool.features.sound import Bands, floor_of, rustle_in
from cedtool.io.provenance import Provenance
from cedtool.io.sound_band import excerpts

_EDGE_SHARE = 0.01  # of the peak's power: the ends of a sound are 20 dB below it
_NOISE_PEAK = 45.0  # times its floor; the power of noise passes it once in ten million
_FLOOR_SAMPLES = 1 << 20
_SAMPLES_AT_ONCE = 1 << 21  # a longer row is measured in excerpts


def add_frequencies(table: pd.DataFrame, provenance: Provenance) -> None:
    """Give a match table the `FREQUENCY_COLUMNS`, in place, if any of its recordings is sound.

    They are measured in the raw file, and are empty where that is gone or digitally silent.
    """
    sounds = {
        entry["name"]: origin
        for entry in provenance.get("recordings", ())
        if (origin := entry["origin"]) and origin["kind"] == "sound"
    }
    if not sounds or FREQUENCY_COLUMNS[0] in table:
        return
    spans_s, values = table[["start_s", "end_s"]].to_numpy(float), np.full((len(table), 3), np.nan)
    for name, rows in table.groupby("recording").indices.items():
        if origin := sounds.get(name):
            band = origin["options"].get("band", FIXED_BANDS)
            with suppress(InputError, OSError):
                values[rows] = _frequencies(Path(origin["path"]), band, spans_s[rows])
    table[list(FREQUENCY_COLUMNS)] = values.round(1)


def _frequencies(path: Path, band: str, spans_s: Floats) -> Floats:
    from cedtool.io.media.sound import open_sound

    sound = open_sound(path)
    rate, spans = sound.sample_rate, np.rint(spans_s * sound.sample_rate).astype(np.int64)
    bands = Bands.named(band, rate)
    bands = replace(bands, step_s=bands.window_s / 2)
    hz = bands.frequencies_hz(rate)
    own = slice(*np.searchsorted(hz, [bands.low_hz - hz[1] / 2, bands.high_hz + hz[1] / 2]))

    def spectra_of(first: float, end: float, most: int) -> Floats32:
        parts = [np.empty((0, len(hz)), np.float32)]
        is_whole = end - first <= most
        for block in (
            [sound.stretch(first / rate, end / rate)]
            if is_whole
            else excerpts(sound, first, end, most)
        ):
            parts.append(np.vstack([parts[0], *bands.spectra([block], rate)]))
            parts[-1][:1] = parts[-1][-1:] = 0  # where a hum is cut off, it clicks
        return np.vstack([one[:, own] for one in parts])

    samples = max(sound.stated_samples, spans.max())
    floor = floor_of(spectra_of(0, samples, _FLOOR_SAMPLES))
    values, hop = np.full((len(spans), 3), np.nan), rate * bands.step_s
    for rows in _neighbours(spans):
        first, end = np.clip([spans[rows].min() - 2 * hop, spans[rows].max() + 3 * hop], 0, samples)
        rises = spectra_of(first, end, 2 * _SAMPLES_AT_ONCE) / floor
        rises /= rustle_in(rises, bands)
        places = (spans[rows] - first) / hop * min(2 * _SAMPLES_AT_ONCE / (end - first), 1)
        for row, (start, stop) in zip(rows, places, strict=True):
            highest = rises[int(start) : max(round(stop), int(start) + 1)].max(axis=0, initial=0)
            values[row] = _extent(highest, floor, hz[own], hz[1])
    return values


def _extent(rises: Floats32, floor: Floats32, hz: Floats, step_hz: float) -> tuple[float, ...]:
    """From the highest rise of each frequency above its floor."""
    if not rises.any():
        return np.nan, np.nan, np.nan
    power = rises * floor * (rises >= min(_NOISE_PEAK, rises.max()))
    peak = power.argmax()
    low, high = hz[power >= _EDGE_SHARE * power[peak]][[0, -1]]
    return max(low - step_hz / 2, 0), high + step_hz / 2, hz[peak]


def _neighbours(spans: Ints) -> Iterator[list[int]]:
    """The rows in groups, each of which is decoded at once."""
    rows: list[int] = []
    for row in np.argsort(spans[:, 0]).tolist():
        if rows and max(spans[[rows[0], row], 1]) - spans[rows[0], 0] > _SAMPLES_AT_ONCE:
            yield rows
            rows = []
        rows.append(row)
    yield rows
