"""What labelled venues teach. This is the only module of the model that reads a label."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely

from workbench.arrays import Bools, Ints, Shapes
from workbench.pins.location.familiarity import regions, traits
from workbench.pins.location.features import patterns, site_features
from workbench.pins.location.lattice import NODES, Lattices
from workbench.pins.location.model import LocationModel
from workbench.pins.location.scenes import Scenes

SAMPLED_NODES = 64
_WORTH_WITHIN_M = {1.5: 0.75, 5.0: 0.24}
"""How well a node stands for the venue. Any other accurate node has the remaining hundredth."""


@dataclass(frozen=True)
class Examples:
    """A row per labelled venue, with a sample of its nodes. It takes about 20 kB."""

    venues: pd.DataFrame
    """Indexed by id, with the columns that `Experience.of` reads."""
    names: list[str]
    features: np.ndarray
    """By venue, sampled node and name."""
    log_count: np.ndarray
    """By venue and sampled node: the logarithm of how many nodes it stands for."""
    worth: np.ndarray
    """By venue and sampled node: 1 in the venue, and 0 where a pin is not accurate."""
    site_features: pd.DataFrame

    @property
    def is_on_lattice(self) -> Bools:
        return np.asarray(self.worth.max(axis=1) > 0.1)

    def to_table(self) -> pd.DataFrame:
        """A row per venue, with its arrays in cells, so that training can pick rows by venue id."""
        arrays = {name: list(getattr(self, name)) for name in ("features", "log_count", "worth")}
        cells = pd.DataFrame(arrays | {"names": [self.names] * len(self.venues)}, self.venues.index)
        return pd.concat([self.venues, self.site_features, cells], axis="columns")

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        """Undo `to_table`, for a table with at least one row."""
        site_features, arrays = table.filter(like="site."), ["features", "log_count", "worth"]
        venues = table.drop(columns=[*site_features, *arrays, "names"])
        features, log_count, worth = (np.stack(table[name].tolist()) for name in arrays)
        return cls(venues, table.names.iloc[0], features, log_count, worth, site_features)

    def take(self, rows: Ints | Bools) -> Self:
        by_node = self.features[rows], self.log_count[rows], self.worth[rows]
        return type(self)(
            self.venues.iloc[rows], self.names, *by_node, self.site_features.iloc[rows]
        )


def make_examples(
    scenes: Iterable[Scenes], labels: pd.DataFrame, *, radius_m: float = 50
) -> Examples:
    """`labels` has the shapes `venue` and `block` by venue id, for every venue of the scenes.

    A venue may be a point, and a block None. Venues without any evidence are left out.
    """
    parts = [_examples(part, labels.loc[part.ids], radius_m) for part in scenes]
    names = sorted({name for part in parts for name in part.names})
    table = np.zeros((sum(len(p.venues) for p in parts), SAMPLED_NODES, len(names)), np.float32)
    start = 0
    for part in parts:
        columns = [names.index(name) for name in part.names]
        table[start : start + len(part.venues), :, columns] = part.features
        start += len(part.venues)
    return Examples(
        pd.concat(part.venues for part in parts),
        names,
        table,
        np.concatenate([part.log_count for part in parts]),
        np.concatenate([part.worth for part in parts]),
        pd.concat(part.site_features for part in parts),
    )


def _examples(scenes: Scenes, labels: pd.DataFrame, radius_m: float) -> Examples:
    worth = _worth(scenes.lattices, labels, radius_m)
    all_patterns = list(patterns(scenes))
    built_in = LocationModel().node_chances(all_patterns, np.zeros(len(worth)))
    nodes, log_count = _sample(scenes.ids, built_in, worth)
    venue = np.arange(len(nodes))[:, None]
    sampled: dict[str, np.ndarray] = {}
    for pattern, strengths in all_patterns:
        values = pattern[venue, nodes]
        for name, strength in strengths.items():
            sampled[name] = sampled.get(name, 0) + values * np.reshape(strength, (-1, 1))
    table = np.array(list(sampled.values()), np.float32).reshape(len(sampled), *nodes.shape)
    lat, lon = regions(scenes).T
    about = traits(scenes) | {"category": scenes.category, "region_lat": lat, "region_lon": lon}
    return Examples(
        pd.DataFrame(about, scenes.ids),
        list(sampled),
        np.moveaxis(table, 0, 2),
        log_count.astype(np.float32),
        worth[venue, nodes].astype(np.float32),
        pd.DataFrame(site_features(scenes), scenes.ids),
    ).take(scenes.sites.votes > 0)


def _worth(lattices: Lattices, labels: pd.DataFrame, radius_m: float) -> np.ndarray:
    def in_metres(shapes: Shapes) -> Shapes:
        points, owner = shapely.get_coordinates(shapes, return_index=True)
        xy = np.nan_to_num(lattices.to_metres(points[:, 1], points[:, 0], owner))
        return np.asarray(shapely.set_coordinates(shapes.copy(), xy))

    def covers(shapes: Shapes) -> Bools:
        shapely.prepare(shapes)
        return np.asarray(shapely.intersects_xy(shapes[:, None], nodes[:, 0], nodes[:, 1]))

    nodes = lattices.nodes
    venues, blocks = (in_metres(labels[role].to_numpy(object)) for role in ("venue", "block"))
    worth = np.full((len(nodes), NODES), 1 - sum(_WORTH_WITHIN_M.values()))
    for metres, more in _WORTH_WITHIN_M.items():
        worth += more * covers(shapely.buffer(venues, metres, quad_segs=2))
    is_near = covers(shapely.buffer(venues, radius_m, quad_segs=4))
    return np.asarray(worth * is_near * (covers(blocks) | shapely.is_missing(blocks)[:, None]))


def _sample(ids: pd.Index, built_in: np.ndarray, worth: np.ndarray) -> tuple[Ints, np.ndarray]:
    """Draw the nodes that matter most: likely ones, those in the venue, and a few of the rest.

    This is priority sampling (Duffield, Lund and Thorup, 2007), under which weighted sums over the
    sample are unbiased for sums over the lattice. A venue's id seeds its draw.
    """
    likely = np.sqrt(built_in)
    right = likely * worth
    size = 0.1 / NODES + 0.6 * likely / likely.sum(axis=1, keepdims=True)
    size += 0.3 * right / (right.sum(axis=1, keepdims=True) + 1e-12)
    draws = [np.random.default_rng(zlib.crc32(str(name).encode())).random(NODES) for name in ids]
    priority = size / (1 - np.reshape(draws, size.shape))
    order, venue = np.argsort(-priority, axis=1), np.arange(len(size))[:, None]
    nodes, cut_off = order[:, :SAMPLED_NODES], priority[venue, order[:, SAMPLED_NODES, None]]
    return nodes, np.log(np.maximum(cut_off / size[venue, nodes], 1))
