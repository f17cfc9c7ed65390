"""OpenStreetMap's own files: extracts, and what JOSM and Overpass save.

GDAL builds the lines and polygons, but expects an extract: nodes first, and nothing deleted. Any
other file is first rewritten as one.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import pandas as pd
import pyarrow as pa
import pyogrio

from workbench import geo
from workbench.files.reading.gdal import gdal_path, mapped, require_driver
from workbench.files.reading.options import Kind
from workbench.files.reading.table import Table, UnreadableError, numbered, with_column

EXTENSIONS = (".pbf", ".osm")

_HAS_ADDRESS = " OR ".join(
    f"""other_tags LIKE '%"{k}"=>%'""" for k in ("addr:housenumber", "entrance")
)
# For each kind: GDAL's layers, a condition on their rows, and that condition in words.
_QUERIES = {
    "streets": (["lines"], "highway <> 'no'", "a highway tag"),
    "buildings": (["multipolygons"], "building <> 'no'", "a building tag"),
    "addresses": (["points", "multipolygons"], _HAS_ADDRESS, "a house number or an entrance tag"),
}
_SIGNS_OF_AN_EDITOR = (b"action=", b"visible='false", b'visible="false', b"id='-", b'id="-')

Element = dict[str, Any]
"""A node, way or relation, in the form of Overpass's JSON."""


def is_overpass_json(start: bytes) -> bool:
    """Whether a JSON file that starts with these bytes is an answer from Overpass."""
    return bool(re.search(rb'"elements"\s*:\s*\[\s*\{\s*"type"\s*:\s*"(node|way|relation)"', start))


def open_osm(path: Path, kind: Kind) -> Table:
    """Read the features whose tags make them a street, a building or an address."""
    if kind not in _QUERIES:
        raise UnreadableError(
            "an OpenStreetMap extract gives only streets, buildings and addresses."
        )
    layers, condition, wanted = _QUERIES[kind]
    extension = path.suffix.lower()
    with TemporaryDirectory() as folder:
        if extension == ".json" or (extension == ".osm" and not _is_extract(path)):
            elements = _json_elements(path) if extension == ".json" else _xml_elements(path)
            path = Path(folder, "extract.osm")
            _Extract.of(elements).write(path)
        with gdal_path(path) as source:
            require_driver(source, "OSM")
            read = partial(
                pyogrio.read_dataframe,
                source,
                where=condition,
                on_invalid="fix",
                USE_CUSTOM_INDEXING="YES" if extension == ".pbf" else "NO",  # YES needs sorted ids
            )
            features = pd.concat([read(layer=layer).to_wkb() for layer in layers])
    if features.empty:
        raise UnreadableError(
            f"it has nothing with {wanted} and with positions. In Overpass, end the query with "
            "`out geom;`."
        )
    table = pa.Table.from_pandas(features, preserve_index=False)
    table = with_column(table, "feature", range(1, len(table) + 1))
    notes = [f"Only what has {wanted} was read."]
    return Table(table.column_names, lambda: numbered([table]), geo.WGS84, notes=notes)


def _is_extract(path: Path) -> bool:
    """Whether GDAL can read an XML file as it is, which is several times as fast."""
    with mapped(path) as xml:
        first_way, first_relation = xml.find(b"<way"), xml.find(b"<relation")
        in_order = 0 <= xml.rfind(b"<node") < first_way and not (
            0 <= first_relation < xml.rfind(b"<way")
        )
        has_inline_positions = xml.find(b" lat=", max(first_way, 0)) >= 0
        has_edits = any(xml.find(sign) >= 0 for sign in (*_SIGNS_OF_AN_EDITOR, b"<remark"))
    return in_order and not has_inline_positions and not has_edits


def _json_elements(path: Path) -> Iterator[Element]:
    answer = json.loads(path.read_bytes())
    _refuse_if_cut_short(answer.get("remark", ""))
    yield from answer["elements"]


