"""The collapsed Gibbs sampler. Every sweep leaves the exact posterior unchanged."""

from cedtool.motifs.sampler.corpus import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.relabelling import relabel, shift_motifs
from cedtool.motifs.sampler.seating import reseat
from cedtool.motifs.sampler.workspace import Workspace


class Stopped(Exception):
    """Another thread set `Workspace.stop`; the workspace is left half swept."""


def sweep(data: Observations, prior: Prior, work: Workspace, times: int = 1) -> None:
    """Redraw all seats, then all occurrences, then each motif's alignment."""
    for _ in range(times):
        reseat(data, prior, work)
        if not work.stop[0]:
            relabel(data, prior, work)
        if work.stop[0]:
            raise Stopped
        shift_motifs(prior, work)
