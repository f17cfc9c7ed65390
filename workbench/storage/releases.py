"""Stored releases: a row in the database, and a file of pins that never changes."""

import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.atomic import atomic_write
from workbench.files.chunks import Chunks, ParquetChunks, small_database
from workbench.files.writing import write_parquet
from workbench.storage.store import Store


@dataclass(frozen=True)
class Release:
    """The pins that shipped at one time, frozen and numbered."""

    number: int
    run: str | None
    """The run whose model proposed the pins."""
    author: str
    at: str
    note: str
    last_import: int
    """The number of the newest import at the time."""
    venues: int
    changed: int
    """How many pins differ from the live pins of the time. They are the release's delta."""
    held: int
    """How many moves were held for review, and so did not ship."""

    def __str__(self) -> str:
        return (
            f"Release {self.number}: {self.changed:,} of {self.venues:,} pins changed. "
            f"Moves held for review, which did not ship: {self.held:,}."
        )


def last_release(db: sqlite3.Connection) -> int:
    """The number of the newest release, or 0."""
    return int(db.execute("SELECT coalesce(max(number), 0) FROM releases").fetchone()[0])


def all_releases(store: Store) -> list[Release]:
    """Every release, oldest first."""
    with store.read() as db:
        return [Release(**row) for row in db.execute("SELECT * FROM releases ORDER BY number")]


def latest(store: Store) -> Release | None:
    return next(reversed(all_releases(store)), None)


def find(store: Store, number: int) -> Release:
    known = {release.number: release for release in all_releases(store)}
    if number not in known:
        others = f"The latest is {max(known)}." if known else "Nothing has been released yet."
        raise WorkbenchError(f"There is no release {number}. {others}")
    return known[number]


def read(
    store: Store,
    number: int,
    columns: list[str] | None = None,
    venue_ids: Iterable[str] | None = None,
) -> pd.DataFrame:
    """A release's pins, indexed and sorted by venue id."""
    # Arrow cannot type an empty list, and no venue has the empty id.
    wanted = None if venue_ids is None else [("venue_id", "in", ["", *venue_ids])]
    return pd.read_parquet(_file(store, number), columns=columns, filters=wanted)


def in_chunks(store: Store, number: int) -> Chunks:
    """The same, for a release of any size."""
    return ParquetChunks([_file(store, number)])


def pins_missing_from(store: Store, number: int, files: list[Path]) -> pd.DataFrame:
    """A release's `lat` and `lon` of the venues that are in none of some Parquet files."""
    with small_database() as work:
        missing = work.sql(
            f"""SELECT venue_id, lat, lon FROM {duck.parquet([_file(store, number)])} AS released
            ANTI JOIN {duck.parquet(files)} AS others USING (venue_id) WHERE lat IS NOT NULL"""
        )
        return missing.df().astype({"venue_id": "str"}).set_index("venue_id")


def add(store: Store, release: Release, pins: Chunks) -> None:
    """Store a release. The file of one that was killed before its row was written is replaced."""
    file = _file(store, release.number)
    file.parent.mkdir(exist_ok=True)
    with atomic_write(file) as draft:
        write_parquet(pins, draft, index=True)
    row = asdict(release)
    with store.write() as db:
        values = ", ".join(f":{name}" for name in row)
        db.execute(f"INSERT INTO releases ({', '.join(row)}) VALUES ({values})", row)


def _file(store: Store, number: int) -> Path:
    return store.root / "releases" / f"{number}.parquet"
