"""Which of a file's layers hold the kind of data that is being imported."""

import re
from pathlib import Path

import pyogrio

from workbench.files.reading.columns import find_columns, plain_name
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import option

_GEOMETRY_TYPE = {"streets": "LineString", "buildings": "Polygon", "labels": "Polygon"}
# Words in a layer's name, in the singular.
_USUAL_WORDS = {
    "checkins": {"checkin", "visit"},
    "venues": {"venue", "place", "poi"},
    "streets": {"street", "road", "highway", "roadway"},
    "buildings": {"building", "footprint"},
    "addresses": {"addres", "addresse", "entrance"},
    "pins": {"pin", "venue", "place", "poi"},
}
_NOT_STREET_WORDS = {
    *("rail", "railway", "railroad", "tram", "water", "waterway", "river", "stream"),
    *("fence", "barrier", "boundary", "boundarie", "path", "trail", "sidewalk", "contour"),
    *("proposed", "planned"),
}


def choose_layers(path: Path, kind: Kind, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The names of the layers to read, and of those to leave out."""
    geometry_types = {
        str(name): geometry_type
        for name, geometry_type in pyogrio.list_layers(path)
        if name != "layer_styles"  # where QGIS keeps its colours
    }
    names = list(geometry_types)
    if options.layer in names:
        return [options.layer], []
    if len(names) <= 1:
        return names, []
    if options.layer:
        raise UnreadableError(f"it has no layer {options.layer!r}, only {', '.join(names)}.")

    chosen = [name for name in names if name.lower() == kind]
    if not chosen:
        chosen = [name for name in names if _can_hold(kind, geometry_types[name])] or names
        # KML's layers are only folders, and `--column FIELD=layer` asks for several layers.
        if path.suffix.lower() == ".gpkg" and "layer" not in options.columns.values():
            chosen = _related_layers(path, chosen, kind, options)
        elif kind == "streets":
            chosen = [name for name in chosen if not _words(name) & _NOT_STREET_WORDS] or chosen
    return chosen, [name for name in names if name not in chosen]


def _can_hold(kind: Kind, geometry_type: str | None) -> bool:
    if kind not in _GEOMETRY_TYPE:
        return "LineString" not in (geometry_type or "")
    fitting = (_GEOMETRY_TYPE[kind], "Unknown", "GeometryCollection")
    return any(name in (geometry_type or "") for name in fitting)


def _related_layers(path: Path, names: list[str], kind: Kind, options: ReadOptions) -> list[str]:
    """The layers whose name or columns show them to be wanted. Any doubt is left to the user."""
    columns = {
        name: find_columns(kind, list(pyogrio.read_info(path, layer=name)["fields"]), options)
        for name in names
    }
    with_ids = [name for name in names if "venue_id" in columns[name]]
    if kind == "labels":  # venues and blocks often have a layer each
        return with_ids or names
    if kind == "streets":
        names = [name for name in names if not _words(name) & _NOT_STREET_WORDS] or names
    by_name = [name for name in names if _words(name) & _USUAL_WORDS[kind]]
    with_classes = [
        name
        for name in names
        if plain_name(columns[name].get("highway", "")) in ("highway", "mtfcc")
    ]
    if kind in ("venues", "checkins", "pins"):
        by_name = [name for name in by_name if name in with_ids] or by_name
    wanted = by_name or with_classes or with_ids
    if len(wanted or names) == 1:
        return wanted or names
    if wanted and all(columns[name] == columns[wanted[0]] for name in wanted):
        return wanted
    raise UnreadableError(
        f"several of its layers could be meant: {', '.join(wanted or names)}. "
        f"Name one with {option('layer')}, and import the file again for each other one that you "
        "need."
    )


def _words(layer: str) -> set[str]:
    """The words of a layer's name, in the singular.

    >>> sorted(_words("gis_osm_roads") | _words("StreetCenterlines"))
    ['centerline', 'gis', 'osm', 'road', 'street']
    """
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", layer)
    return {re.sub(r"(?<=...)s$", "", word.lower()) for word in words}
