"""The root command, and what several commands share."""

from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option
from typer.core import TyperGroup

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

    from workbench.workspace import Workspace

_WORKSPACE_HELP = "Use the workspace in this folder."


class _RootGroup(TyperGroup):
    """Gives every command its own `--workspace`, so that the option may also follow the command."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        template = typer.Typer(add_completion=False)
        template.command()(_with_workspace_option)
        (option,) = typer.main.get_command(template).params
        commands = list(self.commands.values())
        while commands:
            command = commands.pop()
            command.params.append(option)
            commands.extend(getattr(command, "commands", {}).values())


def _override_workspace(context: typer.Context, folder: Path | None) -> None:
    if folder is not None:
        context.obj = folder


def _with_workspace_option(
    workspace: Annotated[
        Path | None, Option(help=_WORKSPACE_HELP, callback=_override_workspace, expose_value=False)
    ] = None,
) -> None:
    """Typer makes options only from a function's parameters."""


app = typer.Typer(
    cls=_RootGroup,
    help="Place venues' map pins from their check-ins: import, label, train, review, release.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Output = Annotated[Path, Option(help="Write this .csv, .parquet, .geojson or .gpkg file.")]
Delta = Annotated[
    Path | None, Option(help="Write the pins that production does not have yet to this file.")
]
Scheduler = Annotated[str | None, Option(help="Work on the Dask cluster at this address.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="Say which column holds a field. Repeatable."),
]
Encoding = Annotated[str, Option(help="Read text files in this encoding, such as cp1252.")]
Crs = Annotated[str | None, Option(help="Read coordinates in this system, such as EPSG:3067.")]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    Option(help="Say whether the day or the month comes first in a date such as 01/02/2025."),
]
TimeFormat = Annotated[str | None, Option(help="Read times with this strptime pattern.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(metadata.version("pin-workbench"))
        raise typer.Exit


@app.callback()
def choose_workspace(
    context: typer.Context,
    workspace: Annotated[Path, Option(envvar="WORKBENCH_WORKSPACE", help=_WORKSPACE_HELP)] = Path(
        "workspace"
    ),
    version: Annotated[bool, Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    context.obj = workspace


def open_workspace(context: typer.Context) -> "Workspace":
    from workbench.workspace import Workspace

    return Workspace(context.obj)


def write_output(output: Path, compute: "Callable[[], pd.DataFrame]") -> None:
    from workbench.files.writing import check_output, write_table
    from workbench.pin_points import without_points

    check_output(output)
    table = without_points(compute())
    write_table(table, output)
    print_message(f"Wrote {len(table):,} rows to {output}.")


def column_mapping(pairs: list[str] | None) -> dict[str, str]:
    if bad := [pair for pair in pairs or [] if "=" not in pair]:
        raise WorkbenchError(f"--column takes FIELD=NAME, as in lat=Breite, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs or [])


def print_message(*messages: str) -> None:
    for message in messages:
        typer.echo(message, err=True)
