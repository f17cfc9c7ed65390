"""Which code stores each kind of data, and which takes it back.

The code for labels and decisions needs geopandas, so it is imported only for the kinds that use it.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.duck import Duck
from workbench.files.reading import in_memory
from workbench.files.reading.datasets import Source
from workbench.files.reading.folders import find_sources
from workbench.files.reading.options import Kind, ReadOptions
from workbench.storage import (
    basemap_imports,
    checkin_imports,
    imports,
    provider_pins,
    staging,
    venue_imports,
)
from workbench.storage.import_digests import without_known_parts
from workbench.storage.imports import Imported
from workbench.storage.staging import Stage
from workbench.storage.store import Store
from workbench.workers import Progress


def import_files(
    store: Store,
    kind: Kind,
    paths: list[Path],
    options: ReadOptions,
    author: str,
    progress: Progress,
) -> list[Imported]:
    """Import all the files, folders and patterns or, if one cannot be used, none."""
    _check_kind(kind, options)
    return _import_sources(store, kind, find_sources(paths), options, author, progress)


def import_table(
    store: Store,
    kind: Kind,
    table: object,
    name: str,
    options: ReadOptions,
    author: str,
    progress: Progress,
) -> Imported:
    """Import a DataFrame or an Arrow stream, as a file called `name` with its rows would be."""
    _check_kind(kind, options)
    in_memory.require_table(table)
    store.create()
    store.require_writable()
    # In the import's scratch folder, a copy of the rows is cleared away even after a kill.
    with store.exclusive("import") as scratch:
        progress(0, "Receiving")
        dataset = in_memory.write_dataset(table, name, kind, options, scratch)
        return _import_sources(store, kind, [dataset], options, author, progress)[0]


def _check_kind(kind: Kind, options: ReadOptions) -> None:
    kinds = ", ".join(get_args(Kind))
    if not isinstance(kind, str):
        raise WorkbenchError(f"The first argument is the kind of data, one of: {kinds}.")
    if kind not in get_args(Kind):
        raise WorkbenchError(f"Cannot import {kind!r}. Use {kinds}.")
    if kind == "pins":
        provider_pins.require_source(options.source)


def _import_sources(
    store: Store,
    kind: Kind,
    sources: list[Source],
    options: ReadOptions,
    author: str,
    progress: Progress,
) -> list[Imported]:
    def placed_pins() -> pd.DataFrame:
        from workbench.review import decisions

        return decisions.read(store, decisions.BY_HAND, undone_too=True)

    def make_stage(work: Duck) -> Stage:
        match kind:
            case "checkins":
                return checkin_imports.CheckInWriter(store, work).stage
            case "venues":
                return partial(venue_imports.stage, store, placed_pins())
            case "labels":
                from workbench.labeling.label_files import LabelReader

                return LabelReader(store, options, author, options.targeted).stage
            case "pins":
                provider = provider_pins.require_source(options.source)
                return provider_pins.ProviderPinWriter(store, provider, placed_pins()).stage
            case "streets":
                return basemap_imports.stage_streets
            case "buildings":
                return basemap_imports.stage_buildings
            case "addresses":
                return basemap_imports.stage_addresses

    store.create()
    with store.exclusive("import"):
        logged = set(imports.live_imports(store, kind).digest)
        new = [without_known_parts(source, kind, options, logged) for source in sources]
        return staging.import_files(store, kind, new, options, author, make_stage, progress)  # type: ignore[arg-type]


def take_back(store: Store, import_id: int) -> None:
    """Leave the workspace as if an import had never happened."""
    from workbench.labeling import label_files

    undo: dict[str, Callable[[Store, int], None]] = {
        "checkins": checkin_imports.take_back,
        "venues": venue_imports.take_back,
        "labels": label_files.take_back,
    }
    undo.get(imports.kind_of(store, import_id), staging.take_back)(store, import_id)
