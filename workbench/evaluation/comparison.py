"""Whether one set of pins is really better than another."""

from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from workbench.display import as_html

if TYPE_CHECKING:
    import pandas as pd

Interval = tuple[float, float]


class Comparison(BaseModel):
    """Two sets of pins, judged on the same venues against the same labels."""

    first: str
    second: str
    venues: int
    difference: float
    """The second's accuracy less the first's."""
    interval: Interval
    gained: list[str]
    """Venues where only the second is accurate."""
    lost: list[str]
    notes: list[str] = []
    """What must be said beside the figures."""

    @classmethod
    def of(cls, accurate: "pd.DataFrame", groups: "pd.Series") -> Self:
        """`accurate` has a row per venue and two columns, named after the two sets of pins."""
        from workbench.evaluation.intervals import difference_interval

        change = accurate.iloc[:, 1].astype(float) - accurate.iloc[:, 0].astype(float)
        return cls(
            first=accurate.columns[0],
            second=accurate.columns[1],
            venues=len(change),
            difference=change.mean(),
            interval=difference_interval(change, groups.loc[change.index]),
            gained=list(change.index[change > 0]),
            lost=list(change.index[change < 0]),
        )

    @property
    def is_real(self) -> bool:
        """Whether the 95% interval of the difference leaves out zero."""
        return self.interval[0] > 0 or self.interval[1] < 0

    def points(self) -> str:
        low, high = (100 * end for end in self.interval)
        return f"{100 * self.difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"

    def __str__(self) -> str:
        return (
            f"On {self.venues:,} venues, {self.second} against {self.first}: {self.points()}; "
            f"{len(self.gained):,} gained and {len(self.lost):,} lost. {self._verdict()}"
        ) + "".join(f" {note}" for note in self.notes)

    def __repr__(self) -> str:
        return f"<Comparison of {self.second} against {self.first}: {self.points()}>"

    def _repr_html_(self) -> str:
        cells = {
            "Venues": f"{self.venues:,}",
            "Difference": self.points(),
            "Gained": f"{len(self.gained):,}",
            "Lost": f"{len(self.lost):,}",
        }
        title = f"{self.second} against {self.first}"
        return as_html(title, {"Accuracy": cells}, [self._verdict(), *self.notes])

    def _verdict(self) -> str:
        return "The difference is real." if self.is_real else "That could be chance."
