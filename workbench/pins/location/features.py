"""What describes a node. A node's score is a weighted sum of these.

A feature is a pattern over the lattice times a strength for the venue, and its name starts with its
kind of evidence. It is 0, or the same at every node, for a venue without that evidence, so the
weights of one kind leave the other venues alone. All are about as large as a log-likelihood, which
lets one penalty serve them all.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workbench.pins.location.cloud import MEDIAN
from workbench.pins.location.ground import DOOR_REACH_M, block_totals
from workbench.pins.location.lattice import NODES, SIDE
from workbench.pins.location.layers import STREET_REACH_M
from workbench.pins.location.scenes import Scenes
from workbench.pins.location.witnesses import ADDRESS, FIRST_PROVIDER, IMPORTED

Strengths = dict[str, np.ndarray | float]
"""The features that share a pattern, by name, each with its strength for every venue."""
Patterns = Iterable[tuple[np.ndarray, Strengths]]
"""Arrays by venue and node, each with its features. The parts of one name add up."""

_STREET_BANDS_M = (0, 3, 6, 9, 13, 18, 26, 40)
_MOST_CONTRADICTION = 4.0
"""How strongly, in log-odds, check-ins that may share one mistake can speak against a pin."""


class _Street(NamedTuple):
    """Each node's nearest street."""

    metres: np.ndarray
    corner_m: np.ndarray
    """The distance to the nearest street that runs the other way."""
    outward: np.ndarray
    """By axis, venue and node: the unit vector away from the street, or 0 if none is near."""

    def across(self, vector: np.ndarray) -> np.ndarray:
        """How far a vector, by axis, venue and node, points away from the street."""
        return np.asarray(self.outward[0] * vector[0] + self.outward[1] * vector[1])

    def along(self, vector: np.ndarray) -> np.ndarray:
        """How far it points along the street, in either direction."""
        return np.asarray(np.abs(self.across(vector[::-1])))


def patterns(scenes: Scenes) -> Patterns:
    """Kinds of evidence that none of the venues has are left out."""
    ground, street = scenes.ground, _nearest_street(scenes)
    nodes = np.moveaxis(scenes.lattices.nodes, 1, 0).copy()
    if street.outward.any():
        yield from _streets(scenes, street)
    if (ground.building >= 0).any():
        yield from _buildings(scenes, street)
    if ((door_m := np.abs(ground.door_m)) < DOOR_REACH_M).any():
        yield 1 - door_m / DOOR_REACH_M, {"entrances.near": 1}
    if ground.neighbours.any():
        yield np.log(1 + _blur(ground.neighbours, 4.0) * 200), {"neighbours.around": 1}
        yield np.log(1 + block_totals(ground.neighbours, ground.block)), {"neighbours.on_block": 1}
    if scenes.cloud.weight.any():
        yield from _checkins(scenes, nodes, street)
    yield from _witnesses(scenes, nodes, street)


def site_features(scenes: Scenes) -> dict[str, np.ndarray]:
    """What says, venue by venue, whether the venue is on its lattice at all."""
    sites = scenes.sites
    return {
        "site.always": np.ones(len(sites.votes)),
        "site.votes": np.log1p(sites.votes),
        "site.rival": np.logaddexp(0, 2 - np.maximum(sites.lead, -2)),
    }


def _nearest_street(scenes: Scenes) -> _Street:
    signed_m = np.moveaxis(scenes.ground.street_m, 1, 0).copy()
    one, other = np.abs(signed_m)
    is_nearest = np.stack([one < other, (other <= one) & (other < STREET_REACH_M)])
    outward = np.copysign(is_nearest.astype(np.float32), signed_m)
    return _Street(np.minimum(one, other), np.maximum(one, other), outward)


def _streets(scenes: Scenes, street: _Street) -> Patterns:
    for near_m, far_m in pairwise(_STREET_BANDS_M):
        yield _ramp(street.metres, far_m, near_m), {f"streets.within_{far_m}_m": 1}
    yield _ramp(street.metres, 8, 3), {"streets.roadway": ~scenes.is_outdoors}
    if scenes.is_outdoors.any():
        kerb = np.minimum(_ramp(street.metres, 0, 4), _ramp(street.metres, 25, 10))
        yield kerb, {"streets.kerb": scenes.is_outdoors}
    yield _ramp(street.corner_m, 14, 6), {"streets.junction": 1}
    yield _ramp(street.corner_m, 40, 20), {"streets.corner": 1}
    named_m = np.abs(scenes.ground.named_street_m)
    if named_m.min() < STREET_REACH_M:
        yield _ramp(named_m, 40, 20), {"address.near_its_street": 1}
        yield (named_m <= street.metres) * _ramp(named_m, 40, 30), {"address.faces_its_street": 1}


