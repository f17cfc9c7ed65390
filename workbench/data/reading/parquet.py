"""Parquet and GeoParquet."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench.data.reading.table import Table, numbered


def open_parquet(path: Path) -> Table:
    schema = pq.read_schema(path)
    geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
    crs = geo["columns"][geo["primary_column"]].get("crs") if geo else None

    def batches() -> Iterator[pa.Table]:
        # Buffering ahead would keep all of the file that has been read.
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield from numbered(_flatten(pa.table(batch)) for batch in file.iter_batches(1 << 18))

    columns = _flatten(schema.empty_table()).column_names
    crs = json.dumps(crs) if isinstance(crs, dict) else crs
    return Table(columns, batches, crs, pq.read_metadata(path).num_rows)


def _flatten(table: pa.Table) -> pa.Table:
    """Nested fields become columns such as `names.primary`; a list gives its first item."""
    while nested := [n for n, field in enumerate(table.schema) if pa.types.is_nested(field.type)]:
        for n in reversed(nested):
            column = table.column(n)
            if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
                filled = pc.if_else(pc.greater(pc.list_value_length(column), 0), column, None)
                table = table.set_column(n, table.column_names[n], pc.list_element(filled, 0))
            elif not pa.types.is_struct(column.type):
                table = table.remove_column(n)
        table = table.flatten()
    return table
