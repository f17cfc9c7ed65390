"""Whose check-in a line is, if it has more or fewer cells than the header.

Such a line is kept among the rejected rows, and must go when its user is forgotten. Searching it
for the id will not do: the user 12 is not everybody whose accuracy was 12.
"""

import csv
import re

from workbench.files.reading.layout import Layout

_NOBODY = "none"
_COORDINATE = re.compile(r"-?\d{1,3}[.,]\d+")
_LANDMARKS = {"lat": _COORDINATE, "lon": _COORDINATE, "time": re.compile(r".*\d[-:/]\d.*|\d{9,}")}


def user_id_in(line: str, layout: Layout, columns: dict[str, str]) -> str | None:
    """The line's user id, `none` if it has no user, and None if that cannot be told.

    Cells that were lost or added shift those after them. The position and the time can be told by
    their looks, and the one nearest to the user's column shows how far that has shifted.
    """
    reader = csv.reader([" ".join(line.splitlines())], delimiter=layout.delimiter)
    cells = [cell.strip() for cell in next(reader, [])]
    position_of = {field: layout.columns.index(name) for field, name in columns.items()}
    landmarks = sorted(
        _LANDMARKS.keys() & columns.keys(),
        key=lambda field: (abs(position_of[field] - position_of["user_id"]), field),
    )

    def cell(field: str, shift: int) -> str:
        position = position_of[field] + shift
        return cells[position] if 0 <= position < len(cells) else ""

    def fit(shift: int) -> list[bool]:
        return [bool(_LANDMARKS[field].fullmatch(cell(field, shift))) for field in landmarks]

    surplus = len(cells) - len(layout.columns)
    shifts = sorted(range(min(surplus, 0), max(surplus, 0) + 1), key=abs)
    shift = max(shifts, key=fit)
    return (cell("user_id", shift) or _NOBODY) if any(fit(shift)) else None
