import shutil

import geopandas as gpd
import pandas as pd
import pytest

from tests import town
from tests.catalogue import centre, visits
from workbench import WorkbenchError
from workbench.files.writing import write_table


def test_every_venue_gets_a_row_and_new_kinds_of_venue_work(trained, write):
    new = "id,category,chain,lat,lon\nv31,zoo,Zoos,60.17,24.94\npinned,zoo,,1,2\nbare,,,,\n"
    trained.import_files("venues", write("v.csv", new))
    pins = trained.apply(method="forest").set_index("venue_id")
    assert set(pins.index) == {*town.IDS, "pinned", "bare"}
    assert town.label_of("v31").venue.contains(gpd.points_from_xy(pins.lon, pins.lat)[-1])
    assert pins.loc["pinned", ["lat", "lon", "moved_m", "reason"]].tolist() == [
        1,
        2,
        0,
        "no check-ins",
    ]
    assert pd.isna(pins.lat["bare"])


def test_the_median_is_the_median(trained):
    medians = town.checkins().groupby("venue_id")[["lat", "lon"]].median()
    pins = trained.apply(method="median").set_index("venue_id")
    pd.testing.assert_frame_equal(pins[["lat", "lon"]], medians, rtol=0, atol=1e-7)


def test_a_run_says_when_the_check_ins_have_changed_and_apply_uses_them(trained, write):
    first = trained.apply(method="median")
    trained.import_files("venues", write("v.csv", "id,lat,lon\nv00,60.18,24.95"))
    assert trained.report().notes == []
    town.add(trained, "checkins", town.checkins(seed=1))
    assert trained.report().notes == ["The check-ins have changed since run 1."]
    second = trained.apply(method="median")
    assert second.before_lat.dropna().tolist() == [60.18]
    assert not second.lat.equals(first.lat)


def test_after_new_check_ins_only_their_venues_are_placed_and_the_pins_equal_fresh_ones(catalogue):
    catalogue.apply()
    new = pd.concat([visits("u01", centre("u01", 20), day=9), visits("new", (50, 50))])
    town.add(catalogue, "checkins", new)
    carried_over = catalogue.apply()
    (placed,) = catalogue.path.glob("cache/pins/1/shipped/*/000000.parquet")
    assert sorted(pd.read_parquet(placed).venue_id) == ["new", "u01"]
    shutil.rmtree(catalogue.path / "cache")
    pd.testing.assert_frame_equal(carried_over, catalogue.apply(), check_exact=True)


def test_unknown_methods_and_runs_list_the_choices(trained):
    with pytest.raises(WorkbenchError, match="Use centroid, "):
        trained.apply(method="magic")
    with pytest.raises(WorkbenchError, match="The runs are 1"):
        trained.apply(run=7)


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.geojson", "p.gpkg"])
def test_written_pins_score_as_they_did_in_the_report(trained, tmp_path, name):
    write_table(trained.apply(method="median"), tmp_path / name)
    scored, reported = trained.evaluate(tmp_path / name).methods, trained.report().methods
    assert scored["pins"] == reported["median"]
    assert scored["before"] == reported["before"]
