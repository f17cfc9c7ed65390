"""Commands that train, evaluate and apply."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from workbench.cli.root import (
    Columns,
    Crs,
    Encoding,
    Json,
    Output,
    Scheduler,
    app,
    column_mapping,
    open_workspace,
    print_message,
    write_output,
)
from workbench.errors import WorkbenchError

_DAY = ["%Y-%m-%d"]


@app.command()
def sweep(context: typer.Context, output: Output) -> None:
    """Write each labelled venue's pin and verdict for every MinPts/Eps cell."""
    write_output(output, open_workspace(context).sweep)


@app.command()
def train(
    context: typer.Context,
    folds: Annotated[
        int | None,
        Option(
            help="Hold out this many folds in turn; with 0, just the test split.  "
            "[default: 5 under 2,000 labels]"
        ),
    ] = None,
    seed: Annotated[int | None, Option(help="Seed the folds and the methods with this.")] = None,
    since: Annotated[
        datetime | None, Option(formats=_DAY, help="Use no check-ins from before this day.")
    ] = None,
    until: Annotated[
        datetime | None, Option(formats=_DAY, help="Use no check-ins from after this day.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            help="Move a pin only if better is likelier than worse by this much.  "
            "[default: chosen on validation]"
        ),
    ] = None,
    min_accuracy: Annotated[
        float | None, Option(min=0, max=1, help="Fail if a smaller share of pins is accurate.")
    ] = None,
    max_worse: Annotated[
        float | None, Option(min=0, max=1, help="Fail if a larger share of pins is made worse.")
    ] = None,
    note: Annotated[str, Option(help="Keep this note with the run.")] = "",
) -> None:
    """Sweep, fit and evaluate every method, store the run, and print its report."""
    from workbench.cli import terminal

    window = {"since": since and since.date(), "until": until and until.date()}
    given: dict[str, Any] = {"folds": folds, "seed": seed, "threshold": threshold, **window}
    with terminal.progress_bar() as progress:
        trained = open_workspace(context).train(
            min_accuracy=min_accuracy,
            max_worse=max_worse,
            note=note,
            progress=progress,
            **{name: value for name, value in given.items() if value is not None},
        )
    terminal.print_report(trained)
    if missed := trained.misses(min_accuracy, max_worse):
        raise WorkbenchError(f"Of run {trained.run}'s shipped pins, {' and '.join(missed)}.")


@app.command()
def report(
    context: typer.Context,
    run: Annotated[str | None, Argument(help="Report on this run.  [default: the latest]")] = None,
    as_json: Json = False,
    html: Annotated[Path | None, Option(help="Write one self-contained page instead.")] = None,
    by: Annotated[str | None, Option(help="Slice by category, chain, country and so on.")] = None,
    interval_width: Annotated[
        float | None,
        Option(help="Say how many more labels would narrow the 95% interval to this many points."),
    ] = None,
) -> None:
    """Print a stored run's report."""
    from workbench.cli import terminal

    workspace = open_workspace(context)
    if html:
        workspace.export_report(html, run)
        print_message(f"Wrote {html}.")
    elif interval_width is not None:
        needed = workspace.report(run).labels_needed(interval_width / 100)
        typer.echo(
            f"About {needed:,} more randomly picked labels in the evaluation would narrow the "
            f"interval of the shipped pins' accuracy to {interval_width:g} points."
        )
    elif by:
        terminal.print_shares(terminal.rows_of(workspace.slices(by, run=run)), as_json=as_json)
        print_message(*workspace.report(run).notes)
    else:
        terminal.print_report(workspace.report(run), as_json=as_json)


@app.command()
def compare(context: typer.Context, first: str, second: str, as_json: Json = False) -> None:
    """Say whether two runs (3), methods (median) or both (3:median) really differ."""
    workspace = open_workspace(context)
    paired = workspace.compare(first, second)
    flips = f"Gained: {' '.join(paired.gained)}\nLost: {' '.join(paired.lost)}"
    typer.echo(paired.model_dump_json(indent=2) if as_json else f"{paired}\n{flips}")
    print_message(*workspace.data_caveats())


@app.command()
def evaluate(
    context: typer.Context,
    files: Annotated[list[Path] | None, Argument(help="[default: the imported providers]")] = None,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    crs: Crs = None,
) -> None:
    """Score anyone's venue_id, lat, lon against the labels, and compare the files in pairs."""
    from workbench.cli import terminal

    scored = open_workspace(context).evaluate(
        *files or [], columns=column_mapping(columns), encoding=encoding, crs=crs
    )
    terminal.print_report(scored, as_json=as_json)


@app.command()
def runs(context: typer.Context, as_json: Json = False) -> None:
    """List the runs, and which one `apply` uses."""
    from workbench.cli import terminal
    from workbench.runs.registry import run_rows

    workspace = open_workspace(context)
    terminal.print_shares(run_rows(workspace.store), as_json=as_json)
    print_message(*workspace.data_caveats())


@app.command()
def promote(context: typer.Context, run: str) -> None:
    """Have `apply` use this run, whatever is trained later."""
    workspace = open_workspace(context)
    workspace.promote(run)
    missed = workspace.run(run).record.missed_targets
    print_message(
        f"`apply` now uses run {run}.", *(f"Of its shipped pins, {miss}." for miss in missed)
    )


@app.command()
def roll_back(context: typer.Context) -> None:
    """Have `apply` use the model that it used before."""
    workspace = open_workspace(context)
    workspace.roll_back()
    print_message(f"`apply` now uses {workspace.model_in_use()}.")


@app.command()
def apply(
    context: typer.Context,
    output: Output,
    method: Annotated[
        str, Option(help="Write this method's own pins instead, with no gate or review.")
    ] = "shipped",
    run: Annotated[
        str | None, Option(help="Use this run on today's data.  [default: the run in use]")
    ] = None,
    only: Annotated[
        Literal["changed", "accepted"] | None,
        Option(help="Write only the pins that differ from the live pins, or the accepted ones."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the pins that a release would ship now, without making one."""
    from workbench.cli import terminal

    workspace = open_workspace(context)
    with terminal.progress_bar() as progress:
        rows = workspace.export_pins(
            output, method=method, run=run, only=only, scheduler=scheduler, progress=progress
        )
    print_message(f"Wrote {rows:,} rows to {output}.")
    source = f"run {run}" if run else workspace.model_in_use()
    print_message(f"The pins are from {source}.", *workspace.notes_on_pins(run))
    releases = workspace.releases()
    for number in releases.index[releases.run == run][:1]:
        print_message(
            f"They are for today's data. What run {run} last shipped is kept as it was: "
            f"workbench export release {number} FILE"
        )


@app.command()
def audit(
    context: typer.Context,
    output: Annotated[Path | None, Option(help="Write a row per venue to this file.")] = None,
    html: Annotated[Path | None, Option(help="Write one self-contained page to this file.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """List the live pins by their chance of being wrong, with a better pin. It needs no labels."""
    from workbench.cli import terminal

    if not (output or html):
        raise WorkbenchError("Name the file to write, with --output or --html.")
    workspace = open_workspace(context)
    with terminal.progress_bar() as progress:
        summary = workspace.summarise_audit(output, scheduler=scheduler, progress=progress)
    typer.echo(summary)
    if output:
        print_message(f"Wrote {output}.")
    if html:
        workspace.export_audit(html)
        print_message(f"Wrote {html}.")
    print_message(*workspace.notes_on_pins())
