import re

import pandas as pd

from tests import town


def test_from_the_preview_to_a_release_a_revert_and_a_duplicate(catalogue, serve, visit):
    town.add(catalogue, "venues", pd.DataFrame({"venue_id": ["u00", "v00"], "name": "*Aalto*"}))
    catalogue.apply()
    person = visit(serve(catalogue), "release", name="reviewer")
    page = person.page
    person.sees("40 of 64 pins change")

    catalogue.review().accept("u03")  # somebody else, after this page was drawn
    page.get_by_role("button", name="Release these pins").click()
    person.sees("changed since you looked")
    person.sees("41 of 64 pins change")
    person.settle()
    page.get_by_role("textbox", name="Note").fill("January")
    page.get_by_role("button", name="Release these pins").click()
    person.sees("Release 1 is frozen")
    person.has_cell("January")
    with page.expect_download() as download:
        page.get_by_role("button", name="Only the delta").click()
    assert len(pd.read_csv(download.value.path())) == 41

    page.get_by_role("radio", name="A venue's history").click()
    page.get_by_role("textbox", name="Find a venue").fill("u03")
    page.keyboard.press("Enter")
    person.has_cell("release 1")
    page.get_by_role("button", name="Revert").click()
    person.sees("ships the venue's pin of release 1 again")

    page.get_by_role("radio", name="Likely duplicates").click()
    person.sees(re.compile(r"\*Aalto\* \(u00\)"))
    page.get_by_role("button", name="Keep the second").click()
    person.sees("within 30 m: 0")
    pins = catalogue.apply().set_index("venue_id")
    assert (pins.duplicate_of["u00"], pins.decision["u03"]) == ("v00", "reverted")
