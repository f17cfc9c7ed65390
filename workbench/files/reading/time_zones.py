"""What the abbreviation of a time zone means.

DuckDB has its own idea of many, and it is not the user's: it reads BST as Bangladesh, and PST in
July as summer time. So each is replaced by an offset before DuckDB sees it.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_HOURS_FROM_UTC = {
    "UTC": 0, "UT": 0, "GMT": 0,
    "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
    "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3,
    "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
    "EST": -5, "EDT": -4, "MDT": -6, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip
# Also used for Arabia, China, Cuba, Malaysia and the Philippines.
_IN_NORTH_AMERICA = {"AST": -4, "ADT": -3, "CST": -6, "CDT": -5, "MST": -7, "PST": -8}
_NORTH_AMERICAN_ZONES = {"EST", "MDT", "PDT", "AKST", "HST"}
_YEARS = range(2000, 2038)

EXAMPLE_ZONES = {
    "BST": "Europe/London",
    "IST": "Asia/Kolkata",
    "AST": "America/Halifax",
    "ADT": "America/Halifax",
    "CST": "America/Chicago",
    "CDT": "America/Chicago",
    "MST": "America/Denver",
    "PST": "America/Los_Angeles",
    "MSK": "Europe/Moscow",
}
"""A zone that uses each of the common abbreviations that cannot be read without one."""


def offset_of(abbreviation: str, zone: str | None) -> str | None:
    """The offset that an abbreviation stands for, or None if it is ambiguous or unknown.

    The zone that the user named settles it. If that zone has used the abbreviation for several
    offsets, the result is empty, so that the time is read as the zone's local time.

    >>> offset_of("CEST", None), offset_of("IST", None), offset_of("IST", "Asia/Kolkata")
    ('+0200', None, '+0530')
    """
    used = _offsets_by_abbreviation(zone) if zone else {}
    if offsets := used.get(abbreviation):
        return _spell(*offsets) if len(offsets) == 1 else ""
    is_north_american = used.keys() & _NORTH_AMERICAN_ZONES or used.get("CST") == {-6}
    hours = (_HOURS_FROM_UTC | (_IN_NORTH_AMERICA if is_north_american else {})).get(abbreviation)
    return None if hours is None else _spell(hours)


def _offsets_by_abbreviation(zone: str) -> dict[str, set[float]]:
    """The hours from UTC that a zone has meant by each of its abbreviations."""
    used: dict[str, set[float]] = {}
    with suppress(ZoneInfoNotFoundError):  # DuckDB knows a few names that Python does not
        rules = ZoneInfo(zone)
        for moment in (datetime(y, month, 15, tzinfo=rules) for y in _YEARS for month in (1, 7)):
            hours = (moment.utcoffset() or timedelta()) / timedelta(hours=1)
            used.setdefault(str(moment.tzname()).upper(), set()).add(hours)
    return used


def _spell(hours: float) -> str:
    whole_hours, minutes = divmod(round(abs(hours) * 60), 60)
    return f"{'-' if hours < 0 else '+'}{whole_hours:02}{minutes:02}"
