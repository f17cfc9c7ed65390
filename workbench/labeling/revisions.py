"""Append-only revisions, and the rule that says which label of a venue counts.

The rule: the latest label that was saved, imported or approved counts, unless it was returned or
withdrawn afterwards. A second opinion, a skip or a lone shape never counts, and never unseats a
label that does. Revisions from an import that was taken back are passed over.
"""

import sqlite3
from dataclasses import dataclass, field
from typing import Literal

import geopandas as gpd
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Shapes
from workbench.labeling.label import Label
from workbench.storage.store import Store, now, sql_one_of
from workbench.storage.venues import within

RevisionAction = Literal[
    "label", "begin", "agree", "dispute", "approve", "return", "withdraw", "skip"
]
"""`begin` brings one shape of the two; `agree` and `dispute` are second opinions."""
State = Literal[
    "labelled", "agreed", "disputed", "approved", "incomplete", "returned", "withdrawn", "skipped"
]
Picked = Literal["random", "filtered", "searched", "uncertain", "imported", "targeted"]
"""How a venue came to be labelled. Only a random pick is a fair sample of all venues."""

_STATE_AFTER: dict[RevisionAction, State] = {
    "label": "labelled",
    "begin": "incomplete",
    "agree": "agreed",
    "dispute": "disputed",
    "approve": "approved",
    "return": "returned",
    "withdraw": "withdrawn",
    "skip": "skipped",
}
IS_LIVE = "coalesce(import_id, 0) NOT IN (SELECT id FROM imports WHERE taken_back_at IS NOT NULL)"


@dataclass(frozen=True)
class Revision:
    venue_id: str
    action: RevisionAction
    author: str
    label: Label = field(default_factory=Label)
    picked: Picked | None = None
    note: str = ""
    seconds: float | None = None
    at: str = field(default_factory=now)
    id: int = 0
    """Given when it is stored."""

    @property
    def has_shapes(self) -> bool:
        return self.label.venue is not None or self.label.block is not None


@dataclass(frozen=True)
class LabelState:
    """What a venue's revisions add up to."""

    history: tuple[Revision, ...] = ()
    state: State | None = None
    current: Revision | None = None
    second_opinion: Revision | None = None
    """On the label that counts."""

    @property
    def latest_id(self) -> int:
        return self.history[-1].id if self.history else 0

    @property
    def to_edit(self) -> Revision | None:
        """The shapes to go on from: those that count, or those that were returned or begun."""
        if self.state in ("returned", "incomplete"):
            drawing = ("label", "approve", "begin")
            return next(r for r in reversed(self.history) if r.action in drawing)
        return self.current


def label_state(db: sqlite3.Connection, venue_id: str) -> LabelState:
    rows = db.execute(
        f"SELECT * FROM revisions WHERE venue_id = ? AND {IS_LIVE} ORDER BY id", [venue_id]
    )
    history = tuple(map(_revision, rows))
    state, current, second_opinion = None, None, None
    for revision in history:
        match revision.action:
            case "label" if state == "disputed":
                current = revision
                continue  # only a reviewer settles a dispute
            case "label" | "approve":
                current, second_opinion = revision, None
            case "agree" | "dispute" if current:
                second_opinion = revision
            case "return" | "withdraw" if current:
                current, second_opinion = None, None
            case "begin" | "skip" if not current:
                pass
            case _:
                continue
        state = _STATE_AFTER[revision.action]
    return LabelState(history, state, current, second_opinion)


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
    """The venues that an annotator skipped as closed, and that nobody has labelled since."""
    is_wanted, parameters = sql_one_of("venue_id", venue_ids)
    closed = store.query(
        f"""SELECT DISTINCT venue_id FROM revisions AS skip
        WHERE action = 'skip' AND note = 'closed' AND {is_wanted} AND NOT EXISTS (
            SELECT 1 FROM revisions WHERE venue_id = skip.venue_id AND id > skip.id
            AND action IN ('label', 'approve') AND {IS_LIVE}
        )""",
        parameters,
    )
    return pd.Index(closed.venue_id, dtype="str")


def last_revision(db: sqlite3.Connection) -> int:
    """The id of the newest revision, or 0."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM revisions").fetchone()[0])


def revised_since(db: sqlite3.Connection, revision_id: int) -> list[str]:
    """The venues that have a newer revision than this one."""
    found = db.execute("SELECT DISTINCT venue_id FROM revisions WHERE id > ?", [revision_id])
    return [venue_id for (venue_id,) in found]


def current_revisions(store: Store) -> pd.Series:
    """The id of each label that counts."""
    return store.query(
        "SELECT revision_id FROM label_states WHERE revision_id NOT NULL"
    ).revision_id


def update_states_of_import(db: sqlite3.Connection, import_id: int) -> None:
    """Bring the venues that an import labelled up to date, after it has been taken back."""
    affected = db.execute("SELECT venue_id FROM revisions WHERE import_id = ?", [import_id])
    for (venue_id,) in affected.fetchall():
        update_state(db, venue_id)


def disputed_venues(store: Store) -> list[str]:
    query = "SELECT venue_id FROM label_states WHERE state = 'disputed' ORDER BY revision_id"
    return list(store.query(query).venue_id)


def count_states(store: Store) -> pd.Series:
    """The number of venues in each state that has any."""
    query = "SELECT state, count(*) AS venues FROM label_states GROUP BY 1"
    return store.query(query).set_index("state").venues


def count_labels_by(store: Store, by: Literal["category", "country"]) -> pd.Series:
    query = f"""SELECT coalesce({by}, 'unknown') AS value, count(revision_id) AS labels
        FROM label_states CROSS JOIN venues USING (venue_id) GROUP BY 1"""
    return store.query(query).set_index("value").labels


def made_in_the_app(store: Store) -> pd.DataFrame:
    """The `author`, `venue_id`, `action` and `seconds` of every revision that was not imported."""
    return store.query(
        "SELECT author, venue_id, action, seconds FROM revisions WHERE import_id IS NULL"
    )


def second_opinion_pairs(store: Store) -> pd.DataFrame:
    """Each second opinion (`b`) with the label that it was given on (`a`), the newest first."""
    return store.query(
        """SELECT b.venue_id, a.author AS first, b.author AS second, b.action = 'agree' AS agrees,
            a.venue_shape AS a_venue, b.venue_shape AS b_venue,
            a.block_shape AS a_block, b.block_shape AS b_block
        FROM revisions b JOIN revisions a ON a.id = (
            SELECT max(id) FROM revisions
            WHERE venue_id = b.venue_id AND id < b.id AND action = 'label'
        ) WHERE b.action IN ('agree', 'dispute') ORDER BY b.id DESC"""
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


def _read_labels(
    store: Store, is_the_label: str, venue_ids: list[str] | None, more_columns: str = ""
) -> gpd.GeoDataFrame:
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
