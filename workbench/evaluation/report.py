"""Figures on scored pins, and the report that holds them."""

import math
from typing import TYPE_CHECKING

from pydantic import BaseModel

from workbench.display import as_html
from workbench.errors import WorkbenchError
from workbench.evaluation.comparison import Comparison, Interval
from workbench.evaluation.metric_names import metric_names

if TYPE_CHECKING:
    import pandas as pd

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
_METHODS_IN_REPR = 4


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
    """The median distance from the venue shape, over the venues that have a pin at all."""
    p90_m: float | None
    intervals: dict[str, Interval]
    """The 95% interval of each share."""

    @classmethod
    def of(cls, scored: "pd.DataFrame", groups: "pd.Series") -> "Figures":
        from workbench.evaluation.intervals import share_interval

        hits = scored.rename(columns={"accurate": "accuracy"})[list(HEADINGS)[:-2]]
        groups = groups.loc[hits.index].rank()  # numbers are quicker to group by than text
        intervals = {name: share_interval(hits[name], groups) for name in hits}
        median_m, p90_m = (
            None if math.isnan(m) else m for m in scored.distance_m.quantile([0.5, 0.9])
        )
        return cls(
            venues=len(hits), median_m=median_m, p90_m=p90_m, intervals=intervals, **hits.mean()
        )

    def __repr__(self) -> str:
        return (
            f"<Figures on {self.venues:,} venues: {self.accuracy:.1%} accurate, "
            f"{self.better:.1%} better, {self.worse:.1%} worse>"
        )


class DistanceFigures(BaseModel):
    """What can be said of pins whose labels have no block."""

    venues: int
    within_radius: float
    median_m: float | None

    @classmethod
    def of(cls, scored: "pd.DataFrame") -> "DistanceFigures":
        median_m = scored.distance_m.median() if scored.distance_m.count() else None
        return cls(venues=len(scored), within_radius=scored.within_radius.mean(), median_m=median_m)


