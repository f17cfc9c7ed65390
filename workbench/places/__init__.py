"""Which venue is this check-in at?

`PlaceModel` multiplies the `factors`: `space` (`mixtures`, `scatter`, `histogram`), `habits` and
`popularity` (`chain`, `timeline`), in one of three `modes`. `command` runs it on files.
"""

from workbench.places.command import RankResult, rank_files
from workbench.places.explaining import Profile, explain, profile
from workbench.places.factors import FACTORS
from workbench.places.flags import flag_credits, judge_credits
from workbench.places.model import PlaceModel
from workbench.places.modes import Mode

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
