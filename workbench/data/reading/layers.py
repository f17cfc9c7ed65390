"""Geographic files, through GDAL."""

import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyogrio
import shapely

from workbench import geo
from workbench.data.reading.options import Kind, ReadOptions
from workbench.data.reading.table import Table, UnreadableError, numbered

DRIVERS = {
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
    ".gpkg": "GPKG",
    ".shp": "ESRI Shapefile",
    ".kml": "KML",
    ".pbf": "OSM",
    ".osm": "OSM",
}
_OSM_LAYERS = {"streets": ("lines", "highway"), "buildings": ("multipolygons", "building")}
_OPEN_OPTIONS = {"GeoJSON": {"DATE_AS_STRING": "YES", "FLATTEN_NESTED_ATTRIBUTES": "YES"}}


def open_layers(path: Path, kind: Kind, options: ReadOptions) -> Table:
    """Every layer, or the one named, as one table in degrees. `layer` and `feature` say whence."""
    driver = DRIVERS[path.suffix.lower()]
    with warnings.catch_warnings(action="ignore"):  # GDAL's remarks on rings, Z and M values
        # GDAL goes by content, and some of its formats point at other files or at servers.
        if driver not in pyogrio.read_info(path, layer=0)["driver"]:
            raise UnreadableError(f"it is not a {driver} file.")
        if driver == "OSM":
            layers = [_read_osm(path, kind)]
        else:
            layers = [_read(path, name, driver, options) for name in _choose(path, kind, options)]
    if len(layers) > 1:
        layers = [_with_text_attributes(layer) for layer in layers]
    table = pa.concat_tables(layers, promote_options="default")
    table = _with_column(table, "feature", np.arange(len(table)) + 1)
    return Table(table.column_names, lambda: numbered([table]), crs=geo.WGS84)


def _choose(path: Path, kind: Kind, options: ReadOptions) -> list[str]:
    names = [str(name) for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]
    if options.layer in names:
        return [options.layer]
    if options.layer and len(names) > 1:
        raise UnreadableError(f"it has no layer {options.layer!r}, only {', '.join(names)}.")
    return [name for name in names if name.lower() == kind] or names


@np.errstate(invalid="ignore")
def _read(path: Path, layer: str, driver: str, options: ReadOptions) -> pa.Table:
    encoding = options.encoding if options.encoding != "utf-8" and path.suffix == ".shp" else None
    about, table = pyogrio.read_arrow(
        path, layer=layer, encoding=encoding, **_OPEN_OPTIONS.get(driver, {})
    )
    table.validate(full=True)  # GDAL passes text through undecoded if no encoding is declared
    if about["geometry_type"] is not None:
        column = about["geometry_name"] or "wkb_geometry"
        shapes = shapely.from_wkb(table[column].to_numpy(), on_invalid="fix")
        # GDAL says WGS 84 of any GeoJSON that declares nothing, so the option comes first.
        shapes = geo.shapes_from_crs(shapes, options.crs or about["crs"] or geo.WGS84)
        table = table.drop_columns([column, *({"geometry"} & set(table.column_names))])
        table = table.append_column("geometry", pa.array(shapely.to_wkb(shapes), pa.binary()))
    return _with_column(table, "layer", pa.repeat(layer, len(table)))


def _read_osm(path: Path, kind: Kind) -> pa.Table:
    if kind not in _OSM_LAYERS:
        raise UnreadableError("an OpenStreetMap extract gives streets and buildings only.")
    layer, tag = _OSM_LAYERS[kind]
    features = pyogrio.read_dataframe(path, layer=layer, where=f"{tag} <> 'no'", on_invalid="fix")
    return pa.Table.from_pandas(features.to_wkb(), preserve_index=False)


def _with_column(table: pa.Table, name: str, values: object) -> pa.Table:
    return table if name in table.column_names else table.append_column(name, pa.array(values))


def _with_text_attributes(layer: pa.Table) -> pa.Table:
    """One layer's ids may be numbers and another's text."""
    numbers = [
        f for f in layer.schema if pa.types.is_integer(f.type) or pa.types.is_floating(f.type)
    ]
    for field in numbers:
        index = layer.schema.get_field_index(field.name)
        layer = layer.set_column(index, field.name, layer[field.name].cast(pa.string()))
    return layer
