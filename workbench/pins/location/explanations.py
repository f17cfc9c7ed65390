"""Where the model thinks one venue is, and what made it think so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench import geo
from workbench.evaluation.explanations import percent
from workbench.pins.location.features import patterns
from workbench.pins.location.inputs import Evidence, MapSource, Surroundings
from workbench.pins.location.locating import locate_scenes
from workbench.pins.location.model import LocationModel
from workbench.pins.location.scenes import Scenes, measure
from workbench.pins.location.witnesses import ADDRESS, BEFORE, IMPORTED

_KINDS = {
    "checkins": "the check-ins",
    "pin": "the imported pin",
    "providers": "other providers' pins",
    "address": "the address",
    "buildings": "the buildings",
    "entrances": "the entrances",
    "streets": "the distance from the street",
    "neighbours": "the neighbouring venues",
}
_MOST_RUNNERS_UP = 3
_LEAST_CHANCE = 0.02
_WORTH_SAYING = 0.4


@dataclass(frozen=True)
class Explanation:
    pin: pd.Series
    """The venue's row of `locate`."""
    heat: pd.DataFrame
    """`lat`, `lon`, `block` and `chance` of each node. What is missing from 1 is elsewhere."""
    step_m: float
    """The distance between nodes."""
    blocks: pd.DataFrame
    """By block, the likeliest first: its `chance`, and `lat` and `lon` of its likeliest node."""
    block_chance: float
    """The chance of the block that the pin is on."""
    runners_up: pd.DataFrame
    """`lat`, `lon` and `chance` of each other `block`. For a distant site it is a bound."""
    address: tuple[float, float] | None
    """The latitude and longitude at which the address was found."""
    support: dict[str, float]
    """By kind of evidence, the log-odds for the pin against the place that `sentences` name."""
    sentences: list[str]


def explain(
    model: LocationModel,
    evidence: Evidence,
    surroundings: MapSource | None = None,
    *,
    radius_m: float = 50,
) -> Explanation:
    """Explain the pin that `locate` gives to the one venue of `evidence`."""
    if len(evidence.venues) != 1:
        raise ValueError(f"Explain one venue at a time, not {len(evidence.venues)}.")
    (scenes,) = measure(evidence, surroundings or Surroundings())
    pin, lattices = locate_scenes(model, [scenes], radius_m=radius_m).iloc[0], scenes.lattices
    reliance, _ = model.reliance(scenes)
    (here,) = model.site_chances(scenes, reliance)
    (chances,) = model.node_chances(patterns(scenes), reliance)
    (lat,), (lon,) = lattices.to_degrees(*np.moveaxis(lattices.nodes.astype(float), 1, 0))
    columns = {"lat": lat, "lon": lon, "block": scenes.ground.block[0], "chance": here * chances}
    heat, step_m = pd.DataFrame(columns), float(lattices.step_m[0])
    places = ["lat", "lon", "chance"]
    if not here:
        none, sentence = heat[:0], "There is no usable evidence of where this venue is."
        return Explanation(pin, none, step_m, none[places], np.nan, none, None, {}, [sentence])

    by_block = heat.groupby("block").chance
    peaks = heat.loc[by_block.idxmax()].assign(chance=by_block.sum().to_numpy())
    peaks = peaks.sort_values("chance", ascending=False)
    node = int(geo.distance_m(lat, lon, pin.lat, pin.lon).argmin())
    others = peaks[peaks.block != heat.block[node]]
    distant = pd.DataFrame([[*scenes.sites.rival[0], 1 - here]], columns=places).dropna()
    runners_up = pd.concat([others, distant]).sort_values("chance", ascending=False)

    has_imported_pin = not np.isnan(scenes.points[0, IMPORTED, 0])
    before_name = "the imported pin" if has_imported_pin else "the check-ins' average"
    against, name = _alternative(scenes, pin, others.index, before_name)
    support: dict[str, float] = {}
    for kind, (pattern,), (weight,) in model.terms(patterns(scenes), reliance):
        log_odds = weight * (pattern[node] - pattern[against].mean())
        support[kind] = support.get(kind, 0.0) + float(log_odds)
    (found_lat,), (found_lon,) = lattices.to_degrees(*scenes.points[:, ADDRESS].T[..., None])
    return Explanation(
        pin,
        heat,
        step_m,
        peaks.set_index("block"),
        float(by_block.sum()[heat.block[node]]),
        runners_up[runners_up.chance >= _LEAST_CHANCE][:_MOST_RUNNERS_UP].reset_index(drop=True),
        None if np.isnan(found_lat[0]) else (float(found_lat[0]), float(found_lon[0])),
        support,
        [
            _verdict(scenes, pin, before_name),
            *_reasons(support, name),
            *_caveats(model, scenes, pin),
        ],
    )


def _alternative(
    scenes: Scenes, pin: pd.Series, others: pd.Index, before_name: str
) -> tuple[list[int] | slice, str]:
    """The nodes to compare the pin with, and what to call them."""
    (before,) = scenes.lattices.nearest_node(scenes.points[:, BEFORE])
    if pin.moves and before >= 0:
        return [before], before_name
    if len(others):
        return [others[0]], "the next likeliest block"
    return slice(None), "the ground around it"


def _verdict(scenes: Scenes, pin: pd.Series, before_name: str) -> str:
    now, before = percent(pin.confidence), percent(pin.before_confidence)
    if np.isnan(scenes.before[0, 0]):
        return f"The chance of being accurate is {now} for the model's pin."
    if pin.moves:
        return (
            f"The chance of being accurate is {now} for the model's pin, and {before} for "
            f"{before_name}; the move's chance of being better is {percent(pin.chance_better)}, "
            f"and worse {percent(pin.chance_worse)}."
        )
    return f"The chance of being accurate is {before} for {before_name}. No move is worth its risk."


def _reasons(support: dict[str, float], alternative: str) -> list[str]:
    ranked = sorted(support, key=support.__getitem__, reverse=True)
    in_favour = [_KINDS[kind] for kind in ranked[:2] if support[kind] > _WORTH_SAYING]
    # It goes without saying that the imported pin speaks for itself.
    others = [kind for kind in ranked if _KINDS[kind] != alternative]
    against = [_KINDS[kind] for kind in others[-1:] if support[kind] < -_WORTH_SAYING]
    if not in_favour:
        return []
    despite = f", despite {against[0]}" if against else ""
    return [
        f"The likeliest place beats {alternative} because of {' and '.join(in_favour)}{despite}."
    ]


def _caveats(model: LocationModel, scenes: Scenes, pin: pd.Series) -> list[str]:
    caveats = []
    if pin.lacks_witnesses:
        (metres,) = geo.distance_m(*scenes.sites.position.T, *scenes.sites.rival.T)
        caveats.append(f"Some evidence points {metres:,.0f} m away, too little for so long a move.")
    if not model.labels:
        caveats.append("No labels have checked these chances.")
    elif pin.unlike:
        caveats.append(
            f"This venue differs from the labelled ones in its {pin.unlike}, so the model leans on "
            "its built-in weights."
        )
    return caveats
