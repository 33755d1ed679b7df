"""Sound files as their rise above the noise floor, in bands."""

import logging
import re
from typing import TYPE_CHECKING, Any

from cedtool.core.clock import Clock
from cedtool.core.effort import one_blas_thread
from cedtool.core.errors import InputError
from cedtool.core.frequencies import describe_band
from cedtool.core.reading_memory import reserve
from cedtool.core.recording import Recording
from cedtool.features.sound import UNIT, Bands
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

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    if _SIGNATURE.match(file.start):
        return True
    facts = media_facts(file.path) if _CONTAINER.match(file.start) else None
    return facts is not None and facts.has_sound and not facts.fps


def read(file: Preview, options: ReadOptions) -> Contents:
    return _Sound(file.path, "sound", options)


class _Sound(Contents):
    kind = "sound"
    takes = frozenset({"band"})

    def facts(self) -> dict[str, Any]:
        """Counts the samples that decode."""
        sound, band, bands = self._opened()
        samples = sum(map(len, sound.blocks()))
        return {
            "format": sound.format,
            "frames": bands.frames_in(samples, sound.sample_rate),
            "fps": bands.fps,
            "duration_s": samples / sound.sample_rate,
            "sample_rate": sound.sample_rate,
            "channels": sound.channels,
            "band": band,
            "columns": bands.columns,
            "individuals": [self.name],
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        sound, band, bands = self._opened()
        rate = sound.sample_rate
        reserve(12 * bands.count * bands.frames_in(sound.stated_samples, rate), self.where)
        with one_blas_thread():  # threads only slow down products this small
            values = bands.features(sound.blocks(), rate)
        if not len(values):
            raise InputError(f"{self.where}: it holds no sound. Record or copy it again.")
        features = Features(values, bands.columns, [UNIT] * bands.count)
        return [self._recording(features, Clock(len(values), bands.fps), band=band)]

    def _opened(self) -> "tuple[Sound, str, Bands]":
        from cedtool.io.media.sound import open_sound
        from cedtool.io.sound_band import check_sample_rate, range_of

        check_sample_rate(sound := open_sound(self.files[0]))
        band = self.options.band or describe_band(*range_of([sound]))
        bands, top_hz = Bands.named(band, sound.sample_rate), sound.sample_rate / 2
        holds = f"{self.where} holds frequencies up to {top_hz:g} Hz"
        if top_hz <= bands.edges_hz[1]:
            raise InputError(
                f"{holds}, and so nothing of the band {band}. Give a recording with a higher "
                "sample rate, or another --band or model."
            )
        if top_hz < bands.high_hz:
            _log.warning("%s, so the top of the band %s is taken as silent.", holds, band)
        return sound, band, bands
