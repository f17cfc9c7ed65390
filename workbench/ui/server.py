"""Starting the app's server, with the settings of .streamlit/config.toml."""

import ipaddress
import os
import socket
import tomllib
from collections.abc import Iterator
from typing import Any

import streamlit as st

from workbench.bundled import STREAMLIT_CONFIG
from workbench.errors import WorkbenchError
from workbench.settings import Access
from workbench.workspace import Workspace


def run_server(workspace: Workspace, address: str, port: int, *, browse: bool) -> None:
    """Serve until interrupted. With `browse`, open the app in the browser."""
    access = workspace.settings.access
    check_exposure(address, access)
    workspace.store.create()
    workspace.holdings()  # a workspace of a newer format is refused here, not on every page
    _check_port(address, port)

    config = dict(_flatten(tomllib.loads(STREAMLIT_CONFIG.read_text(encoding="utf-8"))))
    config |= {"server.address": address, "server.port": port}
    config |= {"server.headless": not browse, "server.showEmailPrompt": False}
    # Behind a login the app may have any name. Without one, a page on another site must not be
    # able to reach it by pointing its own name at this machine.
    config["server.allowedHosts"] += [address if access.login == "none" else "*"]
    os.environ["WORKBENCH_WORKSPACE"] = str(workspace.path)
    st.App(_draw_page).run(config=config)


def check_exposure(address: str | None, access: Access) -> None:
    """Refuse to be reachable from other machines without a login."""
    if access.login == "none" and not _is_loopback(address):
        raise WorkbenchError(
            f"Serving on {address or 'every address'} would open the workspace to anyone on the "
            "network. Set up a login under [access] in settings.toml, or use 127.0.0.1."
        )


def _is_loopback(address: str | None) -> bool:
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def _check_port(address: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise WorkbenchError(
            f"Cannot serve on {address}, port {port}: {error.strerror}. Try another --port."
        ) from error


def _flatten(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _draw_page() -> None:
    # Components register themselves on import, which only works once the server runs.
    from workbench.ui.app import main

    main()
