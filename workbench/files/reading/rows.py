"""Parsing a table into DuckDB's `parsed`: typed fields, and a `fault` where a row is unusable."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from workbench.files.duck import Duck, execute_reporting, text
from workbench.files.reading import map_tags, positions, times
from workbench.files.reading.cells import Raw
from workbench.files.reading.columns import POINT_KINDS, fields, find_street_tags, require_columns
from workbench.files.reading.geometry_column import geometry_cells, point_cells
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import BROKEN, ROW, Table, UnreadableError
from workbench.files.writing import write_table
from workbench.workers import Progress, no_progress, slices, subprogress

PARSED = 0.5
"""The share of an import's progress bar that is done once its rows are parsed."""
_LOADED = 0.25
_PIECE_ROWS = 100_000


@dataclass(frozen=True)
class Rows:
    """One file's rows, in the tables `raw` (as the file spelled them) and `parsed` of `duck`."""

    duck: Duck
    columns: dict[str, str]
    """The file's column for each field that it has."""
    header: list[str]
    """All of the file's columns."""
    progress: Progress
    """For the whole of the file's import. Parsing takes it to `PARSED`."""
    notes: list[str] = field(default_factory=list)

    def usable(self, select: str = "* EXCLUDE (fault)", where: str = "true") -> pd.DataFrame:
        """The rows without a fault, in the file's order."""
        query = f"SELECT {select} FROM parsed WHERE fault IS NULL AND {where} ORDER BY row"
        return self.duck.sql(query).df()

    def pieces(self) -> Iterator[str]:
        """SQL conditions that split the rows into pieces that fit in memory. Reports progress."""
        ((last,),) = self.duck.sql("SELECT coalesce(max(row), 0) FROM parsed").fetchall()
        report = subprogress(self.progress, "Storing", PARSED, 0.95)
        for piece in slices(last + 1, _PIECE_ROWS):
            yield f"row >= {piece.start} AND row < {piece.stop}"
            report(piece.stop / (last + 1))

    def count(self, where: str) -> int:
        return int(self.duck.sql(f"SELECT count(*) FROM parsed WHERE {where}").fetchall()[0][0])

    def reject(self, faults: pd.Series) -> None:
        """Give rows a fault. The series is indexed by row number, and is null for good rows."""
        found = faults.dropna()
        self.duck.register("found", pd.DataFrame({"row": found.index, "fault": found.to_numpy()}))
        self.duck.execute(
            "UPDATE parsed SET fault = found.fault FROM found WHERE found.row = parsed.row"
        )

    def rejected(self, limit: int | None = None) -> pd.DataFrame:
        """The rows with a fault, as the file spelled them."""
        names = self.duck.table("raw").columns[2:]
        names = [name for name in names if name != "geometry" and not name.startswith("extra_")]
        cells = "".join(f'raw."{name}"::VARCHAR AS "{name}", ' for name in names)
        return self.duck.sql(
            f"""SELECT row, fault AS reason, {cells} broken AS line
            FROM raw JOIN parsed USING (row) WHERE fault IS NOT NULL
            ORDER BY row LIMIT {limit or "NULL"}"""
        ).df()

    def write_rejected(self, path: Path) -> dict[str, int]:
        """Write the rows with a fault, if there are any, and count them by reason."""
        rejected = self.rejected()
        if len(rejected):
            write_table(rejected, path)
        return {str(reason): int(n) for reason, n in rejected.reason.value_counts().items()}


def parse_rows(
    duck: Duck,
    table: Table,
    kind: Kind,
    options: ReadOptions,
    *,
    limit: int | None = None,
    progress: Progress = no_progress,
) -> Rows:
    """Fill `parsed` with `row`, the kind's fields and `fault`, from at most `limit` rows."""
    columns = require_columns(kind, table.columns, options)
    rows = Rows(duck, columns, table.columns, progress, [*table.notes])
    extra = _extra_columns(table, rows.columns) if kind == "venues" else {}
    tags = find_street_tags(table.columns) if kind == "streets" else {}
    report = subprogress(progress, "Reading", 0, _LOADED)
    raw = _load(duck, table, rows.columns | extra | tags, kind, options, limit, report)

    values = {name: raw.text(name) for name in [*fields(kind), *tags]}
    values |= {name: raw.identifier(name) for name in values if name.endswith("_id")}
    faults = {"broken IS NOT NULL": "not a whole row"}
    if kind in ("labels", "checkins") and options.venue:
        values["venue_id"] = text(options.venue)
    if "venue_id" in values:
        faults["typed.venue_id IS NULL"] = "no venue_id"
        faults["typed.venue_id IN ('Total', 'TOTAL', 'Grand Total')"] = "a row of totals"
    if kind in POINT_KINDS:
        del values["geometry"]
        values |= {"lat": raw.coordinate("lat"), "lon": raw.coordinate("lon")}
    else:
        values["geometry"] = "raw.geometry"
        faults["coalesce(octet_length(typed.geometry), 0) = 0"] = "no readable shape"
    if kind == "venues":
        kept = {name: column for name, column in extra.items() if raw.types[name] != "BLOB"}
        pairs = ", ".join(f"{text(column)}, {raw.text(name)}" for name, column in kept.items())
        values["extra"] = f"json_object({pairs})::VARCHAR"
    if kind == "streets":
        values["name"] = map_tags.street_name(raw)
    if kind == "buildings":
        values = {"geometry": values["geometry"], "height_m": map_tags.height_m(raw)}
    if kind == "addresses":
        values = {"lat": values["lat"], "lon": values["lon"], **map_tags.address(raw)}
        has_address = "typed.housenumber IS NOT NULL AND typed.street IS NOT NULL"
        faults[f"NOT ({has_address} OR typed.is_entrance)"] = "no house number and street"
    if kind in POINT_KINDS and kind != "venues":
        faults |= positions.FAULTS
    if kind == "checkins":
        del values["date"]
        values["accuracy"] = raw.metres("accuracy", decimal_commas=raw.uses_decimal_commas("lat"))
        values["time"] = times.instant(raw, options, rows.notes)
        faults[f"typed.accuracy IS NULL AND {raw.given('accuracy')}"] = "unreadable accuracy"
        has_time = f"({raw.given('time')} OR {raw.given('date')})"
        is_plausible = "coalesce(typed.time BETWEEN '1900-01-01' AND '2200-01-01', false)"
        faults[f"NOT {is_plausible} AND {has_time}"] = "unreadable time (try --time-format)"

    _fill_parsed(raw, values, faults, rows, options)
    if kind in POINT_KINDS:
        positions.refuse_if_not_degrees(duck, "parsed")
    return rows


