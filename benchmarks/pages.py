"""How long each page takes to answer in Chromium, and stepping to the next venue in Review."""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from benchmarks.labeling import timed_step
from tests.browser.driver import Server, Visitor, chromium
from workbench import Workspace
from workbench.demo.setup import set_up_demo
from workbench.workers import no_progress

# Each page, and words that appear once it has drawn its last part.
PAGES = {
    "Progress": "By country",
    "Disputes": "No disputes",
    "Data": "Each check-in needs",
    "Train": "Save note",
    "Results": "Metres from the venue",
    "Review": "are shown; filter|\\d venues\\.$",
    "Which venue?": "\\d check-ins\\.",
    "Label": "How to draw",
}
STEPS = 12


def open_page(person: Visitor, title: str) -> float:
    person.settle()
    person.page.wait_for_timeout(500)
    start = time.perf_counter()
    person.menu(title)
    is_drawn = (
        f"new RegExp({PAGES[title]!r}, 'm').test(document.querySelector('.stMain').innerText)"
    )
    person.page.wait_for_function(is_drawn, timeout=300_000)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="trained and applied; by default, the demo")
    with TemporaryDirectory() as scratch:
        workspace = Workspace(parser.parse_args().workspace or scratch)
        if not workspace.store.exists():
            set_up_demo(workspace, no_progress)
        print(workspace.holdings(), *workspace.data_caveats())
        with Server(workspace.path, "--no-tiles") as server, chromium() as browser:
            person = Visitor(browser, server.url).go("label").wait_for_map()
            first, *later = ({title: open_page(person, title) for title in PAGES} for _ in range(4))
            print("page       first after a start   afterwards")
            for title in PAGES:
                print(
                    f"{title:10} {first[title]:17.2f} s {median(t[title] for t in later):10.2f} s"
                )

            for view in ("shipping", "evaluation"):
                person.go(f"review?view={view}").wait_for_map().page.keyboard.press("Enter")
                expect(person.map.locator(".grid table")).to_be_visible()
                for key in ["ArrowRight"] + ["x"] * (view == "shipping"):
                    seconds = [person.look() or timed_step(person, key) for _ in range(STEPS)]
                    what = "Next venue" if key == "ArrowRight" else "Reject, and the next venue"
                    print(f"{what}, {view}: {median(seconds):.2f} s (slowest {max(seconds):.2f} s)")


if __name__ == "__main__":
    main()
