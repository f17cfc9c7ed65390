"""What a workspace holds, in a few figures. It only reads, and needs nothing but SQLite."""

from workbench.storage import imports
from workbench.storage.store import Store

SIMULATED = "simulated"
"""The name of the fact that marks a demo workspace. Its value is the note for its reports."""


def counts(store: Store) -> dict[str, int]:
    """How many venues, check-ins, labels and map shapes there are, and any further evidence."""
    rows = imports.row_counts(store)
    optional = {"addresses": rows["addresses"], "providers' pins": rows["pins"]}
    return {
        "venues": count_venues(store),
        "check-ins": rows["checkins"],
        "labels": len(current_revisions(store)),
        "streets": rows["streets"],
        "buildings": rows["buildings"],
    } | {name: count for name, count in optional.items() if count}


def count_venues(store: Store) -> int:
    with store.read() as db:
        return int(db.execute("SELECT count(*) FROM venues").fetchone()[0])


def current_revisions(store: Store) -> list[int]:
    """The id of each label that counts."""
    with store.read() as db:
        found = db.execute("SELECT revision_id FROM label_states WHERE revision_id NOT NULL")
        return [revision_id for (revision_id,) in found]


def data_caveats(store: Store) -> list[str]:
    """What must be said wherever this workspace's figures appear."""
    return list(filter(None, [store.fact(SIMULATED)]))
