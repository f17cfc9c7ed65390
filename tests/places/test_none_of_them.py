import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.places import market
from workbench.places import PlaceModel, rank_files


def none_of_them(table):
    return table.probability[table.venue_id.isna()]


@pytest.mark.parametrize("mode", ["static", "online", "multipass"])
def test_each_check_in_gets_its_ranking_and_one_row_for_the_rest(model, later, mode):
    pings = later.iloc[:300].copy()
    pings.iloc[0, pings.columns.get_loc("lat")] = np.nan
    pings.iloc[1, pings.columns.get_loc("lat")] += 0.8  # 90 km
    table = model.probabilities(pings, mode=mode)

    by_ping = table.groupby(level=0)
    assert np.allclose(by_ping.probability.sum(), 1)
    assert by_ping.probability.is_monotonic_decreasing.all()
    assert (table["rank"] == by_ping.cumcount() + 1).all()
    assert list(none_of_them(table).index) == list(pings.index)
    assert none_of_them(table).iloc[1] > 0.999
    assert table.probability[[pings.index[0]]].tolist() == [1]
    first_three = table.dropna().groupby(level=0).head(3)
    assert list(first_three.venue_id) == list(model.rank(pings, mode=mode).venue_id[3:])
    assert model.probabilities(pings[:0], mode=mode).empty


def test_the_probabilities_come_true_as_often_as_they_say(model, later):
    table = model.probabilities(later, mode="multipass").dropna()
    is_right = table.venue_id == later.venue_id[table.index].to_numpy()
    gaps = (table.probability - is_right).groupby(table.probability // 0.25).mean()
    assert len(gaps) == 4
    assert gaps.abs().max() < 0.06


def test_check_ins_at_venues_that_the_model_never_saw_are_at_none_of_them():
    earlier, later = market.split(market.checkins(side_m=2000))
    unseen = ["v01", "v02", "v04", "v05"]
    model = PlaceModel.fit(earlier[~earlier.venue_id.isin(unseen)])
    is_unseen = later.venue_id.isin(unseen)
    alone, together = (
        none_of_them(model.probabilities(later, mode=mode)) for mode in ("static", "multipass")
    )
    assert 0.8 < alone[is_unseen].mean() < together[is_unseen].mean()
    assert together[is_unseen].mean() > 0.95
    assert max(alone[~is_unseen].mean(), together[~is_unseen].mean()) < 0.02


def test_static_probabilities_do_not_depend_on_the_other_rows(model, later):
    some = later.iloc[::50]
    assert_frame_equal(model.probabilities(some), model.probabilities(later).loc[some.index])


def test_the_long_file_holds_the_probabilities(model, earlier, later, write, tmp_path):
    train = write("train.csv", earlier.to_csv(index=False))
    pings = later.iloc[:50].assign(lat=later.lat.mask(later.index == later.index[0], 61))
    test = write("test.csv", pings.drop(columns="venue_id").to_csv(index_label="row_id"))
    result = rank_files(train, test, tmp_path / "long.csv", format="long")

    expected = model.probabilities(pings, mode="multipass").reset_index(names="row_id")
    assert_frame_equal(pd.read_csv(tmp_path / "long.csv"), expected, atol=1e-4)
    assert (tmp_path / "long.csv").read_text().splitlines()[1].startswith(f"{pings.index[0]},1,,")
    assert "ranks first for 1 of" in str(result)
