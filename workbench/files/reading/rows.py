"""Parsing a table into rows with typed fields, and a `fault` where a row is unusable."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pandas as pd
import shapely

from workbench.files.duck import Duck, Relation, count, execute_reporting, subquery, text
from workbench.files.reading import positions
from workbench.files.reading.cells import Raw
from workbench.files.reading.columns import (
    POINT_KINDS,
    find_street_tags,
    missing_columns_error,
    require_columns,
    says_roles,
)
from workbench.files.reading.loading import load_table
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.row_rules import RowRules, rules_for
from workbench.files.reading.table import Table, UnreadableError
from workbench.files.writing import write_table
from workbench.workers import Progress, no_progress, slices, subprogress

PARSED = 0.5
"""The share of an import's progress bar that is done once its rows are parsed."""
_LOADED = 0.25
_PIECE_ROWS = 100_000


@dataclass(frozen=True)
class Rows:
    """One file's rows. They last until the next file is parsed in the same database."""

    duck: Duck
    raw: Raw
    """The cells as the file spelled them."""
    parsed: Relation
    """A table of `row`, the kind's fields and `fault`. Only the methods here change it."""
    columns: dict[str, str]
    """The file's column for each field that it has."""
    header: list[str]
    """All of the file's columns."""
    progress: Progress
    """For the whole of the file's import. Parsing takes it to `PARSED`."""
    notes: list[str] = field(default_factory=list)

    def usable(self, select: str = "* EXCLUDE (fault)", where: str = "true") -> pd.DataFrame:
        """The rows without a fault, in the file's order."""
        return self.parsed.filter(f"fault IS NULL AND {where}").order("row").select(select).df()

    def last_row(self) -> int:
        return count(self.duck, f"SELECT coalesce(max(row), 0) FROM {self.parsed.alias}")

    def pieces(self) -> Iterator[str]:
        """SQL conditions that split the rows into pieces that fit in memory. Reports progress."""
        end = self.last_row() + 1
        report = subprogress(self.progress, "Storing", PARSED, 0.95)
        for piece in slices(end, _PIECE_ROWS):
            yield f"row >= {piece.start} AND row < {piece.stop}"
            report(piece.stop / end)

    def count(self, where: str) -> int:
        return count(self.duck, f"SELECT count(*) FROM {self.parsed.alias} WHERE {where}")

    def update(self, assignments: str, where: str) -> int:
        """Change the rows that meet a condition, and count them. It may call a row `typed`."""
        statement = f"UPDATE {self.parsed.alias} AS typed SET {assignments} WHERE {where}"
        return count(self.duck, statement)

    def delete(self, row_numbers: list[int]) -> None:
        """Remove rows, so that they are not even listed as rejected."""
        statement = f"DELETE FROM {self.parsed.alias} WHERE row IN (SELECT unnest(?))"
        self.duck.execute(statement, [row_numbers])

    def reject(self, faults: pd.Series) -> None:
        """Give rows a fault. The series is indexed by row number, and is null for good rows."""
        found = faults.dropna()
        self.duck.register("found", pd.DataFrame({"row": found.index, "fault": found.to_numpy()}))
        self.duck.execute(
            f"""UPDATE {self.parsed.alias} AS typed SET fault = found.fault
            FROM found WHERE found.row = typed.row"""
        )

    def with_cells(self, select: str, where: str = "true", limit: int | None = None) -> Relation:
        """Select from the `raw` cells and the `typed` fields together, in the file's order."""
        return self.duck.sql(
            f"""SELECT {select}
            FROM {subquery(self.raw.cells)} AS raw JOIN {subquery(self.parsed)} AS typed USING (row)
            WHERE {where} ORDER BY row LIMIT {limit or "NULL"}"""
        )

    def rejected(self, limit: int | None = None) -> pd.DataFrame:
        """The rows with a fault, as the file spelled them."""
        names = [n for n in self.raw.types if n != "geometry" and not n.startswith("extra_")]
        cells = "".join(f'raw."{name}"::VARCHAR AS "{name}", ' for name in names)
        select = f"row, fault AS reason, {cells} broken AS line"
        # DuckDB cannot tell how many cells were put aside, and would build its join on them.
        self.duck.execute("SET disabled_optimizers = 'join_order, build_side_probe_side'")
        try:
            return self.with_cells(select, "fault IS NOT NULL", limit).df()
        finally:
            self.duck.execute("RESET disabled_optimizers")

    def write_rejected(self, path: Path) -> dict[str, int]:
        """Write the rows with a fault, if there are any, and count them by reason."""
        if not self.count("fault IS NOT NULL"):
            return {}
        rejected = self.rejected()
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
    """Find a table's columns, and type and check at most `limit` of its rows."""
    columns, notes = require_columns(kind, table.columns, options), [*table.notes]
    others = _extra_columns(table, columns) if kind == "venues" else {}
    others |= find_street_tags(table.columns) if kind == "streets" else {}
    raw = load_table(
        duck,
        table,
        columns | others,
        crs=table.crs or options.crs,
        as_points=kind in POINT_KINDS,
        limit=limit,
        report=subprogress(progress, "Reading", 0, _LOADED),
    )
    rules = rules_for(duck, kind, raw, others, options, notes)
    if options.crs and "lat" in columns:
        rules.values.update(positions.reprojected(duck, rules.values, options.crs))
    if "point_lat" in raw.types:
        # Moving a point in a GIS leaves its `lat` and `lon` columns as they were.
        notes.extend(positions.note_stale_columns(raw.cells, rules.values, columns))
        rules.values.update(positions.point_first(rules.values))
    parsed = _apply_rules(duck, raw, rules, columns, progress)
    if "lat" in rules.values:
        positions.refuse_if_not_degrees(parsed)
    rows = Rows(duck, raw, parsed, columns, table.columns, progress, notes)
    if kind == "labels" and "geometry" in columns and not says_roles(columns, options):
        shapes = shapely.from_wkb(list(map(bytes, rows.usable("geometry").geometry)))
        if shapely.get_dimensions(shapes).any():  # a point can only be a venue
            raise missing_columns_error(kind, ["role"], table.columns)
    return rows


def _extra_columns(table: Table, columns: dict[str, str]) -> dict[str, str]:
    """The columns that are kept with a venue besides its fields, by their names in `raw`."""
    # Beside `lat` and `lon`, a geometry may be an outline that is worth keeping.
    used = {c for name, c in columns.items() if name != "geometry" or "lat" not in columns}
    others = [c for c in table.columns if c not in used and c not in table.added_columns]
    return {f"extra_{n}": c for n, c in enumerate(others) if table.columns.count(c) == 1}


def _apply_rules(
    duck: Duck, raw: Raw, rules: RowRules, columns: dict[str, str], progress: Progress
) -> Relation:
    typed = ", ".join(f'"{name}" := {sql}' for name, sql in rules.values.items())
    cases = " ".join(f"WHEN {test} THEN {text(fault)}" for test, fault in rules.faults.items())
    try:
        execute_reporting(
            duck,
            f"""CREATE OR REPLACE TEMP TABLE parsed AS
            SELECT row, typed.*, CASE {cases} END AS fault
            FROM (SELECT *, struct_pack({typed}) AS typed FROM {subquery(raw.cells)} AS raw) AS raw
            WHERE {raw.is_data(columns)}""",
            subprogress(progress, "Checking", _LOADED, PARSED),
        )
    except duckdb.InvalidInputException as error:
        raise UnreadableError(str(error).splitlines()[0]) from error
    return duck.table("parsed")
