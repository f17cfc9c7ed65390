"""The audit: which live pins are probably wrong, and why."""

from collections import Counter
from pathlib import Path

import pandas as pd

from workbench.evaluation.rule import score
from workbench.files.chunks import Chunks, ParquetChunks, in_order
from workbench.labeling.revisions import current_labels
from workbench.runs.applying import pin_files
from workbench.runs.model_in_use import ModelInUse
from workbench.storage import own_output
from workbench.storage.store import Store
from workbench.storage.venue_pins import live_pins, pin_distance_m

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
DOUBTFUL = 0.2
PROBABLY_WRONG = 0.5
"""From these chances of being wrong on, a pin is called doubtful and probably wrong."""

_NO_CAUSE = ("none", "too little evidence")
"""How the problems begin that say nothing of why a pin is wrong."""


def audit_chunks(store: Store, model: ModelInUse, folder: Path, scratch: Path) -> Chunks:
    """A row per venue, the most doubtful first. `folder` has the model's part of the audit."""
    judged = ParquetChunks(pin_files(folder))
    suggested = (_suggested(chunk).dropna().assign(origin="model") for chunk in judged)
    own_output.record(store, model.name, "ranker", suggested)
    chunks = (_with_labels(store, model, chunk) for chunk in judged)
    return in_order(chunks, scratch, highest_first="chance_wrong")


def _with_labels(store: Store, model: ModelInUse, table: pd.DataFrame) -> pd.DataFrame:
    """Where a venue has a label, that settles whether its pin is wrong.

    Where there is no better pin to suggest, the suggestion is the live pin itself.
    """
    venue_ids = table.index.tolist()
    table = table.join(live_pins(store, venue_ids)[["lat", "lon"]])
    labels = current_labels(store, venue_ids)
    pins = table.loc[labels.index, ["lat", "lon"]]
    is_right = score(labels, pins, pins, model.settings.radius_m).accurate
    right, wrong = is_right.index[is_right], is_right.index[~is_right]
    table.loc[right, ["chance_wrong", "problem"]] = 0.0, "none: its label confirms it"
    table.loc[right, ["suggested_lat", "suggested_lon"]] = float("nan")
    found = table.problem[wrong]
    causes = ("; " + found).mask(found.str.startswith(_NO_CAUSE), "")
    table.loc[wrong, "problem"] = "its label says that it is wrong" + causes
    table.loc[wrong, "chance_wrong"] = 1.0
    table.loc[table.lat.isna(), ["chance_wrong", "problem"]] = 1.0, NO_PIN

    table = table.fillna({"suggested_lat": table.lat, "suggested_lon": table.lon})
    return table.assign(run=model.name)[AUDIT_COLUMNS]


def count_problems(table: pd.DataFrame) -> pd.Series:
    """How many of the pins that are probably wrong have each problem, the commonest first."""
    return tally_problems(table.problem[table.chance_wrong >= PROBABLY_WRONG])


def tally_problems(problems: pd.Series) -> pd.Series:
    """Count each problem in a `problem` column, whose cells may name several."""
    counts: Counter[str] = Counter()
    for cell, venues in problems.value_counts().items():
        counts.update(dict.fromkeys(cell.split("; "), venues))
    found = {name: n for name, n in counts.most_common() if not name.startswith("none")}
    return pd.Series(found, dtype=int)


def with_problem(table: pd.DataFrame, problem: str | None) -> pd.DataFrame:
    """The venues with a problem. With None, those that have a pin, unless no venue has one."""
    if problem is None:
        return table[table.lat.notna()] if table.lat.count() else table
    cells = [cell for cell in table.problem.unique() if problem in cell.split("; ")]
    return table[table.problem.isin(cells)]


def suggested_move_m(table: pd.DataFrame) -> pd.Series:
    """The distance from each live pin to the suggested one. It is NaN without a live pin."""
    return pin_distance_m(table, _suggested(table))


def summarise(audit: Chunks) -> str:
    """An audit's conclusion, in a few sentences."""
    totals = pd.DataFrame(map(_totals, audit)).sum().round().astype(int)
    sentences = []
    if totals.pinned:
        sentences += [
            f"About {totals.wrong:,} of the {totals.pinned:,} pins are expected to be wrong.",
            f"Likelier wrong than right: {totals.probably_wrong:,}.",
            f"Suggested moves, also of right pins that could be closer: {totals.moves:,}.",
        ]
    if totals.unpinned:
        sentences.append(
            f"Venues without a pin: {totals.unpinned:,}, with a first pin to suggest for "
            f"{totals.first_pins:,}."
        )
    return " ".join(sentences)


def _totals(table: pd.DataFrame) -> pd.Series:
    pinned, unpinned = table[table.lat.notna()], table[table.lat.isna()]
    return pd.Series(
        {
            "pinned": len(pinned),
            "wrong": pinned.chance_wrong.sum(),
            "probably_wrong": (pinned.chance_wrong >= PROBABLY_WRONG).sum(),
            "moves": (suggested_move_m(pinned) > 0).sum(),
            "unpinned": len(unpinned),
            "first_pins": unpinned.suggested_lat.count(),
        }
    )


def what_wrong_means(radius_m: float) -> str:
    return f"A wrong pin is over {radius_m:g} m from its venue, or on another street block."


def _suggested(table: pd.DataFrame) -> pd.DataFrame:
    return table[["suggested_lat", "suggested_lon"]].set_axis(["lat", "lon"], axis="columns")
