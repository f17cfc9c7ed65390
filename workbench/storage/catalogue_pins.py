"""Every imported pin in map order, so that a worker can find a venue's neighbours."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats, Ints
from workbench.files import chunks, duck
from workbench.files.atomic import atomic_write
from workbench.storage import imports, venues
from workbench.storage.private_copy import private_copy
from workbench.storage.store import Store

MANY_VENUES = 5
"""This many venues on one point are more than one building is likely to explain."""

_CELLS_PER_DEGREE = 100


@dataclass(frozen=True)
class CataloguePins:
    """A file with a row per distinct pin. Without one, no venue has neighbours."""

    file: Path | None = None

    @classmethod
    def of(cls, store: Store) -> Self:
        """Find the file for the venues as they are now, and write it if need be."""
        folders = imports.live_imports(store, "venues").folder.tolist()
        if not folders:
            return cls()
        digest = hashlib.sha256(str(folders).encode()).hexdigest()[:16]
        file = store.root / "cache" / f"catalogue-pins-{digest}.parquet"
        if not file.exists() and not store.is_writable():
            file = private_copy(store.database).database.with_name(file.name)
        with store.exclusive("catalogue-pins") as scratch:
            if not file.exists():
                file.parent.mkdir(exist_ok=True)
                for outdated in file.parent.glob("catalogue-pins-*"):
                    outdated.unlink()
                _write(store, file, scratch)
        return cls(file)

    def pins_in(self, boxes: Floats) -> pd.DataFrame:
        """The `lat` and `lon` of the pins in some boxes of under a kilometre, and some more."""
        west, south, east, north = boxes.T
        lat, lon = np.r_[south, south, north, north], np.r_[west, east, west, east]
        return self._read(np.unique(_cell_numbers(*_cells(lat, lon))), 1)

    def venues_at(self, pins: pd.DataFrame) -> Ints:
        """How many venues have each of these very pins, or 1 if fewer than `MANY_VENUES` do."""
        pins = pins[["lat", "lon"]]
        cells = _cell_numbers(*_cells(*pins.dropna().to_numpy().T))
        shared = pins.merge(self._read(np.unique(cells), MANY_VENUES), how="left")
        return np.asarray(shared.venues.fillna(1), np.int64)

    def _read(self, cells: Ints, least_venues: int) -> pd.DataFrame:
        if self.file is None or not len(cells):
            return pd.DataFrame(columns=["lat", "lon", "venues"], dtype=float)
        with duck.cursor() as cursor:
            cursor.register("wanted", pd.DataFrame({"cell": cells}))
            return cursor.sql(
                f"""SELECT lat, lon, venues FROM {duck.parquet([self.file])}
                WHERE cell BETWEEN {cells.min()} AND {cells.max()} AND cell IN (FROM wanted)
                    AND venues >= {least_venues}"""
            ).df()


def _write(store: Store, file: Path, scratch: Path) -> None:
    with_cells = (
        pins.assign(cell=_cell_numbers(*_cells(pins.lat, pins.lon)))
        for pins in venues.imported_pins(store)
    )
    with chunks.small_database(scratch) as work, atomic_write(file) as draft:
        chunks.load(work, "pins", with_cells)
        work.execute(
            f"""COPY (SELECT cell, lat, lon, count(*) AS venues FROM pins GROUP BY ALL ORDER BY ALL)
            TO {duck.text(draft)} (ROW_GROUP_SIZE 16384)"""
        )


def _cells(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """Rows and columns of about a kilometre. Columns widen towards the poles, by whole degrees."""
    row = np.floor(np.multiply(lat, _CELLS_PER_DEGREE))
    shrink = np.cos(np.radians(np.minimum(np.abs(row) // _CELLS_PER_DEGREE + 1, 89)))
    return row, np.floor((geo.wrap(lon) + 180) * _CELLS_PER_DEGREE * shrink)


def _cell_numbers(row: Floats, column: Floats) -> Ints:
    return np.asarray(row * 100_000 + column).astype(np.int64)
