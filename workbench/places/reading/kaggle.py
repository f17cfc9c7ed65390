"""Kaggle's Facebook V files have `row_id, x, y, accuracy, time, place_id`, in km and minutes."""

import re

import pandas as pd

from workbench.files.duck import Duck
from workbench.files.reading.cells import Raw
from workbench.files.reading.table import Table
from workbench.places.reading.batches import read_rows

_LONGEST_MINUTES = 1e8  # 190 years: anything later is no count of minutes


def is_kaggle(columns: dict[str, str]) -> bool:
    """Say whether a file with these columns for its fields is in Kaggle's format.

    Without a `row_id`, the columns x and y are taken for degrees.
    """
    names = ",".join(columns.get(field, "") for field in ("checkin_id", "lon", "lat"))
    return bool(re.fullmatch(r"row.?id,x,y", names, re.IGNORECASE))


def read_kaggle(duck: Duck, table: Table, columns: dict[str, str]) -> pd.DataFrame:
    """Return every row, with what could be read of it and its `fault`.

    Times are counted in minutes from the start of 1970.
    """

    def select(raw: Raw) -> str:
        x, y, commas = raw.coordinate("lon"), raw.coordinate("lat"), raw.uses_decimal_commas("lat")
        # Minutes are read like metres, since they too may have a thousands separator.
        accuracy, minutes = (raw.metres(f, decimal_commas=commas) for f in ("accuracy", "time"))
        return f"""{raw.identifier("venue_id")} AS venue_id, {x} * 1000 AS x_m, {y} * 1000 AS y_m,
            {accuracy} AS accuracy_m,
            if(abs({minutes}) < {_LONGEST_MINUTES}, make_timestamp(({minutes} * 6e7)::BIGINT), NULL)
                AS instant,
            CASE WHEN broken IS NOT NULL THEN 'not a whole row'
                WHEN {"venue_id" in columns} AND {raw.text("venue_id")} IS NULL THEN 'no venue_id'
                WHEN NOT coalesce(isfinite(x_m + y_m), false) THEN 'no readable position'
                WHEN accuracy_m IS NULL AND {raw.given("accuracy")} THEN 'unreadable accuracy'
                WHEN instant IS NULL AND {raw.given("time")} THEN 'a time that is not in minutes'
            END AS fault"""

    rows = read_rows(duck, table, columns, select)
    return rows.rename(columns={"accuracy_m": "accuracy", "instant": "time"})
