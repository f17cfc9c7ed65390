import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.places import market
from workbench import WorkbenchError, geo
from workbench.pins import few_people as for_pins
from workbench.places import PlaceModel
from workbench.places.model import few_people
from workbench.places.model.histogram import cell_keys

HOME = 60.18, 24.96


def with_visits_from_home(checkins, users):
    """A crowd at every venue, and thirty of one venue's check-ins a kilometre and a half away."""
    crowd = checkins.assign(user_id=[f"user {n % 500}" for n in range(len(checkins))])
    home = crowd[crowd.venue_id == "v01"].iloc[:30].copy()
    home[["lat", "lon"]] = HOME + np.random.default_rng(0).normal(0, 5e-5, (30, 2))
    return pd.concat([crowd, home.assign(user_id=np.resize(np.array(users, object), 30))])


def knows_the_home(model):
    position = model.factors.position
    xy = model.projection.to_metres(*np.array([HOME]).T)
    cells = cell_keys(xy + np.mgrid[-50:51, -50:51].reshape(2, -1).T, position.histogram.cell_m)
    spots = model.projection.to_degrees(position.spots[:, 1:3])
    return np.isin(position.histogram.keys, cells).any(), geo.distance_m(*spots, *HOME).min() < 200


@pytest.mark.parametrize(
    ("users", "is_saved"),
    [
        (["ann", "bo"], False),
        (["ann", None, "NULL", "anonymous"], False),
        (["7", "7.0", "bo"], False),
        (["ann", "bo", None], True),
    ],
)
def test_a_place_is_saved_only_if_three_people_were_there(earlier, users, is_saved, tmp_path):
    model = PlaceModel.fit(with_visits_from_home(earlier, users))
    model.save(tmp_path / "model.npz")
    assert knows_the_home(model) == (True, True)
    assert knows_the_home(PlaceModel.load(tmp_path / "model.npz")) == (is_saved, is_saved)


def test_a_pickle_gives_away_no_more(earlier):
    pickled = pickle.dumps(PlaceModel.fit(with_visits_from_home(earlier, ["ann"])))
    assert b"user 499" not in pickled
    assert knows_the_home(pickle.loads(pickled)) == (False, False)


def test_the_saved_model_lacks_one_persons_venue_and_ranks_as_well(model, earlier, later, tmp_path):
    checkins = with_visits_from_home(earlier, ["ann"])
    private = checkins.tail(30).assign(venue_id="Ann's flat")
    PlaceModel.fit(pd.concat([checkins, private])).save(tmp_path / "model.npz")
    loaded = PlaceModel.load(tmp_path / "model.npz")
    assert list(loaded.venue_ids) == list(model.venue_ids)
    assert market.map3(loaded.rank(later), later) > market.map3(model.rank(later), later) - 0.01

    with pytest.raises(WorkbenchError, match="no venue has 3 users"):
        PlaceModel.fit(private).save(tmp_path / "private.npz")
    assert not (tmp_path / "private.npz").exists()


def test_the_rule_applies_only_where_check_ins_have_users(model, earlier, later, tmp_path):
    PlaceModel.fit(earlier.assign(user_id=None)).save(tmp_path / "model.npz")
    assert_frame_equal(PlaceModel.load(tmp_path / "model.npz").rank(later), model.rank(later))


def test_it_is_the_rule_that_pins_follow():
    assert few_people.MIN_USERS == for_pins.MIN_USERS
    assert few_people.USERS_WITHIN_M == for_pins._USERS_WITHIN_M
