"""The commands of whoever leads the labeling: the queue, gold venues, and exports on the work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from workbench.cli.exports import export
from workbench.cli.root import (
    Columns,
    app,
    column_mapping,
    open_workspace,
    print_message,
    write_output,
)
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

VenueIds = Annotated[list[str] | None, Argument(metavar="[VENUE_ID]...", show_default=False)]
IdFile = Annotated[Path | None, Option(help="Take the ids from this table's venue_id column.")]

queue = typer.Typer(help="Have certain venues labelled first.", no_args_is_help=True)
gold = typer.Typer(help="Measure people's accuracy on trusted labels.", no_args_is_help=True)
app.add_typer(queue, name="queue")
app.add_typer(gold, name="gold")


@queue.command("add")
def add_to_queue(
    context: typer.Context, venue_ids: VenueIds = None, file: IdFile = None, column: Columns = None
) -> None:
    """Queue these venues, in this order, ahead of the random ones."""
    from workbench.labeling.queue import add_listed

    workspace, wanted = open_workspace(context), _gather_ids(venue_ids, file, column)
    added = add_listed(workspace.store, wanted, workspace.person.name)
    others = " The others are labelled, skipped or listed already." * (added < len(wanted))
    print_message(f"Queued {added:,} of {len(wanted):,} venues.{others}")


@queue.command("clear")
def clear_queue(context: typer.Context) -> None:
    """Put the listed venues back in their random places."""
    from workbench.labeling.queue import clear_listed

    clear_listed(open_workspace(context).store)
    print_message("No venue is listed now.")


@gold.command("add")
def add_gold(
    context: typer.Context, venue_ids: VenueIds = None, file: IdFile = None, column: Columns = None
) -> None:
    """Mix these labelled venues into people's queues, as if they had no label."""
    from workbench.labeling.gold import add

    workspace = open_workspace(context)
    added = add(workspace.store, _gather_ids(venue_ids, file, column), workspace.person.name)
    print_message(f"Added {added:,} gold venues.")


@gold.command("remove")
def remove_gold(
    context: typer.Context, venue_ids: VenueIds = None, file: IdFile = None, column: Columns = None
) -> None:
    """Stop handing these venues out as gold. The answers so far stay."""
    from workbench.labeling.gold import remove

    removed = remove(open_workspace(context).store, _gather_ids(venue_ids, file, column))
    print_message(f"Removed {removed:,} gold venues.")


@export.command()
def skips(context: typer.Context, file: Path) -> None:
    """Write the venues that annotators skipped, with their reasons."""
    from workbench.labeling import revisions

    _write_table(file, lambda: revisions.skips(open_workspace(context).store))


@export.command()
def people(context: typer.Context, file: Path) -> None:
    """Write each person's counts, speed, agreement and accuracy on gold venues."""
    from workbench.labeling import progress

    _write_table(file, lambda: progress.people(open_workspace(context).store))


def _write_table(file: Path, compute: "Callable[[], pd.DataFrame]") -> None:
    """These tables have no positions, so a geographic format is refused."""
    from workbench.files.writing import TABLES, check_output

    check_output(file, TABLES)
    write_output(file, compute)


def _gather_ids(typed: list[str] | None, file: Path | None, columns: list[str] | None) -> list[str]:
    """The distinct ids from the command line and then from the file, in their order."""
    from workbench.files.reading.formats import open_without_workspace
    from workbench.files.reading.options import ReadOptions
    from workbench.files.reading.rows import parse_rows

    venue_ids = list(typed or [])
    if file:
        options = ReadOptions(columns={"lat": "", "lon": "", **column_mapping(columns)})
        with open_without_workspace(file, "venues", options) as (work, table):
            venue_ids += parse_rows(work, table, "venues", options).usable().venue_id.tolist()
    if not venue_ids:
        raise WorkbenchError("Name some venues by their ids, or give a table of them with --file.")
    return list(dict.fromkeys(venue_ids))