def _xml_elements(path: Path) -> Iterator[Element]:
    for _, xml in ElementTree.iterparse(path):
        if xml.tag == "remark":
            _refuse_if_cut_short(xml.text or "")
        elif xml.tag in ("node", "way", "relation"):
            # JOSM keeps what was deleted in the file, until the change is uploaded.
            if xml.get("action") != "delete" and xml.get("visible") != "false":
                yield _from_xml(xml) | {"type": xml.tag}
            xml.clear()


def _from_xml(xml: ElementTree.Element) -> Element:
    vertices = [vertex.attrib for vertex in xml.findall("nd")]
    return {
        **xml.attrib,
        "center": next((center.attrib for center in xml.findall("center")), None),
        "tags": {tag.get("k", ""): tag.get("v", "") for tag in xml.findall("tag")},
        "nodes": [vertex.get("ref") for vertex in vertices],
        "geometry": [vertex for vertex in vertices if "lat" in vertex],
        "members": [_from_xml(member) for member in xml.findall("member")],
    }


def _refuse_if_cut_short(remark: str) -> None:
    if "error" in remark:
        raise UnreadableError(f"Overpass did not finish it ({remark.strip()}). Ask for less.")


@dataclass
class _Extract:
    """Elements as XML, by type and under new ids, which are positive."""

    ids: dict[tuple[str, str], int] = field(default_factory=dict)
    xml: dict[str, dict[int, str]] = field(
        default_factory=lambda: {"node": {}, "way": {}, "relation": {}}
    )

    @classmethod
    def of(cls, elements: Iterator[Element]) -> "_Extract":
        extract = cls()
        for element in elements:
            if element.get("type") in extract.xml:
                extract._add(element["type"], element.get("id"), element)
        return extract

    def write(self, path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n<osm version="0.6">\n')
            for elements in self.xml.values():
                file.writelines(f"{elements[new_id]}\n" for new_id in sorted(elements))
            file.write("</osm>\n")

    def _new_id(self, element_type: str, old_id: object) -> int:
        return self.ids.setdefault((element_type, str(old_id)), len(self.ids) + 1)

    def _add(self, element_type: str, old_id: object, element: Element) -> int:
        new_id = self._new_id(element_type, old_id)
        tags = [
            f"<tag k={quoteattr(key)} v={quoteattr(str(value))}/>"
            for key, value in element.get("tags", {}).items()
        ]
        if center := element.get("center"):  # `out center` gives a point in place of an outline
            self._add("node", (element_type, old_id), center | {"tags": element.get("tags", {})})
        if element_type != "node":
            vertices = "".join(f'<nd ref="{node}"/>' for node in self._nodes(element))
            position, children = "", [vertices, *self._members(element), *tags]
        elif "lat" in element and "lon" in element:
            lat, lon = quoteattr(str(element["lat"])), quoteattr(str(element["lon"]))
            position, children = f" lat={lat} lon={lon}", tags
        else:
            return new_id
        xml = f'<{element_type} id="{new_id}"{position}>{"".join(children)}</{element_type}>'
        # Overpass may give an element twice, once without its tags.
        self.xml[element_type][new_id] = max(xml, self.xml[element_type].get(new_id, ""), key=len)
        return new_id

    def _nodes(self, way: Element) -> list[int]:
        """Overpass's `out geom` puts positions in the way itself. Each becomes a node."""
        if vertices := list(filter(None, way.get("geometry", []))):
            return [self._add("node", (at["lat"], at["lon"]), at) for at in vertices]
        return [self._new_id("node", node) for node in way.get("nodes", [])]

    def _members(self, relation: Element) -> Iterator[str]:
        for member in relation.get("members", []):
            if member.get("type") == "way":
                way, role = self._add("way", member.get("ref"), member), member.get("role", "")
                yield f'<member type="way" ref="{way}" role={quoteattr(role)}/>'
