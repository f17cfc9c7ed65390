"""The whole loop, by mouse."""

import pytest
import shapely
from playwright.sync_api import expect

from tests import town
from workbench import geo
from workbench.labeling.session import LabelingSession


def metres_apart(rings, shape):
    frame = geo.Frame.around(shape)
    return frame.to_metres(shapely.Polygon(rings[0][0])).hausdorff_distance(frame.to_metres(shape))


@pytest.mark.slow
def test_draw_save_restart_retrain_and_review(labelled, serve, visit):
    server = serve(labelled)
    person = visit(server, "label", name="first")
    venue_id = person.venue_id
    assert venue_id in town.IDS[-2:]
    wanted = town.label_of(venue_id)

    person.press("-")
    person.draw("venue", wanted.venue)
    person.draw("block", wanted.block)
    person.map.get_by_role("button", name="Save").click()
    person.map_says(f"Saved Place {venue_id}")
    assert person.venue_id != venue_id
    assert LabelingSession(labelled).label_state(venue_id).current.author == "first"

    server.kill()
    server.start()
    draft = person.go(f"label?venue={venue_id}").draft
    assert metres_apart(draft["venue"], wanted.venue) < 0.5
    assert metres_apart(draft["block"], wanted.block) < 0.5

    person.menu("Train")
    person.page.get_by_role("button", name="Train", exact=True).click()
    person.sees("On 31 venues")
    assert venue_id in labelled.run().scored.index

    person.menu("Results")
    person.has_cell("forest-cells")
    person.go(f"review?view=evaluation&venue={venue_id}")
    expect(person.map.locator(".leaflet-tooltip")).to_have_text(["Before", "After"])


@pytest.mark.slow
def test_from_an_empty_workspace_through_uploads_to_the_first_venue(workspace, serve, visit, write):
    person = visit(serve(workspace), "label")
    person.sees("Nothing to label yet")
    person.menu("Data")
    page = person.page

    def upload(kind, file):
        page.get_by_role("radio", name=kind).click()
        person.settle()
        page.locator("input[type=file]").set_input_files(file)

    def confirm(message):
        person.wait_for_map()
        page.get_by_role("button", name="Import", exact=True).click()
        person.sees(message)
        person.settle()

    rows = (
        town.checkins().rename(columns={"lat": "Breite"}).to_csv(sep=";", decimal=",", index=False)
    )
    upload("Check-ins", write("checkins.csv", rows))
    person.sees("no column for lat")
    person.choose("lat", "Breite")
    assert person.wait_for_map().on_map("return (await workbench).dots.count") == 960
    confirm("960 check-ins added")

    upload("Buildings", write("wrong.geojson", town.labels().to_json()))
    confirm("64 buildings added")
    page.get_by_role("tab", name="Imports").click()
    person.choose("Import", "2: wrong.geojson")
    page.get_by_role("button", name="Take back").click()
    page.get_by_role("button", name="Take it back").click()
    person.sees("Import 2 was taken back")
    assert workspace.holdings()["buildings"] == 0

    page.get_by_role("tab", name="Add a file").click()
    upload("Venues", write("venues.csv", town.venues().to_csv()))
    person.sees("All 32 rows")
    page.get_by_role("button", name="Import", exact=True).click()
    person.sees("32 venues added")

    person.menu("Label")
    person.sees(f"Place {person.venue_id}")
    person.sees("No streets were imported")
