"""Starting the app's server, with the settings of .streamlit/config.toml."""

import os
import socket
import tomllib
from collections.abc import Iterator
from typing import Any

import streamlit as st
from streamlit import net_util

from workbench.bundled import STREAMLIT_CONFIG
from workbench.errors import WorkbenchError
from workbench.ui.network import check_exposure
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
    if address not in ("0.0.0.0", "::"):
        config["browser.serverAddress"] = f"[{address}]" if ":" in address else address
    config |= {"server.headless": not browse, "server.showEmailPrompt": False}
    # Behind a login the app may have any name. Without one, a page on another site must not be
    # able to reach it by pointing its own name at this machine.
    config["server.allowedHosts"] += [address if access.login == "none" else "*"]
    os.environ["WORKBENCH_WORKSPACE"] = str(workspace.path)
    # Otherwise Uvicorn replaces a local proxy's address with its visitor's, and `check_proxy`
    # would judge the wrong one.
    os.environ["FORWARDED_ALLOW_IPS"] = ""
    # When a page of another origin connects, Streamlit looks up this machine's addresses to compare
    # it with, the public one from an outside service. No setting turns that off.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    st.App(_draw_page).run(config=config)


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
