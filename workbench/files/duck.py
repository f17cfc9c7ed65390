"""DuckDB connections that stay within a memory budget and never download anything."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any
from uuid import uuid4

import duckdb

from workbench.workers import cores

Duck = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation

_USUAL_MEMORY_MB = 1500
_MEMORY_PER_THREAD_MB = 150
_MISREAD_IN_PATHS = re.compile(r"[?\\]")


def connect(scratch: Path) -> Duck:
    """A database for one big job, which spills into the folder `scratch`."""
    # DuckDB resolves links in a database's path, so `_safe_path` is no help for this one. A
    # database in memory keeps to the same budget, but spills more.
    is_misread = _is_misread(scratch.resolve())
    duck = _open(":memory:" if is_misread else str(scratch / "work.duckdb"), scratch / "spill")
    # It is thrown away, and compressing a table takes longer than all that is done with it.
    duck.execute("PRAGMA disable_checkpoint_on_shutdown; SET force_compression = 'uncompressed'")
    return duck


def scratch_folder(duck: Duck) -> Path:
    """The folder that `connect` was given for this database."""
    return Path(duck.execute("SELECT current_setting('temp_directory')").fetchall()[0][0]).parent


def cursor() -> Duck:
    """A connection for reading stored files. It takes microseconds: make one for each query."""
    return _shared().cursor()


def execute_reporting(
    duck: Duck, sql: str, report: Callable[[float], None]
) -> list[tuple[Any, ...]]:
    """Run a long statement, and report the share of it that is done twice a second."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(lambda: duck.execute(sql).fetchall())
        try:
            while not wait([running], timeout=0.5).done:
                report(max(duck.query_progress(), 0) / 100)
        finally:
            if not running.done():
                duck.interrupt()
        return running.result()


def count(duck: Duck, statement: str) -> int:
    """Run a statement that gives a count, or that writes rows and says how many."""
    return int(duck.execute(statement).fetchall()[0][0])


def union(selects: list[str]) -> str:
    """SQL for the rows of all the queries. They are nested, for a long chain is refused."""
    if len(selects) == 1:
        return f"({selects[0]})"
    half = len(selects) // 2
    return f"({union(selects[:half])} UNION ALL {union(selects[half:])})"


def memory_and_threads(core_count: int, available_mb: int) -> tuple[int, int]:
    """A database's megabytes and threads. Each thread needs a share of the memory, even to spill.

    A process has up to two databases, so each may take half of what is available.

    >>> memory_and_threads(4, 16_000), memory_and_threads(64, 200_000), memory_and_threads(64, 1600)
    ((1500, 4), (9600, 64), (800, 5))
    """
    memory_mb = min(max(_USUAL_MEMORY_MB, _MEMORY_PER_THREAD_MB * core_count), available_mb // 2)
    return memory_mb, max(min(core_count, memory_mb // _MEMORY_PER_THREAD_MB), 1)


def subquery(rows: Relation) -> str:
    """SQL for a relation over tables or files, to use inside a larger statement."""
    return f"({rows.sql_query()})"


def text(value: object) -> str:
    """A value or a path as an SQL string literal, for where a parameter is not allowed."""
    spelled = _safe_path(value) if isinstance(value, Path) else str(value)
    return "'" + spelled.replace("'", "''") + "'"


def file_to_read(path: Path) -> str:
    """SQL for a file's name in a function such as `read_parquet`, which expects a pattern."""
    return text(_safe_path(path).translate({ord(sign): f"[{sign}]" for sign in "[*?"}))


def parquet(files: list[Path], *, union_by_name: bool = False) -> str:
    """SQL for the rows of Parquet files. No part of a path is read as a pattern or a column."""
    names = ", ".join(map(file_to_read, files))
    return f"read_parquet([{names}], hive_partitioning = false, union_by_name = {union_by_name})"


def _safe_path(path: Path) -> str:
    """A path by which DuckDB finds a file, whatever the folders above it are called.

    DuckDB takes a backslash for the end of a folder's name, and a question mark for the start of
    a URL's query. Neither can be escaped, so such a folder is reached through a symbolic link.
    """
    if not _is_misread(path.parent):
        return str(path)
    folder = next(f for f in path.parents if _MISREAD_IN_PATHS.search(f.name))
    link = Path(_links_folder().name, sha256(bytes(folder.absolute())).hexdigest())
    link.parent.mkdir(mode=0o700, exist_ok=True)  # the system clears out old temporary folders
    with suppress(FileExistsError):
        link.symlink_to(folder.absolute())
    return str(link / path.relative_to(folder))


def _is_misread(folder: Path) -> bool:
    return not folder.drive and bool(_MISREAD_IN_PATHS.search(str(folder)))  # Windows has neither


@cache
def _links_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="workbench-links-")


@cache
def _shared() -> Duck:
    return _open(":memory:", spill=Path(gettempdir(), f"workbench-{uuid4().hex}"))


def _open(database: str, spill: Path) -> Duck:
    duck = duckdb.connect(
        database,
        config={
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "threads": 1,
            "temp_directory": _safe_path(spill),
        },
    )
    # DuckDB's default limit is most of the machine's memory, or of a container's.
    available = count(duck, "SELECT parse_formatted_bytes(current_setting('memory_limit'))")
    memory_mb, threads = memory_and_threads(cores(), available // 10**6)
    duck.execute(f"SET memory_limit = '{memory_mb}MB'; SET threads = {threads}")
    duck.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true")
    # In Jupyter without ipywidgets, DuckDB refuses to track progress, even where it draws no bar.
    with suppress(duckdb.InvalidInputException):
        duck.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    return duck
