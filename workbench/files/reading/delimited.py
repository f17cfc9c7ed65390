"""CSV and its relatives. Arrow reads every cell as text, once the layout is known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from workbench.files.reading.broken_lines import user_id_in
from workbench.files.reading.buffers import text_buffers
from workbench.files.reading.columns import find_columns
from workbench.files.reading.layout import HEAD_CHARACTERS, Layout, find_layout
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import BROKEN, ROW, Table, UnreadableError
from workbench.files.reading.wording import option

_BLOCK_BYTES = 8 << 20


def open_delimited(path: Path, kind: Kind, options: ReadOptions) -> Table:
    """Open a text file whose cells are divided by commas, semicolons, tabs or bars."""
    with path.open(encoding=options.encoding) as file:
        head = file.read(HEAD_CHARACTERS).removeprefix("\ufeff")
    if "\0" in head:
        line = head.count("\n", 0, head.index("\0")) + 1
        raise UnreadableError(
            f"line {line} has a NUL character. Remove it or, if the file is Unicode Text, name "
            f"its encoding, for example with {option('encoding', 'utf-16-le')}."
        )
    if not head.strip():
        raise UnreadableError("it is empty.")
    layout = find_layout(head, kind, options)
    about_rows = path.stat().st_size * (head.count("\n") + 1) // len(head)
    columns = find_columns(kind, layout.columns, options)
    return Table(
        layout.columns,
        lambda: _read_batches(path, layout, options.encoding, columns),
        about_rows=about_rows,
    )


def _read_batches(
    path: Path, layout: Layout, encoding: str, columns: dict[str, str]
) -> Iterator[pa.Table]:
    """The whole rows, and then one batch of the lines that have too many or too few cells."""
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
            block_size=_BLOCK_BYTES,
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
        last_row = layout.lines_above
        for batch in filter(len, reader):
            rows = np.arange(last_row + 1, last_row + 1 + len(batch) + len(broken))
            rows = rows[~np.isin(rows, list(broken))][: len(batch)]
            last_row = rows[-1]
            for column in batch.columns:
                _refuse_open_quote(column, rows, layout)
            yield pa.table(batch).append_column(ROW, pa.array(rows))

    lines = {row: line for row, line in broken.items() if line.strip(f" \t\x1a{layout.delimiter}")}
    texts = pa.array(lines.values(), pa.string())
    _refuse_open_quote(texts, np.array(list(lines)), layout)
    cells = {ROW: pa.array(lines.keys(), pa.int64()), BROKEN: texts}
    if "user_id" in columns and last_row > layout.lines_above:
        user_ids = [user_id_in(line, layout, columns) for line in lines.values()]
        cells[columns["user_id"]] = pa.array(user_ids, pa.string())
    yield pa.table(cells)


def _refuse_open_quote(cells: pa.Array, rows: np.ndarray, layout: Layout) -> None:
    """A quote that is never closed makes one cell of the rows below it, and they would be lost."""
    if ord("\n") not in text_buffers(cells)[1]:
        return
    whole_row = rf"\n([^\n]*[{layout.delimiter}]){{{min(len(layout.columns) - 1, 100)}}}"
    if (first := pc.index(pc.match_substring_regex(cells, whole_row), True).as_py()) >= 0:
        raise UnreadableError(
            f'row {rows[first]} opens a quote (") that is not closed, so the rows below it read '
            "as one cell. Close or remove the quote."
        )
