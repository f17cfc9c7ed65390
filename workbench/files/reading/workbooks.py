"""Reading a sheet of an Excel workbook."""

import csv
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl

from workbench.files.reading.archives import check_unpacked
from workbench.files.reading.columns import find_columns
from workbench.files.reading.delimited import open_delimited
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import Table, UnreadableError
from workbench.files.reading.wording import option


def open_workbook(path: Path, kind: Kind, options: ReadOptions, folder: Path) -> Table:
    """Open the sheet with the most known column names, as the CSV that it would be saved as."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("no workbook in it")
    as_csv = ReadOptions(columns=options.columns)
    tables = {}
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and other things not read
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        names = ", ".join(book.sheetnames)
        for n, sheet in enumerate(book.worksheets):
            if options.layer in (None, sheet.title) and _save_sheet(sheet, folder / f"{n}.csv"):
                tables[sheet.title] = open_delimited(folder / f"{n}.csv", kind, as_csv)
    known = {name: len(find_columns(kind, table.columns, as_csv)) for name, table in tables.items()}
    best = [name for name in known if known[name] == max(known.values())]
    if len(best) != 1:
        raise UnreadableError(
            f"name a sheet that has rows with {option('layer')}. Its sheets are: {names}."
        )
    return tables[best[0]]


def _save_sheet(sheet: Any, path: Path) -> bool:
    """Write a sheet as CSV, and say whether it held anything."""

    def spell(cell: Any) -> Any:
        # A spreadsheet keeps 15 digits. Spelled with an exponent, a longer id is seen as damaged.
        return f"{cell:.14E}" if isinstance(cell, int | float) and abs(cell) >= 1e15 else cell

    sheet.reset_dimensions()  # some writers declare them wrongly
    rows = [[spell(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
    width = max(map(len, rows), default=0)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(row + [None] * (width - len(row)) for row in rows)
    return any(cell is not None for row in rows for cell in row)
