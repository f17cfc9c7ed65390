"""How far the labeling has come."""

from typing import Literal

import pandas as pd

from workbench.data.store import Store


def coverage(store: Store, by: Literal["category", "country"]) -> pd.DataFrame:
    """Venues and labels for each category or country, the largest first."""
    table = store.query(
        f"""SELECT coalesce(a.{by}, 'unknown') AS {by}, venues, coalesce(labelled, 0) AS labelled
        FROM (SELECT {by}, count(*) AS venues FROM venues GROUP BY 1) a
        LEFT JOIN (
            SELECT {by}, count(revision_id) AS labelled
            FROM standings CROSS JOIN venues USING (venue_id) GROUP BY 1
        ) b ON a.{by} IS b.{by}
        ORDER BY venues DESC, 1"""
    )
    return table.assign(share=table.labelled / table.venues)


def people(store: Store) -> pd.DataFrame:
    """What each person has done in the app, and their median time for a label."""
    done = store.query(
        "SELECT author, venue_id, action, seconds FROM revisions WHERE import_id IS NULL"
    )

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


def states(store: Store) -> pd.Series:
    """The number of venues in each state that has any."""
    return store.query("SELECT state, count(*) AS n FROM standings GROUP BY 1").set_index("state").n
