"""Which of a file's columns holds which field."""

import re
from collections.abc import Sequence

from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import column_option, option

# Names as `plain_name` spells them, the likeliest first.
_VENUE_ID = (
    "venueid placeid poiid locationid fsqplaceid fsqid safegraphplaceid placekey businessid "
    "storeid spotid stationid siteid"
)
_GEOMETRY = "geometry geom thegeom wkt wktgeom geometrywkt wkbgeometry polygonwkt"
_POSITION = {
    "lat": "lat latitude latdeg latitudedeg gpslat locationlat locationlatitude y northing "
    "latitudee7 late7",
    "lon": "lon lng long longitude londeg longitudedeg gpslon gpslng locationlon locationlng "
    "locationlongitude x easting longitudee7 lone7 lnge7",
    "geometry": _GEOMETRY,
}
_USUAL_NAMES: dict[Kind, dict[str, str]] = {
    "checkins": {
        "venue_id": f"confirmedvenueid {_VENUE_ID} venue place",
        **_POSITION,
        "accuracy": "accuracy horizontalaccuracy accuracym horizontalaccuracym gpsaccuracy hacc",
        "time": "time timestamp utctimestamp utctime timeutc timestamputc datetime checkintime "
        "createdat checkedinat eventtime localtime epoch ts",
        "date": "date checkindate",
        "user_id": "userid user uid deviceid",
        # Not a bare `id`: that is often a row number, and would match unrelated check-ins.
        "checkin_id": "checkinid",
    },
    "venues": {
        "venue_id": f"{_VENUE_ID} id",
        **_POSITION,
        "name": "name venuename placename locationname namesprimary",
        "category": "category venuecategory categoryname categoriesprimary topcategory "
        "fsqcategorylabels basiccategory taxonomyprimary categories",
        "chain": "chain chainname brand brands brandnamesprimary",
        "country": "country countrycode isocountrycode addressescountry",
        "address": "address streetaddress addressesfreeform",
    },
    "labels": {
        "venue_id": f"{_VENUE_ID} id",
        "role": "role",
        **_POSITION,
        "author": "labelledby",
        "at": "labelledat",
        "source": "shapesource",
        "picked": "picked",
    },
    "streets": {
        "geometry": _GEOMETRY,
        "name": "name fullname streetname namesprimary tagsname names",
        "highway": "highway tagshighway fclass mtfcc class roadclass type",
        "service": "service tagsservice subclass",
        "tunnel": "tunnel tagstunnel",
        "bridge": "bridge tagsbridge",
        "other_tags": "othertags",
    },
    "buildings": {
        "geometry": _GEOMETRY,
        "height": "heightm height tagsheight buildingheight",
        "levels": "buildinglevels tagsbuildinglevels numfloors levels floors storeys",
        "other_tags": "othertags",
    },
    "addresses": {
        **_POSITION,
        "housenumber": "housenumber addrhousenumber tagsaddrhousenumber number streetnumber "
        "addressnumber houseno",
        "street": "street addrstreet tagsaddrstreet streetname",
        "entrance": "entrance tagsentrance isentrance",
        "other_tags": "othertags",
    },
    "pins": {"venue_id": f"{_VENUE_ID} id", **_POSITION},
}

POINT_KINDS = ("checkins", "venues", "addresses", "pins")
"""The kinds whose rows have a `lat` and a `lon`. Labels can; the others have a `geometry`."""

NON_ROAD_TAGS = (
    *("railway", "waterway", "aerialway", "aeroway", "barrier", "boundary", "admin_level"),
    *("power", "natural", "man_made", "landuse", "leisure", "building"),
)
"""OpenStreetMap's keys that make a line something other than a road."""
STREET_TAGS = ("subtype", "road_flags", "covered", "indoor", "area", *NON_ROAD_TAGS)
"""Further columns that tell streets from other lines. They are found by these names alone."""

ABOUT_PINGS = " Pings without a venue are no check-ins: `workbench rank` says where they may be."

_SHAPEFILE_NAME_LENGTH = 10


def fields(kind: Kind) -> list[str]:
    """The fields that the user can name a column for."""
    return list(_USUAL_NAMES[kind])


