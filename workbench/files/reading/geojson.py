"""What GDAL drops from a GeoJSON file without a word, read from the file itself."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from workbench.arrays import Bools
from workbench.files.reading.gdal import mapped
from workbench.files.reading.table import UnreadableError


def feature_ids(path: Path) -> list[object]:
    """The `id` that stands beside each feature's properties, or None.

    GDAL keeps an id that is a number only as its own key, and makes one up where an id is missing
    or repeated.
    """
    return [feature.get("id") for feature in _features(path)]


def unreadable_shapes(path: Path, has_shape: Bools) -> Bools:
    """Which features have a geometry in the file, although GDAL gave them none.

    A file from which GDAL has dropped whole features is refused.
    """
    with mapped(path) as content:
        geometries = sum(1 for _ in re.finditer(rb'"geometry"\s*:\s*\{', content))
    if geometries <= has_shape.sum():  # the usual case, and it needs no second parse
        return np.zeros_like(has_shape)
    features = _features(path)
    if len(features) != len(has_shape):
        return np.zeros_like(has_shape)
    has_geometry = [bool(feature.get("geometry")) for feature in features]
    return np.asarray(~has_shape & has_geometry)


def _features(path: Path) -> list[dict[str, Any]]:
    content = json.loads(path.read_bytes(), strict=False, parse_float=str)
    features = [item for item in content.get("features") or [content] if isinstance(item, dict)]
    for number, feature in enumerate(features, start=1):
        if feature.get("geometry") and feature.get("type") != "Feature":
            raise UnreadableError(
                f'feature {number} has the type {feature.get("type")!r}. Change it to "Feature".'
            )
    return [feature for feature in features if feature.get("type") == "Feature"]
