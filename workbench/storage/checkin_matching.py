"""Finding the rows of a check-in file that the workspace has already.

Two rows are the same check-in if they agree on venue, time, position, accuracy and user, and do
not have different check-in ids. Each stored row accounts for one arriving row, so three copies
against two stored ones leave one that is new.

Without a time or an id, equal rows may well be different visits: a Wi-Fi fix repeats exactly.
They match only where one file holds all such rows of the other, as a file that has grown does.
"""

from dataclasses import dataclass
from pathlib import Path

from workbench.files import duck
from workbench.storage import ids
from workbench.storage.checkin_parts import CHECKIN_COLUMNS

# Another export may have rounded the same position to seven decimals, or to a 32-bit float. No one
# key survives both, so rows are paired by each in turn. `loose` pairs what is left by its time.
_KEYS = ("exact", "float32", "loose")
_VISIT = "hash(venue_id, time)"
_EXACT_SPOT = "hash(venue_id, round(lat, 7), round(lon, 7))"
_FLOAT32_SPOT = "hash(venue_id, round(lat::FLOAT::DOUBLE, 7), round(lon::FLOAT::DOUBLE, 7))"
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
class StoredImport:
    """The files of an earlier import."""

    added: Path
    """The rows that were new, and count."""
    known: Path
    """The rows that were set aside as duplicates."""


@dataclass(frozen=True)
class Matches:
    """The duplicates among arriving rows, and counts of the cases that the user should hear of."""

    duplicates: duck.Relation
    """The `row` of each."""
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


def find_duplicates(work: duck.Duck, rows: duck.Relation, earlier: list[StoredImport]) -> Matches:
    """Match arriving rows, which have a `row` and the check-in columns, with the earlier imports.

    The steps share four scratch tables in `work`: the `new` and the `old` rows that may match,
    their `pairs`, and the `duplicates`.
    """
    arriving = duck.subquery(rows)
    repeated = _count(work, f"CREATE OR REPLACE TABLE duplicates AS {_repeats(work, arriving)}")
    duplicates = work.table("duplicates")
    if not earlier or not _select_candidates(work, arriving, earlier):
        return Matches(duplicates, repeated)
    _pair_candidates(work)
    work.execute("INSERT INTO duplicates (row) SELECT row FROM pairs WHERE is_certain")
    uncertain = _count(work, "SELECT count(*) FROM pairs WHERE NOT is_certain")
    in_grown_file = _accept_grown_files(work, arriving, earlier) if uncertain else 0
    return Matches(duplicates, repeated, in_grown_file, uncertain - in_grown_file)


def _count(work: duck.Duck, statement: str) -> int:
    """Run a statement that gives a count, or that changes rows and says how many."""
    return int(work.execute(statement).fetchall()[0][0])


def _with_keys(rows: str) -> str:
    """SQL for the rows with their canonical `id`, and with each of `_KEYS`.

    Rows are compared by `visit` and a key together: one 64-bit hash would collide at scale.
    """
    # The user 0 is a person in some files and everybody in others, so it counts as no user here.
    user = f"nullif({ids.canonical('user_id')}, '0')"
    return f"""(
        SELECT * EXCLUDE (details), hash(details, {_EXACT_SPOT}) AS exact,
            hash(details, {_FLOAT32_SPOT}) AS float32, if(is_timed, details, float32) AS loose
        FROM (
            SELECT row, venue_id, lat, lon, {ids.canonical("checkin_id")} AS id,
                time IS NOT NULL AS is_timed, {_VISIT} AS visit,
                hash({user}, try_cast(accuracy AS FLOAT)) AS details
            FROM {rows}
        )
    )"""


def _repeats(work: duck.Duck, arriving: str) -> str:
    """SQL for the rows that repeat both the check-in id and the values of an earlier row."""
    # Few rows with ids share their venue and their time, and those are quick to find.
    with_ids = f"(FROM {arriving} WHERE checkin_id IS NOT NULL)"
    twice = f"SELECT {_VISIT} FROM {with_ids} GROUP BY ALL HAVING count(*) > 1"
    if not _count(work, f"CREATE OR REPLACE TABLE seen_twice AS {twice}"):
        return f"SELECT row FROM {arriving} LIMIT 0"
    suspects = f"(FROM {with_ids} WHERE {_VISIT} IN (FROM seen_twice))"
    return f"""SELECT row FROM {_with_keys(suspects)} WHERE id IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY id, visit, exact ORDER BY row) > 1
            OR row_number() OVER (PARTITION BY id, visit, float32 ORDER BY row) > 1"""


