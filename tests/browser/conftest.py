import os
from contextlib import ExitStack

import pytest

from tests.browser.driver import CHROMIUM, Server, Visitor, chromium


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def serve(browser):
    with ExitStack() as servers:

        def serve(workspace, tiles=False, cwd=None):
            options = [] if tiles else ["--no-tiles"]
            return servers.enter_context(Server(workspace.path, *options, cwd=cwd))

        yield serve


@pytest.fixture
def visit(browser):
    """Opens the app. No script may fail, and nothing may be asked of another machine."""
    visitors = []

    def visit(server, path="", **options):
        visitors.append(Visitor(browser, server.url, **options).go(path))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.context.close()
        assert (visitor.errors, visitor.outside) == ([], [])
