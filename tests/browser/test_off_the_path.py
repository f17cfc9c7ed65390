"""What people do besides clicking a building and saving. The tests share a server and a page."""

import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlparse

import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from tests import town
from tests.browser.driver import Server, Visitor
from tests.browser.test_team import spot
from tests.labeling.test_session import drawn
from workbench import Workspace
from workbench.labeling import queue
from workbench.labeling.label import overlap
from workbench.labeling.session import LabelingSession
from workbench.people import Person

SETTINGS = """
second_opinion_share = 0
tile_url = "{tiles}/{{z}}/{{x}}/{{y}}.png?key={{apikey}}"

[[base_maps]]
name = "Aerial"
url = "{tiles}/aerial/{{z}}/{{x}}/{{y}}.png"
credit = "<Us>"
max_zoom = 15

[[base_maps]]
name = "Cadastre"
url = "{tiles}/wms"
wms_layers = "plots"
credit = "The land survey"

[[links]]
name = "Directory"
url = "https://directory.example.org/{{city}}?q={{name}}"
"""


@pytest.fixture(scope="module")
def tile_server():
    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        server.asked = []
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def shared(stages, tmp_path_factory, tile_server):
    folder = shutil.copytree(stages / "unlabelled", tmp_path_factory.mktemp("app") / "w")
    workspace, venues = Workspace(folder), town.venues()
    venues.loc[20:28, "name"] = "Chain Coffee"
    addresses = [f"Mill Road {n}" for n in venues.index]
    columns = {"address": addresses, "city": "Old & New", "website": "https://example.org/menu"}
    town.add(workspace, "venues", venues.assign(**columns))
    town.add(workspace, "streets", town.streets()[:1].assign(name="Mill Road"))
    lon, lat = spot("v00", 15, 0)
    number = pd.DataFrame({"housenumber": ["12b"], "street": "Mill Road", "lat": lat, "lon": lon})
    town.add(workspace, "addresses", number)
    tiles = f"http://127.0.0.1:{tile_server.server_port}"
    (folder / "settings.toml").write_text(SETTINGS.format(tiles=tiles))
    return workspace


@pytest.fixture(scope="module")
def server(browser, shared):
    with Server(shared.path) as server:
        yield server


@pytest.fixture(scope="module")
def person(browser, server):
    person = Visitor(browser, server.url).go("label?venue=v31").wait_for_map()
    yield person
    person.context.close()
    assert (person.errors, person.outside) == ([], [])


def session_of(workspace, name):
    return LabelingSession(Workspace(workspace.path, person=Person(name)))


def search(person, words):
    person.page.get_by_role("textbox", name="Find a venue").fill(words)
    person.page.keyboard.press("Enter")


def find(person, venue_id):
    search(person, venue_id)
    person.page.get_by_role("button", name=f"({venue_id})").click()
    expect(person.map.locator("body")).to_have_attribute("data-subject", venue_id)
    person.settle()


def test_the_map_and_the_panel_help_to_find_the_venue(person):
    find(person, "v00")
    names = set(person.on_map("return (await workbench).names.written"))
    assert {"Mill Road", "12b", "Place v01"} <= names
    assert "Place v00" not in names
    person.sees("Old & New")
    for name, url in {
        "example.org/menu": "https://example.org/menu",
        "Directory": "https://directory.example.org/Old%20%26%20New?q=Place%20v00",
    }.items():
        link = person.page.get_by_role("link", name=name)
        assert (link.get_attribute("href"), link.get_attribute("target")) == (url, "_blank")


def test_base_maps_and_their_credits(person, tile_server):
    credits = person.map.locator(".leaflet-control-attribution")
    expect(person.map.locator(".terms")).to_contain_text("has {apikey}")
    link = credits.get_by_role("link", name="OpenStreetMap")
    with person.page.expect_popup() as opened:
        link.evaluate("link => link.href = 'about:blank'")  # so that nothing leaves this machine
        link.click()
    opened.value.close()

    for name, credit in [("Team map", "<Us>"), ("Aerial", "The land survey")]:
        with person.page.expect_response(lambda r: str(tile_server.server_port) in r.url):
            person.map.get_by_role("button", name=name).click()
        expect(credits).to_contain_text(credit)
        person.settle()
    person.press("m")
    expect(credits).to_have_text("Leaflet | © OpenStreetMap contributors")
    assert tile_server.asked[0].startswith("/aerial/15/")
    wms = parse_qs(urlparse(tile_server.asked[-1]).query)
    assert (wms["request"], wms["layers"]) == (["GetMap"], ["plots"])


def test_a_hole_that_touches_the_wall_is_stored_as_it_is_shown(person, shared):
    find(person, "v02")
    person.click(*spot("v02"))
    for button, corners in {
        "Hole": [(0.3, 15), (15, 8), (15, 22)],
        "Part": [(5, 45), (20, 45), (20, 55)],
    }.items():
        person.map.get_by_role("button", name=button).click()
        for corner in [*corners, corners[0]]:
            person.click(*spot("v02", *corner))
    shown = shapely.MultiPolygon([(outline, holes) for outline, *holes in person.draft["venue"]])
    person.press("Enter")
    stored = LabelingSession(shared).label_state("v02").current.label.venue
    assert stored.equals(shown)
    assert [stored.contains(shapely.Point(spot("v02", 12, y))) for y in (15, 27, 47)] == [0, 1, 1]


