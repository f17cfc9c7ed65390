import shutil

import numpy as np
import pandas as pd
import pytest
import shapely

from tests import town
from workbench import PinMethod
from workbench.demo.city import helsinki
from workbench.demo.simulator import simulate_checkins
from workbench.pins import methods
from workbench.pins.few_people import is_withheld
from workbench.runs.batches import load_truth


def test_the_ranker_beats_the_published_method_and_does_little_harm(demo):
    report = demo.report()
    figures = report.methods
    assert report.default_method == "ranker"
    assert figures["shipped"].accuracy > figures["forest"].accuracy + 0.03
    assert figures["shipped"].worse <= min(figures["ranker"].worse, 0.03)
    assert report.against_median.is_real


def test_confidence_means_what_it_says(demo):
    shipped = demo.run().held_out("shipped")
    for _, half in shipped.groupby(shipped.confidence > shipped.confidence.median()):
        assert half.accurate.mean() == pytest.approx(half.confidence.mean(), abs=0.05)


def test_it_works_without_a_map_users_or_accuracies(workspace):
    town.add(
        workspace, "checkins", simulate_checkins(helsinki(), seed=1)[["venue_id", "lat", "lon"]]
    )
    town.add(workspace, "labels", helsinki().labels)
    figures = workspace.train(folds=2, trees=5).methods
    assert figures["ranker"].accuracy > figures["median"].accuracy - 0.03 > 0.75


def test_in_a_second_cycle_no_more_pins_break_than_are_fixed(demo):
    city = helsinki()
    pins = city.shapes("venue").representative_point()
    shutil.rmtree(demo.path / "written")  # or the pins that it took from labels would be its own
    is_wrong = np.random.default_rng(0).random(len(pins)) < 0.1
    town.add(
        demo, "venues", city.venues.assign(lat=pins.y.array + 0.0007 * is_wrong, lon=pins.x.array)
    )
    figures = demo.train(folds=3, trees=5).methods
    assert figures["before"].accuracy == pytest.approx(0.9, abs=0.03)
    assert figures["shipped"].broken <= figures["shipped"].fixed
    assert figures["shipped"].worse <= min(figures["ranker"].worse, 0.01)


def test_one_regulars_home_does_not_outvote_the_other_users(trained):
    lon, lat = town.at(2000, 2000)
    at_home = pd.DataFrame(
        {"venue_id": "v31", "lat": lat + np.arange(300) * 1e-7, "lon": lon, "user_id": "regular"}
    )
    town.add(trained, "checkins", at_home)
    pin = trained.apply().set_index("venue_id").loc["v31"]
    assert town.label_of("v31").venue.contains(shapely.Point(pin.lon, pin.lat))
    median = trained.apply(method="median").set_index("venue_id").loc["v31"]
    assert (np.isnan(median.lat), median.reason) == (True, "fewer than 3 users")


def test_the_ranker_ships_unless_a_users_own_method_is_really_better(labelled, monkeypatch):
    assert labelled.train(folds=2).fold_methods == ["ranker", "ranker"]

    class FarEast(PinMethod):
        name = "far-east"

        def propose(self, batch):
            lat, lon = batch.checkins.median
            return batch.pins(lat, lon + 0.018)

    monkeypatch.setattr(methods, "_registered", {"far-east": FarEast})
    far_east = town.labels()
    town.add(labelled, "labels", far_east.set_geometry(far_east.translate(0.018)))
    assert labelled.train(folds=4).default_method == "far-east"


def test_the_same_pins_are_withheld_whether_or_not_folds_share_the_public_positions(demo):
    batch = load_truth(demo.store, demo.settings.for_training()).batch
    pins, rows = batch.pins(*batch.checkins.centroid()), np.arange(0, len(batch), 2)
    alone = is_withheld(batch, pins)[rows]
    assert alone.any()
    assert (is_withheld(batch.take(rows), pins.iloc[rows]) == alone).all()
