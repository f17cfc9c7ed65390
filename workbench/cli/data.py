"""Commands that import data, undo an import, delete a user and make a backup."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from workbench.cli.root import (
    Columns,
    Crs,
    DateOrder,
    Encoding,
    TimeFormat,
    app,
    column_mapping,
    open_workspace,
    print_message,
)
from workbench.errors import WorkbenchError
from workbench.files.reading.options import Kind


@app.command("import")
def import_(
    context: typer.Context,
    kind: Literal[Kind, "model"],
    files: list[Path],
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    crs: Crs = None,
    layer: Annotated[
        str | None, Option(help="The layer, the sheet or the file in an archive to read.")
    ] = None,
    timezone: Annotated[
        str | None, Option(help="The time zone of times that name none.  [default: UTC]")
    ] = None,
    date_order: DateOrder = None,
    time_format: TimeFormat = None,
    venue: Annotated[str | None, Option(help="Give every row of the file this venue id.")] = None,
    role: Annotated[
        Literal["venue", "block"] | None,
        Option(help="For labels: give every shape in the file this role."),
    ] = None,
    source: Annotated[
        str | None, Option(help="For pins: the name of the provider that they come from.")
    ] = None,
    targeted: Annotated[
        bool, Option("--targeted", help="For labels: their venues were not picked at random.")
    ] = False,
) -> None:
    """Import files into the workspace, which is created if it does not exist.

    A folder of Parquet files is read as one table, with its partition keys. A pattern in quotes,
    such as 'exports/*.csv', stands for all that it matches. If one of the files cannot be used,
    none is imported. A model is a file from `export model`.
    """
    from workbench.cli import terminal

    if kind == "model":
        if len(files) > 1:
            raise WorkbenchError("Import one model at a time.")
        open_workspace(context).import_model(files[0])
        typer.echo("`apply` and `audit` use this model until a run is trained or promoted.")
        return
    with terminal.progress_bar() as progress:
        outcomes = open_workspace(context).import_files(
            kind,
            *files,
            columns=column_mapping(columns),
            encoding=encoding,
            crs=crs,
            layer=layer,
            timezone=timezone,
            date_order=date_order,
            time_format=time_format,
            venue=venue,
            role=role,
            source=source,
            targeted=targeted,
            progress=progress,
        )
    for outcome in outcomes:
        typer.echo(outcome)


@app.command()
def status(context: typer.Context) -> None:
    """Show what the workspace holds, and the imports that it came from."""
    from workbench.cli import terminal
    from workbench.storage import imports

    workspace = open_workspace(context)
    typer.echo(", ".join(f"{n:,} {what}" for what, n in workspace.holdings().items()))
    log = imports.entries(workspace.store)
    terminal.print_rows([{name: entry[name] for name in imports.SHOWN} for entry in log])


@app.command()
def take_back(context: typer.Context, import_id: int) -> None:
    """Undo an import, by its number in `status`."""
    open_workspace(context).take_back(import_id)
    print_message(f"Import {import_id} was taken back.")


@app.command()
def forget_user(context: typer.Context, user_id: str) -> None:
    """Delete one user's check-ins for good, and keep them out of later imports.

    The command fails if the workspace has no check-in of that user.
    """
    from workbench.storage.forgotten_users import explain_miss

    deleted = open_workspace(context).forget_user(user_id)
    if not deleted:
        raise WorkbenchError(explain_miss(user_id))
    print_message(f"Deleted {deleted:,} check-ins.")


@app.command()
def backup(context: typer.Context, folder: Path) -> None:
    """Copy the workspace to a new folder, consistently, even while it is in use."""
    open_workspace(context).backup(folder)
    print_message(f"Copied the workspace to {folder}.")
