"""SQL that reads times as instants, and refuses to guess where a spelling is ambiguous."""

import duckdb

from workbench.data import duck
from workbench.data.reading.cells import Raw
from workbench.data.reading.options import ReadOptions
from workbench.data.reading.table import UnreadableError

_YEAR_FIRST = r"^\d{4}[-/]\d\d?[-/]\d"
_YEAR_LAST = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d\d"
_HAS_ZONE = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d)|T\d{6}Z"
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z"]
_CLEAR_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y"]
_CLEAR_FORMATS = [
    "%a %b %d %H:%M:%S %z %Y",
    "%a %d %b %Y %H:%M:%S %z",
    "%a %d %b %Y %H:%M:%S %Z",
    "%Y%m%dT%H%M%S%Z",
    "%Y%m%dT%H%M%S",
    *(date + clock for date in _CLEAR_DATES for clock in _CLOCKS),
]


def instant(raw: Raw, options: ReadOptions, notes: list[str]) -> str:
    """SQL for each row's time, NULL where it has none or it cannot be read."""
    try:
        raw.duck.execute(f"SET TimeZone = {duck.text(options.timezone or 'UTC')}")
    except duckdb.Error as error:
        raise UnreadableError(
            f"there is no time zone {options.timezone!r}. Use a name such as Europe/Helsinki."
        ) from error
    if raw.types.get("time", "").startswith("TIMESTAMP"):
        return "raw.time::TIMESTAMPTZ"
    if not raw.types.keys() & {"time", "date"}:
        return "NULL::TIMESTAMPTZ"

    cell = _spelled(raw)
    if options.time_format:
        return f"try_strptime({cell}, {duck.text(options.time_format)})::TIMESTAMPTZ"
    if not options.timezone:
        _check_zones(raw, cell, notes)
    year_last = _by_format(cell, _numeric_formats(raw, cell, options))
    return f"""coalesce(
        CASE WHEN regexp_matches({cell}, '{_YEAR_FIRST}') THEN try_cast({cell} AS TIMESTAMPTZ) END,
        {_from_number(cell)},
        if(regexp_matches({cell}, '{_YEAR_LAST}'), {year_last}, {_by_format(cell, _CLEAR_FORMATS)})
    )"""


def _spelled(raw: Raw) -> str:
    """The time as text, joined to its date if the two are in columns of their own."""
    time, date = raw.text("time"), raw.text("date")
    if "date" not in raw.types:
        return time
    day = f"regexp_replace({date}, ' 00:00:00$', '')"
    is_clock = rf"regexp_matches({time}, '^\d\d?:')"
    return f"if({is_clock}, {day} || ' ' || {time}, coalesce({time}, {date}))"


def _by_format(cell: str, formats: list[str]) -> str:
    # In one list with formats that have an offset, those without would be read as UTC.
    zoned = [pattern for pattern in formats if "%z" in pattern.lower()]
    local = [pattern for pattern in formats if pattern not in zoned]
    tries = [
        f"try_strptime(replace({cell}, ',', ''), [{', '.join(map(duck.text, group))}])::TIMESTAMPTZ"
        for group in (zoned, local)
        if group
    ]
    return f"coalesce({', '.join([*tries, 'NULL'])})"


def _from_number(cell: str) -> str:
    """Epochs are told apart by size: since 1973, each unit has its own number of digits."""
    number = f"try_cast(replace({cell}, ',', '.') AS DECIMAL(38, 6))"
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
    zoned = f"regexp_matches({cell}, '{_HAS_ZONE}')"
    local = raw.first(cell, f"contains({cell}, ':') AND NOT {zoned}")
    if local and (other := raw.first(cell, zoned)):
        raise UnreadableError(
            f"the time in row {other[0]} has a zone ({other[1]}) and the one in row {local[0]} has "
            f"none ({local[1]}). Name the zone of those without, as in --timezone Europe/Helsinki."
        )
    if local:
        notes.append("Times have no zone and were read as UTC; --timezone names another.")


def _numeric_formats(raw: Raw, cell: str, options: ReadOptions) -> list[str]:
    """Formats for dates such as 03/04/2025, in the order that the user or a day past 12 gives."""
    example = raw.first(cell, f"regexp_matches({cell}, '{_YEAR_LAST}')")
    if not example:
        return []
    order = options.date_order
    if order is None:
        parts = (f"try_cast(regexp_extract({cell}, '{_YEAR_LAST}', {n}) AS INT)" for n in (1, 2))
        day_first, month_first = raw.ask(", ".join(f"max({part}) > 12" for part in parts))
        if day_first == month_first:
            raise UnreadableError(
                f"its dates could have the day or the month first (row {example[0]}: "
                f"{example[1]}). Say which with --date-order dmy or --date-order mdy."
            )
        order = "dmy" if day_first else "mdy"
    first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
    # Not 25-01-13, which may as well have its year first.
    dates = [sign.join([first, second, "%y"]) for sign in "/."]
    dates += [sign.join([first, second, "%Y"]) for sign in "/.-"]
    return [date + clock for date in dates for clock in _CLOCKS]
