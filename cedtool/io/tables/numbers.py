"""Numbers as people write them: either decimal mark, grouped thousands, words for missing."""

import math
import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

MISSING = frozenset(
    spelling
    for word in ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "Null", "None", "-", "--")
    for spelling in (word, word.lower(), word.upper())
) | {"?", ".", "\N{EM DASH}", "\N{EN DASH}", "missing", "Missing", "FIT_FAILED", "FIND_FAILED"}

_MINUS = "\N{MINUS SIGN}"
_SPACING = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def _pattern(decimal: str, grouping: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACING}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"[-+{_MINUS}]?(?:{digits}(?:[eE][-+{_MINUS}]?[0-9]+)?|(?i:inf|infinity))"


# Python and Arrow both read these patterns.
_GROUPING = {".": ",", ",": "."}
_PATTERNS = {decimal: _pattern(decimal, grouping) for decimal, grouping in _GROUPING.items()}
_NUMBER = {decimal: re.compile(pattern) for decimal, pattern in _PATTERNS.items()}
_EITHER = re.compile("|".join(_PATTERNS.values()))
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]+(?:\.[0-9]+)?\0)*+")
_SPARE = {decimal: f"[{grouping}{_SPACING}]" for decimal, grouping in _GROUPING.items()}


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number with either decimal mark."""
    return bool(_EITHER.fullmatch(cell))


def are_numbers(cells: Sequence[str]) -> bool:
    """`is_number` for all cells, with one match where they are plain."""
    return bool(_PLAIN_NUMBERS.fullmatch("\0".join([*cells, ""]))) or all(map(is_number, cells))


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """The number in a trimmed cell; NaN for a missing value, and None for anything else."""
    if cell in MISSING:
        return math.nan
    if not _NUMBER[decimal].fullmatch(cell):
        return None
    return float(re.sub(_SPARE[decimal], "", cell).replace(",", ".").replace(_MINUS, "-"))


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that reads one way only: `0,5` does and `1,234` does not."""
    for cell in cells:
        with_point, with_comma = (bool(_NUMBER[mark].fullmatch(cell)) for mark in ".,")
        if with_point != with_comma:
            return "." if with_point else ","
    return None


def number_mask(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Which of the trimmed cells are numbers; null stays null."""
    import pyarrow.compute as pc

    return pc.match_substring_regex(cells, f"^(?:{_PATTERNS[decimal]})$")


def as_floats(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """The values of cells that `number_mask` accepts."""
    import pyarrow.compute as pc

    bare = pc.replace_substring_regex(cells, _SPARE[decimal], "")
    return pc.replace_substring(pc.replace_substring(bare, ",", "."), _MINUS, "-").cast("float64")
