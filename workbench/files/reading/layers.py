"""GeoJSON, GeoPackage, Shapefile and KML, through GDAL."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyogrio
import shapely

from workbench import geo
from workbench.files.reading import geojson, nested
from workbench.files.reading.columns import find_columns
from workbench.files.reading.gdal import gdal_path, require_driver
from workbench.files.reading.layer_choice import choose_layers
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.table import Table, UnreadableError, numbered, with_column

DRIVERS = {
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
    ".gpkg": "GPKG",
    ".shp": "ESRI Shapefile",
    ".kml": "KML",
}
_OPEN_OPTIONS: dict[str, dict[str, object]] = {
    "GeoJSON": {"DATE_AS_STRING": "YES", "FLATTEN_NESTED_ATTRIBUTES": "YES"},
    "GPKG": {"return_fids": True},
}


def open_layers(path: Path, kind: Kind, options: ReadOptions) -> Table:
    """Read the layers that hold this kind of data as one table, in degrees.

    The added columns `layer` and `feature` give each row's layer and its number.
    """
    driver = DRIVERS[path.suffix.lower()]
    if driver == "ESRI Shapefile":
        _require_companions(path)
    with gdal_path(path) as source:
        require_driver(source, driver)
        chosen, left_out = choose_layers(source, kind, options)
        layers = [_read_layer(source, name, driver, kind, options) for name in chosen]
    if len(layers) > 1:
        layers = [_with_text_attributes(layer) for layer in layers]
    table = pa.concat_tables(layers, promote_options="default")
    added = frozenset({"feature"} - set(table.column_names))
    table = with_column(table, "feature", np.arange(len(table)) + 1)
    notes = [f"Layers read: {', '.join(chosen)}. Left out: {', '.join(left_out)}."]
    return Table(
        table.column_names,
        lambda: numbered([table]),
        geo.WGS84,
        notes=notes if left_out else [],
        added_columns=added,
    )


def _require_companions(shapefile: Path) -> None:
    missing = [
        ending
        for ending in (".shx", ".dbf")
        if not any(shapefile.with_suffix(e).exists() for e in (ending, ending.upper()))
    ]
    if missing:
        raise UnreadableError(
            f"a Shapefile is several files, and this one came without its {' and '.join(missing)}. "
            "Put the .shp, .shx, .dbf and .prj files in one zip file, and import that."
        )


@np.errstate(invalid="ignore")
def _read_layer(path: Path, layer: str, driver: str, kind: Kind, options: ReadOptions) -> pa.Table:
    names_encoding = options.encoding != "utf-8" and driver == "ESRI Shapefile"
    about, table = pyogrio.read_arrow(
        path,
        layer=layer,
        encoding=options.encoding if names_encoding else None,
        **_OPEN_OPTIONS.get(driver, {}),
    )
    table.validate(full=True)  # GDAL passes text through undecoded if no encoding is declared
    if about["geometry_type"] is not None:
        column = about["geometry_name"] or "wkb_geometry"
        shapes = shapely.from_wkb(table[column].to_numpy(), on_invalid="fix")
        # GDAL says WGS 84 of any GeoJSON that declares nothing, so the option comes first.
        shapes = geo.shapes_from_crs(shapes, options.crs or about["crs"] or geo.WGS84)
        table = table.drop_columns([column, *({"geometry"} & set(table.column_names))])
        wkb = shapely.to_wkb(shapes)
        if driver == "GeoJSON":  # a broken geometry must not pass for none at all
            wkb[geojson.unreadable_shapes(path, ~shapely.is_missing(shapes))] = b""
        table = table.append_column("geometry", pa.array(wkb, pa.binary()))
    if kind == "venues":
        table = _with_plain_attributes(table)
    table = with_column(table, "layer", pa.repeat(layer, len(table)))
    if driver == "GPKG":
        table = _with_key_if_needed(table, kind, options)
    elif driver == "GeoJSON" and _lacks_venue_id(table, kind, options):
        table = _with_feature_ids(table, geojson.feature_ids(path), kind)
    return table


def _with_plain_attributes(layer: pa.Table) -> pa.Table:
    """Flatten what GDAL leaves nested, and drop the empty column that it makes of a null object."""
    parents = nested.parent_columns(layer.column_names, "_") & {"brand", "names", "categories"}
    empty = [name for name in layer.column_names if layer[name].null_count == len(layer)]
    layer = layer.drop_columns(list(parents.intersection(empty)))
    return nested.flatten(nested.parse_json_columns(layer))


def _lacks_venue_id(layer: pa.Table, kind: Kind, options: ReadOptions) -> bool:
    needs_id = kind in ("venues", "pins") or (kind == "labels" and not options.venue)
    if not needs_id or options.columns.get("venue_id") == "feature":
        return False
    return "venue_id" not in find_columns(kind, layer.column_names, options)


def _with_key_if_needed(layer: pa.Table, kind: Kind, options: ReadOptions) -> pa.Table:
    """A GeoPackage's key is its first column. It stays if it is, or may be, an id."""
    key = layer.column_names[0]
    if key in find_columns(kind, layer.column_names, options).values():
        return layer
    if not _lacks_venue_id(layer, kind, options):
        return layer.remove_column(0)
    if _are_row_numbers(layer[0].to_pylist()):
        return layer  # the user can still name it
    return with_column(layer, "id", layer[0]).remove_column(0)


def _with_feature_ids(layer: pa.Table, ids: list[object], kind: Kind) -> pa.Table:
    if len(ids) != len(layer) or all(value is None for value in ids):
        return layer
    # Shapes that a drawing tool has numbered do not belong to the venues 1, 2 and 3.
    is_drawn = kind == "labels" and len(set(map(str, ids))) == len(ids) and _are_row_numbers(ids)
    cells = [None if value is None else str(value) for value in ids]
    return with_column(layer, "feature_id" if is_drawn else "id", cells)


def _are_row_numbers(ids: list[object]) -> bool:
    """Whether ids only count the rows, allowing for the gaps that deleted rows leave."""
    return all(isinstance(value, int) and 0 <= value <= 2 * len(ids) for value in ids)


def _with_text_attributes(layer: pa.Table) -> pa.Table:
    """Make numbers text, because one layer's ids may be numbers and another's text."""
    for n, field in enumerate(layer.schema):
        if pa.types.is_integer(field.type) or pa.types.is_floating(field.type):
            layer = layer.set_column(n, field.name, layer[n].cast(pa.string()))
    return layer
