"""How far the labeling has come."""

from typing import Literal

import pandas as pd

from workbench.labeling import revisions
from workbench.storage import venues
from workbench.storage.store import Store


def coverage(store: Store, by: Literal["category", "country"]) -> pd.DataFrame:
    """Venues and labels for each category or country, the largest first."""
    table = pd.DataFrame(
        {"venues": venues.count_by(store, by), "labelled": revisions.count_labels_by(store, by)}
    )
    table = table.fillna(0).astype(int).rename_axis(by).reset_index()
    table = table.sort_values(["venues", by], ascending=[False, True], ignore_index=True)
    return table.assign(share=table.labelled / table.venues)


def people(store: Store) -> pd.DataFrame:
    """What each person has done in the app, and their median time for a label."""
    done = revisions.made_in_the_app(store)

    def venues_with(*actions: str) -> pd.Series:
        return done[done.action.isin(actions)].groupby("author").venue_id.nunique()

    counts = {
        "labels": venues_with("label"),
        "second_opinions": venues_with("agree", "dispute"),
        "reviews": venues_with("approve", "return"),
        "skips": venues_with("skip"),
    }
    table = pd.DataFrame(counts).fillna(0).astype(int)
    drawn = done[done.action.isin(["label", "agree", "dispute"])]
    table["median_seconds"] = drawn.seconds.astype(float).groupby(drawn.author).median()
    return table.sort_values("labels", ascending=False).reset_index(names="person")
