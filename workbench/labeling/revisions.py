"""The append-only table of revisions, and the labels that it holds.

Revisions from an import that was taken back are passed over.
"""

from __future__ import annotations

import sqlite3
from typing import TYPE_CHECKING, Literal

import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Shapes
from workbench.labeling.label import Label
from workbench.labeling.label_state import LabelState, Revision, State
from workbench.storage.store import Store, sql_one_of
from workbench.storage.venues import within

if TYPE_CHECKING:
    import geopandas as gpd

IS_LIVE = "coalesce(import_id, 0) NOT IN (SELECT id FROM imports WHERE taken_back_at IS NOT NULL)"


def label_state(db: sqlite3.Connection, venue_id: str) -> LabelState:
    rows = db.execute(
        f"SELECT * FROM revisions WHERE venue_id = ? AND {IS_LIVE} ORDER BY id", [venue_id]
    )
    return LabelState.of(map(_revision, rows))


def append(
    db: sqlite3.Connection,
    revision: Revision,
    *,
    request: str | None = None,
    import_id: int | None = None,
) -> None:
    label = revision.label
    db.execute(
        """INSERT INTO revisions (
            venue_id, action, author, at, venue_shape, block_shape, venue_source, block_source,
            picked, note, seconds, request, import_id
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            *(revision.venue_id, revision.action, revision.author, revision.at),
            *shapely.to_wkb([label.venue, label.block]),
            *(label.venue_source, label.block_source),
            *(revision.picked, revision.note, revision.seconds, request, import_id),
        ],
    )
    update_state(db, revision.venue_id)


def was_received(db: sqlite3.Connection, request: str | None) -> bool:
    return db.execute("SELECT 1 FROM revisions WHERE request = ?", [request]).fetchone() is not None


def update_state(db: sqlite3.Connection, venue_id: str) -> None:
    """Bring the `label_states` table up to date for one venue."""
    db.execute("DELETE FROM label_states WHERE venue_id = ?", [venue_id])
    latest = label_state(db, venue_id)
    if latest.state:
        current = latest.current
        where = (
            (current.id, *map(float, geo.centres(current.label.venue))) if current else (None,) * 3
        )
        db.execute(
            """INSERT INTO label_states (venue_id, state, revision_id, lat, lon)
            VALUES (?, ?, ?, ?, ?)""",
            [venue_id, latest.state, *where],
        )


def current_labels(store: Store, venue_ids: list[str] | None = None) -> gpd.GeoDataFrame:
    """The labels that count, indexed and sorted by venue id, with shapes `venue` and `block`."""
    return _read_labels(store, "id = revision_id", venue_ids)


def labels_without_block(store: Store) -> gpd.GeoDataFrame:
    """The imported venue shapes and points that wait for a block, like `current_labels`.

    Their `block` is None. They can judge a pin's distance, but not its side of the street.
    """
    latest = f"""SELECT max(id) FROM revisions
        WHERE venue_id = s.venue_id AND action = 'begin' AND {IS_LIVE}"""
    is_waiting = f"state = 'incomplete' AND id = ({latest}) AND venue_shape NOT NULL"
    return _read_labels(store, is_waiting, None)


def retracted_labels(store: Store, venue_ids: list[str] | None = None) -> gpd.GeoDataFrame:
    """The labels that were returned or withdrawn and are not redrawn yet, like `current_labels`.

    Each has the revision that it was `retracted_by`.
    """
    latest = (
        f"SELECT max(id) FROM revisions WHERE venue_id = s.venue_id AND {IS_LIVE} AND action IN"
    )
    is_retracted = f"revision_id IS NULL AND id = ({latest} ('label', 'approve'))"
    retracted_by = f", ({latest} ('return', 'withdraw')) AS retracted_by"
    return _read_labels(store, is_retracted, venue_ids, retracted_by)


def called_closed(store: Store, venue_ids: list[str] | None = None) -> pd.Index:
    """The venues that an annotator called closed, and that nobody has labelled since."""
    is_wanted, parameters = sql_one_of("venue_id", venue_ids)
    closed = store.query(
        f"""SELECT DISTINCT venue_id FROM revisions AS skip
        WHERE action IN ('skip', 'report') AND note = 'closed' AND {is_wanted} AND NOT EXISTS (
            SELECT 1 FROM revisions WHERE venue_id = skip.venue_id AND id > skip.id
            AND action IN ('label', 'approve') AND {IS_LIVE}
        )""",
        parameters,
    )
    return pd.Index(closed.venue_id, dtype="str")


def without_venue_data(store: Store, venue_ids: list[str]) -> list[str]:
    """Those of these ids that no venue file and no check-in has."""
    is_wanted, parameters = sql_one_of("venue_id", venue_ids)
    query = f"SELECT venue_id FROM venues WHERE {is_wanted} AND (listed OR checkins > 0)"
    known = set(store.query(query, parameters).venue_id)
    return [venue_id for venue_id in venue_ids if venue_id not in known]


def last_revision(db: sqlite3.Connection) -> int:
    """The id of the newest revision, or 0."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM revisions").fetchone()[0])


