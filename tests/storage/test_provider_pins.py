"""Other providers' pins."""

import pickle

import pandas as pd
import pytest

from tests import town
from workbench import WorkbenchError
from workbench.storage import own_output
from workbench.storage.provider_pins import ProviderPins

IDS = town.IDS[:10]


def pins(north=0.0, ids=IDS):
    lat = [60.17 + north + int(venue_id[1:]) / 100 for venue_id in ids]
    return pd.DataFrame({"venue_id": ids, "lat": lat, "lon": 24.94})


def latitudes(workspace, venue_id="v00"):
    found = ProviderPins.of(workspace.store).read([venue_id])
    return dict(zip(found.provider, found.lat.round(6), strict=True))


def ship(workspace, table, origin="model"):
    written = table.set_index("venue_id").assign(origin=origin)
    own_output.record(workspace.store, "run", "shipped", [written])


@pytest.fixture
def catalogue(workspace):
    town.add(workspace, "venues", pins())
    return workspace


def test_a_later_file_updates_its_own_venues_and_can_be_taken_back(catalogue):
    first = town.add(catalogue, "pins", pins(0.001), source="Acme")
    second = town.add(catalogue, "pins", pins(0.002, ["v00"]), source=" acme")
    assert latitudes(catalogue) == {"Acme": 60.172}
    assert latitudes(catalogue, "v01") == {"Acme": 60.181}
    catalogue.take_back(second.id)
    assert latitudes(catalogue) == {"Acme": 60.171}

    assert town.add(catalogue, "pins", pins(0.001, ["v00"]), source="Acme").known == 1
    catalogue.take_back(first.id)
    assert latitudes(catalogue) == {"Acme": 60.171}
    assert latitudes(catalogue, "v01") == {}


def test_the_same_file_is_news_only_from_another_provider_or_after_a_change(catalogue):
    town.add(catalogue, "pins", pins(0.001), source="b")
    assert town.add(catalogue, "pins", pins(0.001), source="b").id is None
    assert town.add(catalogue, "pins", pins(0.001), source="a").added == 10
    town.add(catalogue, "pins", pins(0.002), source="b")
    assert town.add(catalogue, "pins", pins(0.001), source="b").added == 10

    stored = pickle.loads(pickle.dumps(ProviderPins.of(catalogue.store)))
    assert stored.providers() == ["a", "b"]
    assert len(stored.read()) == 20
    assert stored.read([]).dtypes.equals(ProviderPins([]).read().dtypes)


@pytest.mark.parametrize("source", [None, " "])
def test_the_provider_must_be_named(workspace, source):
    with pytest.raises(WorkbenchError, match="--source NAME"):
        town.add(workspace, "pins", pins(), source=source)


def test_bad_rows_are_left_out_and_unknown_ids_make_no_venue(catalogue, write):
    rows = ["v00,60.1,24.9", "v00,60.1,24.9", "v01,0,0", "v02,60,24", "v02,61,24", "new,60,24"]
    file = write("pins.csv", "\n".join(["id,latitude,longitude", *rows]))
    (outcome,) = catalogue.import_files("pins", file, source="a")
    assert outcome.added == 2
    assert outcome.rejected == {
        "venue listed twice, with different values": 2,
        "position at (0, 0)": 1,
    }
    assert "1 of its ids match no venue" in str(outcome)
    assert catalogue.holdings()["venues"] == 10


def test_swapped_coordinates_are_refused(catalogue):
    with pytest.raises(WorkbenchError, match="swapped"):
        town.add(catalogue, "pins", pins().rename(columns={"lat": "lon", "lon": "lat"}), source="a")


def test_an_export_is_refused_even_if_it_moved_few_pins(catalogue):
    moved, unmoved = pins(0.001, IDS[:2]), pins(0, IDS[2:])
    ship(catalogue, moved)
    ship(catalogue, unmoved, "imported")
    with pytest.raises(WorkbenchError, match="10 of its 10 pins are this workspace's own output"):
        town.add(catalogue, "pins", pd.concat([moved, unmoved]), source="a")
    foreign = pins(0.005).assign(before_lat=60.0, moved_m=1.0, reason="moved")
    with pytest.raises(WorkbenchError, match="columns of a workbench's output"):
        town.add(catalogue, "pins", foreign, source="a")


def test_a_few_pins_of_own_output_are_left_out(catalogue):
    ship(catalogue, pins(0.001, ["v00"]))
    outcome = town.add(catalogue, "pins", pins(0.001), source="a")
    assert (outcome.added, outcome.rejected) == (9, {"this workspace's own output": 1})
    assert latitudes(catalogue) == {}


def test_a_pin_that_the_provider_had_first_stays_its_own_after_it_ships(catalogue):
    town.add(catalogue, "pins", pins(0.001, IDS[:9]), source="a")
    ship(catalogue, pins(0.001, IDS[:9]))
    outcome = town.add(catalogue, "pins", pins(0.001), source="a")
    assert (outcome.added, outcome.known, outcome.rejected) == (1, 9, {})
