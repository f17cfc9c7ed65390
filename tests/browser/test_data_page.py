"""Mapping a file's columns, and deleting a user, on the Data page."""

import pytest

TITLED = """Export vom 01.04.2025;;;
;;;
Filiale;Breite;Länge;Kunde
a;60,1701;24,9401;leaver
a;60,1702;24,9402;stayer
"""


@pytest.mark.slow
def test_mapping_unknown_columns_and_deleting_a_user(workspace, serve, visit, write):
    person = visit(serve(workspace))
    person.menu("Data")
    page = person.page

    def ask_to_delete(user_id, answer):
        page.get_by_role("textbox", name="User id").fill(user_id)
        page.get_by_role("button", name="Delete their check-ins").click()
        person.sees(f"Delete every check-in of the user {user_id}?")
        page.get_by_role("button", name=answer).click()
        person.settle()

    page.locator("input[type=file]").set_input_files(write("titled.csv", TITLED))
    person.sees("Its columns are: Filiale, Breite, Länge, Kunde")
    mapping = {"venue_id": "Filiale", "lat": "Breite", "lon": "Länge", "user_id": "Kunde"}
    for field, column in mapping.items():
        person.choose(field, column)
    person.sees("All 2 rows")
    assert not list(workspace.path.glob("scratch/uploads/*"))
    person.wait_for_map()
    page.get_by_role("button", name="Import", exact=True).click()
    person.sees("2 check-ins added")
    person.settle()

    page.get_by_role("tab", name="Delete a user").click()
    ask_to_delete("leaver", "Cancel")
    ask_to_delete("stranger", "Yes, delete for good")
    person.sees("No stored check-in has the user id 'stranger'")
    assert workspace.holdings()["check-ins"] == 2
    ask_to_delete("leaver", "Yes, delete for good")
    person.sees("Deleted 1 check-ins")
    assert workspace.checkins("a").lat.tolist() == [60.1702]


@pytest.mark.slow
def test_a_providers_pins_and_addresses(workspace, serve, visit, write):
    workspace.import_files("venues", write("venues.csv", "venue_id\na\nb"))
    person = visit(serve(workspace))
    person.menu("Data")
    page = person.page

    def upload(kind, name, content):
        page.get_by_role("radio", name=kind).click()
        person.settle()
        page.locator("input[type=file]").set_input_files(write(name, content))

    def click_import():
        person.settle()
        page.get_by_role("button", name="Import", exact=True).click()

    upload("A provider's pins", "pins.csv", "venue_id,Breite,lon\na,60.17,24.94\nb,0,0")
    person.sees("Name it with the “lat” menu.")
    person.choose("lat", "Breite")
    click_import()
    person.sees("come from with the option “Provider”")
    page.get_by_role("textbox", name="Provider").fill("Acme")
    page.keyboard.press("Enter")
    click_import()
    person.sees("1 rows left out (position at (0, 0): 1).")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the rows left out").click()
    assert '"position at (0, 0)"' in download.value.path().read_text()
    assert str(workspace.path) not in page.inner_text("body")

    upload("Addresses", "addresses.csv", "number,street,lat,lon\n7,High Street,60.17,24.94")
    person.sees("All 1 rows")
    person.wait_for_map()
    click_import()
    person.sees("1 addresses added")
