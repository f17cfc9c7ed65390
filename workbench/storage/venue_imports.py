"""Importing a venue file, and taking one back."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from workbench.files import duck
from workbench.files.reading import positions
from workbench.files.reading.rows import Rows
from workbench.files.reading.table import UnreadableError
from workbench.storage import imports, own_output, staging, venues
from workbench.storage.closures import with_closures
from workbench.storage.imports import ROWS_FILE
from workbench.storage.own_output import Output
from workbench.storage.staging import Staged
from workbench.storage.store import Store
from workbench.storage.venue_pins import EXPORT_COLUMNS
from workbench.storage.venues import ATTRIBUTES, ROWS_TO_JUDGE_KIND


def stage(store: Store, placed_pins: pd.DataFrame, rows: Rows, folder: Path) -> Staged:
    """Check a venue file's rows, and find the pins in it that the workspace itself wrote.

    `placed_pins` are all that reviewers have placed. They count as the workspace's output too.
    """
    table = _one_row_per_venue(rows)
    stored = venues.snapshot(store, table.venue_id).venues.reindex(table.venue_id)
    returning = pd.Index([])
    if "lat" in table:
        centres = pd.DataFrame({"lat": stored.centre_lat, "lon": stored.centre_lon})
        positions.refuse_if_swapped(table.lat, table.lon, centres)
        outputs = [*own_output.outputs(store), Output.of_reviewers(placed_pins)]
        returning, has_moves = own_output.recognise(table.set_index("venue_id"), stored, outputs)
        if has_moves:
            rows.notes.append(
                f"{len(returning):,} of its pins are this workspace's own output, moved or left as "
                "they were. They count as live pins, but add nothing to the evidence."
            )
    if _is_an_export(table):
        table = _without_apostrophes(_without_export_columns(table), stored)
    table.to_parquet(folder / ROWS_FILE, index=False)
    changed = venues.count_changed(store, table)

    def commit(db: sqlite3.Connection, import_id: int) -> None:
        venues.merge_file(db, import_id, with_closures(table), returning.tolist())

    return Staged(changed, len(table) - changed, commit)


def take_back(store: Store, import_id: int) -> None:
    """Undo one venue file by merging the others again."""
    with staging.changing_imports(store):
        log = imports.live_imports(store, "venues")
        others = log[log.id != import_id]
        with store.write() as db:
            imports.mark_taken_back(db, import_id)
            merge_again(db, zip(others.id, others.path, strict=True))


def merge_again(db: sqlite3.Connection, folders: Iterable[tuple[int, Path]]) -> None:
    """Rebuild the venues from the folders of these imports, oldest first."""

    def read(folder: Path) -> pd.DataFrame:
        table = pd.read_parquet(folder / ROWS_FILE)  # format 1 stored an export's columns too
        return with_closures(_without_export_columns(table) if _is_an_export(table) else table)

    venues.merge_files_again(db, ((n, read(folder)) for n, folder in folders))


def blank_bad_pins(rows: Rows) -> None:
    """A venue whose pin is nonsense is still a venue."""
    is_bad = " OR ".join(f"({condition})" for condition in positions.FAULTS)
    if blanked := rows.update(
        "lat = NULL, lon = NULL", f"({is_bad}) AND coalesce(lat, lon) IS NOT NULL"
    ):
        rows.notes.append(
            f"{blanked:,} pins at (0, 0), out of range or unreadable were left blank."
        )


def _one_row_per_venue(rows: Rows) -> pd.DataFrame:
    """The usable rows, in the columns that the file has. Rows that contradict are rejected."""
    has_pins = rows.columns.keys() & {"lat", "geometry"}
    fields = [name for name in ATTRIBUTES if name in rows.columns] + ["lat", "lon"] * bool(has_pins)
    blank_bad_pins(rows)
    table = rows.usable(", ".join(["row", "venue_id", *fields, "extra"]))
    return without_contradictions(rows, table).drop_duplicates()


def without_contradictions(rows: Rows, usable: pd.DataFrame) -> pd.DataFrame:
    """Reject the rows that give one venue different values, and index the others by `row`."""
    table = usable.set_index("row")
    distinct = table.drop_duplicates()
    contradicts = table.venue_id.isin(distinct.venue_id[distinct.venue_id.duplicated()])
    if len(table) >= ROWS_TO_JUDGE_KIND and contradicts.mean() > 0.9:
        raise UnreadableError(
            "nearly every venue is in it several times, with different values. If these are "
            "check-ins, import them as check-ins."
        )
    rows.reject(pd.Series("venue listed twice, with different values", table.index[contradicts]))
    return table[~contradicts]


def _is_an_export(table: pd.DataFrame) -> bool:
    return len(table) > 0 and own_output.has_export_columns(json.loads(table.extra.iloc[0]))


def _without_export_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Columns such as `confidence` have seen the labels, and must never become features."""
    removal = duck.text(json.dumps(dict.fromkeys(EXPORT_COLUMNS)))
    with duck.cursor() as cursor:
        extra = cursor.from_df(table[["extra"]]).select(f"json_merge_patch(extra, {removal})::TEXT")
        return table.assign(extra=extra.df().iloc[:, 0].to_numpy())


def _without_apostrophes(table: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """In a CSV export, text that a spreadsheet would run as a formula starts with an apostrophe."""
    for name in table.columns.intersection(ATTRIBUTES):
        known = stored[name].set_axis(table.index)
        table[name] = table[name].mask(table[name].astype("str") == "'" + known, known)
    return table
