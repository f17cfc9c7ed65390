"""Working out a text table's delimiter and header from its first rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from workbench.files.reading.columns import find_columns
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import UnreadableError

HEAD_CHARACTERS = 1 << 20
"""How much of a file is looked at."""

_HEAD_ROWS = 50
_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[-+\u2212]?\d+([.,]\d+)?")
_SNAP_ROW = re.compile(r"\d+\t\d{4}-\d\d-\d\dT\S+\t\S+\t\S+\t\S+")
_SNAP_COLUMNS = ["user_id", "time", "lat", "lon", "venue_id"]  # Gowalla and Brightkite

csv.field_size_limit(HEAD_CHARACTERS)


@dataclass(frozen=True)
class Layout:
    """How a text file is split into columns, and where its data starts."""

    delimiter: str
    columns: list[str]
    lines_above: int | None
    """The number of lines before the first row of data. None if there is no such row."""


@dataclass(frozen=True)
class _Row:
    line: int
    """The number of the row's last line."""
    cells: list[str]

    @property
    def numbers(self) -> set[int]:
        """The positions of the cells that hold a number."""
        return {n for n, cell in enumerate(self.cells) if _NUMBER.fullmatch(cell)}

    @property
    def distinct_cells(self) -> int:
        return len(set(self.cells) - {""})


def find_layout(head: str, kind: Kind, options: ReadOptions) -> Layout:
    """The header is the row with the most known names or, failing that, the row above the data."""
    splits = {delimiter: rows for delimiter in _DELIMITERS if (rows := _split(head, delimiter))}
    if not splits:
        raise UnreadableError("it has no rows.")
    chosen = {field: name for field, name in options.columns.items() if not name.isdigit()}

    def known_names(row: _Row) -> int:
        return len(find_columns(kind, row.cells, ReadOptions(columns=chosen)))

    delimiter, header = max(
        ((delimiter, row) for delimiter, rows in splits.items() for row in rows),
        key=lambda candidate: (known_names(candidate[1]), -candidate[1].line),
    )
    # A single known name, such as "Date", may as well be part of a title or a value.
    if known_names(header) < 2:
        likeliest = max(splits, key=lambda delimiter: _table_likeness(splits[delimiter]))
        above_data, first_data = _find_start(splits[likeliest])
        if above_data and (first_data or not known_names(header)):
            delimiter, header = likeliest, above_data
        elif first_data and not (known_names(header) and header.line < first_data.line):
            return _without_header(likeliest, first_data, options)

    names = header.cells
    below = [row.cells for row in splits[delimiter] if row.line > header.line]
    if not below and len(head) < HEAD_CHARACTERS - 1:
        return Layout(delimiter, names, lines_above=None)
    if below and all(len(cells) == len(names) + 1 and not cells[-1] for cells in below):
        names = [*names, ""]  # every row ends in a delimiter, but the header does not
    names = [name or f"column {n + 1}" for n, name in enumerate(names)]
    return Layout(delimiter, names, header.line)


def _split(head: str, delimiter: str) -> list[_Row]:
    """The first rows that are not empty."""
    reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
    rows = (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return list(islice((row for row in rows if any(row.cells)), _HEAD_ROWS))


def _of_usual_width(rows: list[_Row]) -> list[_Row]:
    """The rows with the commonest number of cells. In a tie, titles lose to the rows below."""
    ((width, _),) = Counter(len(row.cells) for row in reversed(rows)).most_common(1)
    return [row for row in rows if len(row.cells) == width]


def _table_likeness(rows: list[_Row]) -> tuple[bool, int, int, int]:
    """The right delimiter leaves numbers whole: cutting `a;60,1;24,9` at commas leaves just one."""
    usual = _of_usual_width(rows)
    width = len(usual[0].cells)
    return width > 1, sum(len(row.numbers) for row in usual), len(usual), width


def _find_start(rows: list[_Row]) -> tuple[_Row | None, _Row | None]:
    """The header and the first row of data, as far as the columns of numbers show them."""
    usual = _of_usual_width(rows)
    width = len(usual[0].cells)
    with_numbers = [row for row in usual if row.numbers]
    counts = Counter(position for row in with_numbers for position in row.numbers)
    numeric = {position for position, count in counts.items() if count > len(with_numbers) / 2}
    if not numeric:
        return max(usual, key=lambda row: row.distinct_cells), None

    first_whole = next((row for row in usual if numeric <= row.numbers), with_numbers[0])
    filled = sum(map(bool, first_whole.cells))
    could_be_header = [
        row
        for row in rows
        if row.line < first_whole.line
        and len(row.cells) in (width, width - 1)
        and row.distinct_cells > filled / 2
        and not row.numbers & numeric
    ]
    if could_be_header:
        return max(could_be_header, key=lambda row: (row.distinct_cells, row.line)), first_whole
    return None, next((row for row in usual if row.numbers & numeric), first_whole)


def _without_header(delimiter: str, first_data: _Row, options: ReadOptions) -> Layout:
    is_snap = _SNAP_ROW.fullmatch("\t".join(first_data.cells)) and not options.columns
    numbered = [str(n + 1) for n in range(len(first_data.cells))]
    return Layout(delimiter, _SNAP_COLUMNS if is_snap else numbered, first_data.line - 1)
