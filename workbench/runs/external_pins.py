"""Scoring pins that came from elsewhere, such as a geocoder."""

from pathlib import Path

import pandas as pd

from workbench.evaluation.report import Figures, Report, fair_sample
from workbench.evaluation.rule import score
from workbench.evaluation.splits import find_groups
from workbench.files.reading.formats import open_without_workspace
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.positions import refuse_if_swapped
from workbench.files.reading.rows import Rows, parse_rows
from workbench.files.reading.table import UnreadableError
from workbench.pins.batch import GroundTruth
from workbench.runs.run import Run, find_run
from workbench.storage import own_output
from workbench.storage.store import Store
from workbench.storage.venue_imports import blank_bad_pins
from workbench.storage.venue_pins import is_same_pin


def evaluate_file(
    store: Store, truth: GroundTruth, path: Path, options: ReadOptions, notes: list[str]
) -> Report:
    """Score a file's pins. A labelled venue that the file has no pin for keeps its before pin.

    Pins that this workspace wrote have seen the labels, so the held-out ones stand in for them.
    """
    labels, radius_m = truth.labels.loc[fair_sample(truth.labels)], truth.batch.settings.radius_m
    before, groups = truth.batch.before.loc[labels.index], find_groups(labels.block)
    with open_without_workspace(path, "venues", options) as (work, table):
        pins = _read_pins(parse_rows(work, table, "venues", options), labels.index)
        refuse_if_swapped(pins.lat, pins.lon, before)

    if source := _find_source(store, pins, before):
        run, method, is_own = source
        held_out = run.held_out(method)[["lat", "lon"]]
        pins = pins.mask(is_own | pins.lat.isna(), held_out, axis="index")
        labels = labels.loc[labels.index.intersection(held_out.index)]
        pins, before = pins.loc[labels.index], before.loc[labels.index]
        note = (
            f"{path.name} is this workspace's own output, which has seen the labels, so its own "
            f"figures are no measure of accuracy. These are for the held-out pins ({method}) of "
            f"run {run.id} instead."
        )
        notes = [*notes, note]
    else:
        notes = [*notes, *_notes_on(path, pins, table.columns)]
    scored = {"before": before, "pins": pins}
    return Report(
        scope=f"{len(labels):,} labelled venues",
        radius_m=radius_m,
        methods={
            name: Figures.of(score(labels, before, p, radius_m), groups)
            for name, p in scored.items()
        },
        notes=notes,
    )


def _find_source(
    store: Store, pins: pd.DataFrame, before: pd.DataFrame
) -> tuple[Run, str, pd.Series] | None:
    """The run and method that wrote most of the pins that moved, and which pins it wrote.

    A good geocoder lands on a few of our pins by chance, but not on most.
    """
    has_moved = pins.lat.notna() & ~is_same_pin(pins, before)
    source, most = None, has_moved.sum() // 2 + 1
    for output in own_output.outputs(store):
        is_own = pd.Series(pins.index.isin(output.matches(pins).index), pins.index)
        if (count := (is_own & has_moved).sum()) >= most:
            source, most = (find_run(store, output.run), output.method, is_own), count
    return source


def _notes_on(path: Path, pins: pd.DataFrame, columns: list[str]) -> list[str]:
    notes = []
    if missing := pins.lat.isna().sum():
        notes.append(
            f"{path.name} has no pin for {missing:,} of them; those keep their before pin."
        )
    if own_output.has_export_columns(columns):
        notes.append(
            "These pins come from `apply`. If their workspace had the same labels, their figures "
            "are no measure of accuracy: its `report` has the held-out ones."
        )
    return notes


def _read_pins(rows: Rows, venue_ids: pd.Index) -> pd.DataFrame:
    if not rows.columns.keys() & {"lat", "geometry"}:
        raise UnreadableError("no columns for lat and lon. Name them with --column lat=NAME.")
    blank_bad_pins(rows)
    pins = rows.usable("venue_id, lat, lon").dropna().drop_duplicates().set_index("venue_id")
    pins = pins[pins.index.isin(venue_ids)]
    if pins.empty:
        raise UnreadableError("it has no pin for any labelled venue. Are the venue ids the same?")
    if pins.index.has_duplicates:
        raise UnreadableError(f"venue {pins.index[pins.index.duplicated()][0]!r} has two pins.")
    return pins.reindex(venue_ids)
