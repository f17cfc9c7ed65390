"""Which run `apply` uses, and what people have said about the runs."""

import hashlib
import json
import sqlite3
from typing import Any

from workbench.errors import WorkbenchError
from workbench.runs.run import Run, find_run, list_runs
from workbench.storage import holdings, imports
from workbench.storage.store import Store, now

_IMPORTED_MODEL = "imported model"


def run_in_use(store: Store) -> Run:
    """The promoted run. Until one is promoted, the latest that did not miss its targets."""
    with store.read() as db:
        in_use = _in_use(store, db)
    if in_use is None:
        latest = find_run(store, None)
        raise WorkbenchError(
            f"Every run missed its targets. To use one anyway: promote {latest.id}"
        )
    return find_run(store, in_use)


def import_model(store: Store, weights: str) -> None:
    """Put a model from elsewhere in use, until a run is trained or promoted."""
    latest = max((int(run.id) for run in list_runs(store)), default=0)
    store.set_fact(_IMPORTED_MODEL, json.dumps({"weights": weights, "after_run": latest}))


def imported_model(store: Store) -> str:
    """The weights of the model that was imported last, as JSON."""
    return str(json.loads(store.fact(_IMPORTED_MODEL) or "{}")["weights"])


def uses_imported_model(store: Store) -> bool:
    after_run = json.loads(store.fact(_IMPORTED_MODEL) or "{}").get("after_run")
    return after_run is not None and all(int(run) <= after_run for run in _passing_runs(store))


def _retire_imported_model(store: Store) -> None:
    if store.fact(_IMPORTED_MODEL):
        store.set_fact(_IMPORTED_MODEL, json.dumps({"weights": imported_model(store)}))


def promote(store: Store, run: Run, author: str) -> None:
    _retire_imported_model(store)
    with store.write() as db:
        _add_promotion(db, run.id, author, replaced_run=_in_use(store, db))


def roll_back(store: Store, author: str) -> Run | None:
    """Go back to the run that was in use before this model, or else to the one trained before it.

    Before an imported model there may have been no run, but the built-in model.
    """
    if uses_imported_model(store):
        earlier_run = run_in_use(store) if list_runs(store) else None
        _retire_imported_model(store)
        return earlier_run
    current = run_in_use(store).id
    with store.write() as db:
        promotions = _standing_promotions(db)
        earlier = [None, *(run for run in _passing_runs(store) if int(run) < int(current))][-1]
        while promotions and promotions[-1]["run"] == current:
            undone = promotions.pop()
            db.execute(
                "UPDATE promotions SET rolled_back_at = ? WHERE id = ?", [now(), undone["id"]]
            )
            if undone["replaced_run"] not in (None, current):
                earlier = undone["replaced_run"]
        earlier = promotions[-1]["run"] if promotions else earlier
        if earlier is None:
            raise WorkbenchError(f"There is no run to go back to from run {current}.")
        if earlier != _in_use(store, db):
            _add_promotion(db, earlier, author, replaced_run=None)
    return run_in_use(store)


def set_note(store: Store, run: Run, note: str) -> None:
    with store.write() as db:
        db.execute("INSERT OR REPLACE INTO run_notes (run, note) VALUES (?, ?)", [run.id, note])


def run_rows(store: Store) -> list[dict[str, Any]]:
    """A row per run, the newest first."""
    with store.read() as db:
        notes, in_use = dict(db.execute("SELECT run, note FROM run_notes")), _in_use(store, db)
    in_use = None if uses_imported_model(store) else in_use
    current = fingerprints(store)
    return [
        {
            "run": run.id,
            "in_use": run.id == in_use,
            "at": run.record.at,
            "author": run.record.author,
            "method": run.record.choices.default,
            **run.record.report.methods["shipped"].model_dump(
                include={"venues", "accuracy", "better", "worse"}
            ),
            "settings": _unusual_settings(run),
            "missed_targets": bool(run.record.missed_targets),
            "changed_since": " and ".join(changed_since(run, current)),
            "note": notes.get(run.id, ""),
        }
        for run in reversed(list_runs(store))
    ]


def fingerprints(store: Store) -> dict[str, str]:
    """Digests that change whenever the check-ins or the labels do."""
    return {
        "check-ins": imports.fingerprint(imports.stored_files(store, "checkins")),
        "labels": labels_fingerprint(holdings.current_revisions(store)),
    }


def labels_fingerprint(revision_ids: list[int]) -> str:
    return hashlib.sha256(str(sorted(revision_ids)).encode()).hexdigest()


def changed_since(run: Run, current: dict[str, str]) -> list[str]:
    """The kinds of data whose `fingerprints` are no longer the run's."""
    then = {"check-ins": run.record.checkins_fingerprint, "labels": run.record.labels_fingerprint}
    return [what for what in then if then[what] != current[what]]


def _unusual_settings(run: Run) -> str:
    """The run's settings that are not the defaults, as they would stand in settings.toml."""
    unusual = run.record.settings.model_dump(mode="json", exclude_defaults=True)
    return ", ".join(f"{name} = {json.dumps(value)}" for name, value in unusual.items())


def _in_use(store: Store, db: sqlite3.Connection) -> str | None:
    if promotions := _standing_promotions(db):
        return str(promotions[-1]["run"])
    return next((r.id for r in reversed(list_runs(store)) if not r.record.missed_targets), None)


def _passing_runs(store: Store) -> list[str]:
    return [run.id for run in list_runs(store) if not run.record.missed_targets]


def _standing_promotions(db: sqlite3.Connection) -> list[sqlite3.Row]:
    return db.execute(
        "SELECT * FROM promotions WHERE rolled_back_at IS NULL ORDER BY id"
    ).fetchall()


def _add_promotion(db: sqlite3.Connection, run: str, author: str, replaced_run: str | None) -> None:
    db.execute(
        "INSERT INTO promotions (run, author, at, replaced_run) VALUES (?, ?, ?, ?)",
        [run, author, now(), replaced_run],
    )
