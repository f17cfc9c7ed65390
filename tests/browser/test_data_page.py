"""Mapping a file's columns, and deleting a user, on the Data page."""

TITLED = """Export vom 01.04.2025;;;
;;;
Filiale;Breite;Länge;Kunde
a;60,1701;24,9401;leaver
a;60,1702;24,9402;stayer
"""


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
