"""The count tables and event lists behind motifs, read again so that examples can be shown."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.motifs.inputs.reading import read_documents
from cedtool.motifs.options import TABLE_OPTIONS, MotifsFit
from cedtool.report.views import Raster


def rasters_in(
    paths: list[Path], parameters: Mapping[str, Any], fps: float | None
) -> dict[str, Raster]:
    """Each document by name, in frames of the result's rate `fps`."""
    options = {key: parameters[key] for key in TABLE_OPTIONS if key in parameters}
    documents = read_documents(MotifsFit(paths, length=1, step="1f", fps=fps, **options))
    corpus, words = documents.corpus, tuple(map(str, documents.vocabulary.words))
    frames = corpus.step + documents.first_steps[corpus.document]
    cells = np.column_stack([frames, corpus.word, corpus.count]).astype(np.float64)
    edges = np.searchsorted(corpus.document, np.arange(1, len(documents.sources)))
    return {
        source.name: Raster(own, words, source.clock)
        for source, own in zip(documents.sources, np.split(cells, edges), strict=True)
    }
