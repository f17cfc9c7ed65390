"""Folders of partitioned Parquet, and patterns."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from tests import town
from workbench import WorkbenchError
from workbench.cli import app

IDS = ["007", "a/b=c d+é%"]


def checkins(day):
    """Without a time, the same fixes at two venues, so that their files are equal byte for byte."""
    return pd.DataFrame(
        {"venue_id": IDS * 2, "lat": 60.17 + day / 1e4, "lon": [24.9] * 2 + [25] * 2}
    )


def test_a_folder_that_grows_adds_only_its_new_rows(workspace, tmp_path):
    folder = tmp_path / "export [1]"
    checkins(0).to_parquet(folder, partition_cols=["venue_id"])
    for leftover in ("_SUCCESS", ".part-0.parquet.crc", "_temporary/0/part-0.parquet"):
        (folder / leftover).parent.mkdir(parents=True, exist_ok=True)
        (folder / leftover).write_text("not Parquet")
    assert workspace.import_files("checkins", folder)[0].added == 4
    assert workspace.import_files("checkins", folder)[0].id is None

    checkins(1).assign(venue_id=[*IDS, None, "007"]).to_parquet(folder, partition_cols=["venue_id"])
    line = ["import", "checkins", f"{folder}/venue_id=*/*.parquet", "--workspace", workspace.path]
    said = CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).output
    assert "3 check-ins added, 4 already there" in said
    assert "no venue_id: 1" in said
    assert workspace.venues().checkins.to_dict() == {IDS[0]: 4, IDS[1]: 3}


def test_parts_may_differ_in_their_columns_and_types(workspace, tmp_path):
    parts = {
        "country=FI/000000_0": pd.DataFrame({"venue_id": [1], "name": ["One"]}),
        "country=NA/part.parquet": pd.DataFrame({"chain": ["Chain"], "venue_id": ["02"]}),
        "country=SE/empty.parquet": pd.DataFrame({"venue_id": []}),
    }
    for name, table in parts.items():
        (tmp_path / "venues" / name).parent.mkdir(parents=True)
        table.to_parquet(tmp_path / "venues" / name)
    (tmp_path / "venues/README.md").write_text("Venues")
    (outcome,) = workspace.import_files("venues", tmp_path / "venues")
    assert "README.md" in str(outcome)
    venues = workspace.venues()[["name", "chain", "country"]].fillna("")
    assert venues.T.to_dict("list") == {"1": ["One", "", "FI"], "02": ["", "Chain", "NA"]}


def test_a_folder_of_buildings_that_grows_adds_only_its_new_parts(workspace, tmp_path):
    (folder := tmp_path / "buildings").mkdir()
    buildings = town.buildings().to_crs(3067)
    for name, rows in {"a": buildings[:4], "b": buildings[4:7]}.items():
        rows.to_parquet(folder / f"{name}.parquet")
    assert workspace.import_files("buildings", folder)[0].added == 7
    buildings[7:9].to_parquet(folder / "c.parquet")
    assert workspace.import_files("buildings", folder)[0].added == 2
    again = workspace.import_files("buildings", folder, folder / "*.parquet")
    assert [outcome.id for outcome in again] == [None] * 4

    town.buildings()[9:].to_parquet(folder / "d.parquet")
    workspace.take_back(2)
    with pytest.raises(WorkbenchError, match="different coordinate systems"):
        workspace.import_files("buildings", folder)


def test_a_pattern_stands_for_the_files_that_a_shell_would_give(workspace, write):
    write("b.csv", "venue_id\nb")
    write(".hidden.csv", "venue_id\nhidden")
    folder = write("a[1].csv", "venue_id\na").parent
    outcomes = workspace.import_files("venues", folder / "*.csv")
    assert [(each.file, each.added) for each in outcomes] == [("a[1].csv", 1), ("b.csv", 1)]
    assert workspace.import_files("venues", folder / "a[1].csv")[0].id is None


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        (["a.csv"], "", r"no Parquet files.*\*\.csv"),
        (["a.csv"], "*.tsv", "No file matches"),
        (["day=1/a.parquet"], "", "its part .*a.parquet cannot be read"),
        (["day=1/a.parquet", "_delta_log/0.json"], "day=1", "Delta Lake"),
    ],
)
def test_what_cannot_be_used_is_explained(workspace, tmp_path, files, given, message):
    for file in (tmp_path / "export" / name for name in files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("venue_id")
    with pytest.raises(WorkbenchError, match=message):
        workspace.import_files("venues", tmp_path / "export" / given)
