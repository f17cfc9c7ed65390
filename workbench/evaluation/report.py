"""Figures on scored pins, and the report that holds them."""

import math

import pandas as pd
from pydantic import BaseModel

HEADINGS = {
    "accuracy": "Accurate",
    "within_radius": "Near",
    "same_block": "Same block",
    "better": "Better",
    "worse": "Worse",
    "unchanged": "Unchanged",
    "fixed": "Fixed",
    "broken": "Broken",
    "median_m": "Median m",
    "p90_m": "P90 m",
}


class Figures(BaseModel):
    """One method's figures. Shares are of every evaluated venue, from 0 to 1."""

    venues: int
    accuracy: float
    within_radius: float
    same_block: float
    better: float
    worse: float
    unchanged: float
    fixed: float
    broken: float
    median_m: float | None
    """Distance from the venue shape, over the venues that have a pin at all."""
    p90_m: float | None

    @classmethod
    def of(cls, scored: pd.DataFrame) -> "Figures":
        shares = scored.rename(columns={"accurate": "accuracy"})[list(HEADINGS)[:-2]].mean()
        median_m, p90_m = (
            None if math.isnan(m) else m for m in scored.distance_m.quantile([0.5, 0.9])
        )
        return cls(venues=len(scored), median_m=median_m, p90_m=p90_m, **shares)


class Report(BaseModel):
    """What `report --json` and `evaluate --json` print."""

    run: str | None = None
    scope: str
    """Which venues the figures are about, as a phrase."""
    radius_m: float
    methods: dict[str, Figures]
    default_method: str | None = None
    ceiling: float | None = None
    """The share of venues with any accurate grid cell: the best that choosing a cell could do."""
    notes: list[str] = []

    def headings(self) -> dict[str, str]:
        return HEADINGS | {"within_radius": f"Within {self.radius_m:g} m"}

    def remarks(self) -> list[str]:
        """What goes under the table."""
        if self.ceiling is None:
            return self.notes
        return [
            f"Default method, chosen on validation: {self.default_method}.",
            f"Ceiling: {self.ceiling:.1%} of the venues have an accurate grid cell.",
            *self.notes,
        ]

    def table(self) -> pd.DataFrame:
        """A row per method."""
        rows = {name: figures.model_dump() for name, figures in self.methods.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def figures_by_method(scored: pd.DataFrame) -> dict[str, Figures]:
    return {str(name): Figures.of(pins) for name, pins in scored.groupby("method", sort=False)}
