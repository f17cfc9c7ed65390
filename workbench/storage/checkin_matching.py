"""Finding the rows of a check-in file that the workspace has already.

Two rows are the same check-in if they agree on venue, time, position, accuracy and user, and do
not have different check-in ids. Each stored row accounts for one arriving row, so three copies
against two stored ones leave one that is new.

Without a time or an id, equal rows may well be different visits: a Wi-Fi fix repeats exactly.
They match only where one file holds all such rows of the other, as a file that has grown does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workbench.files import duck
from workbench.storage.checkin_candidates import ROW_BITS, CandidateSearch
from workbench.storage.checkin_parts import KNOWN_FILE
from workbench.storage.imports import ROWS_FILE

_KEYS = ("exact", "float32", "loose")
"""The candidates' hashes, by each of which rows are paired in turn."""
# Rows with the same check-in id, or with none, are paired first. Then those where one has none.
# Each rule says what copies are numbered within, and what two rows need to become a pair.
_ID_RULES = (
    ("id", "new.id IS NOT DISTINCT FROM old.id"),
    ("id IS NULL", "(new.id IS NULL) <> (old.id IS NULL)"),
)
_IS_SAME_POSITION = " AND ".join(
    f"abs(new.{axis} - old.{axis}) <= abs(new.{axis}) / (1 << 23) + 1.5e-7"
    for axis in ("lat", "lon")
)


@dataclass(frozen=True)
class Matches:
    """The duplicates in one import, and counts of the cases that the user should hear of."""

    positions: str
    """SQL for the `position` of each duplicate in the import's file, counted from 0."""
    duplicates: int = 0
    repeated: int = 0
    """Duplicates: an earlier row of the same file has their check-in id and their values."""
    in_grown_file: int = 0
    """Duplicates without a time: their file holds an earlier file, or is part of one."""
    undecided: int = 0
    """Kept as new, although they equal a stored row: nothing says whether they are the same."""

    def notes(self) -> list[str]:
        sentences = {
            "{:,} rows repeat an earlier row and its checkin_id, and count once.": self.repeated,
            "{:,} rows without a time were taken as already there, because this file holds all "
            "such rows of an earlier one, or the reverse.": self.in_grown_file,
            "Warning: {:,} rows without a time equal stored check-ins, and it cannot be told "
            "whether they are the same visits. They were added. If the files overlap, take this "
            "import back and export a time or a checkin_id too.": self.undecided,
        }
        return [sentence.format(count) for sentence, count in sentences.items() if count]


def find_duplicates(
    work: duck.Duck, folders: list[Path], arriving: list[Path]
) -> dict[Path, Matches]:
    """Match each arriving import with itself and with those before it in `folders`.

    The steps share scratch tables in `work`: the `candidates` of all imports, one import's `new`
    rows and the `old` ones that they may match, their `pairs`, and the `duplicates`.
    """
    if not arriving:
        return {}
    search = CandidateSearch(work, folders, arriving)
    repeated = _find_repeats(work, search.within_files())
    with_candidates = set()
    if search.across_files():
        found = work.execute("SELECT DISTINCT import FROM candidates").fetchall()
        with_candidates = {number for (number,) in found}
    untimed_rows = cache(lambda number: _count_untimed(work, folders[number]))

    matches = {}
    for folder in arriving:
        number = folders.index(folder)
        positions = f"""(SELECT row - {number << ROW_BITS} AS position FROM duplicates
            WHERE {_is_of_import(number)})"""
        repeats = repeated.get(number, 0)
        certain = in_grown_file = uncertain = 0
        if number in with_candidates and (most := _select_new_and_old(work, number)):
            paired = _pair_candidates(work, most)
            certain = duck.count(
                work, "INSERT INTO duplicates (row) SELECT row FROM pairs WHERE is_certain"
            )
            if uncertain := paired - certain:
                in_grown_file = _accept_grown_files(work, number, untimed_rows)
        duplicates = repeats + certain + in_grown_file
        matches[folder] = Matches(
            positions, duplicates, repeats, in_grown_file, uncertain - in_grown_file
        )
    return matches


def _is_of_import(number: int) -> str:
    return f"row >= {number << ROW_BITS} AND row < {number + 1 << ROW_BITS}"


