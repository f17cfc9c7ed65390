"""The rule of few people keeps the places that only one or two users go to out of a saved model.

A model's histogram has the cell of every check-in, and one regular's home can be a venue's spot.
So a model is saved as fitted on only those check-ins that were made where several users were.
"""

import numpy as np
import pandas as pd

from workbench.arrays import Bools, Floats, Ints
from workbench.files import duck
from workbench.jit import kernel
from workbench.places.model.preprocessing import Preprocessor
from workbench.storage import ids

MIN_USERS = 3
USERS_WITHIN_M = 50


def among_enough_people(checkins: pd.DataFrame, preprocessor: Preprocessor) -> Bools:
    """Say which check-ins have three users of their venue within 50 m, their own included.

    Check-ins without a user count together as one. If none has a user, the rule does not apply.
    """
    person = _number_people(checkins.user_id)
    if (person < 0).all():
        return np.ones(len(checkins), bool)
    fixes = preprocessor.to_fixes(checkins)
    venue = np.where(fixes.is_located, preprocessor.venue_numbers(checkins.venue_id), -1)
    rows = fixes.order_by(venue + 1)[np.count_nonzero(venue < 0) :]
    offsets = np.append(0, np.cumsum(np.bincount(venue[rows])))
    is_kept = np.zeros(len(checkins), bool)
    is_kept[rows] = _has_company(fixes.xy[rows], person[rows], offsets)
    return is_kept


def _number_people(user_ids: pd.Series) -> Ints:
    """Number the users as an import tells them apart, with -1 for an id that names nobody."""
    spelling, spellings = pd.factorize(user_ids)
    with duck.cursor() as cursor:
        table = cursor.from_df(pd.DataFrame({"id": spellings.astype("str")}))
        people = table.select("id::VARCHAR AS id").select(ids.person("id")).df().iloc[:, 0]
    return np.asarray(np.append(pd.factorize(people)[0], -1)[spelling])


@kernel
def _has_company(xy: Floats, person: Ints, offsets: Ints) -> Bools:
    """Say which rows have enough people near them among the rows of their venue.

    The search stops at the third person. The rows are shuffled, so a row in the crowd costs a few
    steps, and only a stray costs a step for each of its venue's rows.
    """
    has_company, seen = np.zeros(len(xy), np.bool_), np.zeros(MIN_USERS, np.int64)
    for venue in range(len(offsets) - 1):
        for row in range(offsets[venue], offsets[venue + 1]):
            count = 0
            for other in range(offsets[venue], offsets[venue + 1]):
                east_m, north_m = xy[other, 0] - xy[row, 0], xy[other, 1] - xy[row, 1]
                is_new = east_m**2 + north_m**2 <= USERS_WITHIN_M**2
                for slot in range(count):
                    is_new &= seen[slot] != person[other]
                if is_new:
                    seen[count], count = person[other], count + 1
                if count == MIN_USERS:
                    has_company[row] = True
                    break
    return has_company
