"""One function per command, on paths, arrays or data frames. Each loads its libraries when called.

A recording (`Input`) is a path, an array of frames x channels, a data frame, or what `extract` or
`quantize` returned. `Inputs` are one of those, a list, or a dictionary that names them. A result
(`ResultSource`) and labels (`LabelSource`) are paths or data frames. A length is "4s" or a
Timedelta.
"""

from cedtool.api.files import compile, extract, info, load_labels, load_matches, quantize
from cedtool.api.motifs import motifs_apply, motifs_fit, motifs_predict
from cedtool.api.results import (
    compare,
    evaluate_consistency,
    evaluate_events,
    evaluate_kinds,
    evaluate_overlap,
    export,
    figure,
    group,
    report,
    summarise_groups,
)
from cedtool.api.searches import (
    discover_ced,
    discover_ed,
    discover_kinds,
    discover_sd,
    discover_unusual,
    discover_vs,
    suggest,
    synchrony,
    teach,
    train,
)

__all__ = [
    "compare",
    "compile",
    "discover_ced",
    "discover_ed",
    "discover_kinds",
    "discover_sd",
    "discover_unusual",
    "discover_vs",
    "evaluate_consistency",
    "evaluate_events",
    "evaluate_kinds",
    "evaluate_overlap",
    "export",
    "extract",
    "figure",
    "group",
    "info",
    "load_labels",
    "load_matches",
    "motifs_apply",
    "motifs_fit",
    "motifs_predict",
    "quantize",
    "report",
    "suggest",
    "summarise_groups",
    "synchrony",
    "teach",
    "train",
]
