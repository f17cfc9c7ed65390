"""A model's last word on a batch: its pins after the privacy and relocation rules, or an audit."""

import numpy as np
import pandas as pd

from workbench.pins.batch import Batch
from workbench.pins.few_people import FEW_USERS, is_withheld
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import PROPOSED, Model
from workbench.pins.relocation import possibly_relocated, since_relocation
from workbench.settings import SHIPPED
from workbench.storage.catalogue_pins import MANY_VENUES

_ROADWAY_M = 4
_FAR_FROM_CHECKINS_M = 30
_FAR_FROM_ADDRESS_M = 12
_FAR_FROM_PROVIDERS_M = 25


def model_pins(model: Model, batch: Batch, method: str) -> pd.DataFrame:
    """Each venue's `lat`, `lon`, `origin`, `reason` and `method`, and what rates the pin.

    A pin that rests on too few people, or on nothing but unusable fixes, is left empty. Among the
    shipped pins, a venue that has `relocated` gets its new site.
    """
    pins, is_relocated = _with_relocations(model, batch, method, follow=method == SHIPPED)
    before = batch.before

    # To a centimetre, except that an imported pin that stays must stay exactly.
    stays = (pins.lat == before.lat) & (pins.lon == before.lon)
    is_imported = stays & batch.venues.lat.notna()
    withheld = is_withheld(batch, pins) | (pins.reason == FEW_USERS)
    is_baseless = (
        stays & ~is_imported & (pins.before_confidence == 0) & (pins.reason == "no cluster")
    )
    has_pin = ~withheld & ~is_baseless
    lat, lon = (pins[x].where(is_imported, pins[x].round(7)).where(has_pin) for x in ("lat", "lon"))
    origin = np.select([is_imported, stays], ["imported", "centroid"], "model")
    return batch.pins(
        lat,
        lon,
        origin=pd.Series(origin, pins.index, dtype="str").where(lat.notna()),
        reason=pins.reason.mask(withheld, FEW_USERS),
        confidence=pins.confidence.where(has_pin),
        before_confidence=pins.before_confidence,
        method=model.resolve(method),
        relocated=is_relocated,
        chance_worse=pins.get("chance_worse", np.nan),
        is_well_witnessed=pins.get("is_well_witnessed", False),
        unlike=pins.unlike.astype("str").replace("", None) if "unlike" in pins else np.nan,
    ).astype({"unlike": "str"})


def audit_pins(model: Model, batch: Batch) -> pd.DataFrame:
    """Each before pin's `chance_wrong` and `problem`, with `suggested_lat` and `suggested_lon`."""
    pins, is_relocated = _with_relocations(model, batch, Ranker.name, follow=True)
    chance_wrong = (1 - pins.before_confidence).round(4)
    problems = {
        "may have relocated": is_relocated,
        "many venues on one point": batch.catalogue.venues_at(batch.before) >= MANY_VENUES,
        "in the roadway": pins.before_to_street_m < _ROADWAY_M,
        "not at its address": pins.before_to_address_m > _FAR_FROM_ADDRESS_M,
        "far from its check-ins": pins.before_to_checkins_m > _FAR_FROM_CHECKINS_M,
        "providers disagree": pins.before_to_providers_m > _FAR_FROM_PROVIDERS_M,
    }
    problem = pd.Series("", pins.index, dtype="str")
    for name, applies in problems.items():
        problem += np.where(applies, f"; {name}", "")
    otherwise = np.select(
        [chance_wrong < 0.2, pins.moves],
        ["none found", "may be on the wrong side of the street"],
        "too little evidence to confirm it",
    )
    is_suggested = (pins.moves | batch.venues.lat.isna()) & (pins.reason == PROPOSED)
    suggested = pins[["lat", "lon"]].round(7).where(is_suggested & ~is_withheld(batch, pins))
    return suggested.add_prefix("suggested_").assign(
        chance_wrong=chance_wrong, problem=problem.str[2:].mask(problem == "", otherwise)
    )


def _with_relocations(
    model: Model, batch: Batch, method: str, *, follow: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """The method's pins, and which venues have relocated. To `follow` is to pin their new sites."""
    pins, is_relocated = model.pins(batch, method), possibly_relocated(batch.checkins)
    if follow and is_relocated.any():
        recent = since_relocation(batch.take(np.flatnonzero(is_relocated)))
        pins.loc[is_relocated] = model.pins(recent, model.resolve(method))
    return pins, is_relocated
