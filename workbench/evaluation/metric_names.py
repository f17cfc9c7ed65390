"""Names for figures that experiment trackers accept.

Weights & Biases can sort and filter only by a name that is an ASCII identifier. MLflow takes those
too, up to 250 characters.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

_LONGEST = 80


def metric_names(names: Iterable[str]) -> dict[str, str]:
    """A different identifier for each name of a method, a file or a provider.

    >>> list(metric_names(["forest-cells", "Géo (2024)", "2gis", "forest cells", "高德"]).values())
    ['forest_cells', 'Geo_2024', '_2gis', 'forest_cells_2', 'pins']
    """
    given: dict[str, str] = {}
    for name in dict.fromkeys(names):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:_LONGEST] or "pins"
        stem = f"_{stem}" if stem[0].isdigit() else stem
        candidates = chain([stem], (f"{stem}_{n}" for n in count(2)))
        given[name] = next(each for each in candidates if each not in given.values())
    return given
