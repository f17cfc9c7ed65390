"""Running many calls of one function: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from workbench.errors import WorkbenchError

Progress = Callable[[float, str], None]
"""Is told the share of the work that is done, and what is happening. It may raise, to cancel."""

Executor = Callable[[Callable[..., Any], list[tuple[Any, ...]], Callable[[float], None]], list[Any]]
"""Calls a function with each tuple of arguments, reports the share done, and gives the results."""

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_CONNECT_S = 5
_WAIT_FOR_WORKERS_S = 30


def no_progress(done: float, step: str) -> None:
    """The progress report of a caller who wants none."""


def no_step_progress(done: float) -> None:
    """The same, for one step."""


def subprogress(
    progress: Progress, step: str, start: float = 0, end: float = 1
) -> Callable[[float], None]:
    """Report a step's own share done as a stretch of the whole."""
    progress(start, step)
    return lambda done: progress(start + (end - start) * done, step)


def cores() -> int:
    """Those that this process may use, unless NUMBA_NUM_THREADS says how many."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS") or allowed or 1)


def in_threads(
    work: Callable[[Piece], Result], pieces: Iterable[Piece], threads: int | None = None
) -> list[Result]:
    """For short pieces of a kernel's work. Cut them the same way, however many cores there are."""
    with ThreadPoolExecutor(threads or cores()) as pool:
        return list(pool.map(work, pieces))


def slices(count: int, size: int) -> list[slice]:
    """Cut `count` items into runs of at most `size`.

    >>> slices(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run_on_cores(
    function: Callable[..., Any], calls: list[tuple[Any, ...]], report: Callable[[float], None]
) -> list[Any]:
    """Threads suffice: the kernels, DuckDB, GEOS and the forests all let go of the GIL."""
    pool = ThreadPoolExecutor(cores())
    try:
        with threadpool_limits(1):
            futures = [pool.submit(function, *arguments) for arguments in calls]
            return _gather(futures, as_completed(futures), report)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def executor_for(scheduler: str | None) -> Iterator[Executor]:
    """The workers of a Dask scheduler, or with None, this machine's cores."""
    if scheduler is None:
        yield run_on_cores
        return
    try:
        import distributed
    except ImportError as error:
        raise WorkbenchError(
            '--scheduler needs Dask: install the workbench with its "dask" extra.'
        ) from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"No Dask scheduler answers at {scheduler}. Is it running?") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_S)
        except TimeoutError as error:
            raise WorkbenchError(f"The scheduler at {scheduler} has no workers.") from error
        yield partial(_on_cluster, client)


def _on_cluster(
    client: Any,
    function: Callable[..., Any],
    calls: list[tuple[Any, ...]],
    report: Callable[[float], None],
) -> list[Any]:
    import distributed

    # As a partial, because Dask would look inside bare arguments for keys of other tasks.
    futures = [client.submit(partial(function, *arguments), pure=False) for arguments in calls]
    try:
        return _gather(futures, distributed.as_completed(futures, loop=client.loop), report)
    except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
        raise WorkbenchError(f"The cluster gave up: {error} Run it again to resume.") from error


def _gather(
    futures: list[Any], finishing: Iterable[Any], report: Callable[[float], None]
) -> list[Any]:
    for count, future in enumerate(finishing, 1):
        future.result()  # a failure ends the job now, not after the others
        report(count / len(futures))
    return [future.result() for future in futures]
