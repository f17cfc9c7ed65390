"""The `export` commands, which write what a workspace holds to files."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from workbench.cli.root import Delta, app, open_workspace, print_message, write_output

export = typer.Typer(
    help="Write labels, training tables, flagged check-ins, a release or a model to a file.",
    no_args_is_help=True,
)
app.add_typer(export, name="export")


@export.command()
def labels(context: typer.Context, file: Path) -> None:
    """Write the current labels, as one feature per shape."""
    write_output(file, open_workspace(context).labels)


@export.command()
def tables(
    context: typer.Context,
    folder: Path,
    run: Annotated[str | None, Option(help="Export this run.  [default: the latest]")] = None,
) -> None:
    """Write a run's train, validation and test tables into a folder."""
    open_workspace(context).export_tables(folder, run)
    print_message(f"Wrote the train, validation and test tables to {folder}.")


@export.command()
def flagged(context: typer.Context, file: Path) -> None:
    """Write the check-ins that more likely belong to a neighbour of their venue."""
    from workbench.cli import terminal

    with terminal.progress_bar() as progress:
        write_output(file, lambda: open_workspace(context).flagged_checkins(progress=progress))


@export.command()
def release(context: typer.Context, number: int, file: Path, delta: Delta = None) -> None:
    """Write a release again, exactly as it was."""
    open_workspace(context).export_release(number, file, delta=delta)
    print_message(
        f"Wrote release {number} to {file}{f', and its delta to {delta}' if delta else ''}."
    )


@export.command()
def model(
    context: typer.Context,
    file: Path,
    run: Annotated[str | None, Option(help="Export this run.  [default: the one in use]")] = None,
) -> None:
    """Write the pin model as one file, for another workspace or a production job."""
    open_workspace(context).export_model(file, run)
    print_message(f"Wrote the model to {file}.")
