"""Tables and progress bars for the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.table import Table

from workbench.workers import Progress

if TYPE_CHECKING:
    from workbench.evaluation.report import Report


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda done, step: bar.update(task, total=1, completed=done, description=step)


def print_table(rows: pd.DataFrame) -> None:
    """At full width whatever the terminal's, because a figure cut short is worse than a wrap."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for n, column in enumerate(rows):
        table.add_column(str(column), justify="right" if n else "left")
    for row in rows.astype(object).fillna("").itertuples(index=False):
        table.add_row(*map(str, row))
    Console(width=1000, markup=False, emoji=False, highlight=False).print(table)


def print_rows(rows: pd.DataFrame, *, as_json: bool) -> None:
    if as_json:
        print(rows.to_json(orient="records", indent=2))
    else:
        print_table(rows)


def print_shares(rows: pd.DataFrame, *, as_json: bool) -> None:
    """Print rows whose fractions are all shares: in a table, as percentages."""
    percentages = rows.select_dtypes(float).map("{:.1%}".format)
    print_rows(rows if as_json else rows.assign(**percentages), as_json=as_json)


def print_report(report: "Report", *, as_json: bool = False) -> None:
    if as_json:
        print(report.model_dump_json(indent=2))
        return
    print(f"Run {report.run}: {report.scope}" if report.run else report.scope, end="\n\n")
    table = report.formatted_table()
    if len(table):
        print_table(
            table.rename(columns=lambda heading: heading.replace(" ", "\n", 1)).reset_index()
        )
    print()
    for sentence in report.remarks():
        print(sentence)
