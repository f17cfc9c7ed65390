"""Running the real app, and using it in Chromium as a person would."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlparse

from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 60_000))
expect.set_options(timeout=PATIENCE_MS)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port, process, host="127.0.0.1"):
    for _ in range(3000):  # a new installation compiles its kernels first
        assert process.poll() is None, "the server exited"
        with socket.socket() as probe:
            if probe.connect_ex((host, port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(f"nothing listens on port {port}")


class Server:
    def __init__(self, workspace, *options, cwd=None):
        self.port, self.cwd = free_port(), cwd
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [sys.executable, "-m", "workbench", "--workspace", os.fspath(workspace)]
        self.command += ["serve", "--port", str(self.port), *options]

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=self.cwd, stdout=subprocess.DEVNULL)
        wait_for_port(self.port, self.process)
        return self

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, kill


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        yield browser
        browser.close()


class Visitor:
    """One person's browser. Requests that would leave this machine are recorded and stopped."""

    def __init__(self, browser, url, *, name="tester", **context):
        self.url, self.outside, self.errors = url, [], []
        self.context = browser.new_context(viewport={"width": 1366, "height": 768}, **context)
        self.context.set_default_timeout(PATIENCE_MS)
        local_hosts = ("127.0.0.1", urlparse(url).hostname)
        self.context.route(lambda to: urlparse(to).hostname not in local_hosts, self._stop)
        if name:
            self.context.add_cookies([{"name": "workbench_name", "value": name, "url": url}])
        self.new_tab()

    def _stop(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def new_tab(self):
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def go(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        return self

    def menu(self, title):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def has_cell(self, text):
        expect(self.page.locator("td, th", has_text=text).first).to_be_attached()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.settle()

    def settle(self):
        """Wait for the page's script to finish."""
        self.page.wait_for_timeout(200)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )

    # The map

    @property
    def map(self):
        """While a page changes its map, the old one lingers after the new."""
        return self.page.locator("iframe").first.content_frame

    def on_map(self, script, argument=None):
        return self.map.locator("body").evaluate(
            f"async (body, argument) => {{ {script} }}", argument
        )

    def wait_for_map(self):
        expect(self.map.locator("body")).to_have_attribute("data-channel", "idle")
        return self

    @property
    def venue_id(self):
        return self.wait_for_map().map.locator("body").get_attribute("data-subject")

    @property
    def draft(self):
        return self.wait_for_map().on_map("return (await workbench).editor.draft")

    def map_says(self, text):
        expect(self.map.get_by_role("status")).to_contain_text(text)

    def pixel(self, lon, lat):
        self.wait_for_map()
        x, y = self.on_map(
            "const p = map.latLngToContainerPoint(argument); return [p.x, p.y]", [lat, lon]
        )
        frame = self.page.locator("iframe").first.bounding_box()
        return frame["x"] + x, frame["y"] + y

    def click(self, lon, lat, **options):
        self.page.mouse.click(*self.pixel(lon, lat), **options)
        self.wait_for_map()

    def drag(self, start, end, holding=None):
        start, end, mouse = self.pixel(*start), self.pixel(*end), self.page.mouse
        if holding:
            self.page.keyboard.down(holding)
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=6)
        mouse.up()
        if holding:
            self.page.keyboard.up(holding)
        self.wait_for_map()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait_for_map()

    def look(self):
        """Stay on a new venue for as long as the guard against double presses lasts."""
        self.wait_for_map().page.wait_for_timeout(550)

    def draw(self, role, shape):
        corners = shape.exterior.coords
        self.map.get_by_role("button", name=role.capitalize(), exact=True).click()
        for lon, lat in corners:
            self.click(lon, lat)
