"""A workbench for placing venues' map pins from their check-ins.

The names in `__all__`, here and in `workbench.places` and `workbench.plots`, are public. All else
may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.checkins import CheckIns as CheckIns
    from workbench.demo.setup import demo_tables as demo_tables
    from workbench.errors import WorkbenchError as WorkbenchError
    from workbench.evaluation.comparison import Comparison as Comparison
    from workbench.evaluation.report import Figures as Figures
    from workbench.evaluation.report import Report as Report
    from workbench.pin_model import PinModel as PinModel
    from workbench.pins.batch import Batch as Batch
    from workbench.pins.batch import GroundTruth as GroundTruth
    from workbench.pins.dbscan import dominant_centroids as dominant_centroids
    from workbench.pins.methods import PinMethod as PinMethod
    from workbench.pins.methods import register_method as register_method
    from workbench.review.releasing import ReleasePreview as ReleasePreview
    from workbench.review.session import ReviewSession as ReviewSession
    from workbench.settings import TrainSettings as TrainSettings
    from workbench.storage.imports import Imported as Imported
    from workbench.storage.releases import Release as Release
    from workbench.workspace import Workspace as Workspace

_MODULE_OF = {
    "Workspace": "workspace",
    "ReviewSession": "review.session",
    "PinModel": "pin_model",
    "WorkbenchError": "errors",
    "Imported": "storage.imports",
    "Report": "evaluation.report",
    "Figures": "evaluation.report",
    "Comparison": "evaluation.comparison",
    "ReleasePreview": "review.releasing",
    "Release": "storage.releases",
    "PinMethod": "pins.methods",
    "register_method": "pins.methods",
    "Batch": "pins.batch",
    "CheckIns": "checkins",
    "GroundTruth": "pins.batch",
    "TrainSettings": "settings",
    "dominant_centroids": "pins.dbscan",
    "demo_tables": "demo.setup",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `workbench --help` does not wait for pandas and Numba.
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_MODULE_OF[name]}"), name)
