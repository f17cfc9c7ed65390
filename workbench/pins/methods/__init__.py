"""The ways of placing a pin. Each is a `PinMethod`, listed here from the simplest up."""

from workbench.pins.methods.averages import Centroid, FilteredCentroid, Median
from workbench.pins.methods.base import PinMethod
from workbench.pins.methods.best_cell import BestCell
from workbench.pins.methods.forest import Forest
from workbench.pins.methods.forest_cells import ForestCells

__all__ = ["METHODS", "PinMethod"]

METHODS: dict[str, type[PinMethod]] = {
    method.name: method
    for method in (Centroid, FilteredCentroid, Median, BestCell, Forest, ForestCells)
}
