"""Suggestions and the editor, on one server: each test has venues of its own."""

import base64
import shutil

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from tests import town
from tests.browser.driver import Server
from workbench import Workspace
from workbench.labeling.drafts import Draft
from workbench.labeling.label import Label, overlap
from workbench.labeling.session import LabelingSession

HOSTILE = "<img src=x onerror=alert(1)> {{ 7*7 }} **bold** [a](b) :red[x]"


@pytest.fixture(scope="module")
def shared(stages, tmp_path_factory):
    workspace = Workspace(
        shutil.copytree(stages / "unlabelled", tmp_path_factory.mktemp("app") / "w")
    )
    venues = town.venues().assign(
        name=lambda table: table.name.where(table.venue_id != "v20", HOSTILE)
    )
    town.add(workspace, "venues", venues)
    (workspace.path / "settings.toml").write_text("second_opinion_share = 0")
    return workspace


@pytest.fixture(scope="module")
def server(browser, shared):
    with Server(shared.path, "--no-tiles") as server:
        yield server


@pytest.fixture
def open_venue(server, visit, request):
    def open_venue(venue_id):
        person = visit(server, f"label?venue={venue_id}", name=request.node.name).wait_for_map()
        person.spot = lambda x, y: town.at(
            town.corner_of(venue_id)[0] + x, town.corner_of(venue_id)[1] + y
        )
        return person

    return open_venue


def saved(workspace, venue_id):
    return LabelingSession(workspace).label_state(venue_id).current.label


def test_a_click_and_enter_label_a_venue(open_venue, shared):
    person = open_venue("v00")
    person.click(*person.spot(15, 15))
    person.press("Enter")
    label, wanted = saved(shared, "v00"), town.label_of("v00")
    assert (label.venue, label.venue_source) == (wanted.venue, "adopted")
    assert overlap(label.block, wanted.block) == pytest.approx(1)


def test_in_a_shared_building_one_drag_cuts_the_venues_part(open_venue, shared):
    person = open_venue("v02")
    person.click(*person.spot(65, 15))
    person.map_says("1 other venue is known in this building")
    person.drag(person.spot(-5, -5), person.spot(15, 35), holding="Shift")
    person.press("Enter")
    assert overlap(saved(shared, "v02").venue, town.box(110, 10, 125, 40)) > 0.95


def test_a_neighbours_block_is_offered(open_venue, shared):
    theirs = town.box(203, 3, 297, 97)
    LabelingSession(shared).save(Draft("v05", Label(town.label_of("v05").venue, theirs)))
    person = open_venue("v04")
    person.click(*person.spot(15, 15))
    person.press("g")
    assert overlap(shapely.Polygon(person.draft["block"][0][0]), theirs) < 0.9
    person.press("n", "Enter")
    assert saved(shared, "v04").block == theirs


def test_corners_snap_unless_alt_is_held(open_venue):
    person = open_venue("v06")
    person.press("v")
    person.click(*person.spot(0.8, 0.8))
    person.click(*person.spot(15, -9.2))
    person.page.keyboard.down("Alt")
    person.click(*person.spot(29.2, 29.2))
    corner, street, free = person.draft["sketch"]["points"]
    assert corner == pytest.approx(person.spot(0, 0), abs=1e-7)
    assert street[1] == pytest.approx(person.spot(15, -10)[1], abs=2e-7)
    assert free != pytest.approx(person.spot(30, 30), abs=2e-6)


def test_rectangles_corners_undo_and_redo(open_venue):
    person = open_venue("v08")

    def corners():
        return person.draft["venue"][0][0]

    person.press("q")
    person.drag(person.spot(5, 5), person.spot(25, 25))
    rectangle = corners()
    person.drag(person.spot(25, 25), person.spot(22, 20))
    assert corners()[2] == pytest.approx(person.spot(22, 20), abs=1e-5)
    person.drag(person.spot(15, 5), person.spot(15, 10))
    assert len(corners()) == 5
    person.click(*person.spot(5, 25), button="right")
    final = corners()
    assert len(final) == 4

    person.press(*["Control+z"] * 3)
    assert corners() == rectangle
    person.press(*["Control+Shift+z"] * 3)
    assert corners() == final


