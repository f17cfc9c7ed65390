"""The maps and charts of a notebook, in a page that has no server behind it."""

import pandas as pd

from workbench import plots

HOSTILE = '</script></title><img src=x onerror="top.hit=1"> {{ 7 * 7 }} ${1} ` \\ \' &amp;'


def test_maps_work_offline_and_names_stay_text(browser, catalogue, monkeypatch):
    monkeypatch.setenv("WORKBENCH_TILES", "off")
    venue_id = catalogue.venues().index[0]
    catalogue.import_table("venues", pd.DataFrame({"venue_id": [venue_id], "name": HOSTILE}))
    move = {"before_lat": 60.17, "before_lon": 24.94, "lat": 60.17, "lon": 24.941}
    scored = catalogue.evaluate({HOSTILE: catalogue.venues()})
    assert "<img" not in plots.accuracy_chart(scored).to_html()
    outputs = [
        plots.venue_map(catalogue, venue_id),
        plots.moves_map(None, pd.DataFrame(move | {"name": HOSTILE}, ["a"])),
        plots.moves_map(catalogue),
        scored,
    ]

    with browser.new_context(offline=True, viewport={"width": 900, "height": 1800}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_content("".join(output._repr_html_() for output in outputs))
        venue, one_move, all_moves = (page.frame_locator("iframe").nth(n) for n in range(3))
        assert venue.locator("h1").text_content() == HOSTILE
        venue.get_by_role("button", name="Heat").click()
        assert venue.get_by_role("button", name="Heat", pressed=True).count() == 1
        one_move.locator("path.leaflet-interactive").dispatch_event("mouseover")
        assert one_move.locator(".leaflet-tooltip").text_content() == f"{HOSTILE}: 56 m"
        all_moves.get_by_role("button", name="Fit").wait_for()
        arrows = all_moves.locator("path.leaflet-interactive").count()
        assert outputs[2].title == f"{arrows} moves" != "0 moves"
        assert page.locator("tbody th").last.text_content() == HOSTILE
        assert (errors, page.evaluate("window.hit")) == ([], None)
