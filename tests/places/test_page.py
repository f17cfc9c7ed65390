"""The page "Which venue?" without its map. tests/browser/test_which_venue.py has the map too."""

import pandas as pd
from streamlit.testing.v1 import AppTest

from tests import town
from workbench.places import areas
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


def ranking_and_venue(workspace, state):
    import streamlit as st

    from workbench import geo
    from workbench.ui.pages.places.ranking import show_ranking
    from workbench.ui.pages.places.venue import show_venue

    st.session_state.check_download = lambda: None
    show_ranking(workspace, state)
    show_venue(workspace, state.venue_id, geo.Frame(*state.centre).bounds(100))


def test_flags_name_the_neighbour_and_change_only_with_the_check_ins(unlabelled):
    town.add(unlabelled, "venues", pd.DataFrame({"venue_id": ["v00", "v01"], "name": "Twin"}))
    miscredited = town.checkins(seed=1).query("venue_id == 'v01'").assign(venue_id="v00")
    town.add(unlabelled, "checkins", miscredited[:2])
    between = town.at(50, 25)[::-1]
    state = PageState(centre=between, ping=between, venue_id="v00")
    page = AppTest.from_function(ranking_and_venue, args=(unlabelled, state), default_timeout=60)
    page.run().toggle[0].set_value(True).run()
    assert {"Twin (v00)", "Twin (v01)", "None of them"} <= set(page.dataframe[0].value["name"])

    def exported():
        return unlabelled.flagged_checkins().query("venue_id == 'v00'")

    listed = page.dataframe[1].value
    assert sorted(listed.time) == sorted(exported().time)
    assert set(listed.neighbour[listed.time.isin(miscredited.time[:2])]) == {"Twin (v01)"}

    state.ping = town.at(25, -5)[::-1]  # over the edge of the venue's square
    assert areas.square_at(*state.ping) != areas.square_at(*between)
    assert page.run().dataframe[1].value.equals(listed)

    town.add(
        unlabelled,
        "checkins",
        town.checkins(seed=2).query("venue_id == 'v11'")[:1].assign(venue_id="v00"),
    )
    assert (
        sorted(page.run().dataframe[1].value.time) == sorted(exported().time) != sorted(listed.time)
    )
