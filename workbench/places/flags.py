"""Finding check-ins that more likely belong to a neighbour of the venue they are credited to."""

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.places.fixes import Fixes, degrees, require
from workbench.places.model import PlaceModel

_FOLDS = 5


def judge_credits(checkins: pd.DataFrame, *, timezone: str | None = None) -> pd.DataFrame:
    """For each row: `own_probability`, and the likeliest `other_venue_id`, `other_probability`.

    The rows are dealt into five folds and each is judged by a model fitted on the other four, so
    nothing that judges a row has seen it, or a copy of it. A row is left blank if it has no
    position, or if its venue has no check-in in the other folds.
    """
    require(checkins, "venue_id")
    # Degrees stand in for metres: a row's fold must not depend on where the other rows are.
    lat, lon = degrees(checkins)
    fixes = Fixes.of(checkins.assign(x_m=lon, y_m=lat), None, None)
    is_usable = fixes.is_located & checkins.venue_id.notna().to_numpy()
    fold = fixes.fingerprints() % _FOLDS
    own, other = np.full((2, len(checkins)), np.nan)
    other_id = np.full(len(checkins), None)
    for n in range(_FOLDS):
        known, rows = is_usable & (fold != n), np.flatnonzero(is_usable & (fold == n))
        if not known.any() or not len(rows):
            continue
        model = PlaceModel.fit(checkins[known], timezone=timezone)
        venue = model.numbers_of(checkins.venue_id.iloc[rows])
        rows, venue = rows[venue >= 0], venue[venue >= 0]
        if len(rows):
            own[rows], rival, other[rows] = _judge(model, model.fixes(checkins.iloc[rows]), venue)
            other_id[rows] = np.where(other[rows] > 0, model.venue_ids[rival], None)
    columns = {
        "own_probability": own,
        "other_venue_id": pd.array(other_id, "str"),
        "other_probability": other,
    }
    return pd.DataFrame(columns, index=checkins.index)


def flag_credits(judged: pd.DataFrame, *, probability: float = 0.5, odds: float = 10) -> pd.Series:
    """Whether the other venue has over that `probability`, and over `odds` times the own one's."""
    least = np.maximum(probability, odds * judged.own_probability)
    return (judged.other_probability > least).rename("flagged")


def _judge(model: PlaceModel, fixes: Fixes, own: Ints) -> tuple[Floats, Ints, Floats]:
    """The own venue's probability, the likeliest other venue, and its probability."""
    factors, popularity = model.factors, model.factors.popularity
    listed, relative = factors.shortlist(fixes)
    # The own venue comes first, and is scored even where it is too far off to be a candidate.
    own_score, best_score = (
        factors.score(fixes, factors.space.pair_with(fixes.xy, venue))
        for venue in (own, listed[:, 0])
    )
    venues = np.column_stack([own, listed])
    scores = np.column_stack([own_score / best_score, relative * (listed != own[:, None])])
    steps, step = np.unique(popularity.step_of(fixes.time_s), return_inverse=True)
    scores *= popularity.levels(steps)[venues, step[:, None]]
    scores /= scores.sum(axis=1, keepdims=True)
    rows, best = np.arange(len(own)), scores[:, 1:].argmax(axis=1) + 1
    return scores[:, 0], venues[rows, best], scores[rows, best]
