"""Time from Save to the next usable map, in Chromium, beside a marker-per-dot page.

The clock runs inside the browser, from the key press until the frame after the next venue is drawn.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import pandas as pd

import workbench.ui.map
from benchmarks import simulated
from tests.browser.driver import Server, Visitor, chromium, free_port, wait_for_port
from workbench import Workspace, geo
from workbench.bundled import STREAMLIT_CONFIG
from workbench.demo.city import helsinki

SIZES = (200, 2_000, 20_000)
SAVES = 12

# Resolves with the seconds from the next key or mouse press until `isReady` holds and is painted.
STOPWATCH = """isReady => {
    const frame = () => document.querySelector("iframe")?.contentWindow;
    const ready = new Function("frame", `try { return ${isReady} } catch { return false }`);
    window.stopwatch = new Promise(resolve => {
        const start = () => {
            const began = performance.now();
            const poll = () => requestAnimationFrame(ready(frame()) ? stop : poll);
            const stop = () => resolve((performance.now() - began) / 1000);
            poll();
        };
        for (const view of [window, frame()])
            for (const press of ["keydown", "mouseup"])
                view.addEventListener(press, start, { once: true, capture: true });
    });
}"""


def timed_step(person: Visitor, key: str) -> float:
    """Seconds from pressing a key until our map shows another venue."""
    showing = person.venue_id
    person.page.evaluate(STOPWATCH, f"frame.document.body.dataset.subject !== {showing!r}")
    person.page.keyboard.press(key)
    return person.page.evaluate("stopwatch")


def add_busy_venues(workspace: Workspace, dots: int, folder: Path) -> tuple[str, dict[str, tuple]]:
    """Venues of a new category with this many check-ins each, and a spot in each one's building."""
    category, rng = f"busy-{uuid4().hex[:6]}", np.random.default_rng(dots)
    shapes = helsinki().shapes("venue").sample(SAVES + 1, random_state=dots)
    spots = {
        f"{category}-{n}": shape.point_on_surface().coords[0] for n, shape in enumerate(shapes)
    }
    tables = []
    for venue_id, (lon0, lat0) in spots.items():
        lat, lon = geo.to_degrees(rng.standard_t(3, (dots, 2)) * 15, lat0, lon0)
        tables.append(pd.DataFrame({"venue_id": venue_id, "lat": lat, "lon": lon}))
    pd.concat(tables).to_parquet(folder / "busy.parquet")
    pd.DataFrame({"venue_id": list(spots), "category": category}).to_parquet(folder / "v.parquet")
    workspace.import_files("checkins", folder / "busy.parquet")
    workspace.import_files("venues", folder / "v.parquet")
    return category, spots


def time_ours(person: Visitor, category: str, spots: dict[str, tuple]) -> list[float]:
    person.go("label").wait_for_map()
    person.page.get_by_role("button", name="Queue").click()
    person.choose("Category", category)
    person.page.keyboard.press("Escape")
    seconds = []
    for _ in range(SAVES):
        person.click(*spots[person.venue_id])
        person.settle()
        seconds.append(timed_step(person, "Enter"))
    return seconds


def time_markers(person: Visitor, dots: int) -> list[float]:
    def is_drawn(venue: int) -> str:
        paths = "frame.document.querySelectorAll('path').length"
        return f"frame.map.options.venue === {venue} && {paths} >= {dots}"

    person.go(f"?dots={dots}").map.locator("path").first.wait_for(state="attached", timeout=300_000)
    seconds = []
    for venue in range(1, 4 if dots < 10_000 else 2):
        person.settle()
        person.page.evaluate(STOPWATCH, is_drawn(venue))
        person.page.get_by_role("button", name="Save").click()
        seconds.append(person.page.evaluate("stopwatch"))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="a simulated one to add the busy venues to")
    parser.add_argument("--no-peer", action="store_true", help="time only the workbench")
    arguments = parser.parse_args()

    port, static = free_port(), Path(workbench.ui.map.__file__).with_name("static")
    peer_command = [sys.executable, "-m", "streamlit", "run", "--logger.level=error"]
    peer_command += [Path(__file__).with_name("marker_map.py")]
    with TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch)
        workspace = (
            Workspace(arguments.workspace)
            if arguments.workspace
            else simulated.build(folder, 478, 0)
        )
        print(", ".join(f"{n:,} {what}" for what, n in workspace.holdings().items()), "(simulated)")
        print("check-ins   workbench (slowest)   marker per dot   ratio")
        with (
            Server(workspace.path, "--no-tiles") as server,
            subprocess.Popen(
                [*peer_command, f"--server.port={port}", "--", static],
                cwd=STREAMLIT_CONFIG.parents[1],
                stdout=subprocess.DEVNULL,
            ) as peer,
        ):
            try:
                wait_for_port(port, peer)
                for dots in SIZES:
                    person = Visitor(browser, server.url, name=f"benchmark {uuid4().hex[:6]}")
                    ours = time_ours(person, *add_busy_venues(workspace, dots, folder))
                    person.context.close()
                    line = f"{dots:>9,}   {median(ours):7.2f} s ({max(ours):.2f} s)"
                    if not arguments.no_peer:
                        person = Visitor(browser, f"http://127.0.0.1:{port}")
                        theirs = median(time_markers(person, dots))
                        person.context.close()
                        line += f"   {theirs:13.2f} s   {theirs / median(ours):4.0f}x"
                    print(line, flush=True)
            finally:
                peer.kill()


if __name__ == "__main__":
    main()
