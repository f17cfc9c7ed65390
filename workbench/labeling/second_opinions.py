"""How well two people's labels of one venue agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from workbench.arrays import Floats
from workbench.evaluation.rule import judge
from workbench.labeling import revisions
from workbench.labeling.label import ROLES, Label, overlap
from workbench.storage.store import Store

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
    pairs = revisions.second_opinion_pairs(store)
    for role in ROLES:
        one, other = (shapely.from_wkb(pairs.pop(f"{side}_{role}")) for side in "ab")
        pairs[f"{role}_overlap"] = list(map(overlap, one, other))
    return pairs.astype({"agrees": bool})
