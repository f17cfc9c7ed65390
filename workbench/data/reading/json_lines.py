"""JSON Lines, or one JSON list of objects."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.data import duck
from workbench.data.reading.options import ReadOptions
from workbench.data.reading.table import BROKEN, Table, UnreadableError, numbered


def open_json_lines(path: Path, options: ReadOptions, folder: Path) -> Table:
    """Every value is taken as its text, so that no id is rounded and no date is guessed at."""
    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    with path.open(encoding=encoding) as source, (folder / "l").open("w", encoding="utf-8") as copy:
        copy.write(start := source.read(1 << 10))
        copy.writelines(source)
    is_list = start.lstrip().startswith("[")
    layout = "'array'" if is_list else "'newline_delimited', ignore_errors = true"
    lines = f"read_json_objects({duck.text(folder / 'l')}, format = {layout})"
    with duck.cursor() as cursor:
        shapes = cursor.sql(
            f"SELECT DISTINCT json_structure(json) FROM {lines} WHERE json_type(json) = 'OBJECT'"
        ).fetchall()
    paths = {name: at for (shape,) in sorted(shapes) for name, at in _leaves(json.loads(shape))}
    if not paths:
        raise UnreadableError("no line of it is a JSON object.")

    def batches() -> Iterator[pa.Table]:
        cells = ", ".join(f"json ->> {duck.text(at)}" for at in paths.values())
        broken = "if(json_type(json) = 'OBJECT', NULL, coalesce(json::VARCHAR, 'not JSON'))"
        with duck.cursor() as cursor:
            reader = cursor.sql(f"SELECT {cells}, {broken} FROM {lines}").to_arrow_reader(1 << 18)
            yield from numbered(pa.table(batch.columns, [*paths, BROKEN]) for batch in reader)

    return Table(list(paths), batches)


def _leaves(shape: Any, name: str = "", pointer: str = "") -> Iterator[tuple[str, str]]:
    """The column name and JSON pointer of each value, flattened as Parquet is."""
    if isinstance(shape, dict) and name != "geometry":
        for key, inner in shape.items():
            step = key.replace("~", "~0").replace("/", "~1")
            yield from _leaves(inner, f"{name}.{key}" if name else key, f"{pointer}/{step}")
    elif isinstance(shape, list):
        yield from _leaves(shape[0], name, f"{pointer}/0")
    else:
        yield name, pointer
