"""The pins that `apply` gives out, in the columns of an export and in the order of their ids."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from workbench.files.chunks import Chunks, ParquetChunks, in_order
from workbench.review import decisions
from workbench.review.shipping import Shipping, WorkspaceState
from workbench.runs.applying import pin_files
from workbench.runs.model_in_use import ModelInUse
from workbench.settings import SHIPPED
from workbench.storage import own_output, releases
from workbench.storage.store import Store
from workbench.storage.venue_pins import EXPORT_COLUMNS, PIN, is_changed, live_pins, pin_distance_m

Only = Literal["changed", "accepted"]


def export_shipped(store: Store, shipping: Shipping, only: Only | None, scratch: Path) -> Chunks:
    """The pins that ship. The workspace will know them again."""
    pins = in_order(unsorted_export(store, shipping)[0], scratch)
    remember(store, shipping.model, SHIPPED, pins)
    return (_narrowed(chunk, only) for chunk in pins)


def export_method(
    store: Store, model: ModelInUse, method: str, folder: Path, scratch: Path
) -> Chunks:
    """A named method's own pins, which no gate, label or decision has touched."""
    chunks = ParquetChunks(pin_files(folder))
    pins = in_order((_beside_live_pins(store, chunk, model) for chunk in chunks), scratch)
    remember(store, model, method, pins)
    return pins


def unsorted_export(store: Store, shipping: Shipping) -> tuple[Chunks, WorkspaceState]:
    """The pins that ship, and the state of the workspace that they show.

    A venue that the latest release had a pin for, and that the workspace has lost since, gets a
    row without a pin. Otherwise production would never hear of it.
    """
    settled, state = shipping.in_chunks()

    def chunks() -> Iterator[pd.DataFrame]:
        yield from (_as_export(chunk, shipping.model) for chunk in settled)
        if state.last_release:
            lost = releases.pins_missing_from(store, state.last_release, shipping.files)
            if len(lost):
                removed = lost.add_prefix("before_").assign(
                    reason="no longer in the workspace", relocated=False, closed=False
                )
                yield _with_export_columns(removed, shipping.model)

    return chunks(), state


def remember(store: Store, model: ModelInUse, method: str, pins: Chunks) -> None:
    """Record an export's pins, and the proposals that it shows, as the workspace's own output."""

    def with_proposals(chunk: pd.DataFrame) -> pd.DataFrame:
        proposed = chunk.reindex(columns=["proposed_lat", "proposed_lon"]).dropna()
        return pd.concat([chunk[PIN], proposed.assign(origin="model").set_axis(PIN, axis=1)])

    own_output.record(store, model.name, method, map(with_proposals, pins))


def _as_export(settled: pd.DataFrame, model: ModelInUse) -> pd.DataFrame:
    is_overruled = settled.is_move & (settled.lat != settled.proposed_lat)
    pins = settled.assign(
        **settled[["proposed_lat", "proposed_lon"]].where(is_overruled),
        caveat="unlike the labelled venues in its " + settled.unlike,
    )
    return _with_export_columns(pins, model)


def _with_export_columns(pins: pd.DataFrame, model: ModelInUse) -> pd.DataFrame:
    caveat = pins.get("caveat", np.nan) if model.run else "confidence unchecked"
    pins = pins.assign(run=model.name, caveat=caveat)
    return pins.reindex(columns=list(EXPORT_COLUMNS)).astype(EXPORT_COLUMNS)


def _narrowed(pins: pd.DataFrame, only: Only | None) -> pd.DataFrame:
    if only == "accepted":
        is_by_hand = pins.decision.isin(decisions.BY_HAND)
        return pins[is_by_hand | ((pins.decision == "accepted") & pins.proposed_lat.isna())]
    return pins[is_changed(pins)] if only == "changed" else pins


def _beside_live_pins(store: Store, pins: pd.DataFrame, model: ModelInUse) -> pd.DataFrame:
    """Where the method has no pin, or its pin rests on too few people, the live pin stays."""
    live = live_pins(store, pins.index).reindex(pins.index)
    has_none = pins.lat.isna() | ((pins.origin != "model") & live.lat.notna())
    pins = pins.assign(**{name: pins[name].mask(has_none, live[name]) for name in PIN})
    return pins.assign(
        before_lat=live.lat,
        before_lon=live.lon,
        moved_m=pin_distance_m(live, pins).round(2),
        run=model.name,
    ).filter(list(EXPORT_COLUMNS))
