"""Turning nested columns, such as Overture's, into plain ones."""

import json
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc


def flatten(table: pa.Table, *, keep_lists: bool = False) -> pa.Table:
    """Nested fields become columns such as `names.primary`, and a list gives its first item."""

    def needs_flattening(column_type: pa.DataType) -> bool:
        return pa.types.is_nested(column_type) and not (keep_lists and _is_list(column_type))

    while nested := [n for n, field in enumerate(table.schema) if needs_flattening(field.type)]:
        for n in reversed(nested):
            column = table.column(n)
            if _is_list(column.type):
                filled = pc.if_else(pc.greater(pc.list_value_length(column), 0), column, None)
                table = table.set_column(n, table.column_names[n], pc.list_element(filled, 0))
            elif not pa.types.is_struct(column.type):
                table = table.remove_column(n)
        table = table.flatten()
    return table


def parse_json_columns(table: pa.Table) -> pa.Table:
    """Give the columns that GDAL marks as JSON their nested types, where all rows agree on one."""
    for n, field in enumerate(table.schema):
        if isinstance(field.type, pa.JsonType):
            with suppress(ValueError, TypeError, OverflowError):
                values = pa.array([json.loads(cell or "null") for cell in table[n].to_pylist()])
                if pa.types.is_nested(values.type):
                    table = table.set_column(n, field.name, values)
    return table


def parent_columns(names: Iterable[str], separator: str) -> set[str]:
    """The names that other names extend. A null `brand` makes one beside `brand.names.primary`."""
    split_names = (name.split(separator) for name in names)
    return {separator.join(parts[:n]) for parts in split_names for n in range(1, len(parts))}


def _is_list(column_type: pa.DataType) -> bool:
    return bool(pa.types.is_list(column_type) or pa.types.is_large_list(column_type))
