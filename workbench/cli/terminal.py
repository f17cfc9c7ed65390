"""Tables and progress bars for the command line."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from workbench.workers import Progress

if TYPE_CHECKING:
    import pandas as pd

    from workbench.evaluation.report import Report

Rows = list[dict[str, Any]]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as ProgressBar

    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda done, step: bar.update(task, total=1, completed=done, description=step)


def rows_of(table: "pd.DataFrame") -> Rows:
    """A table's rows as plain values, with None for what is missing."""
    rows: Rows = json.loads(table.to_json(orient="records"))
    return rows


def print_rows(rows: Rows, *, as_json: bool = False) -> None:
    """At full width whatever the terminal's, because a figure cut short is worse than a wrap."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    if as_json:
        print(json.dumps(rows, indent=2))
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for n, column in enumerate(rows[0] if rows else ["There are none."]):
        table.add_column(column, justify="right" if n else "left")
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row.values()))
    Console(width=1000, markup=False, emoji=False, highlight=False).print(table)


def print_table(table: "pd.DataFrame", *, as_json: bool = False) -> None:
    print_rows(rows_of(table), as_json=as_json)


def print_shares(rows: Rows, *, as_json: bool) -> None:
    """Print rows whose fractions are all shares: in a table, as percentages."""
    in_percent = [
        {name: f"{cell:.1%}" if isinstance(cell, float) else cell for name, cell in row.items()}
        for row in rows
    ]
    print_rows(rows if as_json else in_percent, as_json=as_json)


def print_report(report: "Report", *, as_json: bool = False) -> None:
    if as_json:
        print(report.model_dump_json(indent=2))
        return
    print(f"Run {report.run}: {report.scope}" if report.run else report.scope, end="\n\n")
    rows = [
        {"Method": method} | {heading.replace(" ", "\n", 1): row[heading] for heading in row}
        for method, row in report.formatted_rows().items()
    ]
    if rows:
        print_rows(rows)
    print()
    for sentence in report.remarks():
        print(sentence)
