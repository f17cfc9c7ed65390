import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import town
from tests.catalogue import moves_of
from workbench.review.moves import MoveFilter


def in_order(workspace, view, **wanted):
    return MoveFilter(**wanted).first(moves_of(workspace).table(view), 100)[0].index


def at_venue(person, venue_id):
    expect(person.map.locator("body")).to_have_attribute("data-subject", venue_id)
    person.look()


def test_from_the_worst_move_to_a_rejection_to_an_export_with_the_before_pin(demo, serve, visit):
    proposed = demo.apply().set_index("venue_id")
    listed = in_order(demo, "shipping", verdict=("no label",))
    worst, second, third, fourth = listed[:4]
    person = visit(serve(demo), "review", name="reviewer").wait_for_map()
    page = person.page
    page.get_by_role("button", name="Filter").click()
    person.choose("Verdict", "no label")
    person.sees(f"{len(listed)} venues.")
    person.go("review?" + page.url.split("?")[1]).wait_for_map()  # the address is the filter

    page.keyboard.press("Enter")
    at_venue(person, worst)
    person.sees("It has no label")
    person.press("k")
    page.keyboard.type("Inside the *park*")
    person.map.get_by_role("button", name="Reject").click()
    at_venue(person, second)
    person.press("a")
    at_venue(person, third)
    person.press("a", "u")
    at_venue(person, third)
    person.press("ArrowRight", "l")
    spot = proposed.lon[fourth] + 1e-4, proposed.lat[fourth]
    person.click(*spot)
    person.map_says("Placed")
    person.sees("Placed by hand. Moves")
    person.press("a", *["ArrowLeft"] * 4)  # accepting keeps the placed pin
    person.sees("The live pin stays.")
    person.sees(re.compile(r"Rejected by reviewer, .* Inside the \*park\*"))

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=False).filter(
            has_text="Download"
        ).last.click()
    exported = pd.read_csv(download.value.path(), index_col="venue_id")
    assert proposed.held_because.notna()[worst]
    assert (
        exported.loc[worst, ["lat", "lon"]].tolist()
        == proposed.loc[worst, ["before_lat", "before_lon"]].tolist()
    )
    assert exported.decision.dropna().to_dict() == {
        worst: "rejected",
        second: "accepted",
        fourth: "placed",
    }
    assert exported.loc[fourth, ["lon", "lat"]].tolist() == pytest.approx(spot, abs=3e-5)

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Accept all").click()
    page.get_by_role("button", name="Accept them").click()
    person.sees(re.compile(r"Accepted \d+ moves"))


def test_the_evaluation_explains_a_move_and_a_cell_redraws_its_clusters(demo, serve, visit):
    worst = in_order(demo, "evaluation")[0]
    person = visit(serve(demo), "review?view=evaluation").wait_for_map()
    person.sees(re.compile(r"Still wrong: .*wrong side of the street"))
    person.settle()
    person.page.get_by_test_id("stDataFrame").click(position={"x": 60, "y": 50})
    at_venue(person, worst)
    person.sees(re.compile(r"^Was .*; now "))

    picture = "return (await workbench).dots.canvas.toDataURL()"
    forests = person.on_map(picture)
    person.map.get_by_title("Eps 80 m, MinPts 2:").click()
    expect(person.map.get_by_text("This cell")).to_be_visible()
    assert person.on_map(picture) != forests
    person.page.reload()
    expect(person.map.get_by_title("Eps 80 m, MinPts 2:")).to_have_attribute("aria-pressed", "true")

    person.look()
    person.press("o")
    expect(person.map.get_by_text("forest-cells")).to_be_visible()
    person.press("w")
    assert worst not in set(demo.labels().venue_id)


def test_the_page_computes_the_pins_and_training_survives_a_reload(trained, serve, visit):
    person = visit(serve(trained), "review?view=shipping")
    person.page.get_by_role("button", name="Compute the pins").click()
    person.sees("Pins that change")

    person.menu("Train")
    person.page.get_by_role("button", name="Train", exact=True).click()
    person.sees("Cancel")
    person.page.reload()
    person.sees("Run 2")

    person.menu("Results")
    for section, words in {
        "Slices": "Slice by",
        "Compare": "That could be chance",
        "Gate": "What each threshold does",
        "More labels?": re.compile(r"Going from .* gave (dbscan|forest|ranker)"),
        "Grid and features": "What a method relies on",
    }.items():
        person.page.get_by_role("radio", name=section).click()
        person.sees(words)
        person.settle()
        expect(person.page.get_by_test_id("stException")).to_have_count(0)


def test_a_click_on_the_places_map_ranks_the_venues(unlabelled, serve, visit):
    person = visit(serve(unlabelled), "places").wait_for_map()
    person.page.get_by_role("textbox", name="Go to a venue").fill("v10")
    person.page.keyboard.press("Enter")
    likeliest = person.page.locator("td[data-testid=glide-cell-1-0]")
    expect(likeliest).to_have_text("Place v10")
    person.settle()
    person.click(*town.at(175, 125))
    expect(likeliest).to_have_text("Place v11")
    expect(person.page.locator("th", has_text="Position")).to_be_attached()

    person.page.get_by_text("Flag a neighbour's check-ins").click()
    person.sees("more likely belong to a neighbour")
