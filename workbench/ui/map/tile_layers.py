"""The base maps on offer, each with its credit and anything that must be said beside it."""

import html
import os
import re
from dataclasses import dataclass

import xyzservices.providers as providers

from workbench.settings import BaseMapLayer, Settings

_PLACEHOLDERS = {"z", "x", "y", "-y", "s", "r"}  # those that Leaflet fills in
_OPENSTREETMAP_LINK = '<a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a>'


@dataclass(frozen=True)
class TileLayer:
    """A base map, as the map's scripts need it."""

    name: str
    url: str | None
    credit: str
    """This is HTML."""
    max_zoom: int = 19
    wms_layers: str | None = None
    note: str = ""
    """The map shows this for as long as the layer is chosen."""
    terms_url: str | None = None


def tile_layers(settings: Settings) -> list[TileLayer]:
    """A team's own base maps, or else the public ones.

    The last layer has no tiles, and its credit is that of the imported streets and buildings.
    """
    no_tiles = TileLayer("No tiles", None, _credit_as_html(settings.map_data_credit))
    if not settings.tiles or os.environ.get("WORKBENCH_TILES") == "off":
        return [no_tiles]
    configured = list(settings.base_maps)
    if url := settings.tile_url:
        configured.insert(0, BaseMapLayer(name="Team map", url=url, credit=settings.tile_credit))
    return [*(list(map(_from_settings, configured)) or _public_layers()), no_tiles]


def _from_settings(layer: BaseMapLayer) -> TileLayer:
    if unknown := sorted(set(re.findall(r"\{([^{}]*)\}", layer.url)) - _PLACEHOLDERS):
        note = (
            f"{layer.name} cannot be shown: its address in settings.toml has {{{unknown[0]}}}, "
            "which the map cannot fill in. Write the value in its place."
        )
        return TileLayer(layer.name, None, "", note=note)
    credit = _credit_as_html(layer.credit)
    return TileLayer(layer.name, layer.url, credit, layer.max_zoom, layer.wms_layers)


def _public_layers() -> list[TileLayer]:
    street, imagery = providers.OpenStreetMap.Mapnik, providers.Esri.WorldImagery
    return [
        TileLayer("Street", street.build_url(), _credit_as_html("© OpenStreetMap contributors")),
        TileLayer(
            "Satellite",
            imagery.build_url(),
            f'Powered by <a href="https://www.esri.com">Esri</a> | {imagery.html_attribution}',
            note="This imagery is not open data. Esri says that its content is typically free to "
            "ArcGIS users for personal or non-commercial use. Check that your licence covers this.",
            terms_url="https://www.arcgis.com/home/item.html?id=10df2279f9684e4a9f6a7f08febac2a9",
        ),
    ]


def _credit_as_html(credit: str) -> str:
    return html.escape(credit).replace("OpenStreetMap", _OPENSTREETMAP_LINK)
