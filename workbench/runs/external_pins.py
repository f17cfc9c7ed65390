"""Scoring pins that came from elsewhere, such as a geocoder, and comparing their sources."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.report import DistanceFigures, Figures, Report, fair_sample
from workbench.evaluation.rule import score
from workbench.evaluation.splits import find_groups
from workbench.files.reading.datasets import Source
from workbench.files.reading.folders import find_sources
from workbench.files.reading.formats import open_without_workspace
from workbench.files.reading.in_memory import PythonWording, write_dataset
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.positions import refuse_if_swapped
from workbench.files.reading.rows import Rows, parse_rows
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import column_option, worded_as
from workbench.labeling.revisions import current_labels, labels_without_block
from workbench.pins.placing import model_pins
from workbench.runs.batches import BatchLoader, unmatched_labels_note
from workbench.runs.model_in_use import ModelInUse
from workbench.runs.run import find_run
from workbench.settings import TrainSettings
from workbench.storage import own_output
from workbench.storage.own_output import Output
from workbench.storage.provider_pins import ProviderPins
from workbench.storage.store import Store
from workbench.storage.venue_imports import blank_bad_pins
from workbench.storage.venue_pins import is_same_pin
from workbench.storage.venues import snapshot


@dataclass(frozen=True)
class _PinSet:
    """One source's pins. It has a row for each labelled venue, which is empty if it has no pin."""

    pins: pd.DataFrame
    notes: list[str]


