import pandas as pd
import pytest
import shapely

from tests import town
from workbench import WorkbenchError
from workbench.storage import venues


def test_venues_update_by_id_and_a_take_back_undoes_it(workspace, write):
    first = write("1.csv", "id,name,category,lat,lon,floor\na,Old,cafe,60,24,2\n")
    workspace.import_files("venues", first)
    original = workspace.venues()
    assert workspace.import_files("venues", first)[0].added == 0

    workspace.import_files("venues", write("2.csv", "id,name,stars\na,New,5\nb,NA,\n"))
    updated = workspace.venues()
    assert updated.loc["a", ["name", "category", "lat", "floor", "stars"]].tolist() == [
        "New",
        "cafe",
        60,
        "2",
        "5",
    ]
    assert updated.name["b"] == "NA"

    workspace.take_back(2)
    pd.testing.assert_frame_equal(workspace.venues(), original)


def test_a_venue_with_a_nonsense_pin_is_kept_without_it(workspace, write):
    workspace.import_files(
        "venues", write("v.csv", "id,lat,lon\na,0,0\nb,60,\nc,60,24\nd,,\nTotal,120,48\n")
    )
    assert workspace.venues().lat.notna().to_dict() == {
        "a": False,
        "b": False,
        "c": True,
        "d": False,
    }


def test_rows_that_contradict_each_other_are_not_settled_by_their_order(workspace, write):
    (outcome,) = workspace.import_files("venues", write("v.csv", "id,name\na,X\na,Y\nb,Z\nb,Z\n"))
    assert workspace.venues().name.to_dict() == {"b": "Z"}
    assert outcome.rejected == {"venue listed twice, with different values": 2}


def test_overtures_nested_places(workspace):
    place = {
        "id": "08f2",
        "geometry": shapely.Point(-88.2, 41.6).wkb,
        "names": {"primary": "Lab"},
        "categories": {"primary": "pharmacy", "alternate": ["health"]},
        "brand": {"names": {"primary": "Labs Inc"}},
        "addresses": [{"country": "US", "freeform": "1 River Ct"}],
    }
    bare = {"id": "08f3", "geometry": shapely.Point(-88.3, 41.7).wkb, "addresses": []}
    town.add(workspace, "venues", pd.DataFrame([place, bare]))
    stored = workspace.venues()[[*venues.ATTRIBUTES, "lat", "lon"]]
    assert stored.loc["08f2"].tolist() == [
        "Lab",
        "pharmacy",
        "Labs Inc",
        "US",
        "1 River Ct",
        41.6,
        -88.2,
    ]
    assert stored.loc["08f3"].dropna().tolist() == [41.7, -88.3]


def test_safegraphs_places_give_venues_and_venue_shapes(workspace, write):
    shape = town.box(0, 0, 30, 30)
    header = "safegraph_place_id,location_name,top_category,latitude,longitude,polygon_wkt"
    file = write("sg.csv", f'{header}\nsg:1,Hotel,Lodging,60.1701,24.9402,"{shape.wkt}"\n')
    workspace.import_files("venues", file)
    (outcome,) = workspace.import_files("labels", file)
    assert workspace.venues().loc["sg:1", ["name", "category", "lat"]].tolist() == [
        "Hotel",
        "Lodging",
        60.1701,
    ]
    assert outcome.notes == [
        "1 lack a shape, and wait for it in the labeling queue.",
        "To get their blocks from the streets, import streets and then this file again.",
    ]
    assert outcome.added == 1


def test_search_takes_text_literally_and_in_any_case(workspace, write):
    workspace.import_files(
        "venues", write("v.csv", "id,name\n1,Äijä [x]\n2,100% *Cafe*\n12,Straße\n")
    )
    found = {
        t: venues.search(workspace.store, t).index.tolist()
        for t in ("äIJ", "[X]", "*", "%", "12", "ß")
    }
    assert found == {"äIJ": ["1"], "[X]": ["1"], "*": ["2"], "%": ["2"], "12": ["12"], "ß": ["12"]}


def test_venues_and_check_ins_are_not_taken_for_each_other(workspace):
    pins = town.checkins().drop_duplicates("venue_id")[["venue_id", "lat", "lon"]]
    unsure = town.add(workspace, "checkins", pins)
    assert "just one row for each venue" in str(unsure)
    workspace.take_back(unsure.id)

    town.add(workspace, "venues", pins)
    with pytest.raises(WorkbenchError, match="Import it as venues"):
        town.add(workspace, "checkins", pins)
    with pytest.raises(WorkbenchError, match="import them as check-ins"):
        town.add(workspace, "venues", town.checkins())
    assert workspace.holdings()["check-ins"] == 0
