"""The page "Which venue?" without its map. tests/browser/test_which_venue.py has the map too."""

import pandas as pd
from streamlit.testing.v1 import AppTest

from tests import town
from workbench.ui.map.component import Message
from workbench.ui.pages.places.state import PageState


def search_box(workspace, state):
    from workbench.ui.pages.places.search import show_search

    show_search(workspace, state)


def test_the_search_tells_namesakes_apart_and_gives_way_to_a_click(unlabelled):
    town.add(unlabelled, "venues", pd.DataFrame({"venue_id": ["v10", "v11"], "name": "Twin"}))
    state = PageState(centre=(0, 0), ping=(0, 0))
    page = AppTest.from_function(search_box, args=(unlabelled, state), default_timeout=60).run()

    page.text_input[0].input("twin").run()
    assert page.selectbox[0].options == ["Twin (v10)", "Twin (v11)"]
    page.selectbox[0].select("v11").run()
    assert state.venue_id == "v11"
    assert town.label_of("v11").venue.bounds[0] < state.centre[1]

    found = vars(state).copy()
    for words in ("", "  ", "no such venue"):
        page.text_input[0].input(words).run()
        assert vars(state) == found

    state.follow_map(Message(id="1", command="click", bounds=(0, 0, 1, 1), at=(60, 25)))
    assert (state.venue_id, state.ping, page.run().text_input[0].value) == (None, (60, 25), "")
    assert not page.exception
