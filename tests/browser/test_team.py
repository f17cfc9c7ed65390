"""Work is never lost, and several people can share a workspace."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import town
from workbench import Workspace
from workbench.labeling.label import overlap
from workbench.labeling.session import LabelingSession
from workbench.people import Person


def spot(venue_id, x=15, y=15):
    return town.at(*np.add(town.corner_of(venue_id), [x, y]))


@pytest.mark.slow
def test_a_draft_survives_a_reload_a_closed_tab_and_a_killed_server(unlabelled, serve, visit):
    server = serve(unlabelled)
    person = visit(server, "label")
    venue_id = person.venue_id
    person.click(*spot(venue_id))
    person.press("b")
    person.click(*spot(venue_id, -5, 35))
    draft = person.draft
    assert len(draft["sketch"]["points"]) == 1

    person.page.reload()
    assert person.draft == draft
    person.page.close()
    person.new_tab()
    assert (person.go("label").venue_id, person.draft) == (venue_id, draft)

    # An edit made while the server is away arrives when it is back.
    server.kill()
    person.page.mouse.click(*person.pixel(*spot(venue_id, 35, 35)))
    server.start()
    assert len(person.draft["sketch"]["points"]) == 2
    session = LabelingSession(Workspace(unlabelled.path, person=Person("tester")))
    assert len(session.open(venue_id).draft.sketch["points"]) == 2


def test_a_double_press_does_not_save_the_next_venue_unseen(labelled, serve, visit):
    session = LabelingSession(labelled)
    session.send_back(
        "v00", "Look again"
    )  # so that the next venue comes with shapes that would save
    person = visit(serve(labelled), "label?venue=v31")
    person.click(*spot("v31"))
    person.page.keyboard.press("Enter")
    person.press("Enter", "Enter")
    assert person.venue_id == "v00"
    person.sees("Look again")
    assert session.label_state("v00").state == "returned"
    assert session.label_state("v31").current.label.venue == town.label_of("v31").venue

    person.look()
    person.press("Enter")
    assert session.label_state("v00").current.label == session.label_state("v00").history[0].label


@pytest.mark.slow
def test_two_people_get_two_venues_and_the_later_of_two_saves_is_told(unlabelled, serve, visit):
    server = serve(unlabelled)
    first = visit(server, "label", name="first")
    venue_id = first.venue_id
    second = visit(server, "label", name="second")
    assert second.venue_id != venue_id

    second.go(f"label?venue={venue_id}").sees("first has this venue open")
    first.click(*spot(venue_id))
    second.drag(spot(venue_id, -5, -5), spot(venue_id, 15, 35), holding="Shift")
    first.press("Enter")
    second.press("Enter")
    second.map_says("a reviewer will decide")
    assert [r.author for r in LabelingSession(unlabelled).label_state(venue_id).history] == [
        "first",
        "second",
    ]

    first.page.get_by_role("button", name="Queue").click()
    for category in ("cafe", "shop"):
        first.choose("Category", category)
        first.sees(f"{category} · FI")


def test_a_blind_second_opinion_goes_to_a_reviewer(unlabelled, serve, visit):
    (unlabelled.path / "settings.toml").write_text("second_opinion_share = 1")
    server, session = serve(unlabelled), LabelingSession(unlabelled)
    first = visit(server, "label", name="first")
    for venue_id in ("v00", "v10"):
        first.go(f"label?venue={venue_id}").click(*spot(venue_id))
        first.press("Enter")
    second = visit(server, "label", name="second")
    for _ in range(2):
        venue_id = second.venue_id
        assert venue_id in ("v00", "v10")
        second.press("ArrowRight", "ArrowLeft")
        assert (second.venue_id, second.draft["venue"]) == (venue_id, None)
        second.drag(spot(venue_id, -5, -5), spot(venue_id, 8, 35), holding="Shift")
        second.press("Enter")

    reviewer = visit(server, "disputes?venue=v00", name="third")
    reviewer.sees("First: first. Second: second. 2 waiting.")
    reviewer.wait_for_map().press("2", "Enter")
    assert overlap(session.label_state("v00").current.label.venue, town.box(10, 10, 18, 40)) > 0.9

    assert reviewer.venue_id == "v10"
    reviewer.press("k")
    reviewer.page.keyboard.type("Wrong shop\n")
    reviewer.look()
    reviewer.map.get_by_role("button", name="Return").click()
    reviewer.sees("No disputes")
    assert session.label_state("v10").history[-1].note == "Wrong shop"

    reviewer.menu("Progress")
    reviewer.sees("1 of 32")
    reviewer.has_cell("second")


def test_tiles_are_the_only_outside_request(unlabelled, serve, visit):
    person = visit(serve(unlabelled, tiles=True), "label").wait_for_map()
    credit = person.map.locator(".leaflet-control-attribution")
    expect(credit).to_contain_text("OpenStreetMap")
    person.press("m")
    expect(credit).to_contain_text("Powered by Esri")
    expect(person.map.locator(".terms")).to_contain_text("non-commercial")
    person.press("m")
    person.settle()
    hosts = {url.split("/")[2] for url in person.outside}  # the test stopped each of them
    assert hosts == {"tile.openstreetmap.org", "server.arcgisonline.com"}
    person.outside.clear()
