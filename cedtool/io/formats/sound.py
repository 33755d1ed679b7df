"""Sound files, of any format that libsndfile reads, as their energy in bands."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core import progress
from cedtool.core.arrays import Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve
from cedtool.core.recording import Recording
from cedtool.features.sound import BANDS, UNIT, Bands
from cedtool.io.contents import Contents, Features
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

_SIGNATURE = re.compile(
    rb"(RIF[FX]|RF64|BW64)....WAVE|riff\x2e\x91|fLaC|FORM....AIF[FC]|caff|\.snd|NIST_1A|ID3"
    rb"|OggS.{24}(\x01vorbis|OpusHead)",
    re.DOTALL,
)
_SHORT_CHUNK = re.compile(r"(?:data|SSND) *: (\d+) \(should be (\d+)\)")  # in libsndfile's log
_STREAMED = 0x7FFF0000  # and above: the sizes that a program writes when it cannot go back
_BLOCK = 1 << 14  # samples; a block that cannot be decoded is lost

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    return bool(_SIGNATURE.match(file.start))


def read(file: Preview, options: ReadOptions) -> Contents:
    return _Sound(file.path, "sound", options)


class _Sound(Contents):
    kind = "sound"

    def facts(self) -> dict[str, Any]:
        """Counts the samples that decode."""
        with self._opened() as (sound, bands):
            samples = sum(map(len, self._blocks(sound)))
            return {
                "format": sound.format.lower(),
                "frames": samples // bands.hop,
                "fps": bands.fps,
                "duration_s": samples / sound.samplerate,
                "sample_rate": sound.samplerate,
                "channels": sound.channels,
                "columns": bands.columns,
                "individuals": [self.name],
            }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        with self._opened() as (sound, bands):
            if sound.frames < 1 << 40:  # a stream may not know its length
                reserve(16 * BANDS * sound.frames / bands.hop, self.where)
            with threadpool_limits(1):  # threads only slow down products this small
                values = bands.energies(self._blocks(sound))
        if not len(values):
            raise InputError(f"{self.where}: it holds no sound. Record or copy it again.")
        features = Features(values, bands.columns, [UNIT] * BANDS)
        return [self._recording(features, Clock(len(values), bands.fps))]

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Bands]]:
        import soundfile

        with self.files[0].open("rb") as stream:
            try:
                sound = soundfile.SoundFile(stream.fileno(), closefd=False)
                bands = Bands(sound.samplerate)
            except InputError as error:
                raise InputError(f"{self.where}: {error}") from None
            except soundfile.LibsndfileError as error:
                raise InputError(
                    f"{self.where}: this sound cannot be read ({error.error_string.rstrip('.')}). "
                    "Copy it again, or convert it to WAV or FLAC."
                ) from error
            with sound:
                if not sound.frames:
                    raise InputError(
                        f"{self.where}: its header says that it holds no sound. If a recorder "
                        "stopped before it could finish, convert it: ffmpeg -i in.wav out.wav"
                    )
                yield sound, bands

    def _blocks(self, sound: Any) -> Iterator[Floats]:
        """Samples x channels, as far as they decode."""
        import soundfile

        samples = 0
        with progress.task(f"Reading {self.files[0].name}", sound.frames) as advance:
            try:
                while len(block := sound.read(_BLOCK, always_2d=True)):
                    samples += len(block)
                    advance(len(block))
                    yield (
                        block
                        if np.isfinite(block).all()
                        else np.where(np.isfinite(block), block, 0)
                    )
                sizes = _SHORT_CHUNK.search(sound.extra_info)
                is_cut = sizes is not None and int(sizes[2]) + 1 < int(sizes[1]) < _STREAMED
                is_cut = is_cut or (sound.format != "MP3" and samples < sound.frames)
            except soundfile.LibsndfileError:
                is_cut = True
        if is_cut:
            _log.warning(
                f"{self.where} is truncated or damaged: the sound ends at "
                f"{samples / sound.samplerate:.1f}s. Copy the file again to use all of it."
            )
