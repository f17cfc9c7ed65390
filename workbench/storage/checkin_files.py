"""Reading stored check-ins: some venues' at a time, or all in partitions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.arrays import Floats, Ints
from workbench.checkins import CheckIns, concatenated_ranges
from workbench.files import duck
from workbench.storage import ids, imports
from workbench.storage.checkin_parts import IMPORT_NUMBER, Part, open_part, parts_for
from workbench.storage.store import Store

_PARTITION_CHECKINS = 400_000
_VENUE_WEIGHT = 25  # a venue's own working arrays weigh about as much as this many check-ins
_BATCH_ROWS = 1 << 17
_SECOND_BITS = 34
"""Enough for the seconds from 1900 to 2200, between which a check-in's time lies."""

_Columns = list[np.ndarray[Any, Any]]
"""Each row's venue, as a position among the wanted keys, and then the arrays of `CheckIns`."""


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
        return any(_names_a_person(open_part(file)) for file in self.files)

    def read(self, venues: pd.DataFrame) -> CheckIns:
        """The check-ins of these venues, which need a column `key`, in the venues' order."""
        keys, positions = np.unique(venues.key.to_numpy(np.int64), return_inverse=True)
        try:
            batches = list(self._batches(keys))
        except FileNotFoundError:  # a compaction has just replaced a part
            batches = list(self._batches(keys))
        if not batches:
            none = np.empty(0)
            return CheckIns.without_users(np.zeros(len(venues), np.int64), none, none, none)
        owner, *columns = _in_order([np.concatenate(c) for c in zip(*batches, strict=True)])
        checkins = CheckIns(np.searchsorted(owner, np.arange(len(keys) + 1)), *columns)
        is_in_key_order = np.array_equal(positions, np.arange(len(keys)))
        return checkins if is_in_key_order else checkins.take(positions)

    def _batches(self, keys: Ints) -> Iterator[_Columns]:
        """The wanted days' check-ins of the venues with these sorted keys."""
        start_s = pd.Timestamp(self.since).timestamp() if self.since else -np.inf
        end_s = pd.Timestamp(self.until).timestamp() + 86400 if self.until else np.inf
        for part, wanted_imports in parts_for(self.files):
            for columns in _read_part(part, wanted_imports, keys):
                if self.since or self.until:
                    time_s = columns[4]
                    is_wanted = (time_s >= start_s) & (time_s < end_s)
                    yield [column[is_wanted] for column in columns]
                else:
                    yield columns


def partitions(venues: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Cut venues into runs of neighbouring keys, each with few enough check-ins for memory."""
    venues = venues.sort_values("key", kind="stable")
    part = np.cumsum(venues.checkins.to_numpy() + _VENUE_WEIGHT) // _PARTITION_CHECKINS
    cuts = [0, *(np.flatnonzero(np.diff(part)) + 1), len(venues)]
    return (venues.iloc[start:end] for start, end in pairwise(cuts))


def _names_a_person(part: Part) -> bool:
    if part.has_person_numbers:
        return bool(part.ranges(ids.person_column()).any())
    names_a_person = f"user_id IS NOT NULL AND {ids.person('user_id')} IS NOT NULL"
    with duck.cursor() as cursor:
        query = f"SELECT 1 FROM {duck.parquet([part.path])} WHERE {names_a_person} LIMIT 1"
        return bool(cursor.sql(query).fetchall())


def _read_part(part: Part, wanted_imports: list[int], keys: Ints) -> Iterator[_Columns]:
    """Some imports' rows for these sorted keys. Only the row groups that hold them are decoded."""
    lowest, highest = part.key_ranges.T
    groups = np.flatnonzero(np.searchsorted(keys, lowest) < np.searchsorted(keys, highest, "right"))
    if not len(groups):
        return
    user = ids.person_column() if part.has_person_numbers else "user_id"
    has_other_imports = len(wanted_imports) < len(part.imports)
    names = ["key", "lat", "lon", "accuracy", "time", user] + [IMPORT_NUMBER] * has_other_imports
    with pa.OSFile(str(part.path)) as source:
        file = pq.ParquetFile(source, metadata=part.footer, pre_buffer=False)
        for batch in file.iter_batches(_BATCH_ROWS, groups.tolist(), names, use_threads=False):
            rows = batch
            if has_other_imports:
                rows = rows.filter(np.isin(rows[IMPORT_NUMBER].to_numpy(), wanted_imports))
            owner, rows = _rows_with_keys(rows, keys)
            lat, lon, accuracy_m, time_us = (
                column.to_numpy(zero_copy_only=False)
                for column in (rows["lat"], rows["lon"], rows["accuracy"], rows["time"].view("i8"))
            )
            people = rows[user].to_numpy() if user != "user_id" else _person_numbers(rows)
            yield [owner, lat, lon, accuracy_m, time_us / 1e6, people]


def _rows_with_keys(rows: pa.RecordBatch, keys: Ints) -> tuple[Ints, pa.RecordBatch]:
    """The rows that have one of the sorted keys, and the position of each one's key."""
    row_keys = rows["key"].to_numpy()
    starts = np.searchsorted(row_keys, keys)
    counts = np.searchsorted(row_keys, keys, "right") - starts
    owner = np.repeat(np.arange(len(keys)), counts)
    if starts[-1] + counts[-1] - starts[0] == len(owner):  # no other venue lies between them
        return owner, rows.slice(starts[0], len(owner))
    return owner, rows.take(concatenated_ranges(starts, counts)[1])


def _person_numbers(rows: pa.RecordBatch) -> Ints:
    with duck.cursor() as cursor:
        numbers = cursor.from_arrow(rows).select(f"{ids.person_number('user_id')} AS number")
        return np.asarray(numbers.fetchnumpy()["number"], np.int64)


def _in_order(columns: _Columns) -> _Columns:
    """Sort rows by venue, time, position, accuracy and user, whichever parts they came from.

    Each part is sorted, so one merge by venue and second does nearly all of it. Only rows that
    share both are compared further.
    """
    rank = _venue_and_second(owner=columns[0], time_s=columns[4])
    if (rank[1:] < rank[:-1]).any():
        order = np.argsort(rank, kind="stable")
        rank, columns = rank[order], [column[order] for column in columns]
    ties = np.flatnonzero(rank[1:] == rank[:-1])
    is_misplaced, is_undecided = np.zeros(len(ties), bool), np.ones(len(ties), bool)
    for first, second in zip(_sort_keys(columns, ties), _sort_keys(columns, ties + 1), strict=True):
        is_misplaced |= is_undecided & (second < first)
        is_undecided &= second == first
    misplaced = np.unique(rank[ties[is_misplaced]])
    starts, ends = np.searchsorted(rank, [misplaced, misplaced + 1])
    rows = concatenated_ranges(starts, ends - starts)[1]
    sorted_rows = rows[np.lexsort([*reversed(_sort_keys(columns, rows)), rank[rows]])]
    for column in columns:
        column[rows] = column[sorted_rows]
    return columns


def _venue_and_second(owner: Ints, time_s: Floats) -> Ints:
    """One number that sorts rows by venue and then by whole second, with the untimed last."""
    last = (1 << _SECOND_BITS) - 1
    second = np.fmin(time_s + (last >> 1), last).astype(np.int64)
    return owner << _SECOND_BITS | second


def _sort_keys(columns: _Columns, rows: Ints) -> _Columns:
    lat, lon, accuracy_m, time_s, user = (column[rows] for column in columns[1:])
    return [np.fmin(time_s, np.inf), lat, lon, np.fmax(accuracy_m, 0), user]
