"""CSV and its relatives: find the header, then let Arrow read every cell as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from workbench.data.reading.columns import find_columns
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.reading.table import BROKEN, ROW, Table, UnreadableError

_HEAD_CHARACTERS = 1 << 20
_HEAD_ROWS = 50
_SNAP_ROW = re.compile(r"\d+\t\d{4}-\d\d-\d\dT\S+\t\S+\t\S+\t\S+")
_SNAP_COLUMNS = ["user_id", "time", "lat", "lon", "venue_id"]  # Gowalla and Brightkite

csv.field_size_limit(_HEAD_CHARACTERS)


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    columns: list[str]
    lines_above: int | None
    """Lines before the first row of data. None if there is no such row."""


def open_delimited(path: Path, kind: Kind, options: ReadOptions) -> Table:
    with path.open(encoding=options.encoding) as file:
        head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
    if "\0" in head:
        raise UnicodeError
    if not head.strip():
        raise UnreadableError("it is empty.")
    layout = _find_layout(head, kind, options)
    about_rows = path.stat().st_size * (head.count("\n") + 1) // len(head)
    return Table(layout.columns, lambda: _read(path, layout, options.encoding), None, about_rows)


def _find_layout(head: str, kind: Kind, options: ReadOptions) -> _Layout:
    """The header is the line, and the delimiter the sign, that yield the most wanted names."""
    splits = {delimiter: _split(head, delimiter) for delimiter in ",;\t|"}
    width = {
        delimiter: Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        for delimiter, rows in splits.items()
        if rows
    }
    named = {field: name for field, name in options.columns.items() if not name.isdigit()}

    def wanted_names(cells: list[str]) -> int:
        return len(find_columns(kind, cells, ReadOptions(columns=named)))

    if not width:
        raise UnreadableError("it has no rows.")
    candidates = [(sign, line, cells) for sign, rows in splits.items() for line, cells in rows]
    delimiter, line, cells = max(candidates, key=lambda c: (wanted_names(c[2]), -c[1]))
    if not wanted_names(cells):
        delimiter = max(width, key=width.__getitem__)
        line, cells = next(row for row in splits[delimiter] if len(row[1]) == width[delimiter])
        if _SNAP_ROW.fullmatch("\t".join(cells)) and not options.columns:
            return _Layout(delimiter, _SNAP_COLUMNS, line - 1)
        if any(re.fullmatch(r"-?[\d.,]+", cell) for cell in cells):
            return _Layout(delimiter, [str(n + 1) for n in range(len(cells))], line - 1)

    below = [row for number, row in splits[delimiter] if number > line]
    if not below and len(head) < _HEAD_CHARACTERS - 1:
        return _Layout(delimiter, cells, lines_above=None)
    if below and all(len(row) == len(cells) + 1 and not row[-1] for row in below):
        cells = [*cells, ""]  # every row ends in a delimiter, but the header does not
    return _Layout(delimiter, [name or f"column {n + 1}" for n, name in enumerate(cells)], line)


def _split(head: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first rows that are not empty, each with the number of its last line."""
    reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return list(islice((row for row in rows if any(row[1])), _HEAD_ROWS))


def _read(path: Path, layout: _Layout, encoding: str) -> Iterator[pa.Table]:
    if layout.lines_above is None:
        return
    broken: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        broken[row.number] = row.text
        return "skip"

    with arrow_csv.open_csv(
        path,
        arrow_csv.ReadOptions(
            column_names=layout.columns,
            skip_rows=layout.lines_above,
            encoding=encoding,
            block_size=8 << 20,
            use_threads=False,  # only then does Arrow number the broken rows
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(layout.columns, pa.string())),
    ) as reader:
        last = layout.lines_above
        for batch in filter(len, reader):
            rows = np.arange(last + 1, last + 1 + len(batch) + len(broken))
            rows = rows[~np.isin(rows, list(broken))][: len(batch)]
            last = rows[-1]
            for column in batch.columns:
                _refuse_open_quote(column, rows, layout)
            yield pa.table(batch).append_column(ROW, pa.array(rows))

    lines = {row: line for row, line in broken.items() if line.strip(f" \t\x1a{layout.delimiter}")}
    texts = pa.array(lines.values(), pa.string())
    _refuse_open_quote(texts, np.array(list(lines)), layout)
    yield pa.table({ROW: pa.array(lines.keys(), pa.int64()), BROKEN: texts})


def _refuse_open_quote(cells: pa.Array, rows: np.ndarray, layout: _Layout) -> None:
    """A quote that is never closed makes one cell of the rows below it, and they would be lost."""
    if not pc.any(pc.match_substring(cells, "\n")).as_py():
        return
    whole_row = rf"\n([^\n]*[{layout.delimiter}]){{{min(len(layout.columns) - 1, 100)}}}"
    if (first := pc.index(pc.match_substring_regex(cells, whole_row), True).as_py()) >= 0:
        raise UnreadableError(
            f'row {rows[first]} opens a quote (") that is not closed, so the rows below it read '
            "as one cell. Close or remove the quote."
        )
