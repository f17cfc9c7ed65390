"""How far the labeling has come, and how fast and how well each person works."""

from typing import Literal

import pandas as pd

from workbench.labeling import gold, revisions
from workbench.storage import venues
from workbench.storage.store import Store

_DRAWING = ["label", "agree", "dispute", "propose", "gold"]
_COUNTED = {
    "labels": ["label"],
    "second_opinions": ["agree", "dispute"],
    "reviews": ["approve", "return"],
    "skips": ["skip", "report"],
}


def coverage(store: Store, by: Literal["category", "country"]) -> pd.DataFrame:
    """Venues and labels for each category or country, the largest first."""
    table = pd.DataFrame(
        {"venues": venues.count_by(store, by), "labelled": revisions.count_labels_by(store, by)}
    )
    table = table.fillna(0).astype(int).rename_axis(by).reset_index()
    table = table.sort_values(["venues", by], ascending=[False, True], ignore_index=True)
    return table.assign(share=table.labelled / table.venues)


def people(store: Store) -> pd.DataFrame:
    """What each `person` has done in the app, counted in venues.

    `agreement` is the share that agree among the second opinions that they gave or got, of which
    there are `compared`. `gold_accuracy` is the share of their `gold_answers` that were right.
    """
    work = _work(store)
    table = pd.DataFrame(index=pd.Index(work.author.unique(), name="person"))
    for column, actions in _COUNTED.items():
        table[column] = work[work.action.isin(actions)].groupby("author").venue_id.nunique()
    # A later correction takes a moment, and would make whoever corrects a lot look fast.
    drawn = work[work.action.isin(_DRAWING) & (work.seconds > 0)]
    first_drawn = drawn.drop_duplicates(["author", "venue_id"])
    table["median_seconds"] = first_drawn.groupby("author").seconds.median()

    pairs = revisions.second_opinion_pairs(store).melt("agrees", ["first", "second"])
    agrees = pairs.agrees.astype(float).groupby(pairs.value)
    is_correct = gold.answers(store).groupby("author").is_correct
    table = table.assign(
        compared=agrees.size(),
        agreement=agrees.mean(),
        gold_answers=is_correct.size(),
        gold_accuracy=is_correct.mean(),
    )
    counts = [*_COUNTED, "compared", "gold_answers"]
    table[counts] = table[counts].fillna(0).astype(int)
    return table.reset_index().sort_values(["labels", "person"], ascending=[False, True])


def daily_throughput(store: Store, timezone: str) -> pd.DataFrame:
    """How many `venues` each `person` drew or skipped on each `day` of a time zone."""
    work = _work(store)
    work = work[work.action.isin([*_DRAWING, *_COUNTED["skips"]])]
    day = pd.to_datetime(work["at"], utc=True).dt.tz_convert(timezone).dt.strftime("%Y-%m-%d")
    by_day = work.assign(day=day, person=work.author).groupby(["day", "person"])
    return by_day.venue_id.nunique().reset_index(name="venues")


def _work(store: Store) -> pd.DataFrame:
    """Everything that people did in the app. An answer on a gold venue has the action "gold"."""
    answers = gold.answers(store).drop(columns="is_correct").assign(action="gold")
    work = pd.concat([revisions.made_in_the_app(store), answers], ignore_index=True)
    return work.astype({"seconds": float})
