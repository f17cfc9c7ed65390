"""Reading stored check-ins: some venues' at a time, or all in partitions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Ints
from workbench.checkins import CheckIns, concatenated_ranges
from workbench.files import duck
from workbench.jit import kernel
from workbench.storage import ids, imports
from workbench.storage.store import Store

_PARTITION_CHECKINS = 400_000
_VENUE_WEIGHT = 25  # a venue's own working arrays weigh about as much as this many check-ins

CHECKIN_COLUMNS = ("venue_id", "time", "lat", "lon", "accuracy", "user_id", "checkin_id")
"""The columns of a stored file, after the venue's `key`.

`time` is in UTC and `accuracy` is in metres. They and the last two ids may be NULL. The ids are
text, as their files spelled them.
"""

_AS_ARRAYS = """lat, lon, coalesce(accuracy, 'NaN') AS accuracy_m,
    coalesce(epoch(time), 'NaN') AS time_s,
    if(person IS NULL, 0, hash(person) >> 1 | 1)::BIGINT AS user"""


@dataclass(frozen=True)
class CheckInFiles:
    """Where check-ins are stored, and which days of them are wanted. Small enough to send."""

    files: list[Path]
    """Each import's file, oldest first. The name of its folder identifies its rows for ever."""
    since: date | None = None
    until: date | None = None

    @classmethod
    def of(cls, store: Store, since: date | None = None, until: date | None = None) -> Self:
        return cls(imports.stored_files(store, "checkins"), since, until)

    @property
    def fingerprint(self) -> str:
        """Changes whenever the stored check-ins do."""
        return imports.fingerprint(self.files)

    def only_from(self, folders: set[Path]) -> Self:
        """The same, with just the check-ins of the imports that have these folders."""
        return replace(self, files=[file for file in self.files if file.parent in folders])

    def keys_after(self, count: int) -> Ints:
        """The keys of the venues that got check-ins from any import but the first `count`."""
        if not self.files[count:]:
            return np.empty(0, np.int64)
        with duck.cursor() as cursor:
            found = cursor.sql(f"SELECT DISTINCT key FROM {duck.parquet(self.files[count:])}")
            return np.asarray(found.fetchnumpy()["key"], np.int64)

    def has_user_ids(self) -> bool:
        """Whether any stored check-in names a person. Placeholders such as `NULL` do not."""
        if not self.files:
            return False
        names_a_person = f"user_id IS NOT NULL AND {ids.person('user_id')} IS NOT NULL"
        with duck.cursor() as cursor:
            query = f"SELECT 1 FROM {duck.parquet(self.files)} WHERE {names_a_person} LIMIT 1"
            return bool(cursor.sql(query).fetchall())

    def read(self, venues: pd.DataFrame) -> CheckIns:
        """The check-ins of these venues, which need a column `key`, in the venues' order."""
        window = [f"time >= '{self.since}'"] * bool(self.since)
        window += [f"time < DATE '{self.until}' + 1"] * bool(self.until)
        return _read(self.files, venues.key.to_numpy(), " AND ".join(window) or "true")


def _read(files: list[Path], keys: Ints, condition: str) -> CheckIns:
    """The check-ins of the venues with these keys, in the keys' order. Key 0 has none."""
    wanted = keys[keys > 0]
    if not files or not len(wanted):
        none = np.empty(0)
        return CheckIns.without_users(np.zeros(len(keys), np.int64), none, none, none)
    with duck.cursor() as cursor:
        cursor.register("wanted", pd.DataFrame({"key": wanted}))
        # The range is what lets DuckDB skip the row groups of all other venues.
        rows = cursor.sql(
            f"""SELECT key, {_AS_ARRAYS} FROM (
                SELECT *, {ids.person("user_id")} AS person FROM {duck.parquet(files)}
                WHERE key BETWEEN {wanted.min()} AND {wanted.max()} AND key IN (FROM wanted)
                    AND {condition}
            )"""
        ).fetchnumpy()
    row_keys, lat, lon, accuracy_m, time_s, user = map(np.asarray, rows.values())
    last_if_untimed = np.where(np.isnan(time_s), np.inf, time_s)
    then_by = last_if_untimed, lat, lon, np.fmax(accuracy_m, 0), user.astype(float)
    order = _sorted_rows(row_keys, then_by)
    starts, ends = np.searchsorted(row_keys, [keys, keys + 1], sorter=order)
    offsets, wanted_rows = concatenated_ranges(starts, ends - starts)
    order = order[wanted_rows]
    return CheckIns(offsets, *(column[order] for column in (lat, lon, accuracy_m, time_s, user)))


def _sorted_rows(keys: Ints, then_by: tuple[Floats, ...]) -> Ints:
    """Files are sorted, and most follow each other in time, so few venues need sorting."""
    order = np.argsort(keys, kind="stable")
    unsorted = np.isin(keys[order], _keys_out_of_order(order, keys, then_by))
    rows = order[unsorted]
    order[unsorted] = rows[np.lexsort([column[rows] for column in (*reversed(then_by), keys)])]
    return order


def partitions(venues: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Cut venues into runs of neighbouring keys, each with few enough check-ins for memory."""
    venues = venues.sort_values("key", kind="stable")
    part = np.cumsum(venues.checkins.to_numpy() + _VENUE_WEIGHT) // _PARTITION_CHECKINS
    cuts = [0, *(np.flatnonzero(np.diff(part)) + 1), len(venues)]
    return (venues.iloc[start:end] for start, end in pairwise(cuts))


@kernel
def _keys_out_of_order(order: Ints, keys: Ints, then_by: tuple[Floats, ...]) -> Ints:
    found, count = np.empty(len(keys), np.int64), 0
    for n in range(1, len(order)):
        row, previous = order[n], order[n - 1]
        if keys[row] != keys[previous] or (count and found[count - 1] == keys[row]):
            continue
        for column in then_by:
            if column[row] < column[previous]:
                found[count] = keys[row]
                count += 1
            if column[row] != column[previous]:
                break
    return found[:count]
