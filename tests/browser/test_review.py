import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import town
from tests.browser.driver import Server
from tests.catalogue import centre, moves_of, pin_at, pins
from workbench import Workspace
from workbench.people import Person
from workbench.review.moves import MoveFilter


@pytest.fixture(scope="module")
def served(browser, catalogue_folder, tmp_path_factory):
    """One catalogue and one server for several tests, each of which decides venues of its own."""
    workspace = Workspace(shutil.copytree(catalogue_folder, tmp_path_factory.mktemp("t") / "w"))
    in_the_street = pin_at("unvisited", 100, 150).assign(name="Unvisited")
    town.add(workspace, "venues", in_the_street)
    workspace.apply()
    with Server(workspace.path, "--no-tiles") as server:
        yield workspace, server


def in_order(workspace, view, **wanted):
    return MoveFilter(**wanted).first(moves_of(workspace).table(view), 100)[0].index


def at_venue(person, venue_id):
    expect(person.map.locator("body")).to_have_attribute("data-subject", venue_id)
    person.look()


def test_from_a_link_to_venues_through_each_kind_of_decision_to_an_export(served, visit):
    workspace, server = served
    ids = ("u01", "u02", "u03", "unvisited")
    first, second, third, unchanged = in_order(workspace, "shipping", venues=ids)
    person = visit(server, "review?" + "&".join(f"venues={v}" for v in ids), name="reviewer")
    page = person.wait_for_map().page
    person.sees("4 venues.")
    page.keyboard.press("Enter")
    at_venue(person, first)
    person.sees("because of the check-ins")
    person.press("k")
    page.keyboard.type("Inside the *park*")
    person.map.get_by_role("button", name="Reject").click()

    at_venue(person, second)
    Workspace(workspace.path, person=Person("other")).review().reject(second)
    person.press("a")
    person.map_says("other has rejected this pin meanwhile")
    person.look()
    person.press("a")

    at_venue(person, third)
    spot = town.at(*centre(third, 12))
    person.press("l")
    person.click(*spot)
    person.sees("Placed by hand. Moves")
    person.press("k")
    page.keyboard.type("The side door")
    person.map.get_by_role("button", name="Keep").click()

    at_venue(person, unchanged)
    person.press("1")
    person.map_says("Placed")
    page.keyboard.press("Escape")
    expect(person.map.get_by_role("button", name="Only this area")).to_be_visible()
    person.map.get_by_role("button", name="Undo").click()
    person.map_says("Undid your placing of Unvisited.")
    page.keyboard.press("Enter")  # this opens the list, and undoes nothing more
    person.sees("Comment, for the next decision")
    person.look()
    person.press("y")
    person.map_says("Redid your placing of Unvisited.")

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Export").click()
    person.sees("Report of run 1")
    with page.expect_download() as download:
        page.get_by_test_id("stDownloadButton").first.click()
    exported = pd.read_csv(download.value.path(), index_col="venue_id")
    decided = exported.loc[[first, second, third, unchanged]].fillna({"comment": ""})
    assert decided.decision.tolist() == ["rejected", "accepted", "placed", "placed"]
    assert decided.comment.tolist() == ["Inside the *park*", "", "The side door", ""]
    assert decided.loc[third, ["lon", "lat"]].tolist() == pytest.approx(spot, abs=3e-5)
    assert decided.moved_m[unchanged] > 5


