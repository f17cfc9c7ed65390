import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from tests.places import market
from workbench.places import flag_credits, judge_credits


def test_check_ins_credited_to_another_venue_are_flagged():
    table = market.checkins(side_m=300)
    wrong = table.index[::25]
    credited = table.copy()
    credited.loc[wrong, "venue_id"] = np.roll(table.venue_id[wrong], 1)

    judged = judge_credits(credited)

    flagged, is_wrong = flag_credits(judged), credited.venue_id != table.venue_id
    assert flagged[is_wrong].mean() > 0.8
    assert flagged[~is_wrong].mean() < 0.03
    assert (judged.other_venue_id == table.venue_id)[flagged & is_wrong].mean() > 0.9
    assert (judged.other_venue_id != credited.venue_id).all()
    shuffled = judge_credits(credited.sample(frac=1, random_state=0))
    assert_frame_equal(shuffled.sort_index(), judged)


def test_a_check_in_and_its_copies_do_not_vouch_for_themselves():
    table = market.checkins(side_m=2000)
    stray = table[table.venue_id == "v01"].iloc[[0] * 40].assign(venue_id="v02")
    judged = judge_credits(pd.concat([stray, table])).iloc[:40]
    assert (judged.own_probability < 1e-3).all()
    assert (judged.other_venue_id == "v01").all()


def test_rows_that_cannot_be_judged_are_blank_and_not_flagged(earlier):
    table = earlier.iloc[:300].copy()
    table.loc[0, "venue_id"], table.loc[1, "lat"] = "seen once", np.nan
    judged = judge_credits(table)
    assert judged.iloc[:2].isna().all(axis=None)
    assert not flag_credits(judged).iloc[:2].any()
    assert judge_credits(table.iloc[:0]).empty
    assert not flag_credits(judge_credits(table.assign(venue_id="only"))).any()
