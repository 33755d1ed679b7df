"""Many jobs from one manifest, on local processes or a Dask cluster, with finished work kept."""

from cedtool.batch.results import BatchResult, Failure
from cedtool.batch.running import run_batch

__all__ = ["BatchResult", "Failure", "run_batch"]