def _buildings(scenes: Scenes, street: _Street) -> Patterns:
    indoors, outdoors = (scenes.ground.building >= 0).astype(np.float32), scenes.is_outdoors
    yield indoors, {"buildings.indoors": ~outdoors, "buildings.indoors_if_open_air": outdoors}
    yield _blur(indoors, 1.0), {"buildings.built_up": 1}
    yield indoors * _ramp(street.metres, 26, 13), {"buildings.frontage": ~outdoors}
    if scenes.ground.height_m.any():
        tall = np.log(1 + scenes.ground.height_m / 20)
        yield tall, {"buildings.tall": 1}
        # A tall building reflects signals, and so pushes the fixes away from itself.
        yield _blur(tall, 4.0), {"buildings.tall_nearby": scenes.cloud.weight > 0}


def _checkins(scenes: Scenes, nodes: np.ndarray, street: _Street) -> Patterns:
    cloud, block, count = scenes.cloud, scenes.ground.block, scenes.cloud.weight
    # Fixes share their errors, so the hundredth says far less than the second.
    one, few, many = (count / (count + half) for half in (0.5, 4, 30))
    # A wide cloud is one among tall buildings, and errs in other ways than a tight one.
    wide = np.tanh(np.log((cloud.spread_m + 1) / 10)) * count / (count + 10)

    def named(**strengths: np.ndarray) -> Strengths:
        return {f"checkins.{name}": strength for name, strength in strengths.items()}

    def by_width(name: str, strength: np.ndarray) -> Strengths:
        return named(**{name: strength, f"{name}_if_wide": strength * wide})

    yield (
        cloud.likelihood,
        named(likelihood_of_one=one, likelihood=5 * few, likelihood_of_many=5 * many),
    )
    fine, medium, broad = (_log_density(cloud.share, width) for width in (0.7, 1.5, 3.0))
    yield fine, by_width("density_fine", many)
    yield medium, named(density_medium=many)
    yield broad, named(density_broad=many)
    on_block = block_totals(cloud.share, block)
    yield on_block, by_width("share_on_block", 2 * few)
    yield np.log(on_block + 0.03), named(any_on_block=many)
    if (scenes.ground.building >= 0).any():
        indoors = cloud.share * (scenes.ground.building >= 0)
        yield _log_density(indoors, 1.5), named(density_indoors=few)
    if (has_pin := scenes.trust[:, IMPORTED]).any():
        # All may have checked in from one car park, so a pin that disagrees keeps some chance.
        shortfall = cloud.likelihood.max(axis=1, keepdims=True) - cloud.likelihood
        excess = np.maximum(shortfall * (5 * few + 3 * many)[:, None] - _MOST_CONTRADICTION, 0)
        yield excess, named(all_mistaken=has_pin)

    vague = cloud.vague_likelihood - cloud.likelihood
    yield vague, named(likelihood_of_vague=5 * few, likelihood_of_many_vague=10 * many)
    yield _log_density(cloud.vague_share, 3.0) - broad, named(density_of_vague=4 * many)
    yield block_totals(cloud.vague_share, block) - on_block, named(vague_on_block=6 * few)

    quantiles = cloud.quantiles_m.T[..., None]
    offset = nodes - quantiles[MEDIAN]
    yield np.log(1 + (offset[0] ** 2 + offset[1] ** 2) / 25), named(near_median=-few)
    # A town's map, or the satellites over it, may be off in one direction.
    (along, across), (cos, sin) = _squash(offset, 8), scenes.lattices.heading.T * many
    yield along, named(east_of_median=cos, north_of_median=sin)
    yield across, named(east_of_median=-sin, north_of_median=cos)
    if street.outward.any():
        for name, pattern, strength in _shape_against_street(quantiles, offset, street, few, many):
            yield pattern, by_width(name, strength)


