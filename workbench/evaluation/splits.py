"""Keeping venues that share a block on one side of every evaluation."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Ints, Shapes

SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}
"""In the order of how far each is held out."""


def find_groups(blocks: pd.Series) -> pd.Series:
    """Join venues whose blocks overlap by over half of the smaller. A group has its least id."""
    from scipy.sparse import coo_array  # slow to load, and only evaluations need groups
    from scipy.sparse.csgraph import connected_components

    block_of, distinct = pd.factorize(shapely.to_wkb(blocks.to_numpy()))
    one, other = _overlapping(shapely.from_wkb(distinct))
    links = coo_array((np.ones(len(one)), (one, other)), shape=(len(distinct),) * 2)
    component = connected_components(links, directed=False)[1][block_of]
    return blocks.index.to_series().groupby(component).transform("min").rename("group")


def assign_groups(
    groups: pd.Series, shares: Sequence[float], seed: int, sizes_so_far: Sequence[int] = ()
) -> Ints:
    """Give each group, in a seeded order, to the part that is furthest below its share.

    Returns each venue's part. `sizes_so_far` is how many venues the parts have already.
    """
    filled = np.array(sizes_so_far or [0] * len(shares), dtype=float)
    sizes = groups.value_counts().to_dict()
    part = {}
    for group in sorted(sizes, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest()):
        part[group] = int(np.argmin(filled / shares))
        filled[part[group]] += sizes[group]
    return np.array([part[group] for group in groups], dtype=np.int64)


def assign_splits(groups: pd.Series, earlier: Mapping[str, str]) -> pd.Series:
    """Each venue's split. A group keeps the most held-out split that any of its venues had."""
    names = list(SHARES)
    had = pd.Series([earlier.get(venue_id) for venue_id in groups.index], groups.index)
    rank = had.map({name: n for n, name in enumerate(names)}).groupby(groups).transform("max")
    is_new = rank.isna()
    sizes = [int((rank == n).sum()) for n in range(len(names))]
    rank[is_new] = assign_groups(groups[is_new], list(SHARES.values()), seed=0, sizes_so_far=sizes)
    return rank.astype(int).map(names.__getitem__).rename("split")


def _overlapping(blocks: Shapes) -> tuple[Ints, Ints]:
    # Blocks that straddle the antimeridian may be stored on either side of it.
    eastern = np.flatnonzero(geo.centres(blocks)[1] > 179)
    copies = shapely.transform(blocks[eastern], lambda points: points - [360, 0])
    origin, blocks = np.append(np.arange(len(blocks)), eastern), np.append(blocks, copies)

    one, other = shapely.STRtree(blocks).query(blocks, "intersects")
    one, other = one[one < other], other[one < other]
    area = shapely.area(blocks)
    shared = shapely.area(shapely.intersection(blocks[one], blocks[other]))
    linked = shared > np.minimum(area[one], area[other]) / 2
    return origin[one[linked]], origin[other[linked]]
