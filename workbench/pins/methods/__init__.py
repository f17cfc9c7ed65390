"""The ways of placing a pin. Each is a `PinMethod`, listed here from the simplest up.

To add one, write a module beside this one and put its class in `_BUILT_IN`.
"""

import re
from functools import cache
from importlib.metadata import entry_points

from workbench.pins.methods.averages import Centroid, FilteredCentroid, Median
from workbench.pins.methods.base import PinMethod
from workbench.pins.methods.best_cell import BestCell
from workbench.pins.methods.forest import Forest
from workbench.pins.methods.forest_cells import ForestCells
from workbench.pins.methods.ranker import Ranker

__all__ = ["PinMethod", "is_built_in", "known_methods", "register_method"]

_BUILT_IN = (Centroid, FilteredCentroid, Median, BestCell, Forest, ForestCells, Ranker)
_registered: dict[str, type[PinMethod]] = {}


def register_method(method: type[PinMethod]) -> type[PinMethod]:
    """Have this process train and apply one more `PinMethod`. It works as a class decorator."""
    is_taken = method.name in ("before", "shipped") or is_built_in(method.name)
    if is_taken or not re.fullmatch(r"[a-z][a-z0-9-]*", method.name):
        raise ValueError(f"{method.name!r} must be a new name, in lower case, digits and hyphens")
    _registered[method.name] = method
    return method


def is_built_in(name: str) -> bool:
    return any(method.name == name for method in _BUILT_IN)


def known_methods() -> dict[str, type[PinMethod]]:
    """The built-in methods, those that installed packages declare, and those registered."""
    for method in _declared_methods():
        register_method(method)
    return {method.name: method for method in _BUILT_IN} | _registered


@cache
def _declared_methods() -> list[type[PinMethod]]:
    """Finding them reads every installed package's metadata, so a process does it once."""
    return [declared.load() for declared in entry_points(group="workbench.methods")]
