"""The command line. Results go to standard output; progress and messages to standard error.

Commands import what they need when they run, so that `--help` answers at once.
"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from workbench.data.reading.options import Kind
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.workspace import Workspace

app = typer.Typer(
    help="Place venues' map pins from their check-ins: import, label, train, review, apply.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Output = Annotated[Path, Option(help="Ends in .csv, .parquet, .geojson or .gpkg.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Port = Annotated[int, Option(min=1, max=65535)]
Tiles = Annotated[bool, Option(help="Fetch base-map tiles, the app's only outside request.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="Say which column holds a field. Repeatable."),
]
Encoding = Annotated[str, Option(help="Of a text file, such as cp1252 or utf-16.")]
Crs = Annotated[str | None, Option(help="The coordinate system, such as EPSG:3067.")]


def main() -> None:
    try:
        app()
    except WorkbenchError as error:
        sys.exit(f"Error: {error}")


@app.callback()
def choose_workspace(
    context: typer.Context,
    workspace: Annotated[
        Path, Option(envvar="WORKBENCH_WORKSPACE", help="The workspace's folder.")
    ] = Path("workspace"),
) -> None:
    context.obj = workspace


@app.command()
def demo(
    context: typer.Context,
    serve: Annotated[bool, Option(help="Open the app afterwards.")] = True,
    port: Port = 8501,
    tiles: Tiles = True,
) -> None:
    """Build and train central Helsinki, with simulated check-ins, and open the app on it."""
    from workbench import terminal
    from workbench.demo.setup import set_up_demo

    workspace = _open(context)
    with terminal.progress_bar() as progress:
        set_up_demo(workspace, progress)
    terminal.print_report(workspace.report())
    if serve:
        _serve(workspace, "127.0.0.1", port, tiles, browse=sys.stdout.isatty())


@app.command("import")
def import_(
    context: typer.Context,
    kind: Kind,
    files: list[Path],
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    crs: Crs = None,
    layer: Annotated[str | None, Option(help="The layer or sheet to read.")] = None,
    timezone: Annotated[str | None, Option(help="Of times without one.  [default: UTC]")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option(help="Of 01/02/2025.")] = None,
    time_format: Annotated[str | None, Option(help="A strptime pattern.")] = None,
    venue: Annotated[str | None, Option(help="The venue id of every row.")] = None,
    role: Annotated[
        Literal["venue", "block"] | None, Option(help="Labels: of every shape.")
    ] = None,
    targeted: Annotated[bool, Option("--targeted", help="Labels: not picked at random.")] = False,
) -> None:
    """Add data to the workspace, creating it if need be: all the files, or none."""
    from workbench import terminal

    with terminal.progress_bar(f"Importing {kind}"):
        outcomes = _open(context).import_files(
            kind,
            *files,
            columns=_mapping(columns),
            encoding=encoding,
            crs=crs,
            layer=layer,
            timezone=timezone,
            date_order=date_order,
            time_format=time_format,
            venue=venue,
            role=role,
            targeted=targeted,
        )
    for outcome in outcomes:
        typer.echo(outcome)


@app.command()
def status(context: typer.Context) -> None:
    """Show what the workspace holds, and the imports that it came from."""
    from workbench import terminal

    workspace = _open(context)
    typer.echo(", ".join(f"{n:,} {what}" for what, n in workspace.holdings().items()))
    terminal.print_table(workspace.imports().reset_index())


@app.command()
def take_back(context: typer.Context, import_id: int) -> None:
    """Undo an import, by its number in `status`."""
    _open(context).take_back(import_id)
    _tell(f"Import {import_id} was taken back.")


@app.command()
def forget_user(context: typer.Context, user_id: str) -> None:
    """Delete one user's check-ins for good, and keep them out of later imports."""
    _tell(f"Deleted {_open(context).forget_user(user_id):,} check-ins.")


@app.command()
def serve(
    context: typer.Context,
    port: Port = 8501,
    address: Annotated[str, Option(help="Any but a loopback one needs a login.")] = "127.0.0.1",
    tiles: Tiles = True,
) -> None:
    """Run the app."""
    _serve(_open(context), address, port, tiles, browse=False)


@app.command()
def sweep(context: typer.Context, output: Output) -> None:
    """Write each labelled venue's pin and verdict for every MinPts/Eps cell."""
    _write(output, _open(context).sweep)


@app.command()
def train(
    context: typer.Context,
    folds: Annotated[
        int | None, Option(help="Evaluate on every label, in this many turns.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Sweep, fit and evaluate every method, store the run, and print its report."""
    from workbench import terminal

    with terminal.progress_bar() as progress:
        trained = _open(context).train(folds=folds, seed=seed, progress=progress)
    terminal.print_report(trained)


@app.command()
def report(
    context: typer.Context,
    run: Annotated[str | None, Argument(help="[default: the latest]")] = None,
    as_json: Json = False,
) -> None:
    """Print a stored run's report."""
    from workbench import terminal

    terminal.print_report(_open(context).report(run), as_json=as_json)


@app.command()
def evaluate(
    context: typer.Context,
    pins_file: Path,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    crs: Crs = None,
) -> None:
    """Score anyone's venue_id, lat, lon against the labels."""
    from workbench import terminal

    scored = _open(context).evaluate(
        pins_file, columns=_mapping(columns), encoding=encoding, crs=crs
    )
    terminal.print_report(scored, as_json=as_json)


@app.command()
def apply(
    context: typer.Context,
    output: Output,
    method: Annotated[str, Option(help="A method from the report.")] = "shipped",
    run: Annotated[str | None, Option(help="[default: the latest]")] = None,
) -> None:
    """Write a pin for every venue."""
    from workbench import terminal

    workspace = _open(context)
    with terminal.progress_bar() as progress:
        _write(output, lambda: workspace.apply(method=method, run=run, progress=progress))
    for note in workspace.report(run).notes:
        _tell(note)


@app.command()
def export(context: typer.Context, what: Literal["labels"], file: Path) -> None:
    """Write the ground truth, in the form that `import labels` reads back."""
    _tell(f"Wrote {_open(context).export_labels(file):,} {what} to {file}.")


@app.command()
def backup(context: typer.Context, folder: Path) -> None:
    """Copy the workspace to a new folder, consistently, even while it is in use."""
    _open(context).backup(folder)
    _tell(f"Copied the workspace to {folder}.")


def _open(context: typer.Context) -> "Workspace":
    from workbench.workspace import Workspace

    return Workspace(context.obj)


def _serve(workspace: "Workspace", address: str, port: int, tiles: bool, *, browse: bool) -> None:
    from workbench.ui.server import run_server

    if not tiles:
        os.environ["WORKBENCH_TILES"] = "off"
    run_server(workspace, address, port, browse=browse)


def _write(output: Path, compute: Any) -> None:
    from workbench.data.export import check_output, write_table

    check_output(output)
    table = compute()
    write_table(table, output)
    _tell(f"Wrote {len(table):,} rows to {output}.")


def _mapping(pairs: list[str] | None) -> dict[str, str]:
    if bad := [pair for pair in pairs or [] if "=" not in pair]:
        raise WorkbenchError(f"--column takes FIELD=NAME, as in lat=Breite, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs or [])


def _tell(message: str) -> None:
    typer.echo(message, err=True)
