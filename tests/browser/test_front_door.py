"""A newcomer's first day, and the Train page, by mouse."""

import pandas as pd
from playwright.sync_api import expect

from tests import catalogue, town
from workbench import PinModel
from workbench.labeling import queue


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.path()


def test_from_an_empty_workspace_to_an_audit_and_a_release(workspace, serve, visit, write):
    ids = catalogue.UNLABELLED[:8]
    venues = catalogue.venues().query("venue_id in @ids")
    checkins = pd.concat(catalogue.visits(v, catalogue.centre(v)) for v in ids)
    person = visit(serve(workspace))
    page = person.page

    page.get_by_role("link", name="Go to Data").click()
    for kind, table in {"Venues": venues, "Check-ins": checkins}.items():
        page.get_by_role("radio", name=kind).click()
        person.settle()
        page.locator("input[type=file]").set_input_files(write("a.csv", table.to_csv(index=False)))
        person.sees(f"All {len(table)} rows")
        page.get_by_role("button", name="Import", exact=True).click()
        person.sees(f"{len(table)} {kind.lower()} added")
        person.settle()

    person.menu("Home")
    person.sees("240, at 100% of the venues")
    page.get_by_role("link", name="Go to Audit").click()
    page.get_by_role("button", name="Audit the pins").click()
    person.sees("Likelier wrong than right: 6.")
    wrong = {"u01", "u02", "u03", "u05", "u06", "u07"}
    assert set(pd.read_csv(download(page, "Table")).venue_id[:6]) == wrong
    assert "Far from its check-ins" in download(page, "Report").read_text()

    person.choose("Problem", "Far from its check-ins (6)")
    page.get_by_role("button", name="Queue these 6 for labeling").click()
    person.sees("Put 6 at the front")
    assert queue.count_listed(workspace.store) == 6
    person.settle()
    table = page.get_by_test_id("stDataFrame").bounding_box()
    page.mouse.click(table["x"] + 16, table["y"] + 50)
    expect(person.map.locator(".leaflet-tooltip")).to_have_text(["Live", "Suggested"])
    page.get_by_role("link", name="Review this venue").click()
    expect(page).to_have_url(f"{person.url}/review?venues={workspace.audit().venue_id[0]}")

    person.menu("Home")
    page.get_by_role("link", name="Go to Release").click()
    page.get_by_role("button", name="Release these pins").click()  # with no second wait
    person.sees("Release 1 is frozen")
    released = pd.read_csv(download(page, "All pins"), index_col="venue_id")
    assert catalogue.distance_m(released.loc["u01"], catalogue.centre("u01")) < 10
    person.menu("Home")
    person.sees("Next: label venues")


def test_train_keeps_its_progress_bar_and_moves_a_model(unlabelled, serve, visit, write, tmp_path):
    person = visit(serve(unlabelled), "train")
    page = person.page
    person.sees("no labels to train on yet")
    assert PinModel.load(download(page, "Export the built-in model")).labels == 0

    page.locator("input[type=file]").set_input_files(write("notes.json", "{}"))
    page.get_by_role("button", name="Use this model").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("errornotes.json is damaged")
    PinModel().save(tmp_path / "model.json")
    page.locator("input[type=file]").set_input_files(tmp_path / "model.json")
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
    page.get_by_role("button", name="Use this model").click()
    person.sees("Release use the imported model")
    page.get_by_role("button", name="Stop using the imported model").click()
    person.sees("Release use the built-in model")

    town.add(unlabelled, "labels", town.labels(town.IDS[:1]))
    page.reload()
    train = page.get_by_role("button", name="Train", exact=True)
    with unlabelled.store.exclusive("venue-stats"):  # or the run would be over too soon to cancel
        train.click()
        person.sees("Cancel")
        train.click()
        person.sees("no second one was started")
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        for _ in range(600):
            if (unlabelled.path / "scratch/train-job.cancel").exists():
                break
            page.wait_for_timeout(100)
    person.sees("Cancelled.")
    assert unlabelled.runs().empty
