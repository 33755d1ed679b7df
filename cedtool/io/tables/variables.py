"""One table from the named arrays of a MATLAB or NPZ file."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cedtool.core.columns import some_of
from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.preview import chosen_table
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_array, from_arrow
from cedtool.io.tables.reading import contents_of

_RATE = re.compile(
    r"(?i)(.*\.)?(fs|fps|sr|srate|sfreq|fsample|(sampl(e|ing)|frame)_?(rate|freq(uency)?))"
)
# An array that is shorter than this share of the longest, or this short, holds settings.
_SETTINGS, _FEWEST_FRAMES = 0.05, 4

_log = logging.getLogger(__name__)


def contents_of_arrays(
    path: Path, format: str, options: ReadOptions, arrays: Mapping[str, NDArray[Any]]
) -> Contents:
    """The arrays that have one length lie side by side. Time runs along the longest axis."""
    numeric = {name: one for name, one in arrays.items() if one.dtype.kind in "iufb" and one.size}
    rates = {
        float(one.item())
        for name, one in numeric.items()
        if one.size == 1 and _RATE.fullmatch(name)
    }
    series = {
        name: np.moveaxis(one, np.argmax(one.shape), 0)
        for name, one in numeric.items()
        if one.size > 1
    }
    if not series:
        raise InputError(
            f"{path}: it holds no array of numbers. Save a matrix, not a table or cells."
        )
    by_length = defaultdict(list)
    for name, one in series.items():
        by_length[len(one)].append(name)
    longest = max(by_length)
    lengths = [
        length
        for length in by_length
        if length > min(_FEWEST_FRAMES, longest - 1) and length >= _SETTINGS * longest
    ]
    if options.table:
        wanted = [chosen_table(path, list(series), name) for name in options.table.split(",")]
        lengths = list({len(series[name]) for name in wanted})
    else:
        wanted = [name for length in lengths for name in by_length[length]]
    if len(lengths) > 1:
        shapes = [f"{name} ({' x '.join(map(str, numeric[name].shape))})" for name in wanted]
        raise InputError(
            f"{path}: its arrays differ in length: {some_of(shapes, 20, 60)}. "
            "Choose one with --table, or several with commas between."
        )
    if len(wanted) < len(series) or any(
        len(numeric[name]) < lengths[0] < numeric[name].size for name in wanted
    ):
        _log.info(f"{path}: reading {some_of(wanted)} as {lengths[0]} frames (see --table).")
    names, columns = [], []
    for name in wanted:
        own = from_array(series[name], f"{path} ({name})").arrays
        names += (
            [name]
            if len(own) == 1
            else [f"{name}{at + 1}" if len(wanted) > 1 else "" for at in range(len(own))]
        )
        columns += own
    fps = rates.pop() if len(rates) == 1 else 0
    table = replace(from_arrow(str(path), names, columns), fps=fps if 0 < fps < np.inf else None)
    contents = contents_of(path, format, options, table)
    contents.takes |= {"table"}
    return contents
