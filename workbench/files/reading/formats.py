"""Opening a file of any supported format, by its extension.

A reader that needs a large library is imported only when a file of its format is opened.
"""

import csv
import gzip
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from xml.etree.ElementTree import ParseError

import duckdb
import pyarrow as pa
from pyproj.exceptions import ProjError

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.reading import parquet
from workbench.files.reading.archives import gunzip, unzip
from workbench.files.reading.datasets import Dataset, Source, open_dataset
from workbench.files.reading.delimited import open_delimited
from workbench.files.reading.edited_exports import without_unedited_points
from workbench.files.reading.json_lines import open_json_lines
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import Table, UnreadableError
from workbench.files.reading.wording import option

_DELIMITED = (".csv", ".tsv", ".txt", ".tab")
_JSON_LINES = (".jsonl", ".ndjson")
_LAYERS = (".geojson", ".json", ".gpkg", ".shp", ".kml")
_OSM = (".pbf", ".osm")
_UNPACKED = (*_DELIMITED, *parquet.EXTENSIONS, *_JSON_LINES, ".xlsx", *_LAYERS, *_OSM)
EXTENSIONS = (*_UNPACKED, ".gz", ".zip", ".kmz")
_GEOJSON = re.compile(rb'"type"\s*:\s*"(Feature|(Multi)?Polygon)')

_DAMAGED_FILE_ERRORS = (
    pa.ArrowInvalid,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    duckdb.InvalidInputException,
    csv.Error,
    json.JSONDecodeError,
    ParseError,
)


@contextmanager
def explaining_read_errors(path: Source, options: ReadOptions) -> Iterator[None]:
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
            f"{path.name}: it is not {options.encoding} text. Name its encoding with "
            f"{option('encoding')}: Excel writes cp1252 in Western Europe and the Americas, and "
            "utf-16 as Unicode Text."
        ) from error
    except ProjError as error:
        raise WorkbenchError(f"{path.name}: unknown coordinate system: {error}") from error
    except _DAMAGED_FILE_ERRORS as error:
        raise WorkbenchError(f"{path.name}: {_damaged(error)}") from error


@contextmanager
def open_without_workspace(
    path: Source, kind: Kind, options: ReadOptions
) -> Iterator[tuple[duck.Duck, Table]]:
    """Open a file without a workspace, and lend a temporary database to parse it in."""
    with (
        explaining_read_errors(path, options),
        TemporaryDirectory() as scratch,
        duck.connect(Path(scratch)) as work,
    ):
        yield work, open_table(path, kind, options, Path(scratch))


def open_table(source: Source, kind: Kind, options: ReadOptions, scratch: Path) -> Table:
    """Open a file or a dataset. Whatever must be unpacked goes into the folder `scratch`."""
    if isinstance(source, Dataset):
        table = open_dataset(source, kind, options)
    else:
        table = _open_file(source, kind, options, scratch)
    return without_unedited_points(table, options)


def _open_file(path: Path, kind: Kind, options: ReadOptions, scratch: Path) -> Table:
    if not path.is_file():
        raise UnreadableError(f"there is no file at {path}.")
    if not path.stat().st_size:
        raise UnreadableError("it is empty.")
    try:
        "".encode(options.encoding)
    except LookupError as error:
        raise UnreadableError(f"there is no encoding {options.encoding!r}.") from error
    if path.suffix.lower() == ".gz":
        path = gunzip(path, Path(mkdtemp(dir=scratch)))
    elif path.suffix.lower() in (".zip", ".kmz"):
        path = unzip(path, Path(mkdtemp(dir=scratch)), options.layer, _UNPACKED)

    extension = path.suffix.lower()
    if extension in _DELIMITED:
        return open_delimited(path, kind, options)
    if extension in parquet.EXTENSIONS:
        return parquet.open_parquet(path, kind, options)
    if extension in _JSON_LINES:
        return open_json_lines(path, kind, options, Path(mkdtemp(dir=scratch)))
    if extension == ".xlsx":
        from workbench.files.reading.workbooks import open_workbook

        return open_workbook(path, kind, options, Path(mkdtemp(dir=scratch)))
    if extension in (*_LAYERS, *_OSM):
        return _open_geographic(path, kind, options, scratch)
    raise UnreadableError(f"unknown format. These can be read: {', '.join(EXTENSIONS)}.")


def _open_geographic(path: Path, kind: Kind, options: ReadOptions, scratch: Path) -> Table:
    """Open a file through GDAL, unless it is a `.json` file that holds a plain list of rows."""
    from pyogrio.errors import DataLayerError, DataSourceError

    from workbench.files.reading import layers, osm

    extension = path.suffix.lower()
    try:
        if extension in _OSM or (extension == ".json" and osm.is_overpass_json(_start(path))):
            return osm.open_osm(path, kind)
        if extension == ".json" and not _GEOJSON.search(_start(path)):
            return open_json_lines(path, kind, options, Path(mkdtemp(dir=scratch)))
        return layers.open_layers(path, kind, options)
    except (DataSourceError, DataLayerError) as error:
        raise UnreadableError(_damaged(error)) from error


def _damaged(error: Exception) -> str:
    return f"it is damaged, or not what its extension says ({str(error).splitlines()[0][:200]})."


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)
