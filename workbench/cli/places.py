"""The command `rank` ranks the venues that a check-in may be at."""

from pathlib import Path
from typing import Annotated, Literal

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
    print_message,
)


@app.command()
def rank(
    train: Annotated[
        Path,
        Argument(help="Learn from these check-ins and their venues, or from Kaggle's train.csv."),
    ],
    test: Annotated[Path | None, Argument(help="Rank the check-ins in this file.")] = None,
    output: Annotated[
        Path | None,
        Option(
            help="Write each row's id and its three likeliest venues to this file. "
            "The name ends in .csv, .csv.gz, .tsv or .parquet."
        ),
    ] = None,
    mode: Annotated[
        Literal["static", "online", "multipass"],
        Option(
            help="Learn each venue's popularity from TRAIN alone (static), also from the "
            "predictions for earlier rows of TEST (online), or for all of them (multipass)."
        ),
    ] = "multipass",
    passes: Annotated[int, Option(help="Stop multipass after at most this many passes.")] = 20,
    answers: Annotated[
        Path | None, Option(help="Score the ranking against the true venues in this file.")
    ] = None,
    hold_out_weeks: Annotated[
        float | None,
        Option(help="Score on this many weeks at the end of TRAIN, learning from the rest."),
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
    """Rank the likeliest venues of each check-in in a file. This needs no workspace."""
    from workbench.cli.terminal import progress_bar
    from workbench.places import rank_files

    with progress_bar() as progress:
        result = rank_files(
            train,
            test,
            output,
            mode=mode,
            passes=passes,
            answers=answers,
            hold_out_weeks=hold_out_weeks,
            columns=column_mapping(columns),
            encoding=encoding,
            crs=crs,
            timezone=timezone,
            date_order=date_order,
            time_format=time_format,
            progress=progress,
        )
    if result.scorecard:
        typer.echo(result.scorecard)
    print_message(*result.notes)