def evaluate(
    store: Store,
    settings: TrainSettings,
    given: Sequence[object],
    options: ReadOptions,
    notes: list[str],
) -> Report:
    """Score each file or table or, without any, each provider, on the venues that it covers.

    Pins that this workspace wrote have seen the labels, so the held-out ones stand in for them.
    """
    whole, points = current_labels(store), labels_without_block(store)
    if whole.empty and points.empty:
        raise WorkbenchError("No venue is labelled yet. Draw some in the app, or import labels.")
    fair = fair_sample(pd.concat([whole.picked, points.picked]).to_frame())
    loader = BatchLoader.of(store, settings, with_neighbours=False)
    batch = loader.load(snapshot(store, fair).venues)
    before = batch.before

    if given:
        has_tables = not all(isinstance(each, str | os.PathLike) for each in given)
        wording = worded_as(PythonWording()) if has_tables else nullcontext()
        with wording, TemporaryDirectory() as scratch:
            sets = {
                name: _read_source(store, settings, source, options, before)
                for name, source in _named_sources(given, options, Path(scratch)).items()
            }
    else:
        sets = _imported_providers(loader.provider_pins, before.index)
    whole, points = (labels[labels.index.isin(fair)] for labels in (whole, points))
    pins = {"before": before} | {name: pin_set.pins for name, pin_set in sets.items()}

    def scored_on(labels: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The before pins are scored on every venue, and the others where they have a pin."""
        scored = {
            name: score(
                labels, before.loc[labels.index], table.loc[labels.index], settings.radius_m
            )
            for name, table in pins.items()
        }
        covered = {
            n: s if n == "before" else s[pins[n].lat[s.index].notna()] for n, s in scored.items()
        }
        return {name: table for name, table in covered.items() if len(table)}

    scored = scored_on(whole)
    groups = find_groups(whole.block) if len(whole) else pd.Series()
    shared = (
        pd.DataFrame({name: scored[name].accurate for name in pair}).dropna()
        for pair in combinations(scored, 2)
    )
    return Report(
        scope=f"{len(whole):,} labelled venues",
        radius_m=settings.radius_m,
        methods={name: Figures.of(table, groups) for name, table in scored.items()},
        coverage={name: table.lat.notna().mean() for name, table in pins.items()},
        comparisons=[Comparison.of(accurate, groups) for accurate in shared if len(accurate)],
        without_block={
            name: DistanceFigures.of(table) for name, table in scored_on(points).items()
        },
        notes=[
            *notes,
            *unmatched_labels_note(batch),
            *(note for pin_set in sets.values() for note in pin_set.notes),
        ],
    )


def _named_sources(
    given: Sequence[object], options: ReadOptions, scratch: Path
) -> dict[str, Source]:
    """Each file, folder or table under its name in the report. A mapping brings its own names."""

    def sources_of(each: object, name: str) -> list[Source]:
        if isinstance(each, str | os.PathLike):
            return find_sources([Path(each)])
        return [write_dataset(each, name, "venues", options, scratch)]

    if len(given) == 1 and isinstance(given[0], Mapping):
        found = {str(name): sources_of(each, str(name)) for name, each in given[0].items()}
        if not found or "before" in found or any(len(each) > 1 for each in found.values()):
            raise WorkbenchError("Give one table or file under each name, and call none `before`.")
        return {name: source for name, (source,) in found.items()}
    sources = [
        source
        for n, each in enumerate(given, 1)
        for source in sources_of(each, f"table {n}" if len(given) > 1 else "table")
    ]
    return dict(zip(_names_of(sources), sources, strict=True))


def _names_of(sources: list[Source]) -> list[str]:
    """A single one is `pins`. Several go by their names, or by their paths if those repeat."""
    if len(sources) == 1:
        return ["pins"]
    whole = [source.name for source in sources]
    paths = [str(each if isinstance(each, Path) else each.folder or each.name) for each in sources]
    for names in ([name.split(".")[0] for name in whole], whole, paths):
        if len({"before", *names}) > len(sources):
            return names
    raise WorkbenchError("The same file is named twice.")


def _imported_providers(provider_pins: ProviderPins, venue_ids: pd.Index) -> dict[str, _PinSet]:
    if not (providers := provider_pins.providers()):
        raise WorkbenchError("Name a file of pins to score, or import a provider's pins first.")
    table = provider_pins.read(venue_ids).set_index("venue_id")
    return {
        f"{name} (provider)" if name == "before" else name: _PinSet(
            table.loc[table.provider == name, ["lat", "lon"]].reindex(venue_ids), []
        )
        for name in providers
    }


def _read_source(
    store: Store,
    settings: TrainSettings,
    source: Source,
    options: ReadOptions,
    before: pd.DataFrame,
) -> _PinSet:
    with open_without_workspace(source, "venues", options) as (work, table):
        rows = parse_rows(work, table, "venues", options)
        notes = [f"{source.name}: {note}" for note in rows.notes]
        pins = _read_pins(rows, before.index)
        refuse_if_swapped(pins.lat, pins.lon, before)
    if found := _find_output(store, pins, before):
        output, is_own = found
        if (held_out := _held_out_pins(store, settings, output, before.index)) is None:
            return _PinSet(pins, notes)
        note = (
            f"{source.name} is this workspace's own output, which has seen the labels, so its own "
            f"figures are no measure of accuracy. These are for the held-out pins "
            f"({output.method}) of run {output.run} instead."
        )
        is_stood_in_for = is_own | pins.lat.isna() | is_same_pin(pins, before)
        pins = pins.mask(is_stood_in_for, held_out.reindex(pins.index), axis=0)
        return _PinSet(pins, [*notes, note])
    note = (
        f"{source.name} comes from `apply`. If its workspace had the same labels, its figures are "
        "no measure of accuracy: that workspace's `report` has the held-out ones."
    )
    return _PinSet(pins, notes + [note] * own_output.has_export_columns(table.columns))


def _find_output(
    store: Store, pins: pd.DataFrame, before: pd.DataFrame
) -> tuple[Output, pd.Series] | None:
    """The output that has most of the pins that moved, and which pins it has.

    A good geocoder lands on a few of our pins by chance, but not on most.
    """
    has_moved = pins.lat.notna() & ~is_same_pin(pins, before)
    found, most = None, has_moved.sum() // 2 + 1
    for output in own_output.outputs(store):
        is_own = pd.Series(pins.index.isin(output.matches(pins).index), pins.index)
        if (count := (is_own & has_moved).sum()) >= most:
            found, most = (output, is_own), count
    return found


def _held_out_pins(
    store: Store, settings: TrainSettings, output: Output, venue_ids: pd.Index
) -> pd.DataFrame | None:
    """An output's pins without the help of labels, or None if it had no such help."""
    if output.run and output.run.isdigit():
        return find_run(store, output.run).held_out(output.method)[["lat", "lon"]]
    if not output.read().origin.isin(["label", "reviewer"]).any():
        return None
    model = ModelInUse.without_run(store, settings, str(output.run))
    batch = BatchLoader.of(store, settings).load(snapshot(store, venue_ids).venues)
    pins = model_pins(model.find_method(store, output.method).load(), batch, output.method)
    return pins[["lat", "lon"]].fillna(batch.before)


def _read_pins(rows: Rows, venue_ids: pd.Index) -> pd.DataFrame:
    if not rows.columns.keys() & {"lat", "geometry"}:
        raise UnreadableError(f"no columns for lat and lon. Name them with {column_option('lat')}.")
    blank_bad_pins(rows)
    pins = rows.usable("venue_id, lat, lon").dropna().drop_duplicates().set_index("venue_id")
    pins = pins[pins.index.isin(venue_ids)]
    if pins.empty:
        raise UnreadableError("it has no pin for any labelled venue. Are the venue ids the same?")
    if pins.index.has_duplicates:
        raise UnreadableError(f"venue {pins.index[pins.index.duplicated()][0]!r} has two pins.")
    return pins.reindex(venue_ids)
