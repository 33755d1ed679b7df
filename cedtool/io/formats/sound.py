"""Sound files as their energy in bands."""

import re
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve
from cedtool.core.recording import Recording
from cedtool.features.sound import BANDS, UNIT, Bands
from cedtool.io.contents import Contents, Features
from cedtool.io.media.facts import media_facts
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions

if TYPE_CHECKING:
    from cedtool.io.media.sound import Sound

_SIGNATURE = re.compile(
    rb"(RIF[FX]|RF64|BW64)....WAVE|riff\x2e\x91|fLaC|FORM....AIF[FC]|caff|\.snd|NIST_1A|ID3"
    rb"|....ftypM4[AB]|wvpk|#!AMR",
    re.DOTALL,
)
# Ogg, MP4, Matroska and ASF, which may hold pictures too.
_CONTAINER = re.compile(rb"OggS|....ftyp|\x1aE\xdf\xa3|0&\xb2u", re.DOTALL)


def recognises(file: Preview) -> bool:
    if _SIGNATURE.match(file.start):
        return True
    facts = media_facts(file.path) if _CONTAINER.match(file.start) else None
    return facts is not None and facts.has_sound and not facts.fps


def read(file: Preview, options: ReadOptions) -> Contents:
    return _Sound(file.path, "sound", options)


class _Sound(Contents):
    kind = "sound"

    def facts(self) -> dict[str, Any]:
        """Counts the samples that decode."""
        sound, bands = self._opened()
        samples = sum(map(len, sound.blocks()))
        return {
            "format": sound.format,
            "frames": samples // bands.hop,
            "fps": bands.fps,
            "duration_s": samples / sound.sample_rate,
            "sample_rate": sound.sample_rate,
            "channels": sound.channels,
            "columns": bands.columns,
            "individuals": [self.name],
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        sound, bands = self._opened()
        reserve(16 * BANDS * sound.stated_samples / bands.hop, self.where)
        with threadpool_limits(1):  # threads only slow down products this small
            values = bands.energies(sound.blocks())
        if not len(values):
            raise InputError(f"{self.where}: it holds no sound. Record or copy it again.")
        features = Features(values, bands.columns, [UNIT] * BANDS)
        return [self._recording(features, Clock(len(values), bands.fps))]

    def _opened(self) -> "tuple[Sound, Bands]":
        from cedtool.io.media.sound import open_sound

        sound = open_sound(self.files[0])
        try:
            return sound, Bands(sound.sample_rate)
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None
