"""The ways of starting the app that the README names."""

import os
import sys
import tomllib

import pytest

from tests.browser.driver import Server
from workbench.bundled import STREAMLIT_CONFIG


def assert_is_themed_with_a_working_map(person):
    assert person.wait_for_map().on_map("return (await workbench).dots.count") > 0
    colour = tomllib.loads(STREAMLIT_CONFIG.read_text())["theme"]["light"]["primaryColor"]
    assert (
        person.on_map("return getComputedStyle(body).getPropertyValue('--primary-color')") == colour
    )


@pytest.mark.slow
def test_the_demo_command(request, visit, tmp_path):
    """`make test-wheel` names an installed command, which must build the demo from nothing."""
    installed = os.environ.get("INSTALLED_WORKBENCH")
    folder = tmp_path / "new" if installed else request.getfixturevalue("demo").path
    server = Server(folder, cwd=tmp_path)
    program = [installed] if installed else [sys.executable, "-m", "workbench"]
    server.command = [
        *program,
        "--workspace",
        folder,
        "demo",
        "--no-tiles",
        "--port",
        str(server.port),
    ]
    with server:
        person = visit(server, "label")
        assert_is_themed_with_a_working_map(person)
        person.press("i")
        person.sees("A corner shop")
        person.go("results").sees("other provider's pins are simulated")


@pytest.fixture
def streamlit_run(unlabelled, monkeypatch, pytestconfig):
    monkeypatch.setenv("WORKBENCH_WORKSPACE", str(unlabelled.path))
    monkeypatch.setenv("WORKBENCH_TILES", "off")
    server = Server(unlabelled.path, cwd=pytestconfig.rootpath)
    server.command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "app.py",
        f"--server.port={server.port}",
    ]
    with server:
        yield server


@pytest.mark.slow
def test_streamlit_run_in_the_checkout(streamlit_run, visit):
    assert_is_themed_with_a_working_map(visit(streamlit_run, "label"))
