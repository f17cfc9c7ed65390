"""Commands that decide pins and release them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from workbench.cli.root import Delta, Json, Scheduler, app, open_workspace, print_message
from workbench.errors import WorkbenchError

Comment = Annotated[str, Option(help="Say why. Exports and the history carry it.")]


@app.command()
def release(
    context: typer.Context,
    output: Annotated[Path | None, Option(help="Write every venue's pin to this file.")] = None,
    delta: Delta = None,
    note: Annotated[str, Option(help="Keep this note with the release.")] = "",
    preview: Annotated[
        bool, Option("--preview", help="Only say what would change, and release nothing.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Freeze the pins that ship as a numbered release, and make them the live pins."""
    from workbench.cli import terminal

    if not (output or delta or preview):
        raise WorkbenchError("Name the file to write with --output, or look first with --preview.")
    workspace = open_workspace(context)
    with terminal.progress_bar() as progress:
        if preview:
            summary = str(workspace.preview_release(scheduler=scheduler, progress=progress))
        else:
            summary = str(
                workspace.release(
                    output, delta=delta, note=note, scheduler=scheduler, progress=progress
                )
            )
    typer.echo(summary)
    print_message(*workspace.notes_on_pins())


@app.command()
def releases(context: typer.Context, as_json: Json = False) -> None:
    """List the releases, the newest first."""
    from workbench.cli import terminal

    terminal.print_table(open_workspace(context).releases().reset_index(), as_json=as_json)


@app.command()
def history(context: typer.Context, venue_id: str, as_json: Json = False) -> None:
    """List each pin that a venue has had, with why, who and when."""
    from workbench.cli import terminal

    terminal.print_table(open_workspace(context).history(venue_id), as_json=as_json)


@app.command()
def revert(
    context: typer.Context,
    venue_id: str,
    to: Annotated[int, Option(help="The number of the release to go back to.")],
    comment: Comment = "",
) -> None:
    """Ship the pin that a venue had in an earlier release again."""
    open_workspace(context).revert(venue_id, to, comment=comment)
    print_message(f"The next release ships this venue's pin of release {to} again.")


@app.command()
def accept(
    context: typer.Context,
    venue_ids: Annotated[list[str] | None, Argument()] = None,
    held: Annotated[bool, Option("--held", help="Accept every move that is held.")] = False,
    comment: Comment = "",
) -> None:
    """Let the proposed moves of some venues ship, even if they are held for review."""
    from workbench.review.moves import MoveFilter

    if held == bool(venue_ids):
        raise WorkbenchError("Name the venues whose moves to accept, or give --held.")
    review = open_workspace(context).review()
    if venue_ids:
        review.accept(venue_ids, comment)
    count = len(set(venue_ids)) if venue_ids else review.accept_all(MoveFilter("held"), comment)
    print_message(f"Moves accepted: {count:,}.")


@app.command()
def reject(context: typer.Context, venue_ids: list[str], comment: Comment = "") -> None:
    """Keep some venues' pins from moving. With no new move on offer, take the last one back."""
    open_workspace(context).review().reject(venue_ids, comment)
    print_message(f"Moves rejected: {len(set(venue_ids)):,}.")


@app.command()
def duplicates(context: typer.Context, as_json: Json = False) -> None:
    """List the pairs of venues with like names on the same spot that nobody has decided."""
    from workbench.cli import terminal

    terminal.print_table(open_workspace(context).duplicates(), as_json=as_json)


@app.command()
def mark_duplicate(
    context: typer.Context,
    venue_id: str,
    of: Annotated[str, Option(help="The id of the venue to keep.")],
    distinct: Annotated[
        bool, Option("--distinct", help="Say instead that the two are different venues.")
    ] = False,
    comment: Comment = "",
) -> None:
    """Mark a venue as another's duplicate. Its pin is no longer moved, and exports say so."""
    review = open_workspace(context).review()
    (review.mark_distinct if distinct else review.mark_duplicate)(venue_id, of, comment)
    print_message(f"Venue {venue_id} is marked as {'not ' * distinct}a duplicate of {of}.")