class Report(BaseModel):
    """The figures of a run or of a file of pins. `report --json` prints the same fields."""

    run: str | None = None
    """The run's number."""
    scope: str
    """Which venues the figures are about, as a phrase."""
    radius_m: float
    methods: dict[str, Figures]
    """The `Figures` of each method, of the `before` pins and of the `shipped` ones."""
    default_method: str | None = None
    """The method that the shipped pins come from."""
    threshold: float | None = None
    ceiling: float | None = None
    """The share of venues with any accurate grid cell: the best that choosing a cell could do."""
    against_median: Comparison | None = None
    """Like the ceiling, it is missing where the labelled venues have no check-ins."""
    fold_methods: list[str] = []
    """The method that each fold chose, on validation, for its shipped pins."""
    confidence: float | None = None
    """The mean confidence of the shipped pins, to hold against their accuracy."""
    coverage: dict[str, float] = {}
    """For files and providers: the share of the labelled venues that each has a pin for."""
    comparisons: list[Comparison] = []
    """For files and providers: each pair of them, on the venues that both cover."""
    without_block: dict[str, DistanceFigures] = {}
    """The figures on the point labels that have no block, which count in no other."""
    held: int = 0
    """How many of the shipped moves would wait for a reviewer. They are scored as accepted."""
    withheld: int = 0
    """How many of the shipped pins rest on too few people to be exported. They are scored too."""
    notes: list[str] = []
    """What must be said beside the figures."""

    def __repr__(self) -> str:
        main = [name for name in ("before", "shipped") if name in self.methods]
        names = main if self.run else list(self.methods)[:_METHODS_IN_REPR]
        shares = "".join(f"; {n[:30]} {self.methods[n].accuracy:.1%} accurate" for n in names)
        return f"<Report{f' of run {self.run}' if self.run else ''} on {self.scope}{shares}>"

    def __str__(self) -> str:
        table = [self.formatted_table().to_string(index_names=False)] if self.methods else []
        return "\n".join([self._title(), *table, *self.remarks()])

    def _repr_html_(self) -> str:
        return as_html(self._title(), self.formatted_rows(), self.remarks())

    def _title(self) -> str:
        return f"Run {self.run}: {self.scope}" if self.run else self.scope

    def metrics(self) -> dict[str, float]:
        """Give every figure under a flat name that MLflow and Weights & Biases accept.

        A name is the method's and the figure's, such as `shipped_accuracy`, and the ends of an
        interval add `_low` and `_high`. A comparison is `second_vs_first_difference`. Names hold
        only ASCII letters, digits and underscores. A figure that does not exist is left out.
        """
        comparisons = [*self.comparisons, *filter(None, [self.against_median])]
        compared = (name for pair in comparisons for name in (pair.first, pair.second))
        name_of = metric_names([*self.methods, *self.coverage, *self.without_block, *compared])
        overall = {"radius_m", "threshold", "ceiling", "confidence"}
        flat = self.model_dump(include=overall | ({"held", "withheld"} if self.run else set()))
        for method, figures in self.methods.items():
            numbers = figures.model_dump(exclude={"intervals"})
            flat |= _prefixed(name_of[method], numbers, figures.intervals)
        for method, share in self.coverage.items():
            flat[f"{name_of[method]}_coverage"] = share
        for method, distances in self.without_block.items():
            flat |= _prefixed(f"{name_of[method]}_without_block", distances.model_dump(), {})
        for pair in comparisons:
            prefix = f"{name_of[pair.second]}_vs_{name_of[pair.first]}"
            flat |= _prefixed(
                prefix, {"difference": pair.difference}, {"difference": pair.interval}
            )
        return {n: float(x) for n, x in flat.items() if x is not None and math.isfinite(x)}

    def headings(self) -> dict[str, str]:
        return HEADINGS | {"within_radius": f"Within {self.radius_m:g} m"}

    def remarks(self) -> list[str]:
        """What goes under the table."""
        return self.findings() + self.notes

    def findings(self) -> list[str]:
        """What the figures say, in sentences."""
        findings = [*self._run_findings(), *map(str, self.comparisons)]
        for name, figures in self.without_block.items():
            median = (
                ""
                if figures.median_m is None
                else f", and the median is {figures.median_m:.1f} m off"
            )
            findings.append(
                f"On {figures.venues:,} point labels without a block, {figures.within_radius:.1%} "
                f"of {name} are within {self.radius_m:g} m{median}."
            )
        return findings

    def labels_needed(self, width: float) -> int:
        """Estimate how many more evaluated labels would narrow the shipped pins' 95% interval.

        Parameters
        ----------
        width
            From one end of the interval to the other, as a share: 0.05 is five points.
        """
        if not width > 0:
            raise WorkbenchError("The width of an interval must be over 0.")
        shipped = self.methods["shipped"]
        low, high = shipped.intervals["accuracy"]
        return max(math.ceil(shipped.venues * (((high - low) / width) ** 2 - 1)), 0)

    def _run_findings(self) -> list[str]:
        if self.default_method is None:
            return []
        margin = f", if better is likelier than worse by over {self.threshold:.0%}"
        findings = [str(self.against_median)] if self.against_median else []
        findings.append(
            f"The shipped pins come from {self.default_method}, where a move is worth its risk"
            f"{margin if self.threshold else ''}."
        )
        if self.fold_methods:
            chosen = ", ".join(self.fold_methods)
            findings.append(f"On validation, the held-out folds chose in turn: {chosen}.")
        if self.confidence is not None:
            findings.append(f"The shipped pins' mean confidence is {self.confidence:.1%}.")
        if self.ceiling is not None:
            findings.append(
                f"Ceiling: {self.ceiling:.1%} of the venues have an accurate grid cell. A DBSCAN "
                "method can beat that only where it finds no cluster, and the before pin stays."
            )
        if self.held:
            findings.append(
                f"Long or doubtful moves, which would be held for review: {self.held:,}. The "
                "figures count them as accepted."
            )
        if self.withheld:
            findings.append(
                f"Pins that rest on too few users, and would be withheld: {self.withheld:,}. The "
                "figures count them."
            )
        return findings

    def table(self) -> "pd.DataFrame":
        """A row per method, with the interval of its accuracy as `low` and `high`."""
        import pandas as pd

        rows = {
            name: figures.model_dump(exclude={"intervals"})
            | dict(zip(("low", "high"), figures.intervals["accuracy"], strict=True))
            for name, figures in self.methods.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def formatted_rows(self) -> dict[str, dict[str, str]]:
        """Each method's figures in words, under their headings, as every interface shows them."""
        return {name: self._formatted_row(name) for name in self.methods}

    def formatted_table(self) -> "pd.DataFrame":
        """The same, as a table."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.formatted_rows(), orient="index").rename_axis("Method")

    def _formatted_row(self, method: str) -> dict[str, str]:
        figures = self.methods[method]
        cells = {}
        for name, heading in self.headings().items():
            value, style = getattr(figures, name), ".1f" if name.endswith("_m") else ".1%"
            cells[heading] = "" if value is None else format(value, style)
        low, high = figures.intervals["accuracy"]
        coverage = {"Coverage": f"{self.coverage[method]:.1%}"} if self.coverage else {}
        interval = {"95% interval": f"{100 * low:.1f} to {100 * high:.1f}"}
        return coverage | {"Accurate": cells.pop("Accurate")} | interval | cells

    def misses(self, min_accuracy: float | None, max_worse: float | None) -> list[str]:
        """The targets that the shipped pins miss, in words."""
        shipped, missed = self.methods["shipped"], []
        if min_accuracy is not None and shipped.accuracy < min_accuracy:
            missed.append(f"{shipped.accuracy:.2%} are accurate, short of {min_accuracy:.2%}")
        if max_worse is not None and shipped.worse > max_worse:
            missed.append(f"{shipped.worse:.2%} are worse, past {max_worse:.2%}")
        return missed


def _prefixed(
    prefix: str, numbers: dict[str, float], intervals: dict[str, Interval]
) -> dict[str, float]:
    flat = {f"{prefix}_{name}": value for name, value in numbers.items()}
    for name, (low, high) in intervals.items():
        flat |= {f"{prefix}_{name}_low": low, f"{prefix}_{name}_high": high}
    return flat


def figures_by_method(scored: "pd.DataFrame", groups: "pd.Series") -> dict[str, Figures]:
    return {
        str(name): Figures.of(pins, groups) for name, pins in scored.groupby("method", sort=False)
    }


def fair_sample(labels: "pd.DataFrame") -> "pd.Index":
    """The venues that headline figures may count: those that nobody chose for a reason."""
    fair = labels.index[labels.picked.isin(["random", "imported"])]
    if fair.empty:
        raise WorkbenchError(
            "None of the venues to evaluate on was picked at random, so their figures would be "
            "biased. Label some from the whole queue, in its default order."
        )
    return fair
