"""Simulated workspaces of any size: copies of Helsinki side by side, 100 check-ins a venue."""

import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench import Workspace
from workbench.demo.city import helsinki
from workbench.demo.simulator import simulate_checkins, with_current_pins
from workbench.storage.holdings import SIMULATED

KINDS = ("checkins", "venues", "streets", "buildings", "labels")


def write_files(folder: Path, venues: int, labelled: int, seed: int = 0) -> None:
    """A Parquet file for each kind of data, named after it. A copy at a time, so any size fits."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        writers: dict[str, pq.ParquetWriter] = {}
        for kind, table in _tables(venues, labelled, seed):
            rows = pa.Table.from_pandas(table, preserve_index=False)
            if kind not in writers:
                writer = pq.ParquetWriter(folder / f"{kind}.parquet", rows.schema)
                writers[kind] = stack.enter_context(writer)
            writers[kind].write_table(rows)


def build(folder: Path, venues: int, labelled: int, seed: int = 0) -> Workspace:
    write_files(folder / "files", venues, labelled, seed)
    workspace = Workspace(folder / "workspace")
    for kind in KINDS:
        if (file := folder / "files" / f"{kind}.parquet").exists():
            workspace.import_files(kind, file)
    workspace.store.set_fact(SIMULATED, "The check-ins are simulated.")
    shutil.rmtree(folder / "files")
    return workspace


def _tables(venues: int, labelled: int, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    size = len(helsinki().venues)
    for number in range(math.ceil(venues / size)):
        city = helsinki().copy(number)
        checkins = simulate_checkins(city, seed * 10**6 + number, typical_count=55)
        yield "checkins", checkins.drop(columns="true_venue_id")
        yield "venues", with_current_pins(city, checkins)
        yield "streets", city.streets.to_wkb()
        yield "buildings", city.buildings.to_wkb()
        if (left := labelled - number * size) > 0:
            chosen = city.venues.venue_id.sample(frac=1, random_state=number)[:left]
            yield "labels", city.labels[city.labels.venue_id.isin(chosen)].to_wkb()
