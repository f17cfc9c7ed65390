"""JSON Lines, or one JSON list of objects."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.files import duck
from workbench.files.reading.nested import parent_columns
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import BROKEN, Table, UnreadableError, numbered


def open_json_lines(path: Path, kind: Kind, options: ReadOptions, folder: Path) -> Table:
    """Every value is taken as its text, so that no id is rounded and no date is guessed at."""
    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    utf8_copy = folder / "copy.json"
    with path.open(encoding=encoding) as source, utf8_copy.open("w", encoding="utf-8") as copy:
        copy.write(start := source.read(1 << 10))
        copy.writelines(source)
    is_list = start.lstrip().startswith("[")
    layout = "'array'" if is_list else "'newline_delimited', ignore_errors = true"
    lines = f"read_json_objects({duck.file_to_read(utf8_copy)}, format = {layout})"
    with duck.cursor() as cursor:
        structures = cursor.sql(
            f"SELECT DISTINCT json_structure(json) FROM {lines} WHERE json_type(json) = 'OBJECT'"
        ).fetchall()
    leaves = [
        leaf
        for (structure,) in sorted(structures)
        for leaf in _leaves(json.loads(structure), keep_lists=kind == "streets")
    ]
    parents = parent_columns((name for name, _, _ in leaves), ".")
    pointers = {name: at for name, at, is_null in leaves if not (is_null and name in parents)}
    if not pointers:
        raise UnreadableError("no line of it is a JSON object.")

    def batches() -> Iterator[pa.Table]:
        cells = ", ".join(f"json ->> {duck.text(pointer)}" for pointer in pointers.values())
        broken = "if(json_type(json) = 'OBJECT', NULL, coalesce(json::VARCHAR, 'not JSON'))"
        with duck.cursor() as cursor:
            reader = cursor.sql(f"SELECT {cells}, {broken} FROM {lines}").to_arrow_reader(1 << 18)
            yield from numbered(pa.table(batch.columns, [*pointers, BROKEN]) for batch in reader)

    return Table(list(pointers), batches)


def _leaves(
    structure: Any, name: str = "", pointer: str = "", *, keep_lists: bool
) -> Iterator[tuple[str, str, bool]]:
    """Each value's column name, as Parquet gives it, its JSON pointer, and whether it is null."""
    if isinstance(structure, dict) and name != "geometry":
        for key, inner in structure.items():
            step = key.replace("~", "~0").replace("/", "~1")
            inner_name = f"{name}.{key}" if name else key
            yield from _leaves(inner, inner_name, f"{pointer}/{step}", keep_lists=keep_lists)
    elif isinstance(structure, list) and not keep_lists:
        yield from _leaves(structure[0], name, f"{pointer}/0", keep_lists=keep_lists)
    else:
        yield name, pointer, structure == "NULL"
