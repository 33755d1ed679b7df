"""Ranges of frequency as users type them, such as 30kHz-110kHz."""

import re

from cedtool.core.errors import UsageError

FIXED_BANDS = "fixed"
FREQUENCY_COLUMNS = ("low_hz", "high_hz", "peak_hz")  # of a result's rows in sound

_NUMBER = r"\s*(\d{1,7}(?:\.\d*)?|\.\d+)\s*(khz|k|hz)?\s*"
_RANGE = re.compile(rf"{_NUMBER}(?:-|\u2013|:|to){_NUMBER}", re.IGNORECASE)
_NARROWEST_HZ = 20


def parse_band(text: str, flag: str) -> tuple[int, int] | None:
    """The two ends in whole Hz, or None for the fixed bands."""
    if str(text).strip().lower() == FIXED_BANDS:
        return None
    found = _RANGE.fullmatch(str(text))
    if found and found[4]:
        ends = ((found[1], found[2] or found[4]), (found[3], found[4]))
        low, high = (round(float(hz) * (1 if unit.lower() == "hz" else 1000)) for hz, unit in ends)
        if high - low >= _NARROWEST_HZ:
            return low, high
    raise UsageError(
        f"{flag}: {text!r} is no range of frequencies. Write it like 30kHz-110kHz or 500Hz-8kHz, "
        f"with the ends at least {_NARROWEST_HZ} Hz apart."
    )


def describe_band(low_hz: float, high_hz: float) -> str:
    """What `parse_band` reads back."""
    return "-".join(
        f"{hz / 1000:.7g}kHz" if hz >= 1000 else f"{hz:g}Hz" for hz in (low_hz, high_hz)
    )
