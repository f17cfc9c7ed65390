"""Narrowing all check-ins down to the few that may be duplicates of each other.

Two rows can be the same check-in only if they share a *signature*: a hash of their venue, their
accuracy, and their time or, without one, their position. One pass over the arriving files finds
the signatures that occur twice, however many files there are. Stored files of other dates are
skipped unread.
"""

from pathlib import Path

from workbench.files import duck
from workbench.storage import ids
from workbench.storage.checkin_parts import IMPORT_NUMBER, KNOWN_FILE, open_part, parts_for
from workbench.storage.imports import ROWS_FILE

ROW_BITS = 40
"""A candidate's `row` is its import's number, and then this many bits for its place in a file."""

# Another export may have rounded the same position to seven decimals, or to a 32-bit float. No one
# hash survives both, so there is one for each.
_SPOTS = {
    "exact": "round(lat * 1e7), round(lon * 1e7)",
    "float32": "round(lat::FLOAT::DOUBLE * 1e7), round(lon::FLOAT::DOUBLE * 1e7)",
}
_ACCURACY = "try_cast(accuracy AS FLOAT)"


class CandidateSearch:
    """A search among the imports in `folders`, which are numbered from 0, the oldest first.

    The `arriving` ones have all their rows in their first file, and none set aside yet.
    """

    def __init__(self, work: duck.Duck, folders: list[Path], arriving: list[Path]) -> None:
        self._work, self._file_count = work, len(arriving)
        self._numbers = {folder: number for number, folder in enumerate(folders)}
        self._stored = sorted(set(folders) - set(arriving), key=self._numbers.__getitem__)
        self._arriving = self._numbered_rows(arriving, ROWS_FILE)
        first, last, self._has_untimed, self._has_ids = work.execute(
            f"""SELECT epoch_us(min(time)), epoch_us(max(time)), count(time) < count(*),
                count(checkin_id) > 0
            FROM {duck.parquet([folder / ROWS_FILE for folder in arriving])}"""
        ).fetchall()[0]
        self._is_in_period = (
            f"time BETWEEN make_timestamptz({first or 0}) AND make_timestamptz({last or 0})"
        )
        self._signatures = [f"hash(key, {_ACCURACY}, time)"]
        if self._has_untimed:
            self._is_in_period = f"({self._is_in_period} OR time IS NULL)"
            self._signatures = [
                f"if(time IS NULL, hash(key, {_ACCURACY}, {spot}), {self._signatures[0]})"
                for spot in _SPOTS.values()
            ]

    def within_files(self) -> str | None:
        """SQL for the arriving rows with a check-in id that may repeat a row of their own file."""
        if not self._has_ids:
            return None
        with_ids = f"(FROM {self._arriving} WHERE checkin_id IS NOT NULL)"
        twice = [
            f"SELECT {signature} FROM {with_ids} GROUP BY import, {signature} HAVING count(*) > 1"
            for signature in self._signatures
        ]
        if not self._fill("seen_twice", twice):
            return None
        return _with_match_keys(f"(FROM {with_ids} WHERE {self._is_listed_in('seen_twice')})")

    def across_files(self) -> bool:
        """Fill the table `candidates` with the rows that may equal one of another import.

        False if there are none. A row is `counted` unless it was set aside earlier.
        """
        shared = []
        if self._file_count > 1:
            shared = [
                f"""SELECT {signature} FROM {self._arriving} GROUP BY ALL
                HAVING min(import) < max(import)"""
                for signature in self._signatures
            ]
        has_stored = self._select_stored()
        if has_stored:
            shared += [f"SELECT {signature} FROM stored_rows" for signature in self._signatures]
        if not shared or not self._fill("shared", shared):
            return False
        arriving = f"""SELECT *, true AS counted FROM {self._arriving}
            WHERE {self._is_listed_in("shared")}"""
        rows = duck.union(["FROM stored_rows"] * has_stored + [arriving])
        self._work.execute(f"CREATE OR REPLACE TEMP TABLE candidates AS {_with_match_keys(rows)}")
        return True

    def _select_stored(self) -> bool:
        """Fill `stored_rows` with the stored rows that share a signature with an arriving one."""
        is_similar = " OR ".join(
            f"{signature} IN (SELECT {signature} FROM {self._arriving})"
            for signature in self._signatures
        )
        is_similar = f"{self._is_in_period} AND ({is_similar})"
        selects = []
        if folders := self._stored_that_may_match(is_similar):
            selects = [f"SELECT *, true AS counted FROM {self._numbered_rows(folders, ROWS_FILE)}"]
        # Whether a file without times has grown is judged by its duplicates too.
        if self._has_untimed and (
            folders := [f for f in self._stored if open_part(f / KNOWN_FILE).footer.num_rows]
        ):
            known = self._numbered_rows(folders, KNOWN_FILE)
            selects.append(f"SELECT *, false AS counted FROM {known} WHERE time IS NULL")
        if not selects:
            return False
        return self._fill("stored_rows", [f"FROM {duck.union(selects)} WHERE {is_similar}"])

    def _stored_that_may_match(self, is_similar: str) -> list[Path]:
        """The stored imports, without those that a compacted file shows to have no similar row."""
        parts = [part for part, _ in parts_for([folder / ROWS_FILE for folder in self._stored])]
        names = {
            part.imports[0] for part in parts if not part.is_compacted and part.footer.num_rows
        }
        if compacted := [part for part in parts if part.is_compacted]:
            found = self._work.execute(
                f"""SELECT DISTINCT file_index, {IMPORT_NUMBER}
                FROM {duck.parquet([part.path for part in compacted])} WHERE {is_similar}"""
            ).fetchall()
            names |= {compacted[file].imports[number] for file, number in found}
        return [folder for folder in self._stored if folder.name in names]

    def _numbered_rows(self, folders: list[Path], name: str) -> str:
        """SQL for one file of each of these imports, with each row's `import` and `row`."""
        number = f"{[self._numbers[folder] for folder in folders]}[file_index::BIGINT + 1]"
        return f"""(
            SELECT {number} AS import, import::BIGINT << {ROW_BITS} | file_row_number AS row,
                key, time, lat, lon, accuracy, user_id, checkin_id
            FROM {duck.parquet([folder / name for folder in folders])}
        )"""

    def _fill(self, table: str, selects: list[str]) -> bool:
        """Make a scratch table of these queries' rows, and say whether it has any."""
        statement = f"CREATE OR REPLACE TEMP TABLE {table} AS FROM {duck.union(selects)}"
        return duck.count(self._work, statement) > 0

    def _is_listed_in(self, table: str) -> str:
        return " OR ".join(f"{signature} IN (FROM {table})" for signature in self._signatures)


def _with_match_keys(rows: str) -> str:
    """SQL for the rows with their canonical `id`, and the hashes by which they are paired.

    `visit` covers the venue and the time, and `details` the user and the accuracy. `exact` and
    `float32` add the position to the details, and `loose` does so only where there is no time.
    Rows are compared by `visit` and another hash together: one alone would collide at scale.
    """
    # The user 0 is a person in some files and everybody in others, so it counts as no user here.
    return f"""(
        SELECT * EXCLUDE (key, time, accuracy, user_id, checkin_id, person),
            time IS NOT NULL AS is_timed, hash(key, time) AS visit,
            hash(nullif(person, '0'), {_ACCURACY}) AS details,
            hash(details, {_SPOTS["exact"]}) AS exact,
            hash(details, {_SPOTS["float32"]}) AS float32,
            if(is_timed, details, float32) AS loose
        FROM (
            SELECT *, {ids.canonical("user_id")} AS person, {ids.canonical("checkin_id")} AS id
            FROM {rows}
        )
    )"""
