"""The pins that ship: a run's pins, as the live pins, the labels and the reviewers leave them."""

from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.files.chunks import Chunks, ParquetChunks
from workbench.labeling import revisions
from workbench.pins.holding import HoldRule
from workbench.review import decisions, duplicates
from workbench.review.precedence import Inputs, pins_that_ship
from workbench.runs.applying import pin_files
from workbench.runs.model_in_use import ModelInUse
from workbench.storage import imports, releases
from workbench.storage.basemap import BaseMap
from workbench.storage.store import Store
from workbench.storage.venue_pins import live_pins, row_numbers
from workbench.workers import slices

_MOST_TO_UPDATE = 20_000
_MOVES_AT_ONCE = 20_000


class WorkspaceState(NamedTuple):
    """Changes whenever the pins that ship may, given a run's pins."""

    last_revision: int
    last_act: int
    last_import: int
    imports_taken_back: int
    last_release: int


class Shipping:
    """Follows the workspace cheaply: only venues with a new label or decision are settled again.

    It starts from the `folder` that `apply_model` filled.
    """

    def __init__(self, store: Store, model: ModelInUse, folder: Path, hold_rule: HoldRule) -> None:
        self.model, self.files = model, pin_files(folder)
        self._store, self._hold_rule, self._lock = store, hold_rule, Lock()
        self._latest: tuple[pd.DataFrame, WorkspaceState | None] = pd.DataFrame(), None

    @cached_property
    def model_pins(self) -> pd.DataFrame:
        """The model's own pins."""
        return pd.concat(ParquetChunks(self.files)).sort_index()

    def version(self) -> str:
        """Changes whenever the pins that ship may."""
        return repr((self.files[0].parent, self._hold_rule, self._news(None)[0]))

    def current(self) -> tuple[pd.DataFrame, WorkspaceState]:
        """Every venue's row of `pins_that_ship`, and the state of the workspace that they show."""
        with self._lock:
            table, earlier_state = self._latest
            state, news = self._news(earlier_state)
            if news is None:
                table = self._settle(self.model_pins, None)
            elif news:
                settled = self._settle_some(news)
                table = pd.concat([table.drop(settled.index), settled])
            self._latest = table, state
            return table, state

    def venues(self, venue_ids: list[str]) -> pd.DataFrame:
        """Some venues' rows of `pins_that_ship`.

        Settling has a high fixed cost, and a reviewer asks for venue after venue. So a single venue
        without news is read from the table of the last `current`.
        """
        table, earlier_state = self._latest
        _, news = self._news(earlier_state)
        venue_id, *others = venue_ids or [""]
        if not others and news is not None and venue_id not in news and venue_id in table.index:
            row = table.index.get_loc(venue_id)
            return table.iloc[row : row + 1]
        settled = self._settle_some(venue_ids)
        if unknown := [venue_id for venue_id in venue_ids if venue_id not in settled.index]:
            raise WorkbenchError(f"There is no pin for venue {unknown[0]!r}.")
        return settled

    def in_chunks(self) -> tuple[Chunks, WorkspaceState]:
        """Like `current`, but unless all rows are in memory already, they never are at once."""
        if self._latest[1] is not None:
            table, state = self.current()
            return [table], state
        chunks = ParquetChunks(self.files)
        return (self._settle(chunk, chunk.index.tolist()) for chunk in chunks), self._news(None)[0]

    def _news(self, seen: WorkspaceState | None) -> tuple[WorkspaceState, list[str] | None]:
        """The present state, and the venues that it affects since `seen`. None means all."""
        with self._store.consistent_read() as db:
            state = WorkspaceState(
                revisions.last_revision(db),
                decisions.last_act(db),
                imports.last_import(db),
                imports.count_taken_back(db),
                releases.last_release(db),
            )
            if seen is None or state[2:] != seen[2:]:
                return state, None
            news = revisions.revised_since(db, seen.last_revision)
            news += decisions.decided_since(db, seen.last_act)
        return state, news if len(news) < _MOST_TO_UPDATE else None

    def _settle_some(self, venue_ids: list[str]) -> pd.DataFrame:
        rows = np.setdiff1d(self.model_pins.index.get_indexer(venue_ids), -1)
        return self._settle(self.model_pins.iloc[rows], venue_ids)

    def _settle(self, model: pd.DataFrame, venue_ids: list[str] | None) -> pd.DataFrame:
        """`venue_ids` are those of the model's pins, or None to read every venue's records."""
        store = self._store

        def numbered(table: pd.DataFrame) -> pd.DataFrame:
            """Rows go by their number in `model`: pandas takes long to align tables by text."""
            rows = row_numbers(model.index, table.index)
            return table.set_axis(rows)[rows >= 0]

        live = numbered(live_pins(store, venue_ids)).reindex(pd.RangeIndex(len(model)))
        is_closed = row_numbers(revisions.called_closed(store, venue_ids), model.index) >= 0
        duplicate_of = numbered(duplicates.marked(store))
        inputs = Inputs(
            model=model.reset_index(drop=True),
            live=live.assign(closed=live.closed.eq(True) | is_closed, duplicate_of=duplicate_of),
            decisions=numbered(decisions.read(store, decisions.ON_PINS, venue_ids)),
            labels=numbered(revisions.current_labels(store, venue_ids)),
            retracted_labels=numbered(revisions.retracted_labels(store, venue_ids)),
            radius_m=self.model.settings.radius_m,
            hold_rule=self._hold_rule,
            crosses_street=self._crosses_street,
        )
        return pins_that_ship(inputs).set_axis(model.index)

    def _crosses_street(self, start: pd.DataFrame, end: pd.DataFrame) -> pd.Series:
        streets_only = BaseMap(BaseMap.of(self._store).street_files, [])
        crosses = np.zeros(len(start), bool)
        ends = np.stack([start.lon, start.lat, geo.wrap(end.lon, start.lon), end.lat], axis=1)
        nearby_first = np.argsort(geo.z_order(start.lat, start.lon))
        for piece in slices(len(start) if streets_only.street_files else 0, _MOVES_AT_ONCE):
            rows = nearby_first[piece]
            moves = shapely.linestrings(ends[rows].reshape(-1, 2, 2))
            streets, _ = streets_only.around(shapely.bounds(moves))
            move = np.repeat(np.arange(len(rows)), np.diff(streets.offsets))
            crosses[rows[move[shapely.intersects(moves[move], streets.shapes[streets.index])]]] = 1
        return pd.Series(crosses, start.index)
