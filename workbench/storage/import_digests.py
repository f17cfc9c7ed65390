"""Telling whether a file or a dataset has been imported before."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from workbench.files.reading.datasets import Dataset, Part, Source
from workbench.files.reading.options import Kind, ReadOptions

_SHAPEFILE_PARTS = (".cpg", ".dbf", ".prj", ".shx")
_MAP_LAYERS = ("streets", "buildings", "addresses")
"""Their rows are not matched with stored rows, so the log lists each part of their datasets."""


def identify(source: Source, kind: Kind, options: ReadOptions, logged: set[str]) -> str:
    """The digest that an import is logged under. A Shapefile's covers all of its parts."""
    provider = (options.source or "").strip().casefold() if kind == "pins" else ""
    if isinstance(source, Dataset):
        digests = [_part_digest(part, options, provider) for part in source.parts]
        if kind not in _MAP_LAYERS:
            return hashlib.sha256(" ".join(digests).encode()).hexdigest()
        entry_of = _entries_by_part(logged)
        return entry_of[digests[0]] if entry_of.keys() >= set(digests) else " ".join(digests)

    digest = _digest(source, repr(options.layer) + provider)
    # Release 0.1.0 logged a Shapefile under the digest of its .shp alone.
    if source.suffix.lower() != ".shp" or digest in logged:
        return _entries_by_part(logged).get(digest, digest)
    for ending in _SHAPEFILE_PARTS:
        spellings = source.with_suffix(ending), source.with_suffix(ending.upper())
        if part := next(filter(Path.is_file, spellings), None):
            digest = _digest(part, digest + ending)
    return digest


def without_known_parts(
    source: Source, kind: Kind, options: ReadOptions, logged: set[str]
) -> Source:
    """Of a map layer's dataset that has grown since it was imported, just the new parts."""
    if kind not in _MAP_LAYERS or not isinstance(source, Dataset) or not logged:
        return source
    known = _entries_by_part(logged)
    new = [part for part in source.parts if _part_digest(part, options) not in known]
    if len(new) in (0, len(source.parts)):
        return source
    note = f"{len(source.parts) - len(new):,} of its parts had been imported already."
    return replace(source, parts=new, notes=[*source.notes, note])


def _entries_by_part(logged: set[str]) -> dict[str, str]:
    return {digest: entry for entry in logged for digest in entry.split()}


def _part_digest(part: Part, options: ReadOptions, provider: str = "") -> str:
    keys = json.dumps(part.keys) if part.keys else ""
    return _digest(part.path, repr(options.layer) + provider + keys)


def _digest(path: Path, prefix: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(prefix.encode())).hexdigest()
