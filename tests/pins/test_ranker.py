import shutil

import numpy as np
import pandas as pd
import pytest
import shapely

from tests import town
from workbench import geo
from workbench.demo.city import helsinki
from workbench.demo.simulator import simulate_checkins
from workbench.pins.candidates.features import FEATURES
from workbench.pins.candidates.proposals import BEFORE, find_candidates
from workbench.runs.batches import load_truth


def test_the_ranker_beats_the_published_method_and_the_gate_cuts_the_harm(demo):
    report = demo.report()
    figures = report.methods
    assert report.default_method == "ranker"
    assert figures["shipped"].accuracy > figures["forest"].accuracy + 0.03
    assert figures["shipped"].worse < figures["ranker"].worse / 1.5
    assert report.against_median.is_real


def test_confidence_means_what_it_says(demo):
    shipped = demo.run().held_out("shipped")
    for _, half in shipped.groupby(shipped.confidence > shipped.confidence.median()):
        assert half.accurate.mean() == pytest.approx(half.confidence.mean(), abs=0.05)


def test_map_features_agree_with_shapely(demo):
    batch = load_truth(demo.store, demo.settings.for_training()).batch.take(np.arange(0, 400, 10))
    table = batch.derive(find_candidates)[:, BEFORE + 1 :]
    same_block, agreed = FEATURES.index("mode_same_block"), []
    for row, lat, lon in zip(table, *batch.checkins.median, strict=True):
        row, frame = row[~np.isnan(row["xy"][:, 0])], geo.Frame(lat, lon)
        features, points = (
            pd.DataFrame(row["features"], columns=FEATURES),
            shapely.points(row["xy"]),
        )
        streets = shapely.union_all(
            frame.to_metres(batch.basemap.streets(frame.bounds(600), dividing_only=True))
        )
        buildings = frame.to_metres(batch.basemap.buildings(frame.bounds(600)))
        wall_m = (
            shapely.distance(points[:, None], shapely.boundary(buildings)).min(axis=1).clip(max=30)
        )
        is_inside = shapely.within(points[:, None], buildings).any(axis=1)
        assert features.street_m.tolist() == pytest.approx(
            shapely.distance(points, streets).clip(max=30), abs=0.05
        )
        assert features.indoors_m.tolist() == pytest.approx(
            np.where(is_inside, wall_m, -wall_m), abs=0.05
        )

        # The first candidate is the largest mode, and the next six lie 6 m from it.
        in_sight = ~shapely.intersects(shapely.shortest_line(points[0], points[1:7]), streets)
        agreed += list(row["features"][1:7, same_block].astype(bool) == in_sight)
    assert np.mean(agreed) > 0.95  # the rest are nearer another mode, or round a dead end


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
    assert figures["shipped"].worse < figures["ranker"].worse / 3


def test_a_pin_does_not_move_to_one_persons_home(trained):
    lon, lat = town.at(2000, 2000)
    at_home = pd.DataFrame(
        {"venue_id": "v31", "lat": lat + np.arange(300) * 1e-7, "lon": lon, "user_id": "regular"}
    )
    town.add(trained, "checkins", at_home)
    assert trained.run().record.choices.default == "median"  # which is now at the home
    pin = trained.apply().set_index("venue_id").loc["v31"]
    assert (np.isnan(pin.lat), pin.reason) == (True, "fewer than 3 users")


def test_with_few_labels_and_no_clear_lead_the_median_is_the_default(trained):
    report = trained.report()
    assert report.default_method == "median"
    assert (
        max(figures.accuracy for figures in report.methods.values())
        == report.methods["median"].accuracy
    )
