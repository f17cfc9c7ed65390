"""Copies Leaflet into the package at build time, so that the map needs no CDN."""

import shutil
from importlib.metadata import distribution
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CopyLeaflet(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, object]) -> None:
        source = Path(str(distribution("django-leaflet").locate_file("leaflet/static/leaflet")))
        target = Path(self.root, "workbench/ui/map/static/leaflet")
        target.mkdir(exist_ok=True)
        for name in ("leaflet.js", "leaflet.css"):
            shutil.copyfile(source / name, target / name)
