"""What `jobs` means, wherever it is given."""

import numbers
from typing import TYPE_CHECKING, Any, TypeAlias

from mgp_logic.errors import InputError

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy.cluster import Cluster

Jobs: TypeAlias = "int | str | Client | Cluster | None"
MAX_JOBS = 1024


def is_cluster(jobs: Any) -> bool:
    """Whether it is a Dask scheduler's address, a cluster or a client. Asking imports nothing."""
    if isinstance(jobs, str):
        return ":" in jobs
    return hasattr(jobs, "scheduler_address") or hasattr(jobs, "get_executor")


def checked_jobs(jobs: Any) -> Any:
    """The number of local processes, or else the Dask client, cluster or address."""
    if jobs is None:
        return 1
    if is_cluster(jobs):
        return jobs
    if isinstance(jobs, numbers.Integral) and not isinstance(jobs, bool):
        if 1 <= int(jobs) <= MAX_JOBS:
            return int(jobs)
        if jobs == -1:
            # Unlike the standard library and psutil, it knows the CPU limits of containers.
            from joblib import cpu_count

            return cpu_count()
    raise InputError(
        f"jobs is a number from 1 to {MAX_JOBS}, -1 for one per core, or a Dask cluster, client or address, "
        f"not {jobs!r}"
    )
