import sys

import numpy as np
import pandas as pd
import pytest

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.storage import venues
from workbench.storage.checkin_files import partitions


def csv(*rows, header="venue_id,lat,lon,time,user_id"):
    return "\n".join([header, *rows])


MONDAY, TUESDAY, WEDNESDAY = (f"a,60.1,24.9,2025-01-0{day}T10:00Z,u{day}" for day in (6, 7, 8))


def days(workspace):
    return workspace.checkins("a").time.dt.day.tolist()


def test_bad_rows_are_counted_by_reason_and_written_out(workspace, write):
    rows = [
        MONDAY,
        "a,0,0,,",
        "a,NaN,24,,",
        "a,95,24,,",
        "",
        ",60,24,,",
        "a,60",
        "a,60,24,soon,=1+1",
    ]
    (outcome,) = workspace.import_files("checkins", write("c.csv", csv(*rows, TUESDAY)))
    assert days(workspace) == [6, 7]
    written = pd.read_csv(outcome.rejected_file).set_index("row")
    assert written.reason.to_dict() == {
        3: "position at (0, 0)",
        4: "no readable position",
        5: "position out of range",
        7: "no venue_id",
        8: "not a whole row",
        9: "unreadable time (try --time-format)",
    }
    assert outcome.rejected == dict.fromkeys(written.reason, 1)
    assert written.user_id[9] == "'=1+1"


def test_an_accuracy_of_zero_or_less_is_not_a_perfect_fix(workspace, write):
    rows = ["a,60,24,0", "a,61,24,-1", "a,62,24,", "a,63,24,30"]
    workspace.import_files(
        "checkins", write("c.csv", csv(*rows, header="venue_id,lat,lon,accuracy"))
    )
    checkins = venues.snapshot(workspace.store).checkins()
    assert np.array(checkins.filtered_centroid()).ravel().tolist() == [63, 24]


def test_ids_stay_distinct_and_unchanged(workspace, write):
    ids = ["007", "7", "9007199254740993", "NA"]
    file = write("c.csv", csv(*(f"{venue_id},60,24,," for venue_id in ids)))
    workspace.import_files("checkins", file)
    assert workspace.venues().index.tolist() == ids


@pytest.mark.parametrize("ids", [[7, 9007199254740993], [7.0, 12345678901.0]])
def test_an_id_that_is_a_number_in_one_file_joins_its_text_in_another(workspace, write, ids):
    town.add(workspace, "checkins", pd.DataFrame({"venue_id": ids, "lat": 60, "lon": 24}))
    workspace.import_files("venues", write("v.csv", f"id,name\n7,Seven\n{int(ids[1])},Long\n"))
    assert workspace.venues().set_index("name").checkins.to_dict() == {"Seven": 1, "Long": 1}


def test_the_same_file_twice_adds_nothing_but_its_own_repeats_are_real(workspace, write):
    content = csv("a,60,24", "a,60,24", "a,61,24", header="venue_id,lat,lon")
    file = write("c.csv", content)
    saved_again = write("again.tsv", content.replace(",", "\t"))
    outcomes = workspace.import_files("checkins", file, file) + workspace.import_files(
        "checkins", file, saved_again
    )
    assert [outcome.added for outcome in outcomes] == [3, 0, 0, 0]
    assert len(workspace.checkins("a")) == 3


def test_overlapping_exports_match_on_whole_rows_copy_for_copy(workspace, write):
    workspace.import_files("checkins", write("1.csv", csv(MONDAY, TUESDAY)))
    (outcome,) = workspace.import_files(
        "checkins", write("2.csv", csv(TUESDAY, TUESDAY, WEDNESDAY))
    )
    assert (outcome.added, outcome.known) == (2, 1)
    assert days(workspace) == [6, 7, 7, 8]
    assert workspace.venues().checkins["a"] == 4


def test_a_new_day_leaves_the_stored_files_alone(workspace, write):
    workspace.import_files("checkins", write("1.csv", csv(MONDAY)))
    before = {file: file.stat().st_mtime_ns for file in workspace.path.rglob("*.parquet")}
    workspace.import_files("checkins", write("2.csv", csv(TUESDAY)))
    assert before == {file: file.stat().st_mtime_ns for file in before}


def test_taking_an_import_back_keeps_the_rows_that_a_later_one_shares(workspace, write):
    workspace.import_files("checkins", write("1.csv", csv(MONDAY, TUESDAY, "b,50,10,,")))
    workspace.import_files("checkins", write("2.csv", csv(TUESDAY, WEDNESDAY)))
    workspace.take_back(1)
    assert days(workspace) == [7, 8]
    assert workspace.venues().checkins.to_dict() == {"a": 2}
    workspace.take_back(2)
    assert set(workspace.holdings().values()) == {0}


@pytest.mark.parametrize("order", [("venues", "checkins"), ("checkins", "venues")])
def test_the_venues_own_pins_reveal_swapped_coordinates(workspace, write, order):
    workspace.import_files(order[0], write("1.csv", "venue_id,lat,lon\na,60.17,24.94\n"))
    with pytest.raises(WorkbenchError, match="swapped"):
        workspace.import_files(order[1], write("2.csv", "venue_id,lat,lon\na,24.941,60.171\n"))


def test_check_ins_that_straddle_the_antimeridian_average_there(workspace, write):
    rows = ["a,-16.8,179.9999,,", "a,-16.8,-179.9999,,", "a,-16.8,-179.9997,,"]
    workspace.import_files("checkins", write("c.csv", csv(*rows)))
    checkins = venues.snapshot(workspace.store).checkins()
    assert checkins.median[1] == pytest.approx([-179.9999], abs=1e-9)
    assert checkins.centroid()[1] == pytest.approx([-179.9999], abs=1e-9)


def test_partitions_hold_every_check_in_once(unlabelled, monkeypatch):
    monkeypatch.setattr("workbench.storage.checkin_files._PARTITION_CHECKINS", 200)
    snapshot, original = venues.snapshot(unlabelled.store), town.checkins()
    parts = list(partitions(snapshot.venues))
    medians = pd.concat(
        pd.Series(snapshot.checkin_files.read(part).median[0], part.index) for part in parts
    )
    assert len(parts) > 5
    assert medians.to_dict() == pytest.approx(
        original.groupby("venue_id").lat.median().to_dict(), abs=1e-12
    )


def test_a_workspace_can_be_anywhere_and_be_moved(tmp_path, write):
    Workspace(tmp_path / "it's [1] key=*").import_files("checkins", write("c[1].csv", csv(MONDAY)))
    assert days(Workspace(tmp_path / "it's [1] key=*")) == [6]
    assert days(Workspace((tmp_path / "it's [1] key=*").rename(tmp_path / "moved"))) == [6]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize("name", ["why?!", "a\\b", "all\\of?[them]!*"])
def test_signs_in_paths_are_only_signs(tmp_path, write, name):
    (tmp_path / name).mkdir()
    rows = pd.read_csv(write("c.csv", csv(MONDAY, TUESDAY, WEDNESDAY)))
    files = [
        write(f"{name}/{name}.csv", rows[:1].to_csv()),
        write(f"{name}/{name}.parquet", rows[:2].to_parquet()),
        write(f"{name}/{name}.jsonl", rows.to_json(orient="records", lines=True)),
    ]
    workspace = Workspace(tmp_path / name / name)
    workspace.import_files("checkins", *files)
    workspace.take_back(1)
    assert (workspace.forget_user("u7"), days(workspace)) == (1, [6, 8])
