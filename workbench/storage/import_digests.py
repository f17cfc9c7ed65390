"""Telling whether a file has been imported before."""

import hashlib
from pathlib import Path

from workbench.files.reading.options import Kind, ReadOptions

_SHAPEFILE_PARTS = (".cpg", ".dbf", ".prj", ".shx")


def identify(path: Path, kind: Kind, options: ReadOptions, logged: set[str]) -> str:
    """The digest that a file is logged under. A Shapefile's covers all of its parts."""
    provider = (options.source or "").strip().casefold() if kind == "pins" else ""
    digest = _digest(path, repr(options.layer) + provider)
    # Release 0.1.0 logged a Shapefile under the digest of its .shp alone.
    if path.suffix.lower() != ".shp" or digest in logged:
        return digest
    for ending in _SHAPEFILE_PARTS:
        spellings = path.with_suffix(ending), path.with_suffix(ending.upper())
        if part := next(filter(Path.is_file, spellings), None):
            digest = _digest(part, digest + ending)
    return digest


def _digest(path: Path, prefix: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(prefix.encode())).hexdigest()
