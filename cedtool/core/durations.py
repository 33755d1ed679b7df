"""Lengths of time as users type them: `4.8s`, `120f`, `2m`, `1h`."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from cedtool.core.errors import UsageError

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SPELLING = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)")
_MOST_FRAMES = 10**12  # beyond any recording, and safe in 64-bit sums


@dataclass(frozen=True)
class Duration:
    """An amount of frames or seconds, and the option that gave it."""

    amount: float
    in_frames: bool
    option: str

    @classmethod
    def parse(cls, text: str, option: str) -> Self:
        """Read `text`, given for `option` (such as "--min-length")."""
        spelled = _SPELLING.fullmatch(str(text).strip().lower())
        if not spelled or spelled[2] not in {*_SECONDS_PER_UNIT, "f", ""}:
            raise UsageError(
                f"{option}: {text!r} is not a duration. Write it like 4.8s, 120f, 2m or 1h."
            )
        number, unit = spelled.groups()
        amount = float(number)
        if not unit and amount:
            raise UsageError(
                f"{option}: {number} has no unit. "
                f"Write {number}f for frames or {number}s for seconds."
            )
        if not math.isfinite(amount):
            raise UsageError(f"{option}: that duration is too large. Give a shorter one.")
        if unit in _SECONDS_PER_UNIT:
            return cls(amount * _SECONDS_PER_UNIT[unit], False, option)
        if not amount.is_integer():
            raise UsageError(f"{option}: {text} is not a whole number of frames. Round it.")
        return cls(amount, True, option)

    def frames(self, fps: float | None) -> int:
        """The nearest whole number of frames."""
        per_unit = 1.0 if self.in_frames else self._rate(fps)
        return round(min(self.amount * per_unit, _MOST_FRAMES))

    def seconds(self, fps: float | None) -> float:
        return self.amount / self._rate(fps) if self.in_frames else self.amount

    def _rate(self, fps: float | None) -> float:
        if fps is None:
            other = "seconds, such as 4.8s" if self.in_frames else "frames, such as 120f"
            raise UsageError(
                f"{self.option}: the input states no frame rate. Give --fps, or write {other}."
            )
        return fps


def describe_seconds(seconds: float, digits: int = 3) -> str:
    """For a message, with no exponent: `0.125s`, `15800s`."""
    return f"{Decimal(f'{seconds:.{digits}g}'):f}s"


def describe_frames(frames: int, fps: float | None) -> str:
    """A length for a message: `120f (4.8s)`, or `120f` with no known rate."""
    return f"{frames}f ({describe_seconds(frames / fps, 6)})" if fps else f"{frames}f"


def describe_span(frames: float, fps: float | None) -> str:
    """Roughly, in the largest unit that it holds twice: `31.2d`, `90min`, `120f`."""
    if not fps:
        return f"{frames:.0f}f"
    fitting = (one for one in ("d", "h", "min") if frames / fps >= 2 * _SECONDS_PER_UNIT[one])
    unit = next(fitting, "s")
    return describe_seconds(frames / fps / _SECONDS_PER_UNIT[unit]).removesuffix("s") + unit


def clock_time(text: str, option: str) -> float:
    """The seconds of a time to wait or to play, which frames cannot give."""
    duration = Duration.parse(text, option)
    if duration.in_frames and duration.amount:
        raise UsageError(f"{option} is time on the clock. Write it like 30s or 5m.")
    return duration.amount