def test_holes_and_parts_survive_an_edit(open_venue, shared):
    original = town.label_of("v10")
    venue = original.venue.difference(town.box(120, 120, 130, 130)).union(
        town.box(150, 160, 170, 180)
    )
    LabelingSession(shared).save(Draft("v10", Label(venue, original.block)))
    person = open_venue("v10")
    person.drag(town.at(170, 180), town.at(175, 185))
    person.press("Enter")
    edited = saved(shared, "v10").venue
    assert sorted(len(part.interiors) for part in edited.geoms) == [0, 1]
    assert 0.85 < overlap(edited, venue) < 0.99


def test_a_refused_label_stays_on_the_map_with_the_reason(open_venue, shared):
    person = open_venue("v12")
    person.draw(
        "venue", shapely.Polygon([person.spot(*p) for p in [(0, 0), (30, 30), (30, 0), (0, 30)]])
    )
    person.press("Enter")
    person.map_says("crosses itself. Move a corner to untangle it. The block shape is missing.")
    assert (person.venue_id, len(person.draft["venue"][0][0])) == ("v12", 4)
    assert LabelingSession(shared).label_state("v12").history == ()


def test_skip_go_back_search_and_restore_by_keys(open_venue, shared):
    session, first = LabelingSession(shared), town.label_of("v16")
    session.save(Draft("v16", first))
    session.save(Draft("v16", Label(town.box(10, 210, 20, 220), first.block)))

    person = open_venue("v14")
    person.look()
    person.press("s", "2")
    assert session.label_state("v14").history[0].note == "can't find"
    person.press("ArrowLeft")
    assert person.venue_id == "v14"

    person.press("/")
    person.page.keyboard.type("place V16\n")
    person.page.get_by_role("button", name="Place v16").click()
    expect(person.page).to_have_url(f"{person.url}/label?venue=v16")
    expect(person.map.locator("body")).to_have_attribute("data-subject", "v16")
    person.press("y")
    person.page.get_by_role("button", name="View").click()
    person.page.get_by_role("button", name="Restore").click()
    person.sees("'s shapes of 20")
    assert saved(shared, "v16") == first


def test_the_screen(open_venue):
    person = open_venue("v18")
    page, save = person.page, person.map.get_by_role("button", name="Save").bounding_box()
    assert save["y"] + save["height"] < 768
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")
    expect(person.map.locator(".leaflet-control-scale")).to_be_visible()
    expect(page.get_by_role("link", name="OpenStreetMap")).to_be_visible()

    expect(person.map.locator(".leaflet-tooltip")).to_have_count(0)
    person.press("p")
    expect(person.map.locator(".leaflet-tooltip")).to_have_count(1)

    picture = "return (await workbench).dots.canvas.toDataURL()"
    as_dots = person.on_map(picture)
    person.press("h")
    assert person.on_map(picture) != as_dots
    person.press(*"+++++")
    assert person.on_map("return map.getZoom()") == 21

    person.press("?")
    expect(person.map.locator(".dialog")).to_contain_text("Draw the venue")
    person.press("Escape", "i")
    person.sees("A corner shop")


def test_users_text_stays_text_and_user_ids_stay_on_the_server(server, visit):
    person, frames = visit(server, "progress"), []
    person.page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    person.go("label?venue=v20").wait_for_map()
    expect(person.page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    person.page.get_by_role("textbox", name="Find a venue").fill("onerror")
    person.page.keyboard.press("Enter")
    expect(person.page.get_by_role("button", name=f"{HOSTILE} (v20)")).to_be_visible()

    scenes = person.on_map('return __GLOBAL_DATA__.last_feature_group.match(/show..([^"]+)/)[1]')
    assert b"person-" not in b"".join(frames) + base64.b64decode(scenes)
    person.click(*town.at(*town.corner_of("v20") + np.array(15)))
    person.press("Enter")
    person.map_says(f"Saved {HOSTILE}")
