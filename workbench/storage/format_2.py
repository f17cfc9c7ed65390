"""The migration from workspace format 1 to 2, which has releases and knows its own output."""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from workbench import geo
from workbench.storage import own_output, venue_imports
from workbench.storage.imports import ROWS_FILE
from workbench.storage.own_output import Output
from workbench.storage.venue_pins import SAME_PIN_M

_SCHEMA_CHANGES = """
ALTER TABLE venues RENAME COLUMN lot TO queue_order;
DROP INDEX venues_by_lot;
CREATE INDEX venues_by_queue_order ON venues (queue_order);
ALTER TABLE doubts RENAME TO uncertain_venues;
ALTER TABLE standings RENAME TO label_states;
DROP INDEX standings_by_state;
DROP INDEX standings_by_place;
CREATE INDEX label_states_by_state ON label_states (state);
CREATE INDEX label_states_by_place ON label_states (lat, lon);
ALTER TABLE venues ADD COLUMN file_lat REAL;
ALTER TABLE venues ADD COLUMN file_lon REAL;
ALTER TABLE venues ADD COLUMN file_pin_import INTEGER;
ALTER TABLE venues ADD COLUMN closed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE promotions ADD COLUMN replaced_run TEXT;
ALTER TABLE acts ADD COLUMN last_revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE decisions ADD COLUMN other_venue_id TEXT;
CREATE INDEX revisions_skipped ON revisions (note) WHERE action IN ('skip', 'report');
ALTER TABLE leases RENAME TO old_leases;
CREATE TABLE leases (venue_id TEXT PRIMARY KEY, author TEXT NOT NULL, expires REAL NOT NULL);
CREATE TABLE assignments (
    venue_id TEXT NOT NULL,
    author TEXT NOT NULL,
    task TEXT NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (author, venue_id)
) WITHOUT ROWID;
CREATE INDEX assignments_by_venue ON assignments (venue_id);
CREATE TABLE listed_venues (
    position INTEGER PRIMARY KEY,
    venue_id TEXT NOT NULL UNIQUE,
    added_by TEXT NOT NULL
);
CREATE TABLE gold_venues (venue_id TEXT PRIMARY KEY, added_by TEXT NOT NULL);
CREATE TABLE gold_answers (
    venue_id TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    venue_shape BLOB,
    block_shape BLOB,
    is_correct INTEGER NOT NULL,
    seconds REAL,
    PRIMARY KEY (venue_id, author)
);
CREATE TABLE own_output_rows (
    import_id INTEGER NOT NULL REFERENCES imports,
    venue_id TEXT NOT NULL,
    PRIMARY KEY (import_id, venue_id)
) WITHOUT ROWID;
CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    run TEXT,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    note TEXT NOT NULL,
    last_import INTEGER NOT NULL,
    venues INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    held INTEGER NOT NULL
)"""

# Format 1 kept a person's task in their lease and their draft, and went by the draft's.
_MOVE_TASKS_TO_ASSIGNMENTS = """
INSERT OR IGNORE INTO assignments (venue_id, author, task)
    SELECT venue_id, author, json_extract(body, '$.task') FROM drafts;
INSERT OR IGNORE INTO assignments (venue_id, author, task)
    SELECT venue_id, author, task FROM old_leases;
INSERT OR IGNORE INTO assignments (venue_id, author, task, done)
    SELECT venue_id, author, 'second', 1 FROM revisions WHERE action IN ('agree', 'dispute');
UPDATE drafts SET body = json_remove(body, '$.task');
INSERT INTO leases (venue_id, author, expires) SELECT venue_id, author, expires FROM old_leases;
DROP TABLE old_leases"""

# In format 1, a late second opinion that agreed closed a dispute that no reviewer had seen.
_REOPEN_DISPUTES = """
UPDATE label_states SET state = 'disputed' WHERE state IN ('labelled', 'agreed') AND (
    SELECT action FROM revisions WHERE venue_id = label_states.venue_id
    AND action IN ('dispute', 'approve', 'return', 'withdraw') ORDER BY id DESC LIMIT 1
) = 'dispute'"""


def migrate(db: sqlite3.Connection, root: Path) -> None:
    for script in (_SCHEMA_CHANGES, _MOVE_TASKS_TO_ASSIGNMENTS, _REOPEN_DISPUTES):
        for statement in script.split(";"):
            db.execute(statement)
    runs = _read_runs(root)
    _note_replaced_runs(db, runs)
    _separate_own_output(db, root, runs)


def _read_runs(root: Path) -> pd.DataFrame:
    """When each run was trained, and whether it met its targets. The oldest comes first."""
    rows = []
    for file in root.glob("runs/[0-9]*/run.json"):
        with suppress(ValueError):  # a damaged run is reported when somebody asks for it
            record = json.loads(file.read_bytes())
            rows.append((int(file.parent.name), record["at"], not record["missed_targets"]))
    return pd.DataFrame(sorted(rows), columns=["run", "trained_at", "passed"])


def _note_replaced_runs(db: sqlite3.Connection, runs: pd.DataFrame) -> None:
    """Before the first promotion, the latest run that had met its targets was in use."""
    standing = "SELECT id, at FROM promotions WHERE rolled_back_at IS NULL ORDER BY id LIMIT 1"
    for promotion_id, at in db.execute(standing).fetchall():
        for run in runs.run[runs.passed & (runs.trained_at <= at)][-1:]:
            db.execute("UPDATE promotions SET replaced_run = ? WHERE id = ?", [run, promotion_id])


def _separate_own_output(db: sqlite3.Connection, root: Path, runs: pd.DataFrame) -> None:
    """Format 1 took every venue file's pins as imported. Find those that were its own output."""
    log = db.execute(
        "SELECT id, folder, at FROM imports WHERE kind = 'venues' AND taken_back_at IS NULL"
    ).fetchall()
    placed = pd.read_sql_query(
        """SELECT venue_id, lat, lon, at FROM decisions JOIN acts ON acts.id = act
        WHERE decision = 'placed'""",
        db,
        index_col="venue_id",
    )
    for import_id, folder, at in log:
        rows = pd.read_parquet(root / "imports" / folder / ROWS_FILE).set_index("venue_id")
        earlier_runs = set(runs.run[runs.trained_at <= at].astype(str))
        if "lat" not in rows or not earlier_runs:
            continue
        outputs = [o for o in own_output.format_1_outputs(root) if o.run in earlier_runs]
        returning = _as_exported(rows)
        for output in [*outputs, Output.of_reviewers(placed[placed["at"] <= at])]:
            returning = returning.union(output.matches(rows).index)
        db.executemany(
            "INSERT INTO own_output_rows (import_id, venue_id) VALUES (?, ?)",
            ((import_id, venue_id) for venue_id in returning),
        )
    venue_imports.merge_again(db, sorted((n, root / "imports" / folder) for n, folder, _ in log))


def _as_exported(rows: pd.DataFrame) -> pd.Index:
    """The venues of an export whose pin is as far from the before pin as the row itself says.

    That leaves out the pins that somebody corrected in the file.
    """
    if not own_output.has_export_columns(json.loads(rows.extra.iloc[0])):
        return rows.index[:0]
    names = ["before_lat", "before_lon", "moved_m"]
    said = pd.DataFrame(map(json.loads, rows.extra), rows.index).reindex(columns=names)
    before_lat, before_lon, moved_m = (pd.to_numeric(said[n], errors="coerce") for n in names)
    distance_m = geo.distance_m(before_lat, before_lon, rows.lat, rows.lon)
    return rows.index[np.abs(distance_m - moved_m) <= SAME_PIN_M]
