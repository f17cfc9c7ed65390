"""SQL that tells when two user ids or check-in ids are the same, and when a cell is no id at all.

Ids are stored as their files spelled them and compared in a canonical spelling, so these rules
also hold for what earlier releases stored.
"""

from functools import cache
from hashlib import sha256

from workbench.files import duck
from workbench.files.reading.cells import SPACES

SHARED_PREFIX = " shared:"
"""Marks a stored user id that its file used for many people. No real id starts with a space."""

_NULL_WORDS = (
    "null", "(null)", "<null>", "[null]", "\\n", "nil", "none", "undefined", "missing", "unknown",
    "na", "<na>", "n/a", "#n/a", "nan", "nat", "-", "--", "?", ".",
)  # fmt: skip
_PLACEHOLDERS = (
    "anonymous", "anon", "guest", "deleted", "[deleted]", "redacted", "[redacted]", "(not set)",
    "-1",
)  # fmt: skip
_CASELESS = r"[0-9A-F]{16,}|[^@ ]+@[^@ ]+\.[A-Za-z]+"  # a long hexadecimal number, or an email


def canonical(column: str) -> str:
    """SQL for the one spelling of an id. It is NULL for a word such as `NULL` or `anonymous`.

    `7.0` becomes `7`. UUIDs, long hexadecimal numbers and email addresses go into lower case, and
    a UUID gets its hyphens and loses its braces. Other ids keep their case and leading zeros.
    """
    words = ", ".join(map(duck.text, _NULL_WORDS + _PLACEHOLDERS))
    bare = f"if(starts_with({column}, 'urn:uuid:'), {column}[10:], {column})"
    # This can run on millions of ids, so a cheap test comes before each slow one.
    other = rf"""CASE
        WHEN strlen({column}) <= 16 AND lower({column}) IN ({words}) THEN NULL
        WHEN ends_with({column}, '0') AND (contains({column}, '.') OR contains({column}, ','))
            AND regexp_full_match({column}, '-?\d+(\.0+|,00?)')
            THEN nullif(regexp_extract({column}, '-?\d+'), '-1')
        WHEN (strlen({column}) >= 16 OR contains({column}, '@'))
            AND regexp_full_match({column}, '{_CASELESS}') THEN lower({column})
        WHEN {is_shared(column)} THEN {column}[{len(SHARED_PREFIX) + 1}:]
        ELSE {column}
    END"""
    uuid = f"CASE WHEN strlen({column}) >= 32 THEN try_cast({bare} AS UUID)::VARCHAR END"
    return f"""CASE
        WHEN {_is_short_and_plain(column)} THEN {column}
        WHEN NOT {_is_zero_uuid(column)} THEN coalesce({uuid}, {other})
    END"""


def _is_short_and_plain(column: str) -> str:
    """A quick test that no rule applies, as to most ids that are numbers."""
    signs = " OR ".join(f"contains({column}, '{sign}')" for sign in ".,@")
    return f"({column} >= '0' AND {column} < ':' AND strlen({column}) < 16 AND NOT ({signs}))"


def _is_zero_uuid(column: str) -> str:
    """Phones report this id if their owner refuses to be tracked."""
    return f"(contains({column}, '0000000') AND regexp_full_match({column}, '[{{]?[0-]{{16,}}}}?'))"


def is_shared(column: str) -> str:
    """SQL for whether a stored user id was found to stand for many people."""
    return f"starts_with({column}, '{SHARED_PREFIX}')"


def person(column: str) -> str:
    """SQL that is equal for one person's user ids, and NULL where the id names nobody."""
    return f"if({is_shared(column)}, NULL, {canonical(column)})"


def person_number(column: str) -> str:
    """SQL for a positive number for each person, and 0 where the id names nobody."""
    # A test for NULL would work the spelling out twice.
    return f"(xor(hash({person(column)}), hash(NULL)) >> 1)::BIGINT"


@cache
def person_column() -> str:
    """The name of the stored column that holds `person_number`.

    The name changes with these rules and with DuckDB's hash function, so that numbers which were
    made in different ways are never compared.
    """
    with duck.cursor() as cursor:
        hashes = cursor.sql("SELECT hash('7'), hash(repeat('user-', 9))").fetchall()
    return "person_" + sha256(f"{person_number('id')} {hashes}".encode()).hexdigest()[:8]


def canonical_id(spelling: str) -> str | None:
    """`canonical` for an id that somebody typed or pasted.

    >>> [canonical_id(spelling) for spelling in ["7.0", " 007", "NULL", "aB3x", "Ann@Example.org"]]
    ['7', '007', None, 'aB3x', 'ann@example.org']
    """
    with duck.cursor() as cursor:
        query = f"SELECT {canonical('id')} FROM (SELECT nullif(?::VARCHAR, '') AS id)"
        found: str | None = cursor.execute(query, [spelling.strip(SPACES)]).fetchall()[0][0]
    return found