def _shape_against_street(
    quantiles: np.ndarray, offset: np.ndarray, street: _Street, few: np.ndarray, many: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Reflections shift a cloud across its street, and leave a tail towards the true side."""
    lowest, low, median, high, highest = quantiles
    spread, across = high - low + 3, street.across(offset)
    yield "along_street", np.log(1 + (street.along(offset) / 5) ** 2), -few
    yield "across_street", np.log(1 + (across / 5) ** 2), -few
    relative = offset / spread
    yield "along_street_by_spread", np.log(1 + street.along(relative) ** 2), -few
    yield "across_street_by_spread", np.log(1 + street.across(relative) ** 2), -few
    yield "behind_median", _squash(across, 8), few
    yield "skew", street.across(_squash(high + low - 2 * median, spread / 3)), many
    yield "tail", street.across(_squash(highest + lowest - 2 * median, spread)), many

    # How far the cloud's median and its two ends lie on the node's side of the centre line.
    median_m = street.metres * (street.metres < STREET_REACH_M) - across
    ends_m = street.across(lowest - median), street.across(highest - median)
    yield "side_of_median", _squash(median_m, 6), many
    yield "side_of_near_end", _squash(median_m + np.maximum(*ends_m), 6), few
    yield "side_of_far_end", _squash(median_m + np.minimum(*ends_m), 6), few


def _witnesses(scenes: Scenes, nodes: np.ndarray, street: _Street) -> Patterns:
    """Providers share their weights, and each has one more, for how far to trust that one."""
    trust, exact = scenes.trust, scenes.address_is_exact
    # Even providers that are no copies draw on the same sources, so several count as fewer.
    discount = 1 / np.sqrt(np.maximum(trust[:, FIRST_PROVIDER:].sum(axis=1), 1))
    for column in np.flatnonzero(trust.any(axis=0)):
        if column == ADDRESS:
            kinds = {"address.": exact, "address.guessed_": ~exact & (trust[:, column] > 0)}
        elif column == IMPORTED:
            kinds = {"pin.": trust[:, column]}
        else:
            kinds = {"providers.": trust[:, column] * discount}
        for name, pattern in _witness(scenes, int(column), nodes, street):
            strengths: Strengths = {kind + name: strength for kind, strength in kinds.items()}
            if column >= FIRST_PROVIDER and name == "within_15_m":
                provider = scenes.providers[column - FIRST_PROVIDER]
                strengths[f"providers.named.{provider}"] = kinds["providers."]
            yield pattern, strengths


def _witness(
    scenes: Scenes, column: int, nodes: np.ndarray, street: _Street
) -> Iterator[tuple[str, np.ndarray]]:
    offset = nodes - np.nan_to_num(scenes.points[:, column].T[..., None])
    squared = offset[0] ** 2 + offset[1] ** 2
    for scale_m in (5, 15, 45):
        yield f"within_{scale_m}_m", -np.log(1 + squared / scale_m**2)
    yield "near", 2 / (1 + squared / 12**2)

    venue, building = np.arange(len(squared)), scenes.ground.building
    same_block = scenes.ground.block == scenes.ground.point_block[:, column, None]
    yield "same_block", same_block.astype(np.float32)
    in_roadway = _ramp(street.metres[venue, squared.argmin(axis=1)], 9, 3)
    yield "same_block_if_in_roadway", same_block * in_roadway[:, None]
    # A geocoder puts its pin on the street, in front of the house.
    fading = 1 + squared / 30**2
    yield "in_line", 1 / (fading + (street.along(offset) / 6) ** 2)
    yield "behind", _squash(street.across(offset), 6) / fading

    nearest = np.where(building >= 0, squared, np.inf).argmin(axis=1)
    is_beside = (squared[venue, nearest] < 10**2) & (building[venue, nearest] >= 0)
    own = np.where(is_beside, building[venue, nearest], -2)
    yield "same_building", (building == own[:, None]).astype(np.float32)


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.asarray(((values - zero) * (1 / (one - zero))).clip(0, 1))


def _squash(values: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """Like a hyperbolic tangent, at a third of the cost."""
    return np.asarray(values / np.sqrt(values * values + scale * scale / 2))


def _blur(values: np.ndarray, width_steps: float) -> np.ndarray:
    bell = _bell(width_steps)
    return np.asarray(bell @ values.reshape(-1, SIDE, SIDE) @ bell).reshape(-1, NODES)


@cache
def _bell(width_steps: float) -> np.ndarray:
    apart = np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) / width_steps
    # The farthest weights are dropped, because sums of such tiny floats are very slow.
    bell = np.exp(-(apart**2) / 2) * (np.abs(apart) < 4)
    return np.asarray(bell / bell[SIDE // 2].sum(), np.float32)


def _log_density(share: np.ndarray, width_steps: float) -> np.ndarray:
    return np.asarray(np.log(1 + _blur(share, width_steps) * NODES))
