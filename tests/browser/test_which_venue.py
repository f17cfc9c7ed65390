import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import town


@pytest.mark.slow
def test_asking_which_venue(unlabelled, serve, visit):
    lon, lat = town.at(125, 175)
    twins = {"venue_id": ["v10", "v11", "new"], "name": ["Twin", "Twin", "<b>Kiosk</b>"]}
    town.add(
        unlabelled,
        "venues",
        pd.DataFrame(twins).assign(lat=[None, None, lat], lon=[None, None, lon]),
    )
    miscredited = town.checkins(seed=1).query("venue_id == 'v01'").iloc[:2].assign(venue_id="v00")
    town.add(unlabelled, "checkins", miscredited)
    person = visit(serve(unlabelled), "places").wait_for_map()
    page = person.page
    search = page.get_by_role("textbox", name="Go to a venue")
    ranking = page.get_by_test_id("stDataFrame").first
    likeliest = ranking.locator("td[data-testid=glide-cell-1-0]")

    def find(words):
        search.fill(words)
        search.press("Enter")
        person.settle()

    def centre():
        return person.wait_for_map().on_map("return map.getCenter().toString()")

    # Two venues of one name each show their own data.
    find("twin")
    person.sees("Venue v10 has 30 check-ins.")
    person.choose("Venues that match", "Twin (v11)")
    person.sees("Venue v11 has 30 check-ins.")

    before = centre()
    find("")
    assert centre() == before

    # A click on the map takes over from the search, and finds a venue that has only a pin.
    find("v11")
    person.click(*town.at(125, 175))
    expect(likeliest).to_have_text("<b>Kiosk</b>")
    person.sees("Venue new has 0 check-ins. It is ranked by its pin")
    expect(search).to_have_value("")
    person.has_cell("None of them")

    person.click(*town.at(135, 125))
    expect(likeliest).to_have_text("Twin (v10)")
    person.settle()
    row = ranking.locator("td[data-testid^=glide-cell-1-]").all_text_contents().index("Twin (v11)")
    ranking.click(position={"x": 100, "y": 35 + 28 * row + 14})
    person.sees("Venue v11 has")

    # The flags are those of the export, on both sides of the edge of a square.
    flagged = unlabelled.flagged_checkins().query("venue_id == 'v00'")
    sentence = f"Venue v00 has 32 check-ins. {len(flagged)} more likely belong to a neighbour."
    find("v00")
    page.get_by_text("Show flagged check-ins").click()
    person.sees(sentence)
    expect(
        page.get_by_test_id("stDataFrame").last.locator("td", has_text="Place v01").first
    ).to_be_attached()
    person.click(*town.at(25, -5))
    expect(search).to_have_value("")
    person.settle()
    person.sees(sentence)
