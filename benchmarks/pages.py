"""How long each page takes to answer in Chromium, and stepping to the next venue in Review."""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from benchmarks.labeling import timed_step
from tests.browser.driver import Server, Visitor, chromium
from workbench import Workspace
from workbench.demo.setup import set_up_demo
from workbench.workers import no_progress

PAGES = [
    *("Home", "Progress", "Disputes", "Data", "Audit", "Train", "Results", "Review", "Release"),
    *("Which venue?", "Label"),
]
STEPS = 12
_WATCH_THE_SCRIPT = """() => {
    const app = document.querySelector("[data-testid=stApp]");
    window.drawn = new Promise((resolve) => {
        let start;
        addEventListener("click", () => (start = performance.now()), {capture: true, once: true});
        new MutationObserver((_, observer) => {
            if (app.dataset.testScriptState !== "notRunning") return;
            observer.disconnect();
            resolve((performance.now() - start) / 1000);
        }).observe(app, {attributeFilter: ["data-test-script-state"]});
    });
}"""


def open_page(person: Visitor, title: str) -> float:
    """Seconds from the click in the menu until the browser has the page's last part."""
    person.settle()
    person.page.wait_for_timeout(500)
    person.page.evaluate(_WATCH_THE_SCRIPT)
    person.menu(title)
    seconds = person.page.evaluate("drawn")
    expect(person.page.get_by_test_id("stException")).to_have_count(0)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="trained and applied; by default, the demo")
    with TemporaryDirectory() as scratch:
        workspace = Workspace(parser.parse_args().workspace or scratch)
        if not workspace.store.exists():
            set_up_demo(workspace, no_progress)
        workspace.summarise_audit()
        print(workspace.holdings(), *workspace.data_caveats())
        with Server(workspace.path, "--no-tiles") as server, chromium() as browser:
            person = Visitor(browser, server.url).go("label").wait_for_map()
            first, *later = ({title: open_page(person, title) for title in PAGES} for _ in range(4))
            print("page       first after a start   afterwards")
            for title in PAGES:
                print(
                    f"{title:12} {first[title]:15.2f} s {median(t[title] for t in later):10.2f} s"
                )

            for view in ("shipping", "evaluation"):
                person.go(f"review?view={view}").wait_for_map().page.keyboard.press("Enter")
                expect(person.page.get_by_role("link", name="Street View")).to_be_visible()
                for key in ["ArrowRight"] + ["x"] * (view == "shipping"):
                    seconds = [person.look() or timed_step(person, key) for _ in range(STEPS)]
                    what = "Next venue" if key == "ArrowRight" else "Reject, and the next venue"
                    print(f"{what}, {view}: {median(seconds):.2f} s (slowest {max(seconds):.2f} s)")


if __name__ == "__main__":
    main()
