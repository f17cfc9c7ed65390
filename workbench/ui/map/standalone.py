"""A scene as one HTML page that needs no server, drawn by the same scripts as in the app."""

import base64
import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import jinja2

from workbench.files.atomic import atomic_write
from workbench.ui.map.scene import LegendEntry, Scene

_STATIC = Path(__file__).with_name("static")
_IMPORT = re.compile(r'from "\./([\w.]+)"')


@dataclass(frozen=True, repr=False)
class Map:
    """An interactive map. It shows in a notebook, and fetches nothing but the base map's tiles."""

    title: str
    html: str
    """The whole page."""

    def save(self, file: str | PathLike[str]) -> None:
        """Write the map as one HTML file."""
        with atomic_write(Path(file)) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Map: {self.title[:200]}>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 560px; border: 0"
        return f'<iframe title="Map" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def standalone_map(
    scene: Scene, title: str, legend: Sequence[LegendEntry], notes: Sequence[str]
) -> Map:
    """The page has the title over the map, and the legend and the notes under it."""
    template = Path(__file__).with_name("standalone.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=title,
        legend=legend,
        notes=notes,
        scene=json.loads(json.dumps(scene, default=vars)),
        stylesheets=[_data_url(_read(n), "css") for n in ("leaflet/leaflet.css", "map.css")],
        leaflet=_data_url(_read("leaflet/leaflet.js"), "javascript"),
        modules=_modules("standalone.js"),
    )
    return Map(title, page)


def _modules(name: str) -> dict[str, str]:
    """An import map for a script and all that it imports. Data URLs have no relative imports."""
    source = _read(name)
    modules = {name: _data_url(_IMPORT.sub(r'from "\1"', source), "javascript")}
    for imported in _IMPORT.findall(source):
        modules |= _modules(imported)
    return modules


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _data_url(source: str, language: str) -> str:
    return f"data:text/{language};charset=utf-8;base64,{base64.b64encode(source.encode()).decode()}"
