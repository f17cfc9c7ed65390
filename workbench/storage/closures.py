"""Telling from a venue file's own columns which of its venues have closed."""

import json
import re

import pandas as pd

from workbench.files import duck

_SAYS_CLOSED = (
    r"((permanently|temporarily|temp)\W*_?)?closed(\W*_?(permanently|temporarily|down))?"
    r"|out\W*_?of\W*_?business"
)
_CLOSED_IF = {
    # A Shapefile cuts the names of its columns to ten characters.
    "status operatingstatus operating businessstatus businesss": _SAYS_CLOSED,
    "dateclosed dateclose closedon closedat": r".*[1-9].*",
    "closed isclosed permanentlyclosed": r"true|t|yes|y|1(\.0)?",
}
"""Column names in lower case without punctuation, and the cells that mean "closed" in them."""


def with_closures(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `closed` to a venue file's rows, if their `extra` has a column that tells it.

    >>> extra = ['{"operating_status": "permanently_closed"}', '{"operating_status": null}']
    >>> with_closures(pd.DataFrame({"extra": extra})).closed.tolist()
    [1, 0]
    """
    columns = json.loads(rows.extra.iloc[0]) if len(rows) else {}
    tests = [
        f"regexp_full_match(lower(trim(extra ->> {duck.text(column)})), {duck.text(pattern)})"
        for names, pattern in _CLOSED_IF.items()
        for column in columns
        if re.sub(r"[\W_]+", "", column.casefold()) in names.split()
    ]
    if not tests:
        return rows
    with duck.cursor() as cursor:
        closed = cursor.from_df(rows[["extra"]]).select(f"coalesce({' OR '.join(tests)}, false)")
        return rows.assign(closed=closed.df().iloc[:, 0].to_numpy(int))
