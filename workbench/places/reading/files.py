"""Training check-ins, test check-ins and answers are read from files, with no workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.files.duck import Duck
from workbench.files.reading import times
from workbench.files.reading.cells import Raw
from workbench.files.reading.columns import find_columns, require_columns
from workbench.files.reading.datasets import Source
from workbench.files.reading.formats import open_without_workspace
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.rows import parse_rows
from workbench.files.reading.table import ROW, Table, UnreadableError
from workbench.places.reading import kaggle
from workbench.places.reading.batches import id_of_row, read_rows

_UTC_OFFSET = r":\d\d(?:\.\d+)? ?([-+])(\d\d):?(\d\d)?"


def read_checkins(
    path: Source, options: ReadOptions, notes: list[str], *, with_venues: bool
) -> pd.DataFrame:
    """Return every row in the file's order, with whatever could be read of it, for `PlaceModel`.

    If `with_venues` is true, the rows have a `venue_id`. Otherwise they have a `checkin_id`, which
    is the file's own or else the row's number from 0. Any faults are described in `notes`.
    """
    if not with_venues:
        named = {field: name for field, name in options.columns.items() if field != "venue_id"}
        options = replace(options, columns=named, venue="?")
    with _open_table(path, options) as (duck, table, columns):
        ids = {f: name for f, name in columns.items() if f == "checkin_id" and not with_venues}
        if kaggle.is_kaggle(columns) and not options.crs:
            # Unless a coordinate system is named, the usual check refuses this format.
            found = require_columns("checkins", table.columns, replace(options, crs="a plane"))
            rows = kaggle.read_kaggle(duck, table, found | ids)
        else:
            rows = _read_checkin_file(
                duck, table, replace(options, columns={**options.columns, **ids})
            )
        _report_faults(rows, path, notes)
        if with_venues:
            return rows.drop(columns=["row", "fault", "checkin_id"])
        return _with_ids(rows, table, columns).drop(columns=["row", "fault", "venue_id"])


def read_answers(path: Source, options: ReadOptions) -> pd.Series:
    """Return the true `venue_id` of each check-in, indexed by `checkin_id`."""
    with _open_table(path, options) as (duck, table, columns):
        if "venue_id" not in columns:
            raise UnreadableError(
                f"no column for place_id or venue_id. Its columns are: {', '.join(table.columns)}."
            )
        rows = _read_credits(duck, table, columns)
        if len(twice := rows[rows.checkin_id.duplicated()]):
            row, checkin_id = twice.row.iloc[0], twice.checkin_id.iloc[0]
            raise UnreadableError(f"row {row} gives {checkin_id!r} a second answer. Remove one.")
    return rows.set_index("checkin_id").venue_id


def read_credits(path: Source, options: ReadOptions) -> pd.DataFrame | None:
    """Return the `checkin_id` and `venue_id` of the rows that have both, if the file has venues."""
    with _open_table(path, options) as (duck, table, columns):
        return _read_credits(duck, table, columns) if "venue_id" in columns else None


def find_id_column(columns: list[str], options: ReadOptions) -> str | None:
    """Return the column that holds the rows' ids, if there is one."""
    return _find_columns(columns, options).get("checkin_id")


def _read_credits(duck: Duck, table: Table, columns: dict[str, str]) -> pd.DataFrame:
    rows = read_rows(duck, table, columns, lambda raw: f"{raw.identifier('venue_id')} AS venue_id")
    return _with_ids(rows, table, columns).dropna().drop_duplicates(["checkin_id", "venue_id"])


def _find_columns(columns: list[str], options: ReadOptions) -> dict[str, str]:
    """Return the column for each field, as an import would, but take `row_id` for the rows' ids."""
    by_row_id = replace(options, columns={"checkin_id": "row_id", **options.columns})
    return find_columns("checkins", columns, options) | find_columns("checkins", columns, by_row_id)


@contextmanager
def _open_table(path: Source, options: ReadOptions) -> Iterator[tuple[Duck, Table, dict[str, str]]]:
    """Yield a database to work in, the file's table, and its column for each field."""
    with open_without_workspace(path, "checkins", options) as (duck, table):
        yield duck, table, _find_columns(table.columns, options)


def _read_checkin_file(duck: Duck, table: Table, options: ReadOptions) -> pd.DataFrame:
    """Parse a file as the importer does, but keep the rows that it would reject.

    A row with an unreadable time or accuracy can still be ranked by its position.
    """
    rows = parse_rows(duck, table, "checkins", options)
    is_placed = "coalesce(fault, '') NOT LIKE '%position%'"
    offset = _utc_offset_s(rows.raw)
    select = f"""row, {id_of_row(rows.raw, table, rows.columns)} AS checkin_id, typed.venue_id,
        if({is_placed}, typed.lat, NULL) AS lat, if({is_placed}, typed.lon, NULL) AS lon,
        typed.accuracy, if({times.is_plausible("typed.time")}, typed.time, NULL) AS time, fault
        {f", {offset} AS utc_offset_s" if offset else ""}"""
    return rows.with_cells(select).to_arrow_table().to_pandas()


def _utc_offset_s(raw: Raw) -> str | None:
    """Return SQL for each time's offset from UTC, if the file's times are written as local ones."""
    time = f"coalesce({raw.text('time')}, {raw.text('date')})"
    sign, hours, minutes = (f"regexp_extract({time}, '{_UTC_OFFSET}', {n})" for n in (1, 2, 3))
    size = f"try_cast({hours} AS INT) * 3600 + coalesce(try_cast({minutes} AS INT), 0) * 60"
    offset = f"coalesce(if({sign} = '-', -1, 1) * ({size}), 0)"
    is_bare = f"contains({time}, ':') AND NOT regexp_matches({time}, 'Z$|UTC|GMT|{_UTC_OFFSET}')"
    return offset if raw.aggregate(f"bool_or({offset} <> 0 OR {is_bare})")[0] else None


def _with_ids(rows: pd.DataFrame, table: Table, columns: dict[str, str]) -> pd.DataFrame:
    """Number the rows from 0, unless the file has ids of its own.

    Programs differ on whether a blank row has a number, and a join on the wrong numbers would give
    every later ping another's venues. Only a blank line after every row is plainly no row.
    """
    if "checkin_id" in columns:
        return rows
    first_row = next(filter(len, table.batches()))[ROW][0].as_py()
    steps = np.diff(rows.row, prepend=first_row - 1)
    is_double_spaced = len(steps) > 2 and (steps[1:] == 2).all()
    if (steps > 1).any() and not is_double_spaced:
        raise UnreadableError(
            f"row {rows.row[steps > 1].iloc[0] - 1} is blank or repeats the header, so the numbers "
            "of the rows below it are unclear. Remove it, or give the rows a row_id column."
        )
    return rows.assign(checkin_id=rows.index.astype("str"))


def _report_faults(rows: pd.DataFrame, path: Source, notes: list[str]) -> None:
    """Add a note that counts the rows with each fault, or refuse a file with no usable row."""
    faults = (
        rows.loc[rows.fault.notna(), ["fault", "row"]].astype({"fault": "str"}).groupby("fault").row
    )
    found = [
        f"{fault} in {len(row_numbers):,}, from row {row_numbers.min()}"
        for fault, row_numbers in faults
    ]
    if rows["x_m" if "x_m" in rows else "lat"].isna().all():
        raise UnreadableError(f"no row can be used: {'; '.join(found)}.")
    if found:
        notes.append(f"{path.name} has {len(rows):,} rows, some with faults: {'; '.join(found)}.")
