"""The place model says which venue a check-in is likeliest to be at.

`model/` holds the model and its kernels. `command` runs it on files, with the help of `reading/`,
`writing`, `scoring` and `baselines`. `explaining` looks inside a model, `flags` finds check-ins
that are credited to the wrong venue, and `areas` fits a model on part of a workspace.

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
