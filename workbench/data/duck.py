"""DuckDB connections that stay within a memory budget and never download anything."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from uuid import uuid4

import duckdb

Duck = duckdb.DuckDBPyConnection


def connect(scratch: Path) -> Duck:
    """A database for one big job, which spills into the folder `scratch`."""
    duck = _open(str(scratch / "work.duckdb"), spill=scratch / "spill")
    duck.execute("PRAGMA disable_checkpoint_on_shutdown")  # it is thrown away
    return duck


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


def text(value: object) -> str:
    """A value as an SQL string literal, for the places where a parameter is not allowed."""
    return "'" + str(value).replace("'", "''") + "'"


def parquet(files: list[Path]) -> str:
    """SQL for the rows of stored files. Folder names are neither patterns nor columns."""
    literal = str.maketrans({sign: f"[{sign}]" for sign in "[*?"})
    names = ", ".join(text(str(file).translate(literal)) for file in files)
    return f"read_parquet([{names}], hive_partitioning = false)"


@cache
def _shared() -> Duck:
    return _open(":memory:", spill=Path(gettempdir(), f"workbench-{uuid4().hex}"))


def _open(database: str, spill: Path) -> Duck:
    duck = duckdb.connect(
        database,
        config={
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
            "memory_limit": "1500MB",
            "temp_directory": str(spill),
        },
    )
    duck.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true;"
        "SET enable_progress_bar = true; SET enable_progress_bar_print = false"
    )
    return duck
