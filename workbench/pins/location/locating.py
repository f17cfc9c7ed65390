"""Each venue's pin, its confidence, and whether it should replace the before pin."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from workbench import geo
from workbench.pins.location.choice import choose
from workbench.pins.location.cloud import MEDIAN
from workbench.pins.location.features import Patterns, patterns
from workbench.pins.location.inputs import Evidence, MapSource, Surroundings
from workbench.pins.location.lattice import STEPS
from workbench.pins.location.layers import STREET_REACH_M
from workbench.pins.location.model import LocationModel
from workbench.pins.location.scenes import Scenes, measure
from workbench.pins.location.sites import SHORT_MOVE_M
from workbench.pins.location.witnesses import ADDRESS, BEFORE, FIRST_PROVIDER, IMPORTED

_WORTH_OF_BETTER, _COST_OF_WORSE = 0.2, 1.2
"""In units of a pin that is fixed. Users mind a harmful move far more than a missed one."""
_COST_OF_WORSE_THAN_AVERAGE = 0.3
"""Holds where the before pin only averages the check-ins, and no label has spoken for it."""
_LEAST_GAIN = 0.01
_WALK_M = 300.0
_ACCURATE_AT_RIVAL = 0.7
"""How often a pin at the rival site is accurate, if the venue is not on the lattice."""


def locate(
    model: LocationModel,
    evidence: Evidence,
    surroundings: MapSource | None = None,
    *,
    radius_m: float = 50,
) -> pd.DataFrame:
    """A row per venue, with the columns of `locate_scenes`."""
    scenes = measure(evidence, surroundings or Surroundings())
    return locate_scenes(model, scenes, radius_m=radius_m)


def locate_scenes(
    model: LocationModel, scenes: Iterable[Scenes], *, radius_m: float = 50
) -> pd.DataFrame:
    """Locate venues that are measured already.

    - `lat`, `lon`: the proposed pin, NaN without any evidence.
    - `confidence`, `before_confidence`: the chances that it and the before pin are accurate.
    - `chance_better`, `chance_worse`: how a move from the before pin would turn out.
    - `gain`, `moves`: what that move is worth, and whether to make it.
    - `votes`: the independent evidence near the pin, counted in users.
    - `has_independent_pin`: whether the imported pin is more than an average of the check-ins.
    - `lacks_witnesses`: whether a distant site is likelier, but has too few for so long a move.
    - `unlike`: how the venue differs from all that the model learned on, or an empty text. Such a
      venue gets the built-in weights, or for "region" weights halfway to them.
    - `before_to_street_m`, `before_to_checkins_m`, `before_to_address_m`, `before_to_providers_m`:
      what may be wrong with the before pin. NaN where unknown.
    """
    return locate_with_each([model], scenes, radius_m=radius_m)[0]


def locate_with_each(
    models: Sequence[LocationModel], scenes: Iterable[Scenes], *, radius_m: float = 50
) -> list[pd.DataFrame]:
    """Do what `locate_scenes` does for several models, which share the work on the features."""
    ids, results = [], []
    for part in scenes:
        # A single model takes each pattern as it comes, while it is in the processor's cache.
        shared = list(patterns(part)) if len(models) > 1 else patterns(part)
        symptoms = _symptoms(part)
        ids.append(part.ids)
        results.append([_locate(model, part, shared, radius_m) | symptoms for model in models])
    index = ids[0].append(ids[1:])
    return [
        pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]}, index)
        for parts in zip(*results, strict=True)
    ]


def _locate(
    model: LocationModel, scenes: Scenes, node_patterns: Patterns, radius_m: float
) -> dict[str, np.ndarray]:
    lattices, ground, sites = scenes.lattices, scenes.ground, scenes.sites
    reliance, unlike = model.reliance(scenes)
    here, before = model.site_chances(scenes, reliance), scenes.points[:, BEFORE]
    chances = model.node_chances(node_patterns, reliance)
    before_block = ground.point_block[:, BEFORE]
    choice = choose(chances, ground.block, lattices.step_m, before, before_block, radius_m)
    xy = STEPS[:, choice.node] * np.where(here > 0, lattices.step_m, np.nan)
    lat, lon = lattices.to_degrees(xy[0][:, None], xy[1][:, None])

    right_elsewhere = (1 - here) * _accurate_if_elsewhere(scenes)
    confidence = here * choice.accurate
    before_confidence = here * choice.before_accurate + right_elsewhere
    better, worse = here * choice.better, here * choice.worse + right_elsewhere
    is_mere_average = (scenes.trust[:, IMPORTED] == 0) & (reliance < 1)
    cost = np.where(is_mere_average, _COST_OF_WORSE_THAN_AVERAGE, _COST_OF_WORSE)
    gain = confidence - before_confidence + _WORTH_OF_BETTER * better - cost * worse
    is_worthwhile = (gain > _LEAST_GAIN) & (confidence > before_confidence - _LEAST_GAIN)
    return {
        "lat": lat[:, 0],
        "lon": lon[:, 0],
        "confidence": confidence.round(4),
        "before_confidence": before_confidence.round(4),
        "chance_better": better.round(4),
        "chance_worse": worse.round(4),
        "gain": gain.round(4),
        "moves": (here > 0) & (is_worthwhile | np.isnan(before[:, 0])),
        "votes": sites.votes.round(2),
        "has_independent_pin": scenes.trust[:, IMPORTED] > 0,
        "lacks_witnesses": sites.lacks_witnesses,
        "unlike": unlike,
    }


def _accurate_if_elsewhere(scenes: Scenes) -> np.ndarray:
    """The chance that the before pin is accurate, supposing that the venue is off the lattice."""
    before = scenes.points[:, BEFORE]
    is_at_rival = geo.distance_m(*scenes.before.T, *scenes.sites.rival.T) < SHORT_MOVE_M
    is_contender = (is_at_rival | (scenes.trust[:, IMPORTED] > 0)) & (scenes.sites.votes > 0)
    # People check in from a car park or a stop, but seldom all from one spot that is far away.
    fading = 1 / (1 + (np.linalg.norm(before, axis=1) / _WALK_M) ** 2)
    is_off_lattice = scenes.lattices.nearest_node(before) < 0
    return np.where(is_contender & is_off_lattice, _ACCURATE_AT_RIVAL * np.nan_to_num(fading), 0.0)


def _symptoms(scenes: Scenes) -> dict[str, np.ndarray]:
    before, cloud = scenes.points[:, BEFORE], scenes.cloud
    apart_m = np.linalg.norm(scenes.points - before[:, None], axis=2)
    to_checkins_m = np.linalg.norm(cloud.quantiles_m[:, :, MEDIAN] - before, axis=1)
    to_rival_m = geo.distance_m(*scenes.before.T, *scenes.sites.rival.T)

    venue, node = np.arange(len(before)), scenes.lattices.nearest_node(before)
    at_node_m = scenes.ground.street_m[venue, :, node]
    past_node_m = before - STEPS[:, node].T * scenes.lattices.step_m[:, None]
    is_known = (np.abs(at_node_m) < STREET_REACH_M) & (node >= 0)[:, None]
    to_streets_m = np.where(is_known, np.abs(at_node_m + past_node_m), np.nan)
    return {
        "before_to_street_m": np.fmin.reduce(to_streets_m, axis=1),
        "before_to_checkins_m": np.where(
            cloud.weight > 0,
            to_checkins_m,
            np.where(scenes.sites.lacks_witnesses, to_rival_m, np.nan),
        ),
        "before_to_address_m": apart_m[:, ADDRESS],
        "before_to_providers_m": np.fmin.reduce(apart_m[:, FIRST_PROVIDER:], 1, initial=np.nan),
    }
