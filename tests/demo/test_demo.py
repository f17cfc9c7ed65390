import numpy as np
import pandas as pd
import pytest

from workbench import geo
from workbench.demo.city import helsinki
from workbench.demo.setup import set_up_demo
from workbench.demo.simulator import simulate_checkins
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label
from workbench.labeling.session import LabelingSession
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


def test_the_demo_is_trained_says_it_is_simulated_and_keeps_what_was_drawn(demo):
    report = demo.report()
    assert "simulated" in report.notes[0]
    assert report.methods["shipped"].accuracy > report.methods["before"].accuracy + 0.2

    desk, city = LabelingSession(demo), helsinki()
    venue_id = desk.next_venue()
    desk.save(
        Draft(venue_id, Label(city.shapes("venue")[venue_id], city.shapes("block")[venue_id]))
    )
    drawn = demo.holdings()
    set_up_demo(demo, no_progress)
    assert demo.holdings() == drawn


def test_some_check_ins_are_credited_to_a_neighbour_and_flags_find_them_far_above_chance(demo):
    checkins = simulate_checkins(helsinki())
    is_wrong = (checkins.venue_id != checkins.true_venue_id).rename("is_wrong")
    assert is_wrong.mean() == pytest.approx(0.03, abs=0.005)
    flagged = demo.flagged_checkins().merge(checkins.join(is_wrong), on=["venue_id", "lat", "lon"])
    assert flagged.is_wrong.mean() > 2 * is_wrong.mean()