def test_double_clicks_delete_and_a_quick_enter(person, shared):
    find(person, "v04")
    person.press("v")
    for corner in [(5, 5), (25, 5), (25, 25), (5, 25)]:
        person.click(*spot("v04", *corner))
    person.page.mouse.dblclick(*person.pixel(*spot("v04", 5, 5)), delay=120)
    assert len(person.draft["venue"][0][0]) == 4
    person.press("Delete", "b")
    person.click(*spot("v04", 5, 5))
    person.press("Delete")
    assert (person.draft["sketch"], person.draft["venue"]) == (None, None)

    # Both events are sent in one turn of the page, so the server cannot answer between them.
    person.on_map(
        """map.fire("click", { latlng: L.latLng(argument), originalEvent: {} });
        body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }))""",
        spot("v04")[::-1],
    )
    person.map_says("Saved Place v04")


def test_typing_decides_nothing_and_search_tells_a_chain_apart(person, shared):
    find(person, "v06")
    person.click(*spot("v06"))
    search(person, "chain")
    person.sees("9 venues match")
    person.page.keyboard.type("s1\n")
    person.sees("No venue has that")
    assert LabelingSession(shared).label_state("v06").history == ()
    search(person, "chain, road 27")
    expect(person.page.get_by_role("button", name="Chain Coffee")).to_have_text(
        "Chain Coffee (v27) Mill Road 27", use_inner_text=True
    )


def test_nothing_covers_a_button_in_a_narrow_window(person):
    find(person, "v08")
    person.click(*spot("v08", 40, 50))
    person.map_says("There is no building there")
    for width in (768, 1024, 1366):
        person.page.set_viewport_size({"width": width, "height": 768})
        person.settle()
        parts = person.map.locator(".controls :is(button, .notice, .hint, .legend):visible")
        edges = parts.evaluate_all("parts => parts.map(p => p.getBoundingClientRect().toJSON())")
        boxes = [shapely.box(e["left"], e["top"], e["right"], e["bottom"]) for e in edges]
        assert shapely.union_all(boxes).area == pytest.approx(shapely.area(boxes).sum())


def test_a_revision_is_seen_before_it_replaces_an_approved_label(person, shared):
    other = session_of(shared, "other")
    other.save(first := drawn(other, "v10"))
    other.approve(drawn(other, "v10", shifted_m=20))
    find(person, "v10")
    person.press("y")
    person.page.get_by_role("button", name="View").click()
    person.sees("would replace the label that other approved")
    expect(person.map.locator(".legend")).to_contain_text("From the history")
    assert other.label_state("v10").state == "approved"
    person.page.get_by_role("button", name="Restore").click()
    person.sees("restored other's shapes")
    assert other.label_state("v10").current.label == first.label


def test_the_queues_filter_outlasts_a_visit_to_progress(person, shared):
    person.page.get_by_role("button", name="Queue").click()
    person.choose("Category", "shop")
    person.page.get_by_text("Only the area now on the map").click()
    person.sees("narrowed to: shop, an area")
    person.page.keyboard.press("Escape")

    person.menu("Progress")
    person.sees("Venues a day")
    person.page.get_by_role("radio", name="Queue and gold").click()
    person.page.get_by_role("textbox", name="Venue ids").fill("v30\nv10")
    person.page.get_by_role("button", name="Label these first").click()
    person.sees("Queued 1.")
    assert queue.count_listed(shared.store) == 1

    person.menu("Label")
    person.page.get_by_role("button", name="Queue", exact=True).click()
    expect(person.page.get_by_label("Only the area now on the map")).to_be_checked()
    expect(person.page.get_by_role("combobox", name="Category")).to_have_value("shop")
    person.page.keyboard.press("Escape")


def test_a_reviewer_is_told_when_another_has_settled_the_dispute(person, shared):
    first, second = session_of(shared, "first"), session_of(shared, "second")
    for venue_id in ("v12", "v14"):
        first.save(drawn(first, venue_id))
        second.skip(second.open(venue_id).draft, "closed")
    person.menu("Disputes")
    person.sees("second would skip it: closed")
    expect(person.map.locator("body")).to_have_attribute("data-subject", "v12")
    person.look()
    person.press("k")
    person.page.keyboard.type("Wrong shop\n\n", delay=30)
    person.settle()
    assert first.disputes() == ["v12", "v14"]

    second.approve(approved := drawn(second, "v12", shifted_m=5))
    person.map.get_by_role("button", name="Return").click()
    person.map_says("Approved by second")
    assert overlap(first.label_state("v12").current.label.venue, approved.label.venue) > 0.999
    person.look()
    person.page.keyboard.press("s")
    person.sees("No disputes")
    assert first.label_state("v14").state == "skipped"


def test_a_newcomer_gives_a_name_first_and_takes_nobodys_draft(server, visit, shared):
    person = visit(server, "label?venue=v16", name=None)

    def start_as(name):
        person.page.get_by_role("textbox", name="Your name").fill(name)
        person.page.keyboard.press("Enter")

    start_as("one newcomer")
    person.click(*spot("v16"))
    person.page.reload()
    assert person.draft["venue"]
    person.page.get_by_role("button", name="Log out").click()
    start_as("another newcomer")
    person.sees("one newcomer has this venue open")
    assert person.draft["venue"] is None
