"""Unsaved work: one draft per person and venue, rewritten on every edit."""

import json
import sqlite3
from dataclasses import dataclass, field
from typing import Any

import shapely

from workbench.labeling.assignments import Task
from workbench.labeling.label import Label
from workbench.storage.store import now


@dataclass(frozen=True)
class Draft:
    venue_id: str
    label: Label = field(default_factory=Label)
    task: Task = "searched"
    """Why the person has the venue. It only informs: saving goes by the stored assignment."""
    seen: int | None = None
    """The venue's latest revision when the work began. None stands for the present one."""
    seconds: float = 0
    sketch: dict[str, Any] | None = None
    """An outline that is not closed yet, as the map describes it."""


def read(db: sqlite3.Connection, venue_id: str, author: str) -> Draft | None:
    row = db.execute(
        "SELECT body FROM drafts WHERE author = ? AND venue_id = ?", [author, venue_id]
    ).fetchone()
    if row is None:
        return None
    body = json.loads(row[0])
    shapes = shapely.from_wkb(body.pop("shapes"))
    return Draft(venue_id, Label(shapes[0], shapes[1], *body.pop("sources")), **body)


def keep(db: sqlite3.Connection, draft: Draft, author: str) -> None:
    label = draft.label
    body = {
        "shapes": shapely.to_wkb([label.venue, label.block], hex=True).tolist(),
        "sources": [label.venue_source, label.block_source],
        **{name: getattr(draft, name) for name in ("seen", "seconds", "sketch")},
    }
    db.execute(
        "INSERT OR REPLACE INTO drafts (venue_id, author, body, at) VALUES (?, ?, ?, ?)",
        [draft.venue_id, author, json.dumps(body), now()],
    )


def discard(db: sqlite3.Connection, venue_id: str, author: str) -> None:
    db.execute("DELETE FROM drafts WHERE author = ? AND venue_id = ?", [author, venue_id])
