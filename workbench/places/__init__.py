"""The place model says which venue a check-in is likeliest to be at.

`model/` holds the model and its kernels. `command` runs it on files, and `pings` against the
workspace that `catalogue` reads. Both use `reading/`, and make a `ranked` file for `writing`,
`scoring` and `baselines`. `explaining` looks inside a model, `flags` finds check-ins that are
credited to the wrong venue, and `areas` works on one square kilometre of a workspace.

The names in `__all__` are public. Everything else may change between releases.
"""

from workbench.places.command import RankResult, rank_files
from workbench.places.explaining import Profile, explain, profile
from workbench.places.flags import flag_credits, judge_credits
from workbench.places.model.factors import FACTORS
from workbench.places.model.place_model import PlaceModel
from workbench.places.model.ranking_modes import Mode

__all__ = [
    "FACTORS",
    "Mode",
    "PlaceModel",
    "Profile",
    "RankResult",
    "explain",
    "flag_credits",
    "judge_credits",
    "profile",
    "rank_files",
]