def test_the_filter_is_never_behind_and_accept_all_says_how_many(served, visit):
    workspace, server = served
    person = visit(server, "review?venue=nobody&search=u1", name="filterer")
    page = person.page
    person.sees("There is no venue 'nobody'.")
    person.sees("10 venues.")
    page.get_by_role("button", name="Filter (on)").click()
    expect(page.get_by_role("slider")).to_have_count(2)
    page.get_by_role("button", name="Clear the filter").click()
    expect(page.get_by_role("button", name="Filter (on)")).to_have_count(0)
    page.keyboard.press("Escape")
    page.get_by_role("textbox", name="Search").fill("place u2")
    page.keyboard.press("Enter")
    person.sees("Filter (on)")
    expect(page).to_have_url(re.compile(r"search=place.u2"))

    page.set_viewport_size({"width": 1280, "height": 720})
    person.settle()
    assert page.locator(".dvn-scroller").evaluate("grid => grid.scrollWidth <= grid.clientWidth")
    page.get_by_role("button", name="Accept all").click()
    confirm = page.get_by_role("button", name="Accept 5 moves")
    expect(confirm).to_be_visible()
    taken = in_order(workspace, "shipping", search="place u2")[0]
    Workspace(workspace.path, person=Person("other")).review().reject(taken)
    confirm.click()
    person.map_says("the moves have changed since they were counted")
    page.get_by_role("button", name="Accept all").click()
    page.get_by_role("button", name="Accept 4 moves").click()
    person.map_says("Accepted 4 moves.")
    assert (pins(workspace).decided_by == "filterer").sum() == 4


def test_the_evaluation_names_its_run_undoes_no_pin_and_keeps_the_grid_for_its_methods(
    served, visit
):
    workspace, server = served
    Workspace(workspace.path, person=Person("judge")).review().accept("u30")
    worst = in_order(workspace, "evaluation")[0]
    person = visit(server, "review?view=evaluation", name="judge").wait_for_map()
    person.sees("This is the evaluation of run 1.")
    person.settle()
    person.page.get_by_test_id("stDataFrame").click(position={"x": 60, "y": 50})
    at_venue(person, worst)
    person.sees("not those of this pin's fold")
    person.press("u")
    person.map_says("no decision to undo in the evaluation")

    cell = person.map.get_by_title("Eps 10 m, MinPts 2:")
    expect(cell).to_have_count(0)
    person.press("o")
    cell.click()
    expect(person.page.locator(".review-legend")).to_contain_text(re.compile("forest.*This cell"))
    expect(person.map.locator(".leaflet-tooltip")).to_have_text(["Before", "After"])

    person.page.set_viewport_size({"width": 768, "height": 900})
    person.settle()
    frame, legend = (person.page.locator(s).bounding_box() for s in ("iframe", ".review-legend"))
    assert legend["y"] >= frame["y"] + frame["height"]
    person.press("w")
    assert worst not in set(workspace.labels().venue_id)


def test_the_report_fits_a_phone(served, browser, tmp_path):
    served[0].export_report(tmp_path / "report.html")
    with browser.new_page(viewport={"width": 360, "height": 740}) as page:
        page.set_content((tmp_path / "report.html").read_text())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        before, shipped = (
            page.locator("svg text", has_text=name).bounding_box() for name in ("Before", "Shipped")
        )
        assert before["y"] + before["height"] <= shipped["y"]


def test_a_key_on_a_pin_of_a_replaced_model_is_refused(served, visit, tmp_path):
    """This comes last, because it leaves the workspace without computed pins."""
    workspace, server = served
    person = visit(server, "review?venue=u05")
    at_venue(person, "u05")
    workspace.export_model(tmp_path / "model.json")
    workspace.import_model(tmp_path / "model.json")
    person.page.keyboard.press("a")
    person.sees("Nothing was recorded")
    person.page.get_by_role("button", name="Compute the pins").click()
    person.sees("The pin that ships, from the imported model.")
    assert pd.isna(pins(workspace).decision["u05"])


@pytest.mark.slow
def test_training_survives_a_reload_and_every_section_of_results_opens(trained, serve, visit):
    person = visit(serve(trained), "train")
    with trained.store.exclusive("store-run"):  # or the run could be over before the reload
        person.page.get_by_role("button", name="Train", exact=True).click()
        person.sees("Cancel")
        person.page.reload()
    person.sees("Run 2")

    person.menu("Results")
    for section, words in {
        "Slices": "Slice by",
        "Compare": "That could be chance",
        "Confidence": "What each threshold does",
        "More labels?": re.compile(r"Going from .* gave (dbscan|forest|ranker)"),
        "Grid and features": "What a method relies on",
    }.items():
        person.page.get_by_role("radio", name=section).click()
        person.sees(words)
        person.settle()
        expect(person.page.get_by_test_id("stException")).to_have_count(0)
