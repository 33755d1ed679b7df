"""Time the features of sound beside decoding it and taking one plain spectrogram.

Usage: python -m benchmarks.sound_speed [MINUTES]

The spectrogram is NumPy's, with the window and step that cedtool chose. Our time includes
that choice. The peak of memory is that of `extract` in a process of its own.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.table_speed import cpu_seconds
from cedtool import api
from cedtool.features.sound import Bands

PEAK = (
    "import sys; from cedtool import api; from cedtool.core.memory import peak_bytes; "
    "api.extract(sys.argv[1], output=sys.argv[1] + '.parquet'); print(peak_bytes())"
)


def write_calls(path: Path, rate: int, seconds: int) -> None:
    """Hiss with three kinds of sweep, one each second."""
    rng, size = np.random.default_rng(0), rate // 10
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for _ in range(seconds):
            second, ends = rng.normal(0, 0.01, rate), [(0.2, 0.3), (0.3, 0.2), (0.25, 0.25)]
            sweep = np.sin(2 * np.pi * np.cumsum(np.linspace(*rng.choice(ends), size)))
            second[rng.integers(rate - size) :][:size] += 0.1 * np.hanning(size) ** 0.3 * sweep
            file.write(second)


def spectrogram(bands: Bands, path: Path) -> None:
    rate = soundfile.info(path).samplerate
    width, hop = round(bands.window_s * rate), round(bands.step_s * rate)
    taper = np.hanning(width).astype(np.float32)
    for block in soundfile.blocks(path, 255 * hop + width, width - hop, dtype="float32"):
        if len(block) >= width:
            np.abs(np.fft.rfft(sliding_window_view(block, width)[::hop] * taper))


def main() -> None:
    seconds = round(60 * float(sys.argv[1])) if len(sys.argv) > 1 else 1200
    with TemporaryDirectory() as folder:
        for name, rate, share in (
            ("a.wav", 48_000, 1),
            ("b.flac", 48_000, 1),
            ("c.wav", 250_000, 4),
        ):
            write_calls(path := Path(folder, name), rate, seconds // share)
            bands = Bands.named(api.info(path)["band"], rate)
            plain, own = (
                cpu_seconds(one, path) for one in (partial(spectrogram, bands), api.extract)
            )
            peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path]))
            print(
                f"{seconds // share:5} s at {rate:6} Hz, {path.suffix:5}: {own:5.2f} CPU s, "
                f"{own / plain:.2f} x the plain pass, {peak / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
