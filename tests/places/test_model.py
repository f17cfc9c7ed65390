import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.places import market
from workbench import WorkbenchError, geo
from workbench.places import FACTORS, PlaceModel, explain, profile


def test_probabilities_are_ordered_and_calibrated():
    table = market.split(market.checkins())[0]
    unseen = table.iloc[::3]
    ranked = PlaceModel.fit(table.drop(unseen.index)).rank(unseen, top=16)
    by_row = ranked.groupby(level=0).probability
    assert np.allclose(by_row.sum(), 1)
    assert by_row.is_monotonic_decreasing.all()
    best = ranked[ranked["rank"] == 1]
    right = (best.venue_id == unseen.venue_id).mean()
    assert best.probability.mean() == pytest.approx(right, abs=0.04)


@pytest.mark.parametrize("column", ["time", "accuracy"])
def test_a_missing_column_drops_its_factor(model, earlier, later, column):
    everything = market.map3(model.rank(later), later)
    for fitted, test_rows in [
        (model, later.drop(columns=column)),
        (PlaceModel.fit(earlier.drop(columns=column)), later),
    ]:
        assert 0.4 < market.map3(fitted.rank(test_rows), later) < everything
        assert len(fitted.rank(test_rows, mode="multipass")) == 3 * len(later)


def test_no_empty_bin_vetoes_a_venue():
    table = market.checkins(side_m=5000)
    table = table[table.venue_id.ne("v01") | table.time.dt.hour.eq(table.time.dt.hour.mode()[0])]
    usual = table[table.venue_id == "v01"].iloc[[0]]
    odd = usual.assign(time=usual.time + pd.Timedelta(days=900, hours=12), accuracy=9000)
    assert PlaceModel.fit(table).rank(odd).venue_id.iloc[0] == "v01"


def test_bandwidths_follow_the_scale_of_the_data(model, later):
    wide = market.split(market.checkins(spread_m=(240, 240), side_m=2400))
    score = market.map3(PlaceModel.fit(wide[0]).rank(wide[1]), wide[1])
    assert score == pytest.approx(market.map3(model.rank(later), later), abs=0.01)
    x_m, y_m = PlaceModel.fit(market.checkins(spread_m=(40, 5))).factors.position.spread_m
    assert x_m / y_m == pytest.approx(8, rel=0.15)


def test_a_second_spot_such_as_a_car_park_is_learned(earlier):
    table = earlier.copy()
    parked = table.index[table.venue_id == "v07"][::4]
    table.loc[parked, "lat"] += 0.004
    ranked = PlaceModel.fit(table.drop(parked[:5])).rank(table.loc[parked[:5]], top=1)
    assert (ranked.venue_id == "v07").all()
    assert (ranked.probability > 0.9).all()


def test_many_cities_rank_as_well_as_one():
    homes = {"a": (60.17, 24.94), "b": (-33.9, 151.2), "c": (-16.8, 179.9995), "d": (80.0, -70.0)}
    cities = [market.checkins(0, *home, prefix=name) for name, home in homes.items()]
    earlier, later = market.split(pd.concat(cities, ignore_index=True))
    ranked = PlaceModel.fit(earlier).rank(later)
    alone, unseen = market.split(cities[0])
    expected = market.map3(PlaceModel.fit(alone).rank(unseen), unseen)
    for _, city in later.groupby(later.venue_id.str[0]):
        assert market.map3(ranked.loc[city.index], city) == pytest.approx(expected, abs=0.02)


def test_hours_are_local(earlier):
    in_tokyo = earlier.assign(time=earlier.time.dt.tz_localize("Asia/Tokyo"))
    in_utc = in_tokyo.assign(time=in_tokyo.time.dt.tz_convert("UTC"))
    expected = profile(PlaceModel.fit(earlier), "v01").hours
    for model in (PlaceModel.fit(in_tokyo), PlaceModel.fit(in_utc, timezone="Asia/Tokyo")):
        assert_frame_equal(profile(model, "v01").hours, expected)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_check_ins_at_one_point_is_enough(earlier, rows):
    few = earlier.iloc[:rows].assign(lat=1.0, lon=2.0)
    ranked = PlaceModel.fit(few).rank(earlier.iloc[:1], mode="multipass")
    assert len(ranked) == min(3, few.venue_id.nunique())
    assert PlaceModel.fit(few).rank(earlier.iloc[:0]).empty


def test_a_check_in_with_no_position_gets_the_busiest_venues(model, earlier):
    ranked = model.rank(pd.DataFrame({"lat": [np.nan], "lon": [0.0]}), top=16)
    assert set(ranked.venue_id) >= set(earlier.venue_id.value_counts().index[:10])


def test_a_saved_model_ranks_the_same(model, later, tmp_path):
    model.save(tmp_path / "places")
    loaded = PlaceModel.load(tmp_path / "places")
    assert_frame_equal(loaded.rank(later, mode="online"), model.rank(later, mode="online"))


def test_other_files_are_not_loaded(tmp_path):
    np.savez(tmp_path / "newer.npz", format_version=99)
    np.savez(tmp_path / "pickled.npz", format_version=np.array([{}]))
    (tmp_path / "text.npz").write_text("hello")
    refusals = {"newer": "format 99", "pickled": "not a saved", "text": "not a", "no": "No such"}
    for name, message in refusals.items():
        with pytest.raises(WorkbenchError, match=message):
            PlaceModel.load(tmp_path / f"{name}.npz")


def test_mistakes_are_named(model, earlier):
    for message, mistake in {
        "no column lon": lambda: PlaceModel.fit(earlier.drop(columns="lon")),
        "No check-in has": lambda: PlaceModel.fit(earlier.iloc[:0]),
        "no time zone": lambda: PlaceModel.fit(earlier, timezone="Mars"),
        "timestamps": lambda: model.rank(earlier.assign(time="noon")),
        "multipass, online, static": lambda: model.rank(earlier, mode="best"),
        "no place on Earth": lambda: explain(model, 95, 0),
        "no check-in at venue": lambda: profile(model, "nowhere"),
    }.items():
        with pytest.raises(WorkbenchError, match=message):
            mistake()


@pytest.mark.parametrize("known", [(), ("time",), ("time", "accuracy")])
def test_the_parts_of_an_explanation_multiply_to_its_probabilities(model, later, known):
    row = later.iloc[40]
    explained = explain(model, row.lat, row.lon, *row[list(known)])
    product = explained[list(FACTORS)].prod(axis=1)
    assert np.allclose(product / product[0], explained.probability / explained.probability[0])
    assert np.allclose(explained.hour, 1) == (not known)
    assert explained.distance_m.max() < 100


def test_a_profile_matches_the_venues_check_ins(model, earlier):
    checkins, found = earlier[earlier.venue_id == "v01"], profile(model, "v01")
    peak = found.density.loc[found.density.share.idxmax()]
    assert geo.distance_m(peak.lat, peak.lon, checkins.lat.median(), checkins.lon.median()) < 6
    assert 0.9 < found.density.share.sum() < 1.03
    assert found.checkins == len(checkins) == found.popularity.counted.sum()
    assert found.popularity.smoothed.sum() == pytest.approx(len(checkins), rel=0.1)
    assert found.hours.share.mean() * 24 == pytest.approx(1)
    by_day = checkins.time.dt.day_name().str[:3].value_counts(normalize=True)
    assert (found.weekdays.set_index("weekday").share - by_day).abs().max() < 0.05
    assert profile(PlaceModel.fit(earlier.drop(columns="time")), "v01").popularity.empty
