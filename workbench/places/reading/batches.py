"""Kaggle's files and answer files are read a batch at a time, with the importer's cell rules."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from workbench.files.duck import Duck
from workbench.files.reading.cells import Raw
from workbench.files.reading.columns import refuse_if_named_twice
from workbench.files.reading.loading import view_batch
from workbench.files.reading.table import Table, UnreadableError


def read_rows(
    duck: Duck, table: Table, columns: dict[str, str], select: Callable[[Raw], str]
) -> pd.DataFrame:
    """Return `row`, `checkin_id` and the SQL columns that `select` gives, for every row.

    Blank rows and repeated headers are left out. Only one batch is held as text at a time, which
    spares the memory.
    """
    refuse_if_named_twice(columns, table.columns)
    parts = []
    for batch in filter(len, table.batches()):
        raw = view_batch(duck, batch, columns)
        selected = f"row, {id_of_row(raw, table, columns)} AS id, {select(raw)}"
        part = raw.cells.filter(raw.is_data(columns)).select(selected).to_arrow_table()
        part = part.rename_columns({"id": "checkin_id"})
        parts.append(_with_categories(part))
    if not sum(map(len, parts)):
        raise UnreadableError("it has no rows.")
    rows = pa.concat_tables(parts).to_pandas(split_blocks=True)
    parts.clear()
    pa.default_memory_pool().release_unused()  # or Arrow keeps a second copy's worth to itself
    return rows if rows.row.is_monotonic_increasing else rows.sort_values("row", ignore_index=True)


def id_of_row(raw: Raw, table: Table, columns: dict[str, str]) -> str:
    """Return SQL for a row's id. A line with too few or too many cells is split to find it."""
    if "checkin_id" not in columns:
        return "NULL::VARCHAR"
    position = table.columns.index(columns["checkin_id"]) + 1
    cell = f"regexp_split_to_array(broken, '[,;\t|]')[{position}]"
    return f"""coalesce({raw.identifier("checkin_id")}, trim({cell}, ' "'))"""


def _with_categories(rows: pa.Table) -> pa.Table:
    """Dictionary-encode the text that repeats from row to row, so that it is held only once."""
    for name in {"venue_id", "fault"}.intersection(rows.column_names):
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].dictionary_encode())
    return rows
