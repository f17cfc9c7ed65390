"""SQL that reads a map feature's name, height or address, from its own columns or from its tags.

GDAL packs the OpenStreetMap tags that have no column of their own into one, `other_tags`.
"""

from workbench.files.duck import text
from workbench.files.reading.cells import Raw

_STOREY_M = 3
_FOOT_M = 0.3048
_TALLEST_M = 1000
_NUMBER = r"(\d+(?:\.\d+)?)"


def street_name(raw: Raw) -> str:
    """A street's name. Of the list that OSMnx gives a merged line, it is the first."""
    name = f"if({raw.given('name')}, {raw.text('name')}, {_tag(raw, 'name')})"
    first_of_list = text(r"""^\[['"]?(.*?)['"]?(, .*)?\]$""")
    return _comparable(rf"nullif(regexp_replace({name}, {first_of_list}, '\1'), '')")


def height_m(raw: Raw) -> str:
    """A building's height or, failing that, the usual height of its number of storeys."""
    height = f"replace(coalesce({raw.text('height')}, {_tag(raw, 'height')}), ',', '.')"
    levels = f"coalesce({raw.text('levels')}, {_tag(raw, 'building:levels')})"
    in_metres = _number_in(height, rf"^{_NUMBER} *(m|met(er|re)s?)?(;|$)")
    in_feet = _number_in(height, rf"^{_NUMBER} *(ft|feet|')")
    storeys = _number_in(levels, f"^{_NUMBER}")
    estimates = [in_metres, f"{in_feet} * {_FOOT_M}", f"{storeys} * {_STOREY_M}"]
    # Files say "unknown" with 0, -1 or 9999.
    plausible = f"list_filter([{', '.join(estimates)}], lambda m: m > 0 AND m <= {_TALLEST_M})"
    return f"{plausible}[1]"


def address(raw: Raw) -> dict[str, str]:
    """An address point's `housenumber`, `street` and `is_entrance`."""
    number = f"if({raw.given('housenumber')}, {raw.identifier('housenumber')}, NULL)"
    street = f"if({raw.given('street')}, {raw.text('street')}, NULL)"
    entrance = f"if({raw.given('entrance')}, {raw.text('entrance')}, {_tag(raw, 'entrance')})"
    return {
        "housenumber": f"coalesce({number}, {_tag(raw, 'addr:housenumber')})",
        "street": _comparable(
            f"coalesce({street}, {_tag(raw, 'addr:street')}, {_tag(raw, 'addr:place')})"
        ),
        "is_entrance": f"coalesce(lower({entrance}), 'no') "
        "NOT IN ('no', 'n', 'false', 'f', '0', '0.0')",
    }


def _comparable(name: str) -> str:
    """A name with plain, single spaces and composed accents, so that equal names are equal text."""
    return rf"nfc_normalize(regexp_replace({name}, '[\s\p{{Zs}}]+', ' ', 'g'))"


def _tag(raw: Raw, key: str) -> str:
    if "other_tags" not in raw.types:
        return "NULL::VARCHAR"
    pattern = text(rf'"{key}"=>"((?:[^"\\]|\\.)*)"')
    escaped = f"regexp_extract({raw.text('other_tags')}, {pattern}, 1)"
    return rf"nullif(regexp_replace({escaped}, '\\(.)', '\1', 'g'), '')"


def _number_in(cell: str, pattern: str) -> str:
    return f"try_cast(regexp_extract({cell}, {text(pattern)}, 1) AS DOUBLE)"
