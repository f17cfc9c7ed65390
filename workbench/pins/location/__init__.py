"""One model of where a venue is, given whatever evidence there is.

`sites` picks the spot to look around, and `scenes` lays a lattice there and measures the check-ins,
the map and the other pins at each node. A node's chance is proportional to the exponential of a
weighted sum of `features`. The weights are `built_in` until `fitting` moves them, and `locating`
turns the chances into a pin, its confidence and the decision to move.
"""

from workbench.pins.location.examples import Examples, make_examples
from workbench.pins.location.explanations import Explanation, explain
from workbench.pins.location.fitting import evidence_shares, fit
from workbench.pins.location.inputs import ADDRESS_REACH_M, Evidence, MapSource, Surroundings
from workbench.pins.location.locating import locate, locate_scenes, locate_with_each
from workbench.pins.location.model import LocationModel
from workbench.pins.location.scenes import Scenes, measure, regroup

__all__ = [
    "ADDRESS_REACH_M",
    "Evidence",
    "Examples",
    "Explanation",
    "LocationModel",
    "MapSource",
    "Scenes",
    "Surroundings",
    "evidence_shares",
    "explain",
    "fit",
    "locate",
    "locate_scenes",
    "locate_with_each",
    "make_examples",
    "measure",
    "regroup",
]
