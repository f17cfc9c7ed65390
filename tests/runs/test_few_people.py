"""No pin gives away where one person lives, and forgetting them reaches what was derived."""

import pandas as pd
import pytest

from tests import town
from tests.catalogue import centre, distance_m, pin_at, pins, visits
from workbench.labeling.label import Label
from workbench.storage.venue_pins import pin_distance_m

HOME = 2050, 2050


def at_home(venue_id, **options):
    return visits(venue_id, HOME, users="the-resident", **options)


def files_near_home(workspace):
    lat = town.at(*HOME)[1]
    tables = {file: pd.read_parquet(file) for file in workspace.path.rglob("*.parquet")}
    return [
        file.name
        for file, table in tables.items()
        if ((table.select_dtypes(float) - lat).abs() < 3e-4).any(axis=None)
    ]


@pytest.mark.parametrize("method", ["shipped", "centroid", "dbscan"])
def test_a_position_of_few_people_ships_only_near_an_imported_pin(catalogue, method):
    nameless = visits("nameless", HOME).assign(user_id=None)
    far = pin_at("far", 1500, 2050)
    town.add(catalogue, "checkins", pd.concat([*map(at_home, ["flat", "far", "near"]), nameless]))
    town.add(catalogue, "venues", pd.concat([far, pin_at("near", 1970, 2050)]))

    shipped = pins(catalogue, method=method)
    assert shipped.loc[["flat", "nameless"]].filter(regex="lat|lon").isna().all(axis=None)
    assert (shipped.lat["far"], shipped.reason["flat"]) == (far.lat[0], "fewer than 3 users")
    assert shipped.reason["near"] == ("not likely to help" if method == "shipped" else "proposed")


def test_a_providers_pin_or_an_address_makes_a_position_public(catalogue):
    town.add(catalogue, "checkins", pd.concat(map(at_home, ["provided", "addressed"])))
    town.add(catalogue, "pins", pin_at("provided", 2000, 2050), source="other")
    town.add(catalogue, "venues", pd.DataFrame({"venue_id": ["addressed"], "address": "1 Elm St"}))
    town.add(
        catalogue, "addresses", pin_at("", 2000, 2050).assign(housenumber="1", street="Elm St")
    )
    assert pins(catalogue, method="median").lat[["provided", "addressed"]].notna().all()


def test_without_user_ids_the_rule_does_not_apply(workspace):
    town.add(workspace, "checkins", town.checkins().drop(columns="user_id"))
    town.add(workspace, "labels", town.labels(town.IDS[:-2]))
    assert workspace.train(folds=2, trees=5).withheld == 0
    assert workspace.apply().lat.notna().all()


def test_forgetting_reaches_runs_and_caches_and_leaves_the_report(catalogue):
    town.add(catalogue, "checkins", pd.concat([at_home("flat"), at_home("drawn")]))
    label = Label(town.box(2090, 2090, 2095, 2095), town.box(2000, 2000, 2100, 2100))
    town.add(catalogue, "labels", town.features({"drawn": label}))
    report = catalogue.train()
    assert (report.withheld, report.methods["before"].venues) == (1, 33)
    before = pins(catalogue)
    assert {"before.parquet", "scored.parquet", "forest-cells.parquet"} <= set(
        files_near_home(catalogue)
    )

    assert catalogue.forget_user("the-resident") == 60
    assert files_near_home(catalogue) == []
    assert catalogue.report().methods == report.methods
    assert "refitted" in catalogue.notes_on_pins()[-1]
    others = before.index.difference(["flat", "drawn"])
    assert pin_distance_m(pins(catalogue).loc[others], before.loc[others]).max() < 5
    assert distance_m(pins(catalogue, method="forest").loc["u01"], centre("u01")) < 5
    assert files_near_home(catalogue) == []
    catalogue.export_report(catalogue.path / "report.html")