def _extra_columns(table: Table, columns: dict[str, str]) -> dict[str, str]:
    """The columns that are kept with a venue besides its fields, by their names in `raw`."""
    # Beside `lat` and `lon`, a geometry may be an outline that is worth keeping.
    used = {c for name, c in columns.items() if name != "geometry" or "lat" not in columns}
    others = [c for c in table.columns if c not in used and c not in table.added_columns]
    return {f"extra_{n}": c for n, c in enumerate(others) if table.columns.count(c) == 1}


def _fill_parsed(
    raw: Raw,
    values: dict[str, str],
    faults: dict[str, str],
    rows: Rows,
    options: ReadOptions,
) -> None:
    columns = rows.columns
    if options.crs and "lat" in columns:
        values |= positions.reprojected(raw.duck, values["lon"], values["lat"], options.crs)
    if "point_lat" in raw.types:
        # Moving a point in a GIS leaves its `lat` and `lon` columns as they were.
        rows.notes.extend(positions.note_stale_columns(raw.duck, values, columns))
        for axis in ("lat", "lon"):
            values[axis] = f"if({positions.HAS_POINT}, point_{axis}, {values[axis]})"
    typed = ", ".join(f'"{name}" := {sql}' for name, sql in values.items())
    fault = " ".join(f"WHEN {condition} THEN {text(why)}" for condition, why in faults.items())
    is_empty = " AND ".join(raw.is_blank(f) for f in raw.types if not f.startswith("point_"))
    # Files that were joined end to end repeat their header.
    repeats = [
        f"{raw.text(f)} = {text(c)}" if raw.types.get(f) == "VARCHAR" else "false"
        for f, c in columns.items()
        if f != "geometry"
    ]
    is_header = " AND ".join(repeats) or "false"
    try:
        execute_reporting(
            raw.duck,
            f"""CREATE OR REPLACE TABLE parsed AS
            SELECT row, typed.*, CASE {fault} END AS fault
            FROM (SELECT *, struct_pack({typed}) AS typed FROM raw) AS raw
            WHERE NOT ({is_empty} AND broken IS NULL)
                AND NOT coalesce({is_header}, false)""",
            subprogress(rows.progress, "Checking", _LOADED, PARSED),
        )
    except duckdb.InvalidInputException as error:
        raise UnreadableError(str(error).splitlines()[0]) from error


def _load(
    duck: Duck,
    table: Table,
    columns: dict[str, str],
    kind: Kind,
    options: ReadOptions,
    limit: int | None,
    report: Callable[[float], None],
) -> Raw:
    """Copy the wanted columns into `raw`, under their fields' names."""
    duck.execute("DROP TABLE IF EXISTS raw")
    loaded = 0
    for batch in table.batches():
        batch = batch.slice(0, limit)
        cells = {"row": batch[ROW], "broken": pa.nulls(len(batch), pa.string())}
        wanted = {"broken": BROKEN, **columns}
        cells |= {name: batch[c] for name, c in wanted.items() if c in batch.column_names}
        if "geometry" in cells:
            geometry, crs = cells.pop("geometry"), table.crs or options.crs
            if "lat" in columns:
                cells |= point_cells(geometry, crs)
            else:
                cells |= geometry_cells(geometry, crs, as_points=kind in POINT_KINDS)
        if len(batch):
            duck.register("batch", pa.table({name: _decoded(c) for name, c in cells.items()}))
            duck.execute(
                f"{'INSERT INTO raw BY NAME' if loaded else 'CREATE TABLE raw AS'} FROM batch"
            )
        loaded += len(batch)
        report(loaded / max(table.about_rows, loaded, 1))
        if limit and loaded >= limit:
            break
    if not loaded:
        raise UnreadableError("it has no rows.")
    raw = duck.table("raw")
    if len(raw.columns) == 2:
        row, line = raw.fetchall()[0]
        raise UnreadableError(
            f"no row has the header's {len(table.columns)} columns (row {row}: {line[:200]})."
        )
    return Raw.of(duck)


def _decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells in a type that DuckDB takes at face value."""
    if pa.types.is_dictionary(cells.type):
        return cells.cast(cells.type.value_type)
    return cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells
