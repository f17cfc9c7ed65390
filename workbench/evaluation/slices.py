"""Figures for parts of the held-out venues, and other ways to look closer."""

import numpy as np
import pandas as pd

from workbench.evaluation.intervals import share_interval
from workbench.storage.venues import with_extra_columns

_MOST_SLICES = 40
_BANDS = {
    "check-ins": ("checkins", [0, 10, 30, 100, 300], ""),
    "venue size": ("area_m2", [0, 150, 400, 2000], " m²"),
}


def dimensions(labels: pd.DataFrame) -> pd.DataFrame:
    """A column of text for each way of slicing the labelled venues."""
    table = pd.DataFrame(labels[["category", "chain", "country"]])
    for name, (column, edges, unit) in _BANDS.items():
        ends = [f"to {edge - 1:,}" for edge in edges[1:]] + ["and more"]
        names = np.array([f"{edge:,} {end}{unit}" for edge, end in zip(edges, ends, strict=True)])
        table[name] = names[np.searchsorted(edges, labels[column], side="right") - 1]
    table["venue shape"] = labels.venue_source
    return table.join(with_extra_columns(labels[["extra"]]), suffixes=("", "_in_file"))


def slice_figures(scored: pd.DataFrame, by: pd.Series, groups: pd.Series) -> pd.DataFrame:
    """A row per value, the least accurate first. The rarest values are taken together."""
    by = by.loc[scored.index].fillna("(none)")
    by = by.where(by.isin(by.value_counts().index[:_MOST_SLICES]), "(all others)")
    rows = [
        (
            value,
            len(pins),
            pins.accurate.mean(),
            *share_interval(pins.accurate, groups.loc[pins.index]),
            pins.better.mean(),
            pins.worse.mean(),
        )
        for value, pins in scored.groupby(by)
    ]
    table = pd.DataFrame(
        rows, columns=["slice", "venues", "accuracy", "low", "high", "better", "worse"]
    )
    return table.sort_values(["accuracy", "venues"], ascending=[True, False], ignore_index=True)


def calibration(scored: pd.DataFrame) -> pd.DataFrame:
    """How often pins were accurate, in bands of their confidence."""
    bands = pd.cut(
        scored.confidence, [0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 1], include_lowest=True
    )
    table = scored.groupby(bands).agg(
        confidence=("confidence", "mean"),
        accuracy=("accurate", "mean"),
        venues=("accurate", "size"),
    )
    return table.reset_index(drop=True)


def within_distance(scored: pd.DataFrame) -> pd.DataFrame:
    """The share of pins within each distance of their venue."""
    limits_m = np.array([1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 500, 1000])
    share = (scored.distance_m.to_numpy() <= limits_m[:, None]).mean(axis=1)
    return pd.DataFrame({"distance_m": limits_m, "share": share})
