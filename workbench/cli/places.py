"""The command `rank` ranks the venues that a check-in may be at."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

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


@app.command()
def rank(
    context: typer.Context,
    file: Annotated[
        Path,
        Argument(
            help="Alone, the pings to rank against the workspace. With TEST or --hold-out-weeks, "
            "the check-ins to learn from, which may be Kaggle's train.csv."
        ),
    ],
    test: Annotated[
        Path | None, Argument(help="Rank this file from FILE alone, without a workspace.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(help="Write the ranking to this .csv, .csv.gz, .tsv or .parquet file."),
    ] = None,
    format: Annotated[
        Literal["long", "wide"] | None,
        Option(
            help='Write a row for each likely venue and for "none of them", with its probability '
            "(long), or a row of three ids (wide). The default is wide with TEST, and else long."
        ),
    ] = None,
    mode: Annotated[
        Literal["static", "online", "multipass"],
        Option(
            help="Learn each venue's popularity from the check-ins alone (static), also from the "
            "predictions for earlier rows (online), or for all of them (multipass)."
        ),
    ] = "multipass",
    passes: Annotated[int, Option(help="Stop multipass after at most this many passes.")] = 20,
    answers: Annotated[
        Path | None, Option(help="Score the ranking against the true venues in this file.")
    ] = None,
    hold_out_weeks: Annotated[
        float | None,
        Option(help="Score on this many weeks at the end of FILE, learning from the rest."),
    ] = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    crs: Crs = None,
    timezone: Annotated[
        str | None,
        Option(
            help="Read times that name no zone in this one, such as Europe/Oslo, "
            "and use it for each check-in's local time of day."
        ),
    ] = None,
    date_order: DateOrder = None,
    time_format: TimeFormat = None,
) -> None:
    """Say which venue each ping in a file is likeliest to be at."""
    from workbench.cli.terminal import progress_bar
    from workbench.files.reading.options import ReadOptions
    from workbench.places import rank_files

    reading: dict[str, Any] = {
        "columns": column_mapping(columns),
        "encoding": encoding,
        "crs": crs,
        "timezone": timezone,
        "date_order": date_order,
        "time_format": time_format,
    }
    with progress_bar() as progress:
        if test or hold_out_weeks is not None:
            result = rank_files(
                file,
                test,
                output,
                format=format or "wide",
                mode=mode,
                passes=passes,
                answers=answers,
                hold_out_weeks=hold_out_weeks,
                progress=progress,
                **reading,
            )
        else:
            from workbench.places.pings import PingRanker

            workspace = open_workspace(context)
            if not workspace.store.exists():
                raise WorkbenchError(
                    f"There is no workspace at {workspace.path} to rank {file.name} against. Name "
                    "one with --workspace, or give two files: one to learn from, and one to rank."
                )
            known = workspace.store, workspace.labels(), workspace.settings.timezone
            ranker = PingRanker(*known, ReadOptions(**reading), mode, passes, progress)
            result = ranker.rank_to_file(file, output, answers, format or "long")
    if result.scorecard:
        typer.echo(result.scorecard)
    print_message(*result.notes)
