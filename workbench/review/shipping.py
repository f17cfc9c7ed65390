"""The pins that ship: a run's pins, as the live pins, the labels and the reviewers leave them."""

from pathlib import Path
from threading import Lock
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.errors import WorkbenchError
from workbench.labeling import revisions
from workbench.pins.holding import HoldRule
from workbench.review import decisions, duplicates
from workbench.review.precedence import Inputs, pins_that_ship
from workbench.runs.model_in_use import ModelInUse
from workbench.settings import SHIPPED
from workbench.storage import imports, own_output, releases
from workbench.storage.basemap import BaseMap
from workbench.storage.store import Store
from workbench.storage.venue_pins import EXPORT_COLUMNS, PIN, is_changed, live_pins, pin_distance_m
from workbench.workers import slices

Only = Literal["changed", "accepted"]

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

    `model_pins` holds the model's own pins, from the `folder` that `apply_model` filled.
    """

    def __init__(self, store: Store, model: ModelInUse, folder: Path, hold_rule: HoldRule) -> None:
        self.model, self.model_pins = model, pd.read_parquet(folder).sort_index()
        self._store, self._hold_rule, self._lock = store, hold_rule, Lock()
        self._latest: tuple[pd.DataFrame, WorkspaceState | None] = pd.DataFrame(), None

    def current(self) -> tuple[pd.DataFrame, WorkspaceState]:
        """Every venue's row of `pins_that_ship`, and the state of the workspace that they show."""
        with self._lock:
            table, earlier_state = self._latest
            state, news = self._news(earlier_state)
            if news is None:
                table = self._settle(None)
            elif news:
                settled = self._settle(news)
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
        settled = self._settle(venue_ids)
        if unknown := [venue_id for venue_id in venue_ids if venue_id not in settled.index]:
            raise WorkbenchError(f"There is no pin for venue {unknown[0]!r}.")
        return settled

    def export(self, only: Only | None = None) -> pd.DataFrame:
        """What `apply` gives out, sorted by venue id. The workspace will know these pins again."""
        pins = as_export(self._store, self.current()[0], self.model)
        remember(self._store, self.model, SHIPPED, pins)
        if only == "accepted":
            is_decided = pins.decision.isin(decisions.BY_HAND) | (pins.decision == "accepted")
            is_stopped = pins.proposed_lat.notna() & ~pins.decision.isin(decisions.BY_HAND)
            return pins[is_decided & ~is_stopped]
        return pins[is_changed(pins)] if only == "changed" else pins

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

    def _settle(self, venue_ids: list[str] | None) -> pd.DataFrame:
        store, model = self._store, self.model_pins
        if venue_ids is not None:
            model = model.iloc[np.setdiff1d(model.index.get_indexer(venue_ids), -1)]

        def known(table: pd.DataFrame) -> pd.DataFrame:
            return table[model.index.get_indexer(table.index) >= 0]

        live = live_pins(store, venue_ids).reindex(model.index)
        is_closed = model.index.isin(revisions.called_closed(store, venue_ids))
        inputs = Inputs(
            model=model,
            live=live.assign(
                closed=live.closed.eq(True) | is_closed, duplicate_of=duplicates.marked(store)
            ),
            decisions=known(decisions.read(store, decisions.ON_PINS, venue_ids)),
            labels=known(revisions.current_labels(store, venue_ids)),
            retracted_labels=known(revisions.retracted_labels(store, venue_ids)),
            radius_m=self.model.settings.radius_m,
            hold_rule=self._hold_rule,
            crosses_street=self._crosses_street,
        )
        return pins_that_ship(inputs)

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


def as_export(store: Store, settled: pd.DataFrame, model: ModelInUse) -> pd.DataFrame:
    """Rows of `pins_that_ship` in the columns of an export, sorted by venue id.

    A venue that the latest release had a pin for, and that the workspace has lost since, gets a
    row without a pin. Otherwise production would never hear of it.
    """
    is_overruled = settled.is_move & (settled.lat != settled.proposed_lat)
    pins = settled.assign(**settled[["proposed_lat", "proposed_lon"]].where(is_overruled))
    if latest := releases.latest(store):
        released = releases.read(store, latest.number, ["lat", "lon"]).dropna()
        lost = released[pins.index.get_indexer(released.index) < 0].add_prefix("before_")
        if len(lost):
            removed = lost.assign(
                reason="no longer in the workspace", relocated=False, closed=False
            )
            pins = pd.concat([pins, removed])
    no_release = pd.Series(pd.NA, pins.index, dtype="Int64")
    unlike = "unlike the labelled venues in its " + pins.unlike
    unchecked = pd.Series(np.nan if model.run else "confidence unchecked", pins.index, dtype="str")
    return pins.assign(run=model.name, release=no_release, caveat=unchecked.fillna(unlike))[
        EXPORT_COLUMNS
    ].sort_index()


def export_method(store: Store, model: ModelInUse, method: str, folder: Path) -> pd.DataFrame:
    """A named method's own pins, which no gate, label or decision has touched.

    Where the method has no pin, or its pin rests on too few people, the live pin stays.
    """
    pins = pd.read_parquet(folder).sort_index()
    live = live_pins(store).reindex(pins.index)
    has_none = pins.lat.isna() | ((pins.origin != "model") & live.lat.notna())
    pins[PIN] = pins[PIN].mask(has_none, live[PIN], axis="index")
    pins = pins.assign(
        before_lat=live.lat,
        before_lon=live.lon,
        moved_m=pin_distance_m(live, pins).round(2),
        run=model.name,
    )
    remember(store, model, method, pins)
    return pins.filter(EXPORT_COLUMNS)


def remember(store: Store, model: ModelInUse, method: str, pins: pd.DataFrame) -> None:
    """Record an export's pins, and the proposals that it shows, as the workspace's own output."""
    proposed = pins.filter(like="proposed_").dropna().rename(columns=lambda name: name[-3:])
    tables = [pins[PIN], proposed.assign(origin="model")] if not proposed.empty else [pins[PIN]]
    own_output.record(store, model.name, method, pd.concat(tables))