def _select_candidates(work: duck.Duck, arriving: str, earlier: list[StoredImport]) -> bool:
    """Fill `old` and `new` with the stored and arriving rows that may match. False if none do."""
    stored = _similar_rows(work, duck.parquet([files.added for files in earlier]), arriving)
    numbered = f"SELECT row_number() OVER () AS row, {', '.join(CHECKIN_COLUMNS)} FROM {stored}"
    if not _count(work, f"CREATE OR REPLACE TABLE similar_stored AS {numbered}"):
        return False
    unrepeated = f"(FROM {arriving} ANTI JOIN duplicates USING (row))"
    similar_arriving = _similar_rows(work, unrepeated, "similar_stored")
    work.execute(f"CREATE OR REPLACE TABLE old AS FROM {_with_keys('similar_stored')}")
    work.execute(f"CREATE OR REPLACE TABLE new AS FROM {_with_keys(similar_arriving)}")
    return True


def _similar_rows(work: duck.Duck, rows: str, others: str) -> str:
    """SQL for the rows that share with one of `others` a venue and a time, or else a position."""
    first, last, has_untimed = work.sql(
        f"SELECT epoch_us(min(time)), epoch_us(max(time)), bool_or(time IS NULL) FROM {others}"
    ).fetchall()[0]
    # The range lets DuckDB skip the files of other days unread.
    timed = f"""FROM {rows}
        WHERE time BETWEEN make_timestamptz({first or 0}) AND make_timestamptz({last or 0})
            AND {_VISIT} IN (SELECT {_VISIT} FROM {others})"""
    shares_a_spot = " OR ".join(
        f"{spot} IN (SELECT {spot} FROM {others} WHERE time IS NULL)"
        for spot in (_EXACT_SPOT, _FLOAT32_SPOT)
    )
    untimed = f"FROM {rows} WHERE time IS NULL AND ({shares_a_spot})"
    if not has_untimed:
        return f"({timed})"
    return f"({untimed})" if first is None else f"({timed} UNION ALL {untimed})"


def _pair_candidates(work: duck.Duck) -> None:
    """Fill `pairs` with the rows of `new` that have a partner in `old`, the closest match first."""
    work.execute("CREATE OR REPLACE TABLE pairs (row BIGINT, old_row BIGINT, is_certain BOOLEAN)")
    most = min(_count(work, f"SELECT count(*) FROM {table}") for table in ("new", "old"))
    paired = 0
    for id_group, ids_agree in _ID_RULES:
        for key in _KEYS:
            if paired == most:
                return
            copy = f"row_number() OVER (PARTITION BY visit, {key}, {id_group} ORDER BY lat, lon)"
            paired += _count(
                work,
                f"""INSERT INTO pairs (row, old_row, is_certain)
                SELECT new.row, old.row, new.is_timed OR coalesce(new.id = old.id, false)
                FROM (SELECT *, {copy} AS copy FROM new ANTI JOIN pairs USING (row)) AS new
                JOIN (
                    SELECT *, {copy} AS copy FROM old ANTI JOIN pairs ON old.row = old_row
                ) AS old USING (visit, {key}, copy)
                WHERE {ids_agree} AND {_IS_SAME_POSITION}""",
            )


def _accept_grown_files(work: duck.Duck, arriving: str, earlier: list[StoredImport]) -> int:
    """Count uncertain pairs as duplicates where one file holds all the other's untimed rows."""
    arriving_size = _count(work, f"SELECT count(*) FROM {arriving} WHERE time IS NULL")
    accepted = 0
    for files in earlier:
        stored = duck.parquet([files.added, files.known])
        untimed = f"(SELECT 0 AS row, * FROM {stored} WHERE time IS NULL)"
        smaller_size = min(arriving_size, _count(work, f"SELECT count(*) FROM {untimed}"))
        for key in ("exact", "float32") if smaller_size else ():
            copies = f"SELECT visit, {key}, count(*) AS copies"
            work.execute(
                f"""CREATE OR REPLACE TABLE in_both AS
                SELECT visit, {key}, least(here.copies, there.copies) AS copies
                FROM ({copies} FROM new GROUP BY ALL) AS here
                JOIN ({copies} FROM {_with_keys(untimed)} GROUP BY ALL) AS there
                    USING (visit, {key})"""
            )
            if _count(work, "SELECT coalesce(sum(copies), 0) FROM in_both") == smaller_size:
                accepted += _count(
                    work,
                    f"""INSERT INTO duplicates (row)
                    SELECT row FROM new SEMI JOIN in_both USING (visit, {key})
                        SEMI JOIN pairs USING (row) ANTI JOIN duplicates USING (row)""",
                )
                break
    return accepted
