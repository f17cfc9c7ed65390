"""Keeping a file's cells where DuckDB can query them, without filling its memory.

The first batch becomes a table. Further batches like it are put aside as Arrow files, which costs
a fraction of copying them into the table, and leaves DuckDB's memory to the parsed rows.
"""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs

from workbench.files.duck import Duck, Relation, scratch_folder


class RawCells:
    """The batches of one file. They replace those of the file before it."""

    def __init__(self, duck: Duck) -> None:
        self._duck = duck
        self._folder = scratch_folder(duck) / "cells"
        self._schema: pa.Schema | None = None
        self._files: list[Path] = []
        shutil.rmtree(self._folder, ignore_errors=True)

    def add(self, batch: pa.Table) -> None:
        """A later batch may lack columns. It is converted to the types of the first."""
        if self._schema is None:
            self._schema = batch.schema
            self._copy("CREATE OR REPLACE TEMP TABLE raw AS", batch)
        elif batch.schema == self._schema:
            self._folder.mkdir(exist_ok=True)
            self._files.append(self._folder / f"{len(self._files)}.arrow")
            with (
                pa.OSFile(str(self._files[-1]), "w") as file,
                pa.ipc.new_file(file, batch.schema) as writer,
            ):
                writer.write_table(batch)
        else:
            self._copy("INSERT INTO raw BY NAME", batch)

    def relation(self) -> Relation:
        if not self._files:
            return self._duck.table("raw")
        mapped = pyarrow.fs.LocalFileSystem(use_mmap=True)
        files = [str(file.absolute()) for file in self._files]
        put_aside = pyarrow.dataset.dataset(files, self._schema, "arrow", mapped)
        self._duck.register("put_aside", put_aside)
        self._duck.execute(
            "CREATE OR REPLACE TEMP VIEW all_raw AS FROM raw UNION ALL FROM put_aside"
        )
        return self._duck.view("all_raw")

    def _copy(self, statement: str, batch: pa.Table) -> None:
        self._duck.register("batch", batch)
        self._duck.execute(f"{statement} FROM batch")
