"""Tables with a row per venue, which are worked through in chunks so that any number fits.

Every chunk is a DataFrame that is indexed by `venue_id`, and a table has at least one.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.files import duck

Chunks = Iterable[pd.DataFrame]

ROWS_IN_A_CHUNK = 100_000


@dataclass(frozen=True)
class ParquetChunks:
    """The rows of some Parquet files in their order. They can be gone through more than once."""

    files: list[Path]
    schema: pa.Schema | None = None
    """The types to give the columns, if the files have lost them."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        waiting: list[pa.Table] = []
        for table in self._tables():
            if sum(map(len, waiting)) + len(table) > ROWS_IN_A_CHUNK:
                yield self._as_chunk(waiting)
                waiting = []
            waiting.append(table)
        yield self._as_chunk(waiting or [pq.read_table(self.files[0])])

    def _tables(self) -> Iterator[pa.Table]:
        for path in self.files:
            with pq.ParquetFile(path) as file:
                yield from map(pa.table, file.iter_batches(ROWS_IN_A_CHUNK))

    def _as_chunk(self, tables: list[pa.Table]) -> pd.DataFrame:
        table = pa.concat_tables(tables, promote_options="permissive")
        chunk = (table.cast(self.schema) if self.schema else table).to_pandas()
        return chunk if chunk.index.name else chunk.set_index("venue_id")


def in_order(chunks: Chunks, scratch: Path, *, highest_first: str | None = None) -> Chunks:
    """Sort by venue id, or by a column and then by id. Several chunks are sorted in `scratch`.

    The result can be gone through more than once, for as long as that folder is there.
    """
    rest = iter(chunks)
    first = list(islice(rest, 2))
    if len(first) == 1:
        whole = first[0].sort_index()
        if highest_first:
            whole = whole.sort_values(highest_first, ascending=False, kind="stable")
        return [whole]
    schema, file = pa.Schema.from_pandas(first[0]), scratch / "sorted.parquet"
    order = f"{highest_first} DESC, venue_id" if highest_first else "venue_id"
    with small_database(scratch) as work:
        load(work, "unsorted", chain((first.pop() for _ in range(2)), rest))
        work.execute(f"COPY (FROM unsorted ORDER BY {order}) TO {duck.text(file)}")
    return ParquetChunks([file], schema)


@contextmanager
def small_database(scratch: Path | None = None) -> Iterator[duck.Duck]:
    """A database that spills into a folder early, so that it needs little memory for any job."""
    with TemporaryDirectory(dir=scratch) as folder, duck.connect(Path(folder)) as work:
        work.execute("SET threads = 2; SET memory_limit = '300MB'")
        yield work


def load(work: duck.Duck, name: str, chunks: Chunks) -> None:
    """Make a temporary table of the chunks."""
    for number, chunk in enumerate(chunks):
        work.register("chunk", pa.Table.from_pandas(chunk))
        into = f"INSERT INTO {name}" if number else f"CREATE TEMP TABLE {name} AS"
        work.execute(f"{into} FROM chunk")
