"""Building the demo workspace, through the same imports as anyone's data."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from workbench.demo.city import CREDIT, City, helsinki
from workbench.demo.simulator import simulate_checkins, with_current_pins
from workbench.errors import WorkbenchError
from workbench.files.reading.options import Kind
from workbench.runs.training import SIMULATED
from workbench.workers import Progress
from workbench.workspace import Workspace

_LEFT_TO_DRAW = 60
_NOTE = f"The check-ins are simulated. Places and shapes: {CREDIT}."


def set_up_demo(workspace: Workspace, progress: Progress) -> None:
    """Build and train the demo. What is there from an earlier time stays, drawn labels included."""
    store = workspace.store
    store.create()
    if not store.fact(SIMULATED) and len(workspace.imports()):
        raise WorkbenchError(
            f"{workspace.path} holds real data, and the demo leaves it alone. Give the demo a "
            "folder of its own: workbench --workspace demo-workspace demo"
        )
    if workspace.runs().empty:
        progress(0, "Simulating Helsinki's check-ins")
        city = helsinki()
        import_simulated(
            workspace, city, unlabelled=city.venues.sample(_LEFT_TO_DRAW, random_state=0)
        )
        workspace.train(folds=5, progress=progress)
        workspace.apply(progress=progress)


def import_simulated(
    workspace: Workspace, city: City, *, seed: int = 0, unlabelled: pd.DataFrame | None = None
) -> None:
    """Import a city with simulated check-ins, and the labels of all but the `unlabelled` venues."""
    workspace.store.create()
    workspace.store.set_fact(SIMULATED, _NOTE)
    checkins = simulate_checkins(city, seed)
    left_out = [] if unlabelled is None else unlabelled.venue_id
    tables: dict[Kind, pd.DataFrame] = {
        "checkins": checkins,
        "venues": with_current_pins(city, checkins),
        "streets": city.streets,
        "buildings": city.buildings,
        "labels": city.labels[~city.labels.venue_id.isin(left_out)].assign(
            labelled_by="OpenStreetMap"
        ),
    }
    with TemporaryDirectory() as folder:
        for kind, table in tables.items():
            file = Path(folder, f"helsinki-{kind}.parquet")
            table.to_parquet(file, index=False)
            workspace.import_files(kind, file)
