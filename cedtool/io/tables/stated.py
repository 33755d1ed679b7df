"""The units of time and the rates that a table states in words."""

import math
import re
from collections.abc import Sequence

from cedtool.core.errors import InputError
from cedtool.io.preview import plain
from cedtool.io.tables.layout import BLANKS, Row
from cedtool.io.tables.numbers import parse_number, proven_decimal

_SECONDS = {
    "ns|nanos?|nanosec(?:ond)?s?": 1e-9,
    "us|μs|usecs?|micros?|microsec(?:ond)?s?": 1e-6,
    "ms|msecs?|millis?|millisec(?:ond)?s?": 1e-3,
    "s|secs?|seconds?|sek(?:unden?)?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "days?": 86400.0,
}
UNIT = "|".join(_SECONDS)
_NO_UNIT = re.compile(r"of day|day ?time|(time( ?stamp)?|epoch)(s\b|in)?|elapsed|unix|^t(?=[mun]s)")
_NUMBER = r"(?:\d(?:[\d.,']*\d)?(?: (?=000|\d{3} ?hz)\d{3})?|\.\d+)(?:e[-+]?\d+)?"
_SCALED = re.compile(rf"(?i)[(\[] ?[x*]?(?P<number>{_NUMBER})(?:/(?P<below>\d+))? ?(?:{UNIT})\b")
_OF_A_RATE = rf"[kmg]?(?:hz|fps|sps|s/s)|(?:samples?|frames?|1)? ?(?:/|per) ?(?:{UNIT})|{UNIT}"
_STATEMENT = re.compile(
    r"(?i)(?:(?:(?<![^\W_])(?P<export>export )?(?:frame|sampl(?:e|ing)|update|output|data)[ _]?"
    r"(?:rate|freq(?:uency)?)|\bfps|\bfs|^\W*frequency)"
    r"|\b(?P<period>sampl(?:e|ing)[ _]?(?:interval|period)|epoch[ _]?length))"
    rf"(?:[ _(\[]+(?:in )?(?P<before>{_OF_A_RATE}))?\W+?(?P<number>{_NUMBER})(?:/(?P<below>\d+))?"
    rf"(?::(?P<minutes>\d\d):(?P<seconds>\d\d))?(?![\d:]|[.,]\d| ?(?:baud|[km]?b(?:ps|its?))\b)"
    rf"(?:\s?[(\[]?(?P<after>{_OF_A_RATE})\b(?!/[nr]))?"
)
_MULTIPLES = {"k": 1e3, "K": 1e3, "m": 1e-3, "M": 1e6}


def stated_unit(name: str) -> float | None:
    """The seconds per unit that a name such as `time_ms`, `Time (s)` or `t (1/100 s)` states."""
    words = _NO_UNIT.sub(" ", plain(re.sub(r"(?<=\d)(?=[a-z]+[)\]])", " ", name), " ")).split()
    units = (size for unit, size in _SECONDS.items() for one in words if re.fullmatch(unit, one))
    unit_s, scaled = next(units, None), _SCALED.search(name)
    return unit_s and unit_s * (_amount(scaled, ".") if scaled else 1)


def stated_rate(
    where: str, above: Sequence[Row], below: Sequence[Row], separator: str, decimal: str | None
) -> float | None:
    """The one rate in lines such as `Sample rate: 50 Hz`. An export's goes before the capture's.

    The rows `below` them show whether 1,000 is a thousand.
    """
    lines = [(" " if separator == BLANKS else "\t").join(row.cells) for row in above]
    if separator == ",":  # it also cuts numbers in two
        lines = [re.sub(r"(?i)(?<=\d)\t(?=0\d\d\b|\d+ ?k?hz)", ",", line) for line in lines]
    found = [one for line in lines for one in _STATEMENT.finditer(line)]
    found = [one for one in found if one["export"]] or found
    decimal = decimal or proven_decimal(cell for row in below[:24] for cell in row.cells)
    rates = set()
    for one in [one for one in found if not one["period"]] or found:
        mark = proven_decimal([one["number"]]) or decimal
        is_unclear = "," in one["number"] or (separator == ";" and "." in one["number"])
        if not mark and separator != "," and is_unclear:
            raise InputError(
                f"{where}: {one[0]!r} has either a decimal mark or a thousands separator. "
                "Name the decimal mark: --decimal , or --decimal ."
            )
        rates.add(_rate(one, _amount(one, mark or ".")))
    rates = {rate for rate in rates if 1e-9 < rate < 1e12}
    return rates.pop() if len(rates) == 1 else None


def _amount(stated: re.Match[str], decimal: str) -> float:
    number = parse_number(stated["number"], proven_decimal([stated["number"]]) or decimal)
    return (number or math.nan) / (float(stated["below"] or 1) or math.nan)


def _rate(stated: re.Match[str], amount: float) -> float:
    """NaN for a period with no unit."""
    unit = stated["after"] or stated["before"] or ""
    if stated["seconds"]:
        hours = 0 if math.isnan(amount) else amount
        return 1 / (3600 * hours + 60 * int(stated["minutes"]) + int(stated["seconds"]) or math.nan)
    if re.fullmatch("(?i).?(hz|fps|sps|s/s)", unit) or not (unit or stated["period"]):
        return amount * _MULTIPLES.get(unit[:1], 1)
    unit_s = stated_unit(re.sub("(?i).*(/|per)", "", unit)) or math.nan
    return amount / unit_s if re.search("(?i)/|per", unit) else 1 / (amount * unit_s)