def revised_since(db: sqlite3.Connection, revision_id: int) -> list[str]:
    """The venues that have a newer revision than this one."""
    found = db.execute("SELECT DISTINCT venue_id FROM revisions WHERE id > ?", [revision_id])
    return [venue_id for (venue_id,) in found]


def update_states_of_import(db: sqlite3.Connection, import_id: int) -> None:
    """Bring the venues that an import labelled up to date, after it has been taken back."""
    affected = db.execute("SELECT venue_id FROM revisions WHERE import_id = ?", [import_id])
    for (venue_id,) in affected.fetchall():
        update_state(db, venue_id)


def venues_in_state(store: Store, state: State) -> list[str]:
    """The venues whose label is in this state, the one with the oldest label first."""
    query = "SELECT venue_id FROM label_states WHERE state = ? ORDER BY revision_id"
    return list(store.query(query, [state]).venue_id)


def count_states(store: Store) -> pd.Series:
    """The number of venues in each state that has any."""
    query = "SELECT state, count(*) AS venues FROM label_states GROUP BY 1"
    return store.query(query).set_index("state").venues


def count_labels_by(store: Store, by: Literal["category", "country"]) -> pd.Series:
    query = f"""SELECT coalesce({by}, 'unknown') AS value, count(revision_id) AS labels
        FROM label_states CROSS JOIN venues USING (venue_id) GROUP BY 1"""
    return store.query(query).set_index("value").labels


def made_in_the_app(store: Store) -> pd.DataFrame:
    """The `author`, `venue_id`, `action`, `at` and `seconds` of each revision but the imported."""
    return store.query(
        """SELECT author, venue_id, action, at, seconds FROM revisions
        WHERE import_id IS NULL ORDER BY id"""
    )


def skips(store: Store) -> pd.DataFrame:
    """The venues that are skipped, and the labelled ones that somebody has asked to skip."""
    return store.query(
        """SELECT s.venue_id, name, note AS reason, author AS skipped_by, at AS skipped_at,
            iif(state = 'skipped', 'skipped', 'waits for a reviewer') AS status
        FROM label_states s CROSS JOIN revisions ON id = (
            SELECT max(id) FROM revisions WHERE venue_id = s.venue_id
            AND action IN ('skip', 'report', 'approve', 'withdraw')
        ) CROSS JOIN venues v ON v.venue_id = s.venue_id
        WHERE (state, action) IN (VALUES ('skipped', 'skip'), ('disputed', 'report'))
        ORDER BY s.venue_id"""
    )


