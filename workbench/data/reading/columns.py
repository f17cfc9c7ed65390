"""Which of a file's columns holds which field."""

import re
from collections.abc import Sequence

from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.reading.table import UnreadableError

# Names as `_plain` leaves them, the likeliest first.
_VENUE_ID = (
    "venueid placeid poiid locationid fsqplaceid fsqid safegraphplaceid placekey businessid "
    "storeid spotid stationid siteid"
)
_GEOMETRY = "geometry geom thegeom wkt wktgeom geometrywkt wkbgeometry polygonwkt"
_POSITION = {
    "lat": "lat latitude latdeg latitudedeg gpslat locationlat locationlatitude y northing",
    "lon": "lon lng long longitude londeg longitudedeg gpslon gpslng locationlon locationlng "
    "locationlongitude x easting",
    "geometry": _GEOMETRY,
}
_USUAL_NAMES: dict[Kind, dict[str, str]] = {
    "checkins": {
        "venue_id": f"{_VENUE_ID} venue place",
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
        "fsqcategorylabels categories",
        "chain": "chain chainname brand brands brandnamesprimary",
        "country": "country countrycode isocountrycode addressescountry",
        "address": "address streetaddress addressesfreeform",
    },
    "labels": {
        "venue_id": f"{_VENUE_ID} id",
        "role": "role",
        "geometry": _GEOMETRY,
        "author": "labelledby",
        "at": "labelledat",
        "source": "shapesource",
        "picked": "picked",
    },
    "streets": {
        "geometry": _GEOMETRY,
        "name": "name fullname streetname",
        "highway": "highway fclass",
        "service": "service",
        "tunnel": "tunnel",
        "bridge": "bridge",
        "other_tags": "othertags",
    },
    "buildings": {"geometry": _GEOMETRY},
}


def fields(kind: Kind) -> list[str]:
    return list(_USUAL_NAMES[kind])


def find_columns(kind: Kind, columns: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The column for each field that has one, by the user's word or else by its usual names."""
    by_plain_name = {_plain(column): column for column in reversed(columns)}
    found = {}
    for field, chosen in options.columns.items():
        if column := chosen if chosen in columns else chosen and by_plain_name.get(_plain(chosen)):
            found[field] = column
    for field, names in _USUAL_NAMES[kind].items():
        usual = (by_plain_name[name] for name in names.split() if name in by_plain_name)
        free = [column for column in usual if column not in found.values()]
        if free and field not in options.columns:
            found[field] = free[0]
    return found


def require_columns(kind: Kind, columns: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """Like `find_columns`, but explains what is missing and how to name it."""
    if unknown := [field for field in options.columns if field not in _USUAL_NAMES[kind]]:
        raise UnreadableError(
            f"{kind} have no field {unknown[0]!r}. The fields are {', '.join(fields(kind))}."
        )
    found = find_columns(kind, columns, options)
    listed = f"Its columns are: {', '.join(columns[:40])}."
    for field, chosen in options.columns.items():
        if chosen and field not in found:
            raise UnreadableError(f"it has no column {chosen!r}. {listed}")
    refuse_if_named_twice(found, columns)
    if kind == "checkins" and {"row_id", "x", "y", "time"} <= set(columns) and not options.crs:
        raise UnreadableError("it is in Kaggle's format, whose x and y are not places on a map.")

    if missing := [field for field in _required(kind, found, options) if field not in found]:
        shortcuts = {"venue_id": " or give --venue ID", "role": " or give --role venue|block"}
        other_way = shortcuts.get(missing[0], "") if kind == "labels" else ""
        raise UnreadableError(
            f"no column for {' and '.join(missing)}. {listed} "
            f"Name it with --column {missing[0]}=NAME{other_way}."
        )
    if options.venue and kind != "venues":
        found.pop("venue_id", None)
    if "lat" in found:
        found.pop("geometry", None)
    return found


def refuse_if_named_twice(found: dict[str, str], columns: Sequence[str]) -> None:
    if twice := [column for column in found.values() if columns.count(column) > 1]:
        raise UnreadableError(f"two columns are named {twice[0]!r}. Rename or remove one.")


def _required(kind: Kind, found: dict[str, str], options: ReadOptions) -> list[str]:
    venue_id = [] if options.venue and kind != "venues" else ["venue_id"]
    if kind in ("checkins", "venues"):
        half_a_position = "lat" in found or "lon" in found
        needs_position = half_a_position or (kind == "checkins" and "geometry" not in found)
        return venue_id + ["lat", "lon"] * needs_position
    if kind == "labels":
        # SafeGraph's polygon_wkt is by its definition the venue.
        has_role = options.role or found.get("geometry", "").lower() == "polygon_wkt"
        return ["geometry", *venue_id] + ["role"] * (not has_role)
    return ["geometry"]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
