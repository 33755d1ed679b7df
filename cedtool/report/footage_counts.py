"""The count tables and event lists behind motifs, read again so that examples can be shown."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.motifs.documents import Length
from cedtool.motifs.inputs import read_documents
from cedtool.motifs.options import MotifOptions
from cedtool.report.views import Raster

_OPTIONS = ("time_column", "time_unit", "timezone", "date_order", "decimal", "word_column")


def rasters_in(
    paths: list[Path], parameters: Mapping[str, Any], fps: float | None
) -> dict[str, Raster]:
    """Each document by name, in frames of the result's rate `fps`."""
    options = {key: parameters[key] for key in _OPTIONS if key in parameters}
    documents = read_documents(paths, MotifOptions(fps=fps, **options), length=Length(1, None))
    corpus, words = documents.corpus, tuple(map(str, documents.vocabulary.words))
    frames = corpus.step + documents.first_steps[corpus.document]
    cells = np.column_stack([frames, corpus.word, corpus.count]).astype(np.float64)
    edges = np.searchsorted(corpus.document, np.arange(1, len(documents.sources)))
    return {
        source.name: Raster(own, words, source.clock)
        for source, own in zip(documents.sources, np.split(cells, edges), strict=True)
    }
