"""The `motifs` commands."""

from typing import TYPE_CHECKING

from cedtool.api.signatures import command
from cedtool.motifs.options import MotifsApply, MotifsFit, MotifsPredict

if TYPE_CHECKING:
    from cedtool.motifs.apply import MotifApplication
    from cedtool.motifs.fit import MotifFit
    from cedtool.motifs.predict import MotifPrediction


@command(MotifsFit)
def motifs_fit(options: MotifsFit) -> "MotifFit":
    """Find the motifs of count tables, event lists, recordings or a fixed camera's video.

    Returns
    -------
    MotifFit
        The `model`, a `summary` with a row per motif, and the tables of the output folder:
        `motifs`, `occurrences` and `matches`.
    """
    from cedtool.motifs.fit import fit_motifs

    return fit_motifs(options)


@command(MotifsApply)
def motifs_apply(options: MotifsApply) -> "MotifApplication":
    """Find a model's motifs in new data, and the steps that they do not explain.

    Returns
    -------
    MotifApplication
        The tables `occurrences`, `matches` and `steps`.
    """
    from cedtool.motifs.apply import apply_motifs

    return apply_motifs(options)


@command(MotifsPredict)
def motifs_predict(options: MotifsPredict) -> "MotifPrediction":
    """Predict the words of each step from the steps before it.

    Predictions begin after a document's first `history` steps (by default 29, or the motif length
    if more), or with its `last` steps. They end with the step that follows it.

    Returns
    -------
    MotifPrediction
        The tables `words` and `steps`, and `score`, the mean Bhattacharyya coefficient.
    """
    from cedtool.motifs.predict import predict_words

    return predict_words(options)
