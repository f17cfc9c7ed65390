import numpy as np
import pandas as pd
import pytest

from workbench import geo
from workbench.demo.catalogue import simulate_catalogue
from workbench.demo.city import helsinki
from workbench.demo.setup import set_up_demo
from workbench.demo.simulator import simulate_checkins, with_long_tail
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label
from workbench.labeling.session import LabelingSession
from workbench.storage.provider_pins import ProviderPins
from workbench.workers import no_progress


def test_the_simulator_is_seeded():
    pd.testing.assert_frame_equal(
        simulate_checkins(helsinki(), 3), simulate_checkins(helsinki(), 3)
    )
    assert len(simulate_checkins(helsinki(), 3)) != len(simulate_checkins(helsinki(), 4))


def test_a_far_copy_of_the_city_has_the_same_faults():
    city = helsinki().copy(2000)
    checkins = simulate_checkins(city)
    shapes = city.shapes("venue")[checkins.venue_id].to_numpy()
    metres = geo.distance_m(checkins.lat, checkins.lon, *geo.centres(shapes))
    assert not set(city.venues.venue_id) & set(helsinki().venues.venue_id)
    assert np.median(metres) < 50 < 1000 < np.quantile(metres, 0.99)
    assert checkins.groupby(["lat", "lon"]).venue_id.nunique().max() > 10  # a phone mast


def test_without_the_indoor_penalty_only_the_fixes_change():
    usual = simulate_checkins(helsinki())
    same = simulate_checkins(helsinki(), same_accuracy_indoors=True)
    pd.testing.assert_frame_equal(same[["venue_id", "time"]], usual[["venue_id", "time"]])
    assert (same.accuracy <= usual.accuracy).all()
    assert same.accuracy.median() == pytest.approx(10, abs=1)


def test_the_long_tail_has_venues_with_no_few_and_many_check_ins():
    kept = with_long_tail(simulate_checkins(helsinki())).venue_id.value_counts()
    counts = kept.reindex(helsinki().venues.venue_id, fill_value=0)
    assert (counts == 0).mean() == pytest.approx(0.1, abs=0.04)
    assert counts.median() < 15 < 200 < counts.max()


def test_addresses_are_unique_and_beside_their_venues_and_pins_have_a_geocoders_faults():
    city = helsinki()
    catalogue = simulate_catalogue(city)
    points = catalogue.addresses
    points = points.set_index(points.street + " " + points.housenumber)
    assert points.index.is_unique

    venues = catalogue.venues.dropna()
    doors, shapes = points.loc[venues.address], city.shapes("venue")[venues.venue_id].to_numpy()
    assert np.median(geo.distance_m(doors.lat, doors.lon, *geo.centres(shapes))) < 20
    from_door_m = geo.distance_m(venues.lat, venues.lon, doors.lat, doors.lon)
    assert np.median(from_door_m) < 10 < 100 < np.quantile(from_door_m, 0.97)
    assert catalogue.venues.value_counts(["lat", "lon"]).max() > 3  # a postcode's middle
    assert len(catalogue.provider_pins) / len(city.venues) == pytest.approx(0.6, abs=0.07)


def test_the_demo_is_trained_says_it_is_simulated_and_keeps_what_was_drawn(demo):
    report = demo.report()
    assert "simulated" in report.notes[0]
    assert ProviderPins.of(demo.store).providers() == ["simulated provider"]

    session, city = LabelingSession(demo), helsinki()
    venue_id = session.next_venue()
    session.save(
        Draft(venue_id, Label(city.shapes("venue")[venue_id], city.shapes("block")[venue_id]))
    )
    drawn = demo.holdings()
    set_up_demo(demo, no_progress)
    assert demo.holdings() == drawn


@pytest.mark.slow
def test_some_check_ins_are_credited_to_a_neighbour_and_flags_find_them_far_above_chance(demo):
    checkins = simulate_checkins(helsinki())
    is_wrong = (checkins.venue_id != checkins.true_venue_id).rename("is_wrong")
    assert is_wrong.mean() == pytest.approx(0.03, abs=0.005)
    same_checkin = ["venue_id", "lat", "lon", "time"]  # many share a phone mast's position
    flagged = demo.flagged_checkins().merge(checkins.join(is_wrong), on=same_checkin)
    assert flagged.is_wrong.mean() > 2 * is_wrong.mean()