def find_columns(kind: Kind, columns: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The column for each field that has one: the user's choice, or else one of a usual name."""
    by_plain_name = {plain_name(column): column for column in reversed(columns)}
    found = {}
    for field, chosen in options.columns.items():
        spellings = plain_name(chosen), plain_name(chosen[:_SHAPEFILE_NAME_LENGTH])
        similar = [by_plain_name[name] for name in spellings if name and name in by_plain_name]
        if chosen and (chosen in columns or similar):
            found[field] = chosen if chosen in columns else similar[0]
    shortened = _shortened_columns(kind, columns)
    for field, names in _USUAL_NAMES[kind].items():
        usual = [by_plain_name[name] for name in names.split() if name in by_plain_name]
        usual += [column for column, its_field in shortened.items() if its_field == field]
        free = [column for column in usual if column not in found.values()]
        if free and field not in options.columns:
            found[field] = free[0]
    return found


def find_street_tags(columns: Sequence[str]) -> dict[str, str]:
    """The column for each of `STREET_TAGS` that has one."""
    by_plain_name = {plain_name(column).removeprefix("tags"): column for column in columns}
    found = {
        tag: by_plain_name.get(plain_name(tag)[:_SHAPEFILE_NAME_LENGTH]) for tag in STREET_TAGS
    }
    return {tag: column for tag, column in found.items() if column and columns.count(column) == 1}


def _shortened_columns(kind: Kind, columns: Sequence[str]) -> dict[str, str]:
    """The field of each column that a Shapefile cut short, as `location_name` to `location_n`."""
    shortened = {}
    for column in columns:
        if len(column) == _SHAPEFILE_NAME_LENGTH and len(start := plain_name(column)) >= 7:
            matches = [
                field
                for field, names in _USUAL_NAMES[kind].items()
                if any(name.startswith(start) for name in names.split())
            ]
            if len(matches) == 1:
                shortened[column] = matches[0]
    return shortened


def require_columns(kind: Kind, columns: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """Like `find_columns`, but explains what is missing and how to name it."""
    if unknown := [field for field in options.columns if field not in _USUAL_NAMES[kind]]:
        raise UnreadableError(
            f"{kind} have no field {unknown[0]!r}. The fields are {', '.join(fields(kind))}."
        )
    found = find_columns(kind, columns, options)
    for field, chosen in options.columns.items():
        if chosen and field not in found:
            raise UnreadableError(f"it has no column {chosen!r}. {_list_columns(columns)}")
    refuse_if_named_twice(found, columns)
    if kind == "checkins" and {"row_id", "x", "y", "time"} <= set(columns) and not options.crs:
        raise UnreadableError("it is in Kaggle's format, whose x and y are not places on a map.")

    found = _without_unused_position(kind, found, options)
    if missing := [field for field in _required_fields(kind, found, options) if field not in found]:
        raise missing_columns_error(kind, missing, columns)
    if options.venue and kind in ("checkins", "labels"):
        found.pop("venue_id", None)
    return found


def missing_columns_error(kind: Kind, missing: list[str], columns: Sequence[str]) -> Exception:
    shortcut = {"venue_id": "venue", "role": "role"}.get(missing[0])
    other_way = ""
    if shortcut and kind == "labels":
        other_way = f", or give every row the same one with {option(shortcut)}"
    if kind == "checkins" and {"rank", "probability"} <= set(columns):
        return UnreadableError(
            "it is a ranking, and the venues that `rank` guessed are no check-ins."
        )
    are_pings = kind == "checkins" and missing == ["venue_id"]
    return UnreadableError(
        f"no column for {' and '.join(missing)}. {_list_columns(columns)} "
        f"Name it with {column_option(missing[0])}{other_way}.{ABOUT_PINGS * are_pings}"
    )


def says_roles(found: dict[str, str], options: ReadOptions) -> bool:
    """Whether a label file tells venues from blocks. SafeGraph's polygon_wkt is always a venue."""
    is_safegraph = found.get("geometry", "").lower() == "polygon_wkt"
    return bool("role" in found or options.role or is_safegraph)


def _list_columns(columns: Sequence[str]) -> str:
    return f"Its columns are: {', '.join(columns[:40])}."


def _without_unused_position(
    kind: Kind, found: dict[str, str], options: ReadOptions
) -> dict[str, str]:
    """Keep both a geometry and a pair of `lat` and `lon` only if the user has chosen neither.

    A label's geometry says more than any pair beside it.
    """
    if "geometry" not in found:
        return found
    if options.columns.get("lat") or options.columns.get("lon"):
        unused = {"geometry"}
    elif kind == "labels" or options.columns.get("geometry") or not {"lat", "lon"} <= found.keys():
        unused = {"lat", "lon"}
    else:
        unused = set()
    return {field: column for field, column in found.items() if field not in unused}


def refuse_if_named_twice(found: dict[str, str], columns: Sequence[str]) -> None:
    if twice := [column for column in found.values() if columns.count(column) > 1]:
        raise UnreadableError(f"two columns are named {twice[0]!r}. Rename or remove one.")


def _required_fields(kind: Kind, found: dict[str, str], options: ReadOptions) -> list[str]:
    venue_id = [] if options.venue and kind in ("checkins", "labels") else ["venue_id"]
    half_a_position = "lat" in found or "lon" in found
    needs_position = half_a_position or (kind != "venues" and "geometry" not in found)
    position = ["lat", "lon"] * needs_position
    if kind == "addresses":
        may_be_tagged = found.keys() & {"entrance", "other_tags"}
        return position + ["housenumber", "street"] * (not may_be_tagged)
    if kind in POINT_KINDS:
        return venue_id + position
    if kind == "labels":
        return (position if half_a_position else ["geometry"]) + venue_id
    return ["geometry"]


def plain_name(name: str) -> str:
    """A column's name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())
