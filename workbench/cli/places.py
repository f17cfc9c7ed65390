"""The command that ranks the venues a check-in may be at."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from workbench.cli.frame import (
    Columns,
    Crs,
    DateOrder,
    Encoding,
    TimeFormat,
    app,
    column_mapping,
    tell,
)
from workbench.data.reading.options import ReadOptions


@app.command()
def rank(
    train: Annotated[Path, Argument(help="Check-ins with their venues, or Kaggle's train.csv.")],
    test: Annotated[Path | None, Argument(help="Check-ins to rank.")] = None,
    output: Annotated[Path | None, Option(help="A CSV of row_id and three ids.")] = None,
    mode: Literal["static", "online", "multipass"] = "multipass",
    passes: Annotated[int, Option(help="The most that multipass makes.")] = 20,
    answers: Annotated[Path | None, Option(help="Score against these true venues.")] = None,
    hold_out_weeks: Annotated[float | None, Option(help="Score on the end of TRAIN.")] = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    crs: Crs = None,
    timezone: Annotated[str | None, Option(help="Of times without one, and of the day.")] = None,
    date_order: DateOrder = None,
    time_format: TimeFormat = None,
) -> None:
    """Rank the likeliest venues of each check-in in a file. Needs no workspace."""
    from workbench.cli.terminal import progress_bar
    from workbench.places import rank_files

    options = ReadOptions(
        columns=column_mapping(columns),
        encoding=encoding,
        crs=crs,
        timezone=timezone,
        date_order=date_order,
        time_format=time_format,
    )
    with progress_bar() as progress:
        result = rank_files(
            train,
            test,
            output,
            mode=mode,
            passes=passes,
            answers=answers,
            hold_out_weeks=hold_out_weeks,
            options=options,
            progress=progress,
        )
    if result.scorecard:
        typer.echo(result.scorecard)
    tell(*result.notes)
