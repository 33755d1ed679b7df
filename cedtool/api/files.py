"""Reading files: as features, as words, as tables, and to see what they hold."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cedtool.api.signatures import command, naming_keywords
from cedtool.discover.options import Quantize
from cedtool.group.options import Group
from cedtool.io.options import Compile, Extract, Info

if TYPE_CHECKING:
    import pandas as pd

    from cedtool.core.clock import Clock
    from cedtool.core.recording import Recording
    from cedtool.discover.quantization import Quantized
    from cedtool.io.labels import LabelSource
    from cedtool.io.results import ResultSource


@command(Extract)
def extract(options: Extract) -> "list[Recording]":
    """Read recordings as per-frame features.

    Only Parquet keeps the name, units and origin; CSV, TSV and JSONL are for other programs.

    Returns
    -------
    list of Recording
        One per file, individual or region, each with `name`, `values`, `columns` and `clock`.
    """
    from cedtool.io.extraction import extract_features

    return extract_features(options)


@command(Quantize)
def quantize(options: Quantize) -> "Quantized":
    """Fit one codebook on all inputs, or apply a saved one, and give their words.

    Give the `min_length` of the search to come: it sets how much context describes a frame.

    Returns
    -------
    Quantized
        The `words`, which any search takes as inputs, and their `codebook`.
    """
    from cedtool.discover.quantization import make_words

    return make_words(options)


@command(Info)
def info(options: Info) -> dict[str, Any]:
    """Tell what a file holds, and how it was made.

    Returns
    -------
    dict
        JSON values: `kind`; where they apply `frames`, `fps`, `columns`, `individuals` and
        `segments`; and for a file that cedtool wrote `provenance` and the command to `remake` it.
    """
    from cedtool.api.inspection import facts_of

    return facts_of(options)


@command(Compile)
def compile(options: Compile) -> Path:
    """Compile the code of every command for this machine, so that no later run waits for it.

    Returns
    -------
    pathlib.Path
        The folder that holds the code.
    """
    from cedtool.api.compiling import compile_everything

    return compile_everything()


def load_matches(source: "ResultSource") -> "pd.DataFrame":
    """Read a match table.

    Parameters
    ----------
    source : ResultSource
        A .parquet, .csv, .tsv or .jsonl file, "-" for standard input, or a data frame.

    Returns
    -------
    pandas.DataFrame
        `attrs["cedtool"]` holds the provenance; it is empty for the formats that keep none.
    """
    from cedtool.io import results

    with naming_keywords():
        return results.load_matches(Group(source).result)


def load_labels(
    source: "LabelSource", clocks: "Mapping[str, Clock]", *, tiers: Sequence[str] | None = None
) -> "pd.DataFrame":
    """Read labels, and place them on the frames of recordings.

    Parameters
    ----------
    source : LabelSource
        A label table, an annotation tool's file, a folder or list of those, or a data frame.
    clocks : Mapping[str, Clock]
        The `clock` of each recording, by its name.
    tiers : Sequence[str], optional
        Globs of the ELAN tiers to read.

    Returns
    -------
    pandas.DataFrame
        `recording`, `label`, `start_frame` and `end_frame`.
    """
    from cedtool.io import labels

    with naming_keywords():
        return labels.load_labels(source, clocks, tiers=tiers)
