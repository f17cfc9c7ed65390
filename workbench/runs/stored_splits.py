"""The split that each labelled venue has joined, which it stays in from run to run."""

import sqlite3

import pandas as pd

from workbench.storage.store import Store


def stored_splits(store: Store) -> dict[str, str]:
    with store.read() as db:
        return dict(db.execute("SELECT venue_id, split FROM splits"))


def store_splits(db: sqlite3.Connection, splits: pd.Series) -> None:
    db.executemany("INSERT OR REPLACE INTO splits (venue_id, split) VALUES (?, ?)", splits.items())
