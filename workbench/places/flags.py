"""Some check-ins more likely belong to a neighbour of the venue that they are credited to."""

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.places.model.fixes import Fixes, check_columns, valid_degrees
from workbench.places.model.place_model import PlaceModel

_FOLDS = 5


def judge_credits(checkins: pd.DataFrame, *, timezone: str | None = None) -> pd.DataFrame:
    """Compare the venue that each check-in is credited to with the likeliest other venue.

    The rows are split into five folds, and each fold is judged by a model fitted on the other four.
    So no model that judges a row has seen it, or a copy of it.

    Parameters
    ----------
    checkins : pandas.DataFrame
        The columns are `venue_id`, `lat` and `lon`, and optionally `time` and `accuracy`.
    timezone : str, optional
        The zone of local time, as for `PlaceModel.fit`.

    Returns
    -------
    pandas.DataFrame
        A row per check-in, with the same index. `own_probability` is the probability of the venue
        that it is credited to, `other_venue_id` is the likeliest other venue, and
        `other_probability` is that venue's probability. A row is blank if it has no position, or if
        its venue has no check-in in the other folds.

    Examples
    --------
    The last check-in is credited to the cafe, but was made at the pub.

    >>> lat = [*np.linspace(60.17, 60.1701, 20), *np.linspace(60.18, 60.1801, 20), 60.17005]
    >>> checkins = pd.DataFrame({"venue_id": ["pub"] * 20 + ["cafe"] * 21, "lat": lat, "lon": 24.9})
    >>> judge_credits(checkins).tail(1).round(2)
        own_probability other_venue_id  other_probability
    40              0.0            pub                1.0
    """
    check_columns(checkins, "venue_id")
    # Degrees stand in for metres: a row's fold must not depend on where the other rows are.
    lat, lon = valid_degrees(checkins)
    fixes = Fixes.from_table(checkins.assign(x_m=lon, y_m=lat), None, None)
    is_usable = fixes.is_located & checkins.venue_id.notna().to_numpy()
    fold = fixes.hashes() % _FOLDS
    credited_probability, other_probability = np.full((2, len(checkins)), np.nan)
    other_id = np.full(len(checkins), None)
    for held_out_fold in range(_FOLDS):
        is_train = is_usable & (fold != held_out_fold)
        rows = np.flatnonzero(is_usable & (fold == held_out_fold))
        if not is_train.any() or not len(rows):
            continue
        model = PlaceModel.fit(checkins[is_train], timezone=timezone)
        venue = model.venue_numbers(checkins.venue_id.iloc[rows])
        rows, venue = rows[venue >= 0], venue[venue >= 0]
        if len(rows):
            credited_probability[rows], rival, other_probability[rows] = _compare_with_rivals(
                model, model.to_fixes(checkins.iloc[rows]), venue
            )
            other_id[rows] = np.where(other_probability[rows] > 0, model.venue_ids[rival], None)
    columns = {
        "own_probability": credited_probability,
        "other_venue_id": pd.array(other_id, "str"),
        "other_probability": other_probability,
    }
    return pd.DataFrame(columns, index=checkins.index)


def flag_credits(judged: pd.DataFrame, *, probability: float = 0.5, odds: float = 10) -> pd.Series:
    """Flag the check-ins that are much likelier to belong to another venue.

    Parameters
    ----------
    judged : pandas.DataFrame
        The table that `judge_credits` returned.
    probability : float, default 0.5
        The other venue's probability must be over this.
    odds : float, default 10
        It must also be over this many times the probability of the credited venue.

    Returns
    -------
    pandas.Series
        True or False for each row, with the same index and the name `flagged`. A blank row is
        never flagged.

    Examples
    --------
    >>> judged = pd.DataFrame({"own_probability": [0.02, 0.3], "other_probability": [0.9, 0.7]})
    >>> flag_credits(judged).tolist()
    [True, False]
    """
    threshold = np.maximum(probability, odds * judged.own_probability)
    return (judged.other_probability > threshold).rename("flagged")


def _compare_with_rivals(
    model: PlaceModel, fixes: Fixes, credited: Ints
) -> tuple[Floats, Ints, Floats]:
    """Return the credited venue's probability, the likeliest other venue, and its probability."""
    factors, popularity = model.factors, model.factors.popularity
    shortlist, relative_score, best_score, _ = factors.shortlist(fixes)
    # The credited venue comes first, and is scored even where it is too far off to be a candidate.
    credited_score = factors.score(fixes, factors.position.pair_with(fixes.xy, credited))
    venues = np.column_stack([credited, shortlist])
    scores = np.column_stack(
        [credited_score / best_score, relative_score * (shortlist != credited[:, None])]
    )
    steps, step = np.unique(popularity.step_of(fixes.time_s), return_inverse=True)
    scores *= popularity.levels(steps)[venues, step[:, None]]
    scores /= scores.sum(axis=1, keepdims=True)
    rows, best = np.arange(len(credited)), scores[:, 1:].argmax(axis=1) + 1
    return scores[:, 0], venues[rows, best], scores[rows, best]
