import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from tests import town
from workbench import WorkbenchError
from workbench.cli import app
from workbench.files.reading.options import ReadOptions
from workbench.labeling.label import Label
from workbench.places import areas, catalogue, profile
from workbench.places.model.catalogue import CatalogueModel
from workbench.places.pings import PingRanker


def points(*xy, **columns):
    lon, lat = np.transpose([town.at(*point) for point in xy])
    return pd.DataFrame({"lat": lat, "lon": lon, **columns})


def rank(workspace, pings, **options):
    return PingRanker(workspace.store, workspace.labels(), "UTC", ReadOptions(**options)).rank(
        pings
    )


def likeliest(table):
    return table[table["rank"] == 1].venue_id.fillna("none").tolist()


def test_a_venue_without_check_ins_is_found_by_its_pin_until_it_closes(unlabelled):
    pings = points((25, 25), (-300, -295), (0, 90_000))
    assert likeliest(rank(unlabelled, pings)) == ["v00", "none", "none"]
    new = points((-300, -300), venue_id="new", category="cafe")
    town.add(unlabelled, "venues", new)
    assert likeliest(rank(unlabelled, pings)) == ["v00", "new", "none"]
    town.add(unlabelled, "venues", new.assign(status="closed"))
    assert likeliest(rank(unlabelled, pings)) == ["v00", "none", "none"]


@pytest.mark.parametrize("kind", ["buildings", "labels"])
def test_a_shape_outweighs_a_nearer_pin_even_with_no_check_ins_at_all(workspace, kind):
    town.add(workspace, "venues", points((10, 20), (190, 90), venue_id=["hall", "kiosk"]))
    far_end = points((170, 20))
    assert likeliest(rank(workspace, far_end)) != ["hall"]
    hall = town.box(0, 0, 200, 40)
    if kind == "labels":
        town.add(workspace, kind, town.features({"hall": Label(hall, town.box(-9, -9, 210, 50))}))
    else:
        town.add(workspace, kind, gpd.GeoDataFrame(geometry=[hall], crs=4326))
    assert likeliest(rank(workspace, far_end)) == ["hall"]


def test_two_new_venues_at_one_pin_are_told_apart_by_their_categories_hours(workspace):
    checkins, venues = town.checkins(), town.venues().set_index("venue_id")
    hour = checkins.venue_id.map(venues.category).map({"cafe": 6, "shop": 18})
    checkins["time"] = checkins.time.dt.floor("D") + pd.to_timedelta(hour, "h")
    new = points((-300, 0), (-300, 0), venue_id=["a", "b"], category=["Cafe", "Shop"])
    town.add(workspace, "checkins", checkins)
    town.add(workspace, "venues", pd.concat([town.venues(), new]))
    times = ["2025-04-11T15:00+09:00", "2025-04-12T03:00+09:00"]
    assert likeliest(rank(workspace, points((-300, 0), (-300, 0), time=times))) == ["a", "b"]


def test_a_new_venues_first_afternoon_does_not_rule_out_other_times(unlabelled):
    opened = points(*((n * 200, -1000) for n in range(12)), venue_id=list("abcdefghijkl"))
    times = pd.date_range("2025-03-03 15:00", periods=3, freq="min", tz="UTC")
    town.add(unlabelled, "venues", opened)
    town.add(unlabelled, "checkins", pd.concat(opened.assign(time=time) for time in times))
    model = CatalogueModel.from_catalogue(
        *catalogue.read_catalogue(unlabelled.store, unlabelled.labels()), None
    )
    venue = profile(model, "a")
    for habit in (venue.hours, venue.weekdays):
        assert (habit.share / habit.usual).min() > 0.2


def test_three_check_ins_mean_a_quiet_venue_only_if_they_took_long():
    checkins = town.checkins()
    first, last = checkins.time.min(), checkins.time.max()
    few = points((-300, 0), (-600, 0), venue_id=["new", "quiet"])
    visits = [few.assign(time=[last, time]) for time in (first, first, last)]
    ids = sorted({*checkins.venue_id, *few.venue_id})
    venues = pd.DataFrame({"lat": np.nan, "lon": np.nan, "category": "cafe"}, ids)
    model = CatalogueModel.from_catalogue(
        venues.assign(label=None, building=None), pd.concat([checkins, *visits]), None
    )
    rates = pd.Series(model.factors.popularity.rates, model.venue_ids)
    assert rates["new"] > 2 * rates["quiet"]


def test_enough_check_ins_outweigh_a_wrong_pin():
    venues = points((-400, 25), (25, 25), category="cafe", label=None, building=None)
    checkins = town.checkins().query("venue_id == 'v00'")
    model = CatalogueModel.from_catalogue(venues.set_axis(["v00", "zero"]), checkins, None)
    assert model.rank(points((25, 25)), top=1).venue_id.item() == "v00"


