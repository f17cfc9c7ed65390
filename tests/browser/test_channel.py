"""The map's channel to Python, alone in a page whose clock the test moves."""

from importlib.resources import files

SCRIPT = (files("workbench.ui.map") / "static" / "channel.js").read_text().replace("export ", "")
STAND_INS = """
    window.sent = [];
    window.Streamlit = { setComponentValue: (message) => sent.push([Date.now(), message.id]) };
    const view = { getWest: () => 0, getSouth: () => 0, getEast: () => 1, getNorth: () => 1 };
    window.channel = new Channel({ getBounds: () => view });
"""


def test_a_busy_server_gets_more_and_more_time_to_answer(browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.clock.pause_at(1000)
        page.add_script_tag(content=SCRIPT + STAND_INS)
        page.evaluate("channel.request('click')")

        page.clock.run_for(4500)
        assert page.evaluate("channel.state") == "offline"
        page.clock.run_for(35_000)
        page.evaluate("channel.receive({ subject: {}, answered: sent[0][1] })")
        page.clock.run_for(60_000)

        seconds = page.evaluate("sent.map(([at]) => (at - sent[0][0]) / 1000)")
        assert seconds == [0, 1.5, 4.5, 10.5, 22.5, 34.5]
        assert page.evaluate("channel.state") == "idle"