def _find_repeats(work: duck.Duck, candidates: str | None) -> dict[int, int]:
    """Start `duplicates` with the rows that repeat the id and values of another in their file.

    The result counts them for each import.
    """
    work.execute("CREATE OR REPLACE TEMP TABLE duplicates (row BIGINT)")
    if candidates is None:
        return {}
    work.execute(
        f"""INSERT INTO duplicates (row) SELECT row FROM {candidates} WHERE id IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY import, id, visit, exact ORDER BY row) > 1
            OR row_number() OVER (PARTITION BY import, id, visit, float32 ORDER BY row) > 1"""
    )
    counts = work.execute(f"SELECT row >> {ROW_BITS}, count(*) FROM duplicates GROUP BY ALL")
    return dict(counts.fetchall())


def _select_new_and_old(work: duck.Duck, number: int) -> int:
    """Fill `new` and `old` for one import, and return how many pairs they can make at most."""

    def fill(table: str, where: str, others: str) -> int:
        return duck.count(
            work,
            f"""CREATE OR REPLACE TEMP TABLE {table} AS
            FROM (FROM candidates WHERE {where})
            SEMI JOIN {others} USING (visit, details) ANTI JOIN duplicates USING (row)""",
        )

    is_earlier = f"import < {number} AND counted"
    new = fill("new", f"import = {number}", f"(FROM candidates WHERE {is_earlier})")
    return new and min(new, fill("old", is_earlier, "new"))


def _pair_candidates(work: duck.Duck, most: int) -> int:
    """Fill `pairs` with the rows of `new` that have a partner in `old`, and count them."""
    work.execute(
        "CREATE OR REPLACE TEMP TABLE pairs (row BIGINT, old_row BIGINT, is_certain BOOLEAN)"
    )
    paired = 0
    for id_group, ids_agree in _ID_RULES:
        for key in _KEYS:
            if paired == most:
                return paired
            copy = f"row_number() OVER (PARTITION BY visit, {key}, {id_group} ORDER BY lat, lon)"
            paired += duck.count(
                work,
                f"""INSERT INTO pairs (row, old_row, is_certain)
                SELECT new.row, old.row, new.is_timed OR coalesce(new.id = old.id, false)
                FROM (SELECT *, {copy} AS copy FROM new ANTI JOIN pairs USING (row)) AS new
                JOIN (
                    SELECT *, {copy} AS copy FROM old ANTI JOIN pairs ON old.row = old_row
                ) AS old USING (visit, {key}, copy)
                WHERE {ids_agree} AND {_IS_SAME_POSITION}""",
            )
    return paired


def _count_untimed(work: duck.Duck, folder: Path) -> int:
    files = duck.parquet([folder / ROWS_FILE, folder / KNOWN_FILE])
    return duck.count(work, f"SELECT count(*) FROM {files} WHERE time IS NULL")


def _accept_grown_files(work: duck.Duck, number: int, untimed_rows: Callable[[int], int]) -> int:
    """Count uncertain pairs as duplicates where one file holds all the other's untimed rows."""
    new_candidates = duck.count(work, "SELECT count(*) FROM new WHERE NOT is_timed")
    earlier = work.execute(
        f"""SELECT import, count(*) FROM candidates WHERE import < {number} AND NOT is_timed
        GROUP BY import ORDER BY import"""
    ).fetchall()
    accepted = 0
    for other, old_candidates in earlier:
        smaller_size = min(untimed_rows(number), untimed_rows(other))
        if min(new_candidates, old_candidates) < smaller_size:
            continue
        for key in ("exact", "float32"):
            copies = f"SELECT visit, {key}, count(*) AS copies"
            work.execute(
                f"""CREATE OR REPLACE TEMP TABLE in_both AS
                SELECT visit, {key}, least(here.copies, there.copies) AS copies
                FROM ({copies} FROM new GROUP BY ALL) AS here JOIN (
                    {copies} FROM candidates WHERE import = {other} AND NOT is_timed GROUP BY ALL
                ) AS there USING (visit, {key})"""
            )
            if duck.count(work, "SELECT coalesce(sum(copies), 0) FROM in_both") == smaller_size:
                accepted += duck.count(
                    work,
                    f"""INSERT INTO duplicates (row)
                    SELECT row FROM new SEMI JOIN in_both USING (visit, {key})
                        SEMI JOIN pairs USING (row) ANTI JOIN duplicates USING (row)""",
                )
                break
    return accepted