def test_a_table_keeps_its_own_ids_and_is_read_as_a_file_is(unlabelled, write):
    pings = points((25, 25), (75, 25), time="2025-03-20 12:00").set_axis([70, 30])
    from_file = rank(unlabelled, write("pings.csv", pings.to_csv(index_label="row_id")))
    renamed = pings.rename(columns={"lat": "Latitude", "lon": "x2"})
    from_table = rank(unlabelled, renamed, columns={"lon": "x2"})
    assert_frame_equal(from_table, from_file.astype({"row_id": int}))

    shapes = gpd.GeoDataFrame(geometry=gpd.points_from_xy(pings.lon, pings.lat), crs=4326)
    table = rank(unlabelled, shapes.to_crs(3067).assign(checkin_id=["p", "q"]))
    assert (likeliest(table), list(table.row_id.unique())) == (["v00", "v01"], ["p", "q"])


def test_a_ping_that_cannot_be_read_is_at_no_venue_and_is_warned_of(unlabelled, caplog):
    pings = points((25, 25), (75, 25)).astype(str)
    pings.loc[1, "lat"] = "n/a"
    table = unlabelled.rank(pings)
    assert likeliest(table) == ["v00", "none"]
    assert table.probability[table.row_id == 1].tolist() == [1]
    assert "has 2 rows, some with faults" in caplog.text


def test_a_large_workspace_learns_only_the_venues_around_the_pings(unlabelled, monkeypatch):
    far = points(*((n * 100, 50_000) for n in range(20)), venue_id=[f"far {n}" for n in range(20)])
    town.add(unlabelled, "venues", far)
    pings = points((25, 25), (75, 25), (-20_000, 0))
    assert catalogue.venues_to_learn(unlabelled.store, pings) is None
    whole = unlabelled.rank(pings)

    monkeypatch.setattr(catalogue, "_MOST_ROWS_TO_LEARN_WHOLE", 100)
    assert set(catalogue.venues_to_learn(unlabelled.store, pings)) == set(town.venues().venue_id)
    assert likeliest(unlabelled.rank(pings)) == likeliest(whole) == ["v00", "v01", "none"]
    assert likeliest(unlabelled.rank(points((0, 50_000)))) == ["far 0"]
    assert likeliest(unlabelled.rank(points((0, 140_000)))) == ["none"]


def test_the_command_ranks_one_file_against_the_workspace(unlabelled, write, tmp_path):
    pings = write("pings.csv", points((25, 25), (0, 90_000)).to_csv(index=False))
    answers, output = write("answers.csv", "row_id,venue_id\n0,v00\n"), tmp_path / "out.csv"

    def run(*arguments, workspace=unlabelled.path):
        words = ["rank", *arguments, "--workspace", workspace]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output

    printed = run(pings, "--output", output, "--answers", answers)
    assert "multipass             1.0000" in printed
    assert likeliest(pd.read_csv(output)) == ["v00", "none"]
    run(pings, "--output", output, "--format", "wide")
    assert output.read_text().startswith("row_id,place_id\n0,v00 ")

    kaggle = write("test.csv", "row_id,x,y\n0,1,1\n")
    for message, arguments, workspace in [
        ("Give --output", [pings], unlabelled.path),
        ("Kaggle's format", [kaggle, "--output", output], unlabelled.path),
        ("or give two files", [pings, "--output", output], tmp_path / "nowhere"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            run(*arguments, workspace=workspace)
    assert not (tmp_path / "nowhere").exists()


def test_venues_that_nothing_locates_cannot_be_ranked(workspace):
    town.add(workspace, "venues", town.venues())
    with pytest.raises(WorkbenchError, match="No venue has a check-in, a pin or a label"):
        rank(workspace, points((0, 0)))


def test_each_venues_flags_come_from_one_square(unlabelled):
    """The town is in the margins of the squares south of it, which must not judge it again."""
    row, column = areas.square_at(*town.at(25, 25)[::-1])
    assert len(areas.flagged_in_square(unlabelled.store, (row, column), "UTC"))
    assert areas.flagged_in_square(unlabelled.store, (row - 1, column), "UTC").empty


def test_a_blank_row_never_shifts_the_numbers_of_the_pings_below_it(unlabelled, write):
    header, *pings = points((25, 25), (125, 25), (25, 125)).to_csv(index=False).splitlines()
    for row, lines in ((2, [",", *pings]), (3, [pings[0], ",", *pings[1:]])):
        with pytest.raises(WorkbenchError, match=f"row {row} is blank"):
            unlabelled.rank(write("pings.csv", "\n".join([header, *lines])))
    clean = unlabelled.rank(write("clean.csv", "\n".join([header, *pings, ",", ""])))
    assert_frame_equal(unlabelled.rank(write("spaced.csv", "\n\n".join([header, *pings]))), clean)
    assert clean.row_id.nunique() == 3
