"""Venues are named so that no two in a list read the same."""

from collections.abc import Collection

import pandas as pd

from workbench.storage import venues
from workbench.workspace import Workspace


def distinct_names(workspace: Workspace, venue_ids: Collection[str]) -> pd.Series:
    """Return each venue's name by its id. A name that is missing or shared comes with the id."""
    names = venues.snapshot(workspace.store, venue_ids).venues.name.reindex(list(set(venue_ids)))
    ids = names.index.to_series().astype("str")
    return names.mask(names.duplicated(keep=False), names + " (" + ids + ")").fillna(ids)
