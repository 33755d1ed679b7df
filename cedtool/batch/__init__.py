"""Many jobs from one manifest, on local processes or a Dask cluster, with finished work kept."""

from cedtool.api.signatures import command
from cedtool.batch.options import Batch
from cedtool.batch.outcome import BatchResult, Failure

__all__ = ["BatchResult", "Failure", "run_batch"]


@command(Batch)
def run_batch(options: Batch) -> BatchResult:
    """Run the jobs of a manifest, and write a result for each into a folder.

    Finished work is kept there, and a rerun does only the rest.

    Returns
    -------
    BatchResult
        The `outputs` of each job, and the `failures`, which stop nothing else.
    """
    from cedtool.batch.running import run_jobs

    return run_jobs(options)
