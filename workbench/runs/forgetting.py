"""Removing what runs have derived from one person's check-ins."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from workbench.files.atomic import atomic_write
from workbench.pins.few_people import MIN_USERS, rests_on_few_people
from workbench.runs.run import BEFORE_FILE, METHODS_FOLDER, RANKER_FILE, SCORED_FILE, Run, list_runs
from workbench.storage import venues
from workbench.storage.own_output import IsPersonal
from workbench.storage.store import Store
from workbench.storage.venue_pins import is_same_pin


def personal_pins(store: Store, venue_ids: list[str]) -> IsPersonal:
    """A test for the pins of these venues that will rest on too few people once one has gone.

    Make it while the person's check-ins are still there. Only an imported pin itself is exempt.
    """
    visited = venues.snapshot(store, venue_ids)
    checkins = visited.checkins()

    def is_personal(pins: pd.DataFrame) -> pd.Series:
        rows = visited.venues.index.get_indexer(pins.index)
        personal, theirs = pd.Series(False, pins.index), pins[rows >= 0]
        if len(theirs):
            is_few = rests_on_few_people(checkins.take(rows[rows >= 0]), theirs, MIN_USERS + 1)
            is_imported = is_same_pin(theirs, visited.venues.loc[theirs.index], within_m=0)
            personal[rows >= 0] = is_few & ~is_imported.to_numpy()
        return personal

    return is_personal


def forget_in_runs(store: Store, venue_ids: list[str], is_personal: IsPersonal) -> None:
    """Blank the personal pins of every run, and drop the models that learned from these venues.

    Verdicts stay, and so does every report. The methods are refitted when they are next needed.
    """
    for run in list_runs(store):
        _rewrite(run.folder / BEFORE_FILE, partial(_impersonal_before_pins, run, is_personal))
        if run.labels.index.isin(venue_ids).any():
            methods = run.folder / METHODS_FOLDER
            for model_file in [methods / RANKER_FILE, *methods.glob("*.skops")]:
                model_file.unlink(missing_ok=True)
            for table_file in methods.glob("*.parquet"):
                _rewrite(table_file, lambda rows: rows[~rows.index.isin(venue_ids)])
            _rewrite(run.folder / SCORED_FILE, partial(_blank_personal_pins, is_personal))


def _impersonal_before_pins(run: Run, is_personal: IsPersonal, pins: pd.DataFrame) -> pd.DataFrame:
    pins = pins[pins.index.isin(run.labels.index)]  # a run of format 1 has every venue's
    return pins[~is_personal(pins.assign(lat=pins.before_lat, lon=pins.before_lon))]


def _blank_personal_pins(is_personal: IsPersonal, pins: pd.DataFrame) -> pd.DataFrame:
    personal = is_personal(pins)
    return pins.assign(lat=pins.lat.mask(personal), lon=pins.lon.mask(personal))


def _rewrite(file: Path, change: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
    table = change(pd.read_parquet(file))
    with atomic_write(file) as draft:
        table.to_parquet(draft)
