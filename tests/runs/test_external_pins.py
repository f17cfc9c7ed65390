import geopandas as gpd
import pandas as pd
import pytest
import shapely

from tests import town
from tests.catalogue import LABELLED, centre, pin_at
from workbench import WorkbenchError


def provider(ids, east_m=0):
    return pd.concat(pin_at(venue_id, *centre(venue_id, east_m)) for venue_id in ids)


def test_providers_are_scored_on_what_they_cover_and_compared_in_pairs(catalogue, tmp_path):
    tables = {"good": provider(LABELLED[:16], 2), "poor": provider(LABELLED[4:], 200)}
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        town.add(catalogue, "pins", table, source=name)
    report = catalogue.evaluate(tmp_path / "good.csv", tmp_path / "poor.csv")

    assert report.coverage == {"before": 1, "good": 16 / 32, "poor": 28 / 32}
    assert {name: (f.venues, f.accuracy) for name, f in report.methods.items()} == {
        "before": (32, 0.25),
        "good": (16, 1),
        "poor": (28, 0),
    }
    paired = report.comparisons[-1]
    assert (paired.first, paired.second, paired.venues, paired.difference) == (
        "good",
        "poor",
        12,
        -1,
    )
    assert catalogue.evaluate() == report
    assert list(catalogue.evaluate(tmp_path / "good.csv").methods) == ["before", "pins"]
    with pytest.raises(WorkbenchError, match="named twice"):
        catalogue.evaluate(tmp_path / "good.csv", tmp_path / "good.csv")


def test_point_labels_without_streets_count_for_distance_apart(workspace, tmp_path):
    town.add(workspace, "venues", provider(LABELLED[:4], 80))
    points = town.degrees(shapely.points([centre(venue_id) for venue_id in LABELLED[:4]]))
    town.add(
        workspace, "labels", gpd.GeoDataFrame({"venue_id": LABELLED[:4]}, geometry=points, crs=4326)
    )
    provider(LABELLED[:3], 13).to_csv(tmp_path / "pins.csv", index=False)
    report = workspace.evaluate(tmp_path / "pins.csv")
    assert report.methods == {}
    before, pins = report.without_block.values()
    assert (before.venues, before.within_radius, pins.venues, pins.within_radius) == (4, 0, 3, 1)
    assert pins.median_m == pytest.approx(10, abs=0.1)


def test_labels_under_other_ids_are_pointed_out(catalogue):
    town.add(catalogue, "labels", town.labels(["v00"]).assign(venue_id="stranger"))
    assert "1 of the 33 labels, such as 'stranger'" in catalogue.train().notes[0]
