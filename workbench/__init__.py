"""A workbench for placing venues' map pins from their check-ins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.errors import WorkbenchError
    from workbench.pins.dbscan import dominant_centroids
    from workbench.pins.methods import PinMethod, register_method
    from workbench.workspace import Workspace

__all__ = ["PinMethod", "WorkbenchError", "Workspace", "dominant_centroids", "register_method"]

_HOMES = {
    "PinMethod": "workbench.pins.methods",
    "register_method": "workbench.pins.methods",
    "WorkbenchError": "workbench.errors",
    "Workspace": "workbench.workspace",
    "dominant_centroids": "workbench.pins.dbscan",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `workbench --help` does not wait for pandas and Numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
