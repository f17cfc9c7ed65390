"""Reading check-ins to learn from or to rank, and their answers, with no workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from workbench.data.duck import Duck
from workbench.data.reading.cells import Raw
from workbench.data.reading.columns import find_columns, require_columns
from workbench.data.reading.formats import opened
from workbench.data.reading.options import ReadOptions
from workbench.data.reading.rows import parse_rows
from workbench.data.reading.table import Table, UnreadableError
from workbench.places import kaggle
from workbench.places.batches import id_of_row, read_rows

_OFFSET = r":\d\d(?:\.\d+)? ?([-+])(\d\d):?(\d\d)?"


def read_checkins(
    path: Path, options: ReadOptions, notes: list[str], *, credited: bool
) -> pd.DataFrame:
    """Every row in the file's order, with whatever could be read of it, for `PlaceModel`.

    Rows that are `credited` have a `venue_id`. The others have a `checkin_id`: the file's own, or
    else the row's number from 0.
    """
    if not credited:
        named = {field: name for field, name in options.columns.items() if field != "venue_id"}
        options = replace(options, columns=named, venue="?")
    with _opened(path, options) as (work, table, columns):
        ids = {f: name for f, name in columns.items() if f == "checkin_id" and not credited}
        if kaggle.is_kaggle(columns) and not options.crs:
            # Unless a coordinate system is named, the usual check refuses this format.
            found = require_columns("checkins", table.columns, replace(options, crs="a plane"))
            rows = kaggle.read_kaggle(work, table, found | ids)
        else:
            rows = _read_ordinary(work, table, replace(options, columns={**options.columns, **ids}))
        _report_faults(rows, path, notes)
    if credited:
        return rows.drop(columns=["row", "fault", "checkin_id"])
    return _numbered(rows, columns).drop(columns=["row", "fault", "venue_id"])


def read_answers(path: Path, options: ReadOptions) -> pd.Series:
    """The true `venue_id` by `checkin_id`."""
    with _opened(path, options) as (work, table, columns):
        if "venue_id" not in columns:
            raise UnreadableError(
                f"no column for place_id or venue_id. Its columns are: {', '.join(table.columns)}."
            )
        rows = read_rows(
            work, table, columns, lambda raw: f"{raw.identifier('venue_id')} AS venue_id"
        )
        rows = _numbered(rows, columns).dropna().drop_duplicates(["checkin_id", "venue_id"])
        if len(twice := rows[rows.checkin_id.duplicated()]):
            row, checkin_id = twice.row.iloc[0], twice.checkin_id.iloc[0]
            raise UnreadableError(f"row {row} gives {checkin_id!r} a second answer. Remove one.")
    return rows.set_index("checkin_id").venue_id


@contextmanager
def _opened(path: Path, options: ReadOptions) -> Iterator[tuple[Duck, Table, dict[str, str]]]:
    """A database to work in, the file's table, and its column for each field."""
    with opened(path, "checkins", options) as (work, table):
        by_row_id = replace(options, columns={"checkin_id": "row_id", **options.columns})
        usual = find_columns("checkins", table.columns, options)
        yield work, table, usual | find_columns("checkins", table.columns, by_row_id)


def _read_ordinary(work: Duck, table: Table, options: ReadOptions) -> pd.DataFrame:
    """A row with an unreadable time or accuracy still has its position to be judged by."""
    columns = parse_rows(work, table, "checkins", options).columns
    raw = Raw.of(work)
    is_placed = "coalesce(fault, '') NOT LIKE '%position%'"
    is_timed = "parsed.time BETWEEN '1900-01-01' AND '2200-01-01'"
    offset = _utc_offset_s(raw)
    query = f"""SELECT row, {id_of_row(raw, table, columns)} AS checkin_id, parsed.venue_id,
        if({is_placed}, parsed.lat, NULL) AS lat, if({is_placed}, parsed.lon, NULL) AS lon,
        parsed.accuracy, if({is_timed}, parsed.time, NULL) AS time, fault
        {f", {offset} AS utc_offset_s" if offset else ""}
        FROM parsed JOIN raw USING (row) ORDER BY row"""
    return work.sql(query).to_arrow_table().to_pandas()


def _utc_offset_s(raw: Raw) -> str | None:
    """SQL for how far each time is from UTC, if the file's times are written as local times."""
    time = f"coalesce({raw.text('time')}, {raw.text('date')})"
    sign, hours, minutes = (f"regexp_extract({time}, '{_OFFSET}', {n})" for n in (1, 2, 3))
    size = f"try_cast({hours} AS INT) * 3600 + coalesce(try_cast({minutes} AS INT), 0) * 60"
    offset = f"coalesce(if({sign} = '-', -1, 1) * ({size}), 0)"
    is_bare = f"contains({time}, ':') AND NOT regexp_matches({time}, 'Z$|UTC|GMT|{_OFFSET}')"
    return offset if raw.ask(f"bool_or({offset} <> 0 OR {is_bare})")[0] else None


def _numbered(rows: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    return rows if "checkin_id" in columns else rows.assign(checkin_id=rows.index.astype("str"))


def _report_faults(rows: pd.DataFrame, path: Path, notes: list[str]) -> None:
    faults = (
        rows.loc[rows.fault.notna(), ["fault", "row"]].astype({"fault": "str"}).groupby("fault").row
    )
    found = [f"{fault} in {len(at):,}, from row {at.min()}" for fault, at in faults]
    if rows["x_m" if "x_m" in rows else "lat"].isna().all():
        raise UnreadableError(f"no row can be used: {'; '.join(found)}.")
    if found:
        notes.append(f"{path.name} has {len(rows):,} rows, some with faults: {'; '.join(found)}.")