def second_opinion_pairs(store: Store) -> pd.DataFrame:
    """Each second opinion (`b`) with the label that it was given on (`a`), the newest first.

    Where somebody redrew their opinion, only the last one is given.
    """
    return store.query(
        """SELECT b.venue_id, a.author AS first, b.author AS second, b.action = 'agree' AS agrees,
            a.venue_shape AS a_venue, b.venue_shape AS b_venue,
            a.block_shape AS a_block, b.block_shape AS b_block
        FROM revisions b JOIN revisions a ON a.id = (
            SELECT max(id) FROM revisions
            WHERE venue_id = b.venue_id AND id < b.id AND action IN ('label', 'approve')
        ) WHERE b.id IN (
            SELECT max(id) FROM revisions WHERE action IN ('agree', 'dispute')
            GROUP BY venue_id, author
        ) ORDER BY b.id DESC"""
    )


def blocks_near(store: Store, bounds: geo.Bounds, except_venue: str) -> Shapes:
    """The distinct blocks of the labelled venues in an area, the latest first."""
    west, south, east, north = bounds
    found = store.query(
        """SELECT block_shape FROM label_states JOIN revisions ON id = revision_id
        WHERE lat BETWEEN ? AND ? AND lon BETWEEN ? AND ? AND label_states.venue_id <> ?
        GROUP BY block_shape ORDER BY max(id) DESC""",
        [south, north, west, east, except_venue],
    )
    blocks: Shapes = shapely.from_wkb(found.block_shape.tolist())
    return blocks


def venue_positions(store: Store, bounds: geo.Bounds) -> pd.DataFrame:
    """The `lat` and `lon` of the venues in an area: by their label, else their check-ins or pin."""
    west, south, east, north = bounds
    found = store.query(
        f"""SELECT venue_id, lat, lon FROM label_states
        WHERE lat BETWEEN ? AND ? AND lon BETWEEN ? AND ?
        UNION SELECT venue_id, coalesce(centre_lat, lat), coalesce(centre_lon, lon) FROM venues v
        WHERE {within(bounds)} AND NOT EXISTS (
            SELECT 1 FROM label_states WHERE venue_id = v.venue_id AND revision_id
        )""",
        [south, north, west, east],
    )
    return found.set_index("venue_id")


def named_venues(store: Store, bounds: geo.Bounds, except_venue: str | None) -> pd.DataFrame:
    """The `name`, `lat` and `lon` of the venues in an area, the busiest first.

    The positions are pins or check-ins. Labels are not used, as they may have to stay hidden.
    """
    return store.query(
        f"""SELECT name, coalesce(lat, centre_lat) AS lat, coalesce(lon, centre_lon) AS lon
        FROM venues v WHERE {within(bounds)} AND name NOT NULL AND NOT closed AND venue_id IS NOT ?
        ORDER BY checkins DESC LIMIT 1000""",
        [except_venue],
    )


def _read_labels(
    store: Store, is_the_label: str, venue_ids: list[str] | None, more_columns: str = ""
) -> gpd.GeoDataFrame:
    import geopandas as gpd  # slow to load, and a method's own pins need no labels

    is_wanted, parameters = sql_one_of("s.venue_id", venue_ids)
    labels = store.query(
        f"""SELECT s.venue_id, venue_shape AS venue, block_shape AS block, id AS revision,
            author, at, venue_source, block_source, picked, seconds {more_columns}
        FROM label_states s CROSS JOIN revisions ON {is_the_label} WHERE {is_wanted}""",
        parameters,
    )
    for role in ("venue", "block"):
        labels[role] = gpd.GeoSeries.from_wkb(labels[role], crs=geo.WGS84)
    labels = (
        labels.astype({"venue_id": "str", "revision": "int64"}).set_index("venue_id").sort_index()
    )
    return gpd.GeoDataFrame(labels, geometry="venue")


def _revision(row: sqlite3.Row) -> Revision:
    shapes = shapely.from_wkb([row["venue_shape"], row["block_shape"]])
    label = Label(shapes[0], shapes[1], row["venue_source"], row["block_source"])
    names = ("venue_id", "action", "author", "picked", "note", "seconds", "at", "id")
    return Revision(label=label, **{name: row[name] for name in names})
