"""Opening a file of any supported format, by its extension."""

import csv
import gzip
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from workbench.data import duck
from workbench.data.reading.columns import find_columns
from workbench.data.reading.delimited import open_delimited
from workbench.data.reading.layers import DRIVERS, open_layers
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.reading.table import BROKEN, Table, UnreadableError, numbered
from workbench.errors import WorkbenchError

_DELIMITED = (".csv", ".tsv", ".txt", ".tab")
_PARQUET = (".parquet", ".geoparquet", ".pq")
_JSON_LINES = (".jsonl", ".ndjson")
_PLAIN = (*_DELIMITED, *_PARQUET, *_JSON_LINES, ".xlsx", *DRIVERS)
EXTENSIONS = (*_PLAIN, ".gz", ".zip", ".kmz")

# A packed file may unpack to the larger of these.
MAX_UNPACKED_BYTES = 10**9
MAX_UNPACKED_RATIO = 100

_DAMAGE = (
    pa.ArrowInvalid,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    DataSourceError,
    DataLayerError,
    duckdb.InvalidInputException,
    csv.Error,
)


@contextmanager
def naming(path: Path, options: ReadOptions) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into one message that names it."""
    try:
        try:
            yield
        except pa.ArrowInvalid as error:
            raise UnicodeError if "invalid UTF8" in str(error) else error from error
    except UnreadableError as error:
        raise WorkbenchError(f"{path.name}: {error}") from error
    except UnicodeError as error:
        raise WorkbenchError(
            f"{path.name}: it is not {options.encoding} text. Name its encoding with --encoding: "
            "Excel writes cp1252 in Western Europe and the Americas, and utf-16 as Unicode Text."
        ) from error
    except ProjError as error:
        raise WorkbenchError(f"{path.name}: unknown coordinate system: {error}") from error
    except _DAMAGE as error:
        cause = str(error).splitlines()[0][:200]
        raise WorkbenchError(
            f"{path.name}: it is damaged, or not what its extension says ({cause})."
        ) from error


def open_table(path: Path, kind: Kind, options: ReadOptions, scratch: Path) -> Table:
    """Open a file. Whatever must be unpacked goes into the folder `scratch`."""
    if not path.is_file():
        raise UnreadableError(f"there is no file at {path}.")
    try:
        "".encode(options.encoding)
    except LookupError as error:
        raise UnreadableError(f"there is no encoding {options.encoding!r}.") from error
    if path.suffix.lower() == ".gz":
        path = _gunzip(path, Path(mkdtemp(dir=scratch)))
    elif path.suffix.lower() in (".zip", ".kmz"):
        path = _unzip(path, Path(mkdtemp(dir=scratch)), options.layer)

    extension = path.suffix.lower()
    if extension in _DELIMITED:
        return open_delimited(path, kind, options)
    if extension in _PARQUET:
        return _open_parquet(path)
    if extension in _JSON_LINES or (extension == ".json" and not _is_geojson(path)):
        return _open_json_lines(path, options, Path(mkdtemp(dir=scratch)))
    if extension == ".xlsx":
        return _open_workbook(path, kind, options, Path(mkdtemp(dir=scratch)))
    if extension in DRIVERS:
        return open_layers(path, kind, options)
    raise UnreadableError(f"unknown format. These can be read: {', '.join(EXTENSIONS)}.")


def _check_unpacked(size: int, packed: Path) -> None:
    if size > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed.stat().st_size):
        raise UnreadableError(
            f"it unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB and over {MAX_UNPACKED_RATIO} "
            "times its size, which is the limit. If that is right, unpack it yourself."
        )


def _gunzip(path: Path, folder: Path) -> Path:
    with gzip.open(path) as packed, (folder / path.stem).open("wb") as unpacked:
        while chunk := packed.read(1 << 24):
            _check_unpacked(unpacked.tell() + len(chunk), path)
            unpacked.write(chunk)
    return folder / path.stem


def _unzip(path: Path, folder: Path, layer: str | None) -> Path:
    with zipfile.ZipFile(path) as archive:
        _check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        try:
            archive.extractall(folder)
        except RuntimeError as error:  # a password, or an unusual compression
            raise UnreadableError(f"unpack it yourself ({error}).") from error
    files = [file for file in sorted(folder.rglob("[!.]*")) if file.suffix.lower() in _PLAIN]
    files = [file for file in files if file.suffix.lower() != ".txt"] or files  # not the read-me
    chosen = [file for file in files if file.stem == layer] or files
    if len(chosen) != 1:
        names = ", ".join(file.stem for file in files) or "nothing that can be read"
        raise UnreadableError(f"it holds {names}. Name one with --layer.")
    return chosen[0]


def _open_parquet(path: Path) -> Table:
    schema = pq.read_schema(path)
    geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
    crs = geo["columns"][geo["primary_column"]].get("crs") if geo else None

    def batches() -> Iterator[pa.Table]:
        with pq.ParquetFile(path) as file:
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


def _is_geojson(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb'"type"\s*:\s*"(Feature|(Multi)?Polygon)', file.read(1 << 16)))


def _open_json_lines(path: Path, options: ReadOptions, folder: Path) -> Table:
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


def _open_workbook(path: Path, kind: Kind, options: ReadOptions, folder: Path) -> Table:
    """Each sheet is read as the CSV that it would be saved as. The best-fitting one is taken."""
    with zipfile.ZipFile(path) as archive:
        _check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("no workbook in it")
    as_csv = ReadOptions(columns=options.columns)
    tables = {}
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and other things not read
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        names = ", ".join(book.sheetnames)
        for n, sheet in enumerate(book.worksheets):
            if options.layer in (None, sheet.title) and _save_sheet(sheet, folder / f"{n}.csv"):
                tables[sheet.title] = open_delimited(folder / f"{n}.csv", kind, as_csv)
    fit = {name: len(find_columns(kind, table.columns, as_csv)) for name, table in tables.items()}
    best = [name for name in fit if fit[name] == max(fit.values())]
    if len(best) != 1:
        raise UnreadableError(f"name a sheet that has rows with --layer. Its sheets are: {names}.")
    return tables[best[0]]


def _save_sheet(sheet: Any, path: Path) -> bool:
    """Write a sheet as CSV, and say whether it held anything."""

    def spell(cell: Any) -> Any:
        # A spreadsheet keeps 15 digits. Spelled with an exponent, a longer id is seen as damaged.
        return f"{cell:.14E}" if isinstance(cell, int | float) and abs(cell) >= 1e15 else cell

    sheet.reset_dimensions()  # some writers declare them wrongly
    rows = [[spell(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
    width = max(map(len, rows), default=0)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(row + [None] * (width - len(row)) for row in rows)
    return any(cell is not None for row in rows for cell in row)
