"""Which run `apply` uses, and what people have said about the runs."""

import hashlib

import pandas as pd

from workbench.data import venues
from workbench.data.store import Store, now
from workbench.errors import WorkbenchError
from workbench.pins.runs import Run, find_run, list_runs

_STANDING = "SELECT id, run FROM promotions WHERE rolled_back_at IS NULL ORDER BY id DESC"


def run_in_use(store: Store) -> Run:
    """The promoted run. Until one is promoted, the latest that did not miss its targets."""
    if len(promoted := store.query(_STANDING)):
        return find_run(store, promoted.run[0])
    latest = find_run(store, None)
    if passed := next((r for r in reversed(list_runs(store)) if not r.record.missed_targets), None):
        return passed
    raise WorkbenchError(f"Every run missed its targets. To use one anyway: promote {latest.id}")


def promote(store: Store, run: Run, author: str) -> None:
    with store.write() as db:
        db.execute("INSERT INTO promotions VALUES (NULL, ?, ?, ?, NULL)", [run.id, author, now()])


def roll_back(store: Store, author: str) -> Run:
    """Go back to the run that was promoted before, or else to the one trained before."""
    current, promoted = run_in_use(store), store.query(_STANDING)
    earlier = [
        r for r in list_runs(store) if int(r.id) < int(current.id) and not r.record.missed_targets
    ]
    if len(promoted) < 2 and not earlier:
        raise WorkbenchError(f"There is no run to go back to from run {current.id}.")
    with store.write() as db:
        db.executemany(
            "UPDATE promotions SET rolled_back_at = ? WHERE id = ?",
            [(now(), n) for n in promoted.id[:1]],
        )
    if len(promoted) < 2:
        promote(store, earlier[-1], author)
    return run_in_use(store)


def set_note(store: Store, run: Run, note: str) -> None:
    with store.write() as db:
        db.execute("INSERT OR REPLACE INTO run_notes VALUES (?, ?)", [run.id, note])


def run_table(store: Store) -> pd.DataFrame:
    """A row per run, the newest first."""
    runs = list_runs(store)
    notes = store.query("SELECT * FROM run_notes").set_index("run").note
    has_one_in_use = len(store.query(_STANDING)) or any(not r.record.missed_targets for r in runs)
    in_use = run_in_use(store).id if has_one_in_use else None
    current = fingerprints(store)
    rows = {
        run.id: {
            "in_use": run.id == in_use,
            "at": run.record.at,
            "author": run.record.author,
            "method": run.record.choices.default,
            **run.record.report.methods["shipped"].model_dump(
                include={"venues", "accuracy", "better", "worse"}
            ),
            "missed_targets": bool(run.record.missed_targets),
            "changed_since": " and ".join(changed_since(run, current)),
            "note": notes.get(run.id, ""),
        }
        for run in reversed(runs)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("run")


def fingerprints(store: Store) -> dict[str, str]:
    counting = store.query("SELECT revision_id FROM standings WHERE revision_id IS NOT NULL")
    return {
        "check-ins": venues.snapshot(store, []).source.fingerprint,
        "labels": labels_fingerprint(counting.revision_id),
    }


def labels_fingerprint(revision_ids: pd.Series) -> str:
    return hashlib.sha256(str(sorted(revision_ids.tolist())).encode()).hexdigest()


def changed_since(run: Run, current: dict[str, str]) -> list[str]:
    then = {"check-ins": run.record.checkins_fingerprint, "labels": run.record.labels_fingerprint}
    return [what for what in then if then[what] != current[what]]
