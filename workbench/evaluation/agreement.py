"""How well two people's labels of one venue agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from workbench.arrays import Floats
from workbench.data.store import Store
from workbench.evaluation.rule import judge
from workbench.truth.label import ROLES, Label, overlap

MIN_VENUE_OVERLAP = 0.5
MIN_BLOCK_OVERLAP = 0.75


@dataclass(frozen=True)
class Agreement:
    venue_overlap: float
    """Intersection over union, as is `block_overlap`."""
    block_overlap: float
    same_verdict: bool

    @property
    def holds(self) -> bool:
        alike = self.venue_overlap >= MIN_VENUE_OVERLAP and self.block_overlap >= MIN_BLOCK_OVERLAP
        return alike and self.same_verdict


def compare(one: Label, other: Label, lat: Floats, lon: Floats, radius_m: float) -> Agreement:
    """Compare the shapes, and the verdicts that they give on the pins at `lat` and `lon`."""
    venues, blocks = np.array([one.venue, other.venue]), np.array([one.block, other.block])
    accurate = judge(venues, blocks, np.stack([lat, lat]), np.stack([lon, lon]), radius_m).accurate
    return Agreement(overlap(*venues), overlap(*blocks), bool((accurate[0] == accurate[1]).all()))


def second_opinions(store: Store) -> pd.DataFrame:
    """Every second opinion against the label that it was given on, the newest first."""
    pairs = store.query(
        """SELECT b.venue_id, a.author AS first, b.author AS second, b.action = 'agree' AS agrees,
            a.venue_shape AS a_venue, b.venue_shape AS b_venue,
            a.block_shape AS a_block, b.block_shape AS b_block
        FROM revisions b JOIN revisions a ON a.id = (
            SELECT max(id) FROM revisions
            WHERE venue_id = b.venue_id AND id < b.id AND action = 'label'
        ) WHERE b.action IN ('agree', 'dispute') ORDER BY b.id DESC"""
    )
    for role in ROLES:
        one, other = (shapely.from_wkb(pairs.pop(f"{side}_{role}")) for side in "ab")
        pairs[f"{role}_overlap"] = list(map(overlap, one, other))
    return pairs.astype({"agrees": bool})
