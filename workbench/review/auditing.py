"""The audit: which live pins are probably wrong, and why."""

from pathlib import Path

import pandas as pd

from workbench.evaluation.rule import score
from workbench.labeling.revisions import current_labels
from workbench.runs.model_in_use import ModelInUse
from workbench.storage import own_output
from workbench.storage.store import Store
from workbench.storage.venue_pins import live_pins

AUDIT_COLUMNS = [
    "chance_wrong",
    "problem",
    "lat",
    "lon",
    "suggested_lat",
    "suggested_lon",
    "name",
    "category",
    "run",
]
NO_PIN = "has no pin"


def audit_table(store: Store, model: ModelInUse, folder: Path) -> pd.DataFrame:
    """A row per venue, the most doubtful first. `folder` has the model's part of the audit.

    Where a venue has a label, that settles whether its pin is wrong. Where there is no better pin
    to suggest, the suggestion is the live pin itself.
    """
    table = pd.read_parquet(folder).sort_index()
    table = table.join(live_pins(store)[["lat", "lon"]])
    suggested = table[["suggested_lat", "suggested_lon"]].set_axis(["lat", "lon"], axis="columns")
    own_output.record(store, model.name, "ranker", suggested.dropna().assign(origin="model"))

    labels = current_labels(store)
    labels = labels[labels.index.isin(table.index)]
    pins = table.loc[labels.index, ["lat", "lon"]]
    is_right = score(labels, pins, pins, model.settings.radius_m).accurate
    right, wrong = is_right.index[is_right], is_right.index[~is_right]
    table.loc[right, ["chance_wrong", "problem"]] = 0.0, "none: its label confirms it"
    table.loc[right, ["suggested_lat", "suggested_lon"]] = float("nan")
    table.loc[wrong, ["chance_wrong", "problem"]] = 1.0, "its label says that it is wrong"
    table.loc[table.lat.isna(), ["chance_wrong", "problem"]] = 1.0, NO_PIN

    table = table.fillna({"suggested_lat": table.lat, "suggested_lon": table.lon})
    table = table.assign(run=model.name)[AUDIT_COLUMNS]
    return table.sort_values("chance_wrong", ascending=False, kind="stable")


def count_problems(table: pd.DataFrame) -> pd.Series:
    """How many of the pins that are probably wrong have each problem, the commonest first."""
    return table.problem[table.chance_wrong >= 0.5].str.split("; ").explode().value_counts()


def summarise(table: pd.DataFrame) -> str:
    """An audit's conclusion, in a sentence or two."""
    pinned = table[table.lat.notna()]
    sentences = [
        f"About {pinned.chance_wrong.sum():,.0f} of the {len(pinned):,} pins are expected to be "
        f"wrong, and {(pinned.chance_wrong >= 0.5).sum():,} are likelier wrong than right."
    ] * bool(len(pinned))
    if unpinned := len(table) - len(pinned):
        sentences.append(f"Venues without a pin: {unpinned:,}.")
    return " ".join(sentences)
