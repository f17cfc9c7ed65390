import numpy as np
import pandas as pd
import pyproj
import pytest
from sklearn.cluster import DBSCAN
from sklearn.tree import DecisionTreeRegressor

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.evaluation.splits import assign_groups
from workbench.labeling.label import Label
from workbench.pins.batch import grid

METHODS = [
    "before",
    "centroid",
    "filtered-centroid",
    "median",
    "dbscan",
    "forest",
    "forest-cells",
    "ranker",
]


def test_the_sweep_is_scikit_learns_dbscan_on_the_check_ins_in_time_order(labelled):
    checkins = town.checkins().query("venue_id == 'v05'").sort_values(["time", "lat", "lon"])
    projection = pyproj.Proj(proj="aeqd", lat_0=town.LAT, lon_0=town.LON, ellps="WGS84")
    xy = np.column_stack(projection(checkins.lon, checkins.lat))
    sweep = labelled.sweep().query("venue_id == 'v05'")
    assert len(sweep) == 100
    for cell in sweep.itertuples():
        clusters = DBSCAN(cell.eps_m, min_samples=cell.min_pts).fit_predict(xy)
        sizes = np.bincount(clusters[clusters >= 0], minlength=1)
        assert cell.cluster_size == sizes.max()
        if cell.cluster_size:
            centroid = xy[clusters == sizes.argmax()].mean(axis=0)
            assert projection(cell.lon, cell.lat) == pytest.approx(centroid, abs=0.01)
        else:
            assert np.isnan(cell.lat)
            assert not cell.accurate


def test_the_report_covers_every_method_and_with_folds_every_venue(trained):
    report = trained.report()
    assert report.methods.keys() >= {*METHODS, "shipped"}
    assert {figures.venues for figures in report.methods.values()} == {30}
    assert report.methods["before"].accuracy < 0.2 < 0.9 < report.methods["forest"].accuracy
    assert report.ceiling == 1


def test_one_row_per_venue_trains_the_same_tree_as_a_weighted_row_per_accurate_cell(trained):
    run, sweep = trained.run(), trained.sweep().query("accurate")
    per_venue = run.examples("forest")
    features = per_venue[["radius_p50_m"]]
    weights = 1 / sweep.groupby("venue_id").venue_id.transform("size")
    faithful = DecisionTreeRegressor(max_depth=3).fit(
        features.loc[sweep.venue_id], np.log(sweep[["eps_m", "min_pts"]]), weights
    )
    ours = DecisionTreeRegressor(max_depth=3).fit(features, per_venue[["log_eps_m", "log_min_pts"]])
    assert ours.predict(features) == pytest.approx(faithful.predict(features))


def test_the_same_data_and_seed_give_the_same_run_whatever_the_order_and_dialect(
    trained, tmp_path, write
):
    other, shuffled = Workspace(tmp_path / "other"), town.checkins().sample(frac=1, random_state=1)
    for kind in ("buildings", "streets", "venues"):
        town.add(other, kind, getattr(town, kind)()[::-1])
    town.add(other, "labels", town.labels(town.IDS[:-2])[::-1])
    halves = shuffled[:400].to_csv(sep=";", decimal=","), shuffled[400:].to_csv()
    other.import_files("checkins", write("1.csv", halves[0]), write("2.csv", halves[1]))
    assert other.train(folds=3, trees=20) == trained.report()
    pd.testing.assert_frame_equal(other.run().scored, trained.run().scored, check_exact=True)


@pytest.mark.parametrize("folds", [0, 3])
def test_held_out_labels_change_no_evaluated_pin_and_no_choice(labelled, folds):
    labelled.train(folds=folds)
    first = labelled.run()
    part = assign_groups(first.labels.group, [1, 1, 1], seed=0)
    held_out = first.labels[part == 0 if folds else first.labels.split == "test"]
    moved = {
        venue_id: Label(town.box(*np.add(town.corner_of(venue_id) * 2, [0, 75, 5, 80])), block)
        for venue_id, block in held_out.block.items()
    }
    town.add(labelled, "labels", town.features(moved))
    labelled.train(folds=folds)
    second = labelled.run()

    was, now = (run.scored.loc[held_out.index] for run in (first, second))
    assert now.accurate.sum() < was.accurate.sum()
    columns = ["method", "lat", "lon", "reason", "confidence"]
    pd.testing.assert_frame_equal(now[columns], was[columns], check_exact=True)
    if not folds:
        assert set(second.scored.index) == set(held_out.index)
        assert second.record.choices == first.record.choices


def test_bare_check_ins_are_enough_and_venues_without_any_still_count(workspace):
    bare = town.checkins()[["venue_id", "lat", "lon"]].query("venue_id != 'v00'")
    town.add(workspace, "checkins", bare)
    town.add(workspace, "labels", town.labels())
    report = workspace.train(folds=2)
    assert report.methods["median"].accuracy == report.ceiling == 31 / 32
    assert workspace.apply(method="median").set_index("venue_id").reason["v00"] == "no check-ins"


def test_small_sets_get_folds_by_default_and_the_report_says_how_many_labels_to_add(labelled):
    report = labelled.train(trees=2)
    assert (report.methods["shipped"].venues, len(report.fold_methods)) == (30, 5)
    low, high = report.methods["shipped"].intervals["accuracy"]
    assert [report.labels_needed(width) for width in (1, (high - low) / 2)] == [0, 90]
    assert labelled.runs().settings["1"] == "trees = 2, folds = 5"


def test_a_public_set_with_the_venues_own_position_on_every_row_reports_no_success(workspace):
    checkins = town.checkins()
    checkins[["lat", "lon"]] = checkins.groupby("venue_id")[["lat", "lon"]].transform("first")
    assert "nothing to cluster" in str(town.add(workspace, "checkins", checkins))
    town.add(workspace, "labels", town.labels())
    with pytest.raises(WorkbenchError, match="nothing to cluster"):
        workspace.train()


@pytest.mark.parametrize("spread", [0, 2e-5], ids=["identical", "dense"])
def test_180_000_check_ins_at_one_venue(workspace, spread):
    lon, lat = (np.random.default_rng(0).normal(town.at(25, 25), spread, (180_000, 2))).T
    town.add(workspace, "checkins", pd.DataFrame({"venue_id": "v00", "lat": lat, "lon": lon}))
    town.add(workspace, "labels", town.labels(["v00"]))
    sweep = workspace.sweep()
    assert sweep.accurate.all()
    assert sweep.cluster_size.max() == 180_000


def test_the_grid_and_the_radius_are_settings(labelled):
    (labelled.path / "settings.toml").write_text("eps_m = [12]\nmin_pts = [3]\nradius_m = 500")
    assert grid(labelled.settings.for_training()).to_numpy().tolist() == [[12, 3]]
    assert labelled.train().methods["before"].within_radius == 1
    (labelled.path / "settings.toml").write_text(f"eps_m = {list(range(1, 300))}")
    with pytest.raises(WorkbenchError, match="2,990 cells"):
        labelled.sweep()
