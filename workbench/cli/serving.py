"""Commands that run the app."""

import logging
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from workbench.cli.root import app, open_workspace

if TYPE_CHECKING:
    from workbench.workspace import Workspace

Port = Annotated[int, Option(min=1, max=65535, help="The port to listen on.")]
Address = Annotated[
    str, Option(help="The address to listen on. One that other machines can reach needs a login.")
]
Tiles = Annotated[bool, Option(help="Fetch base-map tiles, the app's only outside request.")]


@app.command()
def demo(
    context: typer.Context,
    serve: Annotated[bool, Option(help="Open the app afterwards.")] = True,
    port: Port = 8501,
    tiles: Tiles = True,
) -> None:
    """Build and train central Helsinki, with simulated evidence, and open the app on it."""
    from workbench.cli import terminal
    from workbench.demo.setup import set_up_demo

    workspace = open_workspace(context)
    with terminal.progress_bar() as progress:
        set_up_demo(workspace, progress)
    terminal.print_report(workspace.report())
    if serve:
        _serve(workspace, "127.0.0.1", port, tiles, browse=sys.stdout.isatty())


@app.command()
def serve(
    context: typer.Context,
    port: Port = 8501,
    address: Address = "127.0.0.1",
    tiles: Tiles = True,
) -> None:
    """Run the app."""
    _serve(open_workspace(context), address, port, tiles, browse=False)


def _serve(workspace: "Workspace", address: str, port: int, tiles: bool, *, browse: bool) -> None:
    from workbench.ui.server import run_server

    logging.getLogger("workbench").setLevel(logging.INFO)
    if not tiles:
        os.environ["WORKBENCH_TILES"] = "off"
    run_server(workspace, address, port, browse=browse)
