"""Running many calls of one function: on this machine's cores, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from workbench.errors import WorkbenchError

Progress = Callable[[float, str], None]
"""Is told the share of the work that is done, and what is happening. It may raise, to cancel."""

Executor = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
"""Calls a function with each tuple of arguments, and gives the results in order as they come."""

_Submit = Callable[[Callable[[], Any]], Any]

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_CALLS_AHEAD_PER_WORKER = 4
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
    """Call a function with each tuple of arguments, report the share done, and give the results."""
    with _threads() as submit:
        results = []
        for result in _results(submit, lambda: len(calls), function, calls):
            results.append(result)
            report(len(results) / len(calls))
        return results


@contextmanager
def executor_for(scheduler: str | None) -> Iterator[Executor]:
    """The workers of a Dask scheduler, or with None, this machine's cores."""
    if scheduler is None:
        with _threads() as submit:
            yield partial(_results, submit, cores)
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
        try:
            submit = partial(client.submit, pure=False)
            yield partial(_results, submit, lambda: sum(client.nthreads().values()))
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise WorkbenchError(f"The cluster gave up: {error} Run it again to resume.") from error


def require_shared(folder: Path) -> None:
    """Check, on a worker, that it sees a folder of the workspace."""
    if not folder.exists():
        raise WorkbenchError(f"A worker cannot see {folder}. Mount the workspace there too.")


@contextmanager
def _threads() -> Iterator[_Submit]:
    """Threads suffice: the kernels, DuckDB, GEOS and the forests all let go of the GIL."""
    pool = ThreadPoolExecutor(cores())
    with threadpool_limits(1):
        try:
            yield pool.submit
        finally:
            pool.shutdown(cancel_futures=True)


def _results(
    submit: _Submit,
    workers: Callable[[], int],
    function: Callable[..., Any],
    calls: Iterable[tuple[Any, ...]],
) -> Iterator[Any]:
    """Only enough calls to keep the workers busy are taken ahead, since each holds its inputs."""
    futures: deque[Any] = deque()
    for arguments in calls:
        # As a partial, because Dask would look inside bare arguments for keys of other tasks.
        futures.append(submit(partial(function, *arguments)))
        while len(futures) > _CALLS_AHEAD_PER_WORKER * workers():
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()
