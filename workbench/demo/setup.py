"""Building the demo workspace, through the same imports as anyone's data."""

import pandas as pd

from workbench.demo.catalogue import simulate_catalogue
from workbench.demo.city import CREDIT, City, helsinki
from workbench.demo.simulator import simulate_checkins, with_current_pins, with_long_tail
from workbench.errors import WorkbenchError
from workbench.files.reading.options import Kind
from workbench.storage.holdings import SIMULATED
from workbench.workers import Progress
from workbench.workspace import Workspace

_LEFT_TO_DRAW = 60
_PROVIDER = "simulated provider"
_BENCHMARK_NOTE = f"The check-ins are simulated. Places and shapes: {CREDIT}."
_DEMO_NOTE = (
    "The check-ins, addresses, current pins and the other provider's pins are simulated. "
    f"Places and shapes: {CREDIT}."
)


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
        progress(0, "Simulating Helsinki's check-ins and pins")
        _import_tables(workspace, demo_tables(), _DEMO_NOTE)
        workspace.train(folds=5, progress=progress)
        workspace.apply(progress=progress)


def import_simulated(
    workspace: Workspace, city: City, *, seed: int = 0, same_accuracy_indoors: bool = False
) -> None:
    """Import a city for a benchmark. Each venue has a label, check-ins, and a pin from them."""
    checkins = simulate_checkins(city, seed, same_accuracy_indoors=same_accuracy_indoors)
    tables: dict[Kind, pd.DataFrame] = {
        "checkins": checkins,
        "venues": with_current_pins(city, checkins),
    }
    _import_tables(workspace, tables | _real_tables(city, city.venues.venue_id), _BENCHMARK_NOTE)


def demo_tables() -> dict[Kind, pd.DataFrame]:
    """Give the demo's data as a table of each kind, as `Workspace.import_table` takes them.

    The venues, labels, streets and buildings are central Helsinki's, © OpenStreetMap contributors,
    ODbL. The check-ins, addresses, venues' pins and another provider's `pins` are simulated.
    """
    city = helsinki()
    catalogue = simulate_catalogue(city)
    unlabelled = city.venues.sample(_LEFT_TO_DRAW, random_state=0)
    return {
        "checkins": with_long_tail(simulate_checkins(city)),
        "venues": catalogue.venues,
        "addresses": catalogue.addresses,
        "pins": catalogue.provider_pins,
        **_real_tables(city, city.venues.venue_id.drop(unlabelled.index)),
    }


def _real_tables(city: City, labelled_ids: pd.Series) -> dict[Kind, pd.DataFrame]:
    labels = city.labels[city.labels.venue_id.isin(labelled_ids)]
    return {
        "streets": city.streets,
        "buildings": city.buildings,
        "labels": labels.assign(labelled_by="OpenStreetMap"),
    }


def _import_tables(workspace: Workspace, tables: dict[Kind, pd.DataFrame], note: str) -> None:
    workspace.store.create()
    workspace.store.set_fact(SIMULATED, note)
    for kind, table in tables.items():
        origin = "helsinki" if kind in ("streets", "buildings", "labels") else "simulated"
        provider = _PROVIDER if kind == "pins" else None
        workspace.import_table(kind, table, name=f"{origin}-{kind}", source=provider)
