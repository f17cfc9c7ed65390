"""SQL that reads times as instants, and refuses to guess where a spelling is ambiguous."""

import re

import duckdb

from workbench.files import duck
from workbench.files.reading import time_zones
from workbench.files.reading.cells import Raw
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import option

_YEAR_FIRST = r"^\d{4}[-/]\d\d?[-/]\d"
_YEAR_LAST = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d\d"
_HAS_ZONE = r":\d\d(\.\d+)? ?([AaPp][Mm] ?)?(Z|UTC|GMT|[-+]\d\d|[A-Z]\w+/)|T\d{6}Z"
_ISO_LOCAL = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?"
_ISO_ZONED = rf"{_ISO_LOCAL}(Z|[-+]\d\d(:?\d\d)?)"
# The clock, the abbreviation, and the year that may follow it: `Tue Jul 01 12:00:00 EDT 2025`.
_ABBREVIATION = r"(\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?\(?([A-Za-z]{2,5})\)?( \d{4})?$"
_LOCAL_CLOCKS = [" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_CLOCKS = ["", *_LOCAL_CLOCKS, *(f"{clock} %z" for clock in _LOCAL_CLOCKS)]
_CLEAR_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y"]
_CLEAR_FORMATS = [
    "%a %b %d %H:%M:%S %z %Y",
    "%a %d %b %Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %Y",
    "%a %d %b %Y %H:%M:%S",
    *(f"%Y-%m-%dT{clock.strip()} %z" for clock in _LOCAL_CLOCKS[:3]),
    "%Y%m%dT%H%M%S%Z",
    "%Y%m%dT%H%M%S",
    *(date + clock for date in _CLEAR_DATES for clock in _CLOCKS),
]


def set_default_zone(work: duck.Duck, zone: str | None) -> None:
    """Have a database read the times that name no zone in this one, or else in UTC."""
    try:
        work.execute(f"SET TimeZone = {duck.text(zone or 'UTC')}")
    except duckdb.Error as error:
        raise UnreadableError(
            f"there is no time zone {zone!r}. Use a name such as Europe/Helsinki."
        ) from error


def is_plausible(time: str) -> str:
    """SQL for whether a time was read, and can be the time of a check-in."""
    return f"coalesce({time} BETWEEN '1900-01-01' AND '2200-01-01', false)"


def instant(raw: Raw, options: ReadOptions, notes: list[str]) -> str:
    """SQL for each row's time, NULL where it has none or it cannot be read."""
    if raw.types.get("time") == "TIMESTAMP" and not options.timezone:
        return "make_timestamptz(epoch_us(raw.time))"  # much faster than a cast by the calendar
    if raw.types.get("time", "").startswith("TIMESTAMP"):
        return "raw.time::TIMESTAMPTZ"
    if not raw.types.keys() & {"time", "date"}:
        return "NULL::TIMESTAMPTZ"

    cell = _as_text(raw)
    if options.time_format:
        return _by_users_format(raw, cell, options.time_format, options.timezone)
    if quick := _in_one_spelling(raw, cell, options, notes):
        return quick
    cell = _with_offsets(raw, cell, options.timezone)
    if not options.timezone:
        _check_zones(raw, cell, notes)
    year_last = _by_format(cell, _numeric_formats(raw, cell, options))
    number = f"try_cast(replace({cell}, ',', '.') AS DECIMAL(38, 6))"
    return f"""coalesce(
        CASE WHEN regexp_matches({cell}, '{_YEAR_FIRST}') THEN try_cast({cell} AS TIMESTAMPTZ) END,
        {_from_number(cell, number)},
        if(regexp_matches({cell}, '{_YEAR_LAST}'), {year_last}, {_by_format(cell, _CLEAR_FORMATS)})
    )"""


def _in_one_spelling(raw: Raw, cell: str, options: ReadOptions, notes: list[str]) -> str | None:
    """SQL for the times if all have one of the usual spellings, which need no further checks."""

    def all_match(pattern: str) -> bool:
        return raw.has_no_row(f"NOT regexp_full_match({cell}, '{pattern}')")

    if raw.types.get("time") in ("INTEGER", "BIGINT") and "date" not in raw.types:
        return _from_number(cell, "raw.time::BIGINT")
    if all_match(_ISO_ZONED):
        return f"try_cast({cell} AS TIMESTAMPTZ)"
    if all_match(_ISO_LOCAL):
        if not options.timezone:
            notes.append(_read_as_utc())
        return f"try_cast({cell} AS TIMESTAMPTZ)"
    return _from_number(cell, f"{cell}::BIGINT") if all_match(r"\d{1,18}") else None


def _as_text(raw: Raw) -> str:
    """The time as text, joined to its date if the two are in columns of their own."""
    time, date = raw.text("time"), raw.text("date")
    if "date" not in raw.types:
        return time
    day = f"regexp_replace({date}, ' 00:00:00$', '')"
    is_clock = rf"regexp_matches({time}, '^\d\d?:')"
    return f"if({is_clock}, {day} || ' ' || {time}, coalesce({time}, {date}))"


def _with_offsets(raw: Raw, cell: str, zone: str | None) -> str:
    """SQL for the time with its zone's abbreviation, if it has one, replaced by an offset."""
    word = f"upper(regexp_extract({cell}, '{_ABBREVIATION}', 2))"
    found = (
        raw.cells.filter(f"regexp_matches({cell}, '[A-Za-z]{{2}}')")
        .select(f"row, {word} AS word, {cell} AS example")
        .filter("word NOT IN ('', 'AM', 'PM')")
        .aggregate("word, min(row) AS first_row, arg_min(example, row)", "word")
        .order("first_row")
        .fetchall()
    )
    cases = []
    for abbreviation, row, example in found:
        offset = time_zones.offset_of(abbreviation, zone)
        if offset is None:
            raise UnreadableError(
                f"the time in row {row} ({example}) has the zone {abbreviation}, which "
                f"{_advice_on(abbreviation)}"
            )
        replacement = rf"\1{' ' if offset else ''}{offset}\3"
        cases.append(
            f"WHEN '{abbreviation}' THEN regexp_replace({cell}, '{_ABBREVIATION}', '{replacement}')"
        )
    return f"CASE {word} {' '.join(cases)} ELSE {cell} END" if cases else cell


def _advice_on(abbreviation: str) -> str:
    """The end of the message about an abbreviation that cannot be read."""
    if zone := time_zones.EXAMPLE_ZONES.get(abbreviation):
        return (
            f"is ambiguous. Name the zone that is meant, for example with "
            f"{option('timezone', zone)}, or write the times with offsets such as +01:00."
        )
    return (
        "is unknown. Write the times with offsets such as +01:00, or give their zone with "
        f"{option('timezone')} and their pattern, with the letters {abbreviation} in it, with "
        f"{option('time_format')}."
    )


def _by_users_format(raw: Raw, cell: str, pattern: str, zone: str | None) -> str:
    """SQL that reads times by the user's pattern."""
    if "%Z" not in pattern:
        return f"try_strptime({cell}, {duck.text(pattern)})::TIMESTAMPTZ"
    with_offset = _with_offsets(raw, cell, zone)
    patterns = [re.sub(r" ?\(?%Z\)?", ending, pattern) for ending in (" %z", "")]
    tries = (f"try_strptime({with_offset}, {duck.text(p)})::TIMESTAMPTZ" for p in patterns)
    # What is left for DuckDB to look up are whole names, such as Europe/Helsinki.
    by_name = f"try_strptime({cell}, {duck.text(pattern)})"
    is_name = f"regexp_matches({cell}, '[A-Za-z]/[A-Za-z]|UTC|GMT|\\dZ')"
    return f"coalesce({', '.join(tries)}, CASE WHEN {is_name} THEN {by_name} END)"


def _by_format(cell: str, formats: list[str]) -> str:
    """SQL that reads a time by the first of the formats that fits it."""
    # In one list with formats that have an offset, those without would be read as UTC.
    zoned = [pattern for pattern in formats if "%z" in pattern.lower()]
    local = [pattern for pattern in formats if pattern not in zoned]
    tries = [
        f"try_strptime(replace({cell}, ',', ''), [{', '.join(map(duck.text, group))}])::TIMESTAMPTZ"
        for group in (zoned, local)
        if group
    ]
    return f"coalesce({', '.join([*tries, 'NULL'])})"


def _from_number(cell: str, number: str) -> str:
    """SQL that reads an epoch, or a date such as 20250403, given the cell as a `number` too.

    The units are told apart by size: since 1973, each has had its own number of digits.
    """
    return f"""CASE
        WHEN {number} >= 9e18 THEN NULL
        WHEN {number} >= 1e17 THEN make_timestamptz({number}::BIGINT // 1000)
        WHEN {number} >= 1e14 THEN make_timestamptz({number}::BIGINT)
        WHEN {number} >= 1e13 THEN try_strptime({cell}, '%Y%m%d%H%M%S')::TIMESTAMPTZ
        WHEN {number} >= 1e11 THEN make_timestamptz(({number} * 1000)::BIGINT)
        WHEN {number} >= 1e8 THEN make_timestamptz(({number} * 1000000)::BIGINT)
        WHEN {number} >= 1e7 THEN try_strptime({cell}, '%Y%m%d')::TIMESTAMPTZ
    END"""


def _check_zones(raw: Raw, cell: str, notes: list[str]) -> None:
    """Refuse a mix of times with and without a zone, and say so if none has one."""
    zoned = f"regexp_matches({cell}, '{_HAS_ZONE}')"
    local = raw.first(cell, f"contains({cell}, ':') AND NOT {zoned}")
    if local and (other := raw.first(cell, zoned)):
        raise UnreadableError(
            f"the time in row {other[0]} has a zone ({other[1]}) and the one in row {local[0]} has "
            f"none ({local[1]}). Name the zone of those without, for example with "
            f"{option('timezone', 'Europe/Helsinki')}."
        )
    if local:
        notes.append(_read_as_utc())


def _read_as_utc() -> str:
    return f"Times have no zone and were read as UTC; {option('timezone')} names another."


def _numeric_formats(raw: Raw, cell: str, options: ReadOptions) -> list[str]:
    """Formats for dates such as 03/04/2025, in the order that the user or a day past 12 gives."""
    example = raw.first(cell, f"regexp_matches({cell}, '{_YEAR_LAST}')")
    if not example:
        return []
    order = options.date_order
    if order is None:
        parts = (f"try_cast(regexp_extract({cell}, '{_YEAR_LAST}', {n}) AS INT)" for n in (1, 2))
        day_first, month_first = raw.aggregate(", ".join(f"max({part}) > 12" for part in parts))
        if day_first == month_first:
            raise UnreadableError(
                f"its dates could have the day or the month first (row {example[0]}: "
                f"{example[1]}). Say which with {option('date_order', 'dmy')} or "
                f"{option('date_order', 'mdy')}."
            )
        order = "dmy" if day_first else "mdy"
    first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
    # Not 25-01-13, which may as well have its year first.
    dates = [sign.join([first, second, "%y"]) for sign in "/."]
    dates += [sign.join([first, second, "%Y"]) for sign in "/.-"]
    return [date + clock for date in dates for clock in _CLOCKS]
