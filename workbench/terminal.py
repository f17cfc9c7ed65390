"""Tables and progress bars for the command line."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.table import Table

from workbench.evaluation.report import Report
from workbench.pins.training import Progress


@contextmanager
def progress_bar(first_step: str = "Starting") -> Iterator[Progress]:
    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(first_step, total=None)
        yield lambda done, step: bar.update(task, total=1, completed=done, description=step)


def print_table(rows: pd.DataFrame) -> None:
    """At full width whatever the terminal's, because a figure cut short is worse than a wrap."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for n, column in enumerate(rows):
        table.add_column(str(column), justify="right" if n else "left")
    for row in rows.astype(object).fillna("").itertuples(index=False):
        table.add_row(*map(str, row))
    Console(width=1000, markup=False, emoji=False, highlight=False).print(table)


def print_report(report: Report, *, as_json: bool = False) -> None:
    if as_json:
        print(report.model_dump_json(indent=2))
        return
    print(f"Run {report.run}: {report.scope}" if report.run else report.scope, end="\n\n")
    table = report.table().drop(columns="venues")
    for name in table:
        spell = "{:.1f}" if name.endswith("_m") else "{:.1%}"
        table[name] = table[name].map(spell.format, na_action="ignore")
    two_lines = {name: "\n".join(h.split(" ", 1)) for name, h in report.headings().items()}
    print_table(table.rename(columns=two_lines).reset_index(names="Method"))
    print()
    for sentence in report.remarks():
        print(sentence)
