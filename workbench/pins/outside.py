"""Scoring pins that came from elsewhere, such as a geocoder."""

from pathlib import Path

import pandas as pd

from workbench.data.reading.formats import opened
from workbench.data.reading.options import ReadOptions
from workbench.data.reading.positions import refuse_if_swapped
from workbench.data.reading.rows import Rows, parse_rows
from workbench.data.reading.table import UnreadableError
from workbench.data.venues import blank_bad_pins
from workbench.evaluation.report import Figures, Report, fair_sample
from workbench.evaluation.rule import score
from workbench.evaluation.splits import find_groups
from workbench.pins.batch import Truth


def evaluate_file(truth: Truth, path: Path, options: ReadOptions, notes: list[str]) -> Report:
    """A labelled venue that the file has no pin for keeps its before pin."""
    labels, radius_m = truth.labels.loc[fair_sample(truth.labels)], truth.batch.recipe.radius_m
    before, groups = truth.batch.before.loc[labels.index], find_groups(labels.block)
    with opened(path, "venues", options) as (work, table):
        pins = _read_pins(parse_rows(work, table, "venues", options), labels.index)
        refuse_if_swapped(pins.lat, pins.lon, before)
    notes = notes.copy()
    if missing := pins.lat.isna().sum():
        notes.append(
            f"{path.name} has no pin for {missing:,} of them; those keep their before pin."
        )
    if {"before_lat", "moved_m", "reason"} <= set(table.columns):
        notes.append(
            "These pins come from `apply`, which has seen the labels, so their figures are no "
            "measure of accuracy. `report` has the held-out ones."
        )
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
