"""The files that the ranking benchmark runs on, and the yardstick for the machine's speed."""

import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

PARTS = ("train", "test", "answers")
SAMPLE_VENUES = 60
ACROSS, UP = 5, 10


@dataclass(frozen=True)
class Case:
    title: str
    train: Path
    test: Path
    answers: Path

    @classmethod
    def in_folder(cls, title: str, folder: Path, ending: str = ".csv") -> Self:
        return cls(title, *(folder / f"{part}{ending}" for part in PARTS))


def yardstick_s(train: Path) -> float:
    """One core's time for the mixtures as the runner-up fitted them, from venues of every size."""
    venues = pd.read_csv(train).groupby("place_id")[["x", "y"]]
    by_size = venues.size().sort_values(kind="stable").index
    sample = by_size[((np.arange(SAMPLE_VENUES) + 0.5) / SAMPLE_VENUES * len(by_size)).astype(int)]
    points = [venues.get_group(venue).to_numpy() for venue in sample]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        for xy in points:
            near = xy[np.abs(xy[:, 1] - np.median(xy[:, 1])) <= 0.03]
            for n in range(1, min(15, len(near) - 1) + 1):
                mixture = GaussianMixture(n, covariance_type="diag", reg_covar=1e-5, random_state=0)
                mixture.fit(near).aic(near)
        return (time.process_time() - start) * len(by_size) / SAMPLE_VENUES


def split_by_time(checkins: Path, folder: Path) -> Case:
    folder.mkdir()
    rows = pd.read_csv(checkins, dtype=str).rename_axis("row_id")
    time = pd.to_datetime(rows.time)
    is_late = time > time.quantile(0.75)
    case = Case.in_folder(f"{checkins.parent.name}/{checkins.name}, split by time", folder)
    rows[~is_late].to_csv(case.train)
    rows[is_late].drop(columns="venue_id").to_csv(case.test)
    rows[is_late].venue_id.rename("place_id").to_csv(case.answers)
    return case


def tile(patch: Case, folder: Path) -> Case:
    """Copies of the patch side by side, each with its own venues."""
    folder.mkdir()
    train = pd.read_csv(patch.train)
    width_km, height_km = train.x.max(), train.y.max()
    copies = ACROSS * UP
    title = f"{copies} copies: {copies * len(train):,} training rows, "
    case = Case.in_folder(f"{title}{copies * train.place_id.nunique():,} venues", folder)
    for part in PARTS:
        rows = pd.read_csv(getattr(patch, part))
        with arrow_csv.CSVWriter(getattr(case, part), pa.table(rows).schema) as writer:
            for copy, (i, j) in enumerate(np.ndindex(ACROSS, UP)):
                shifts = {"row_id": copy * len(rows), "place_id": copy * 10**10}
                shifts |= {"x": i * width_km, "y": j * height_km}
                moved = rows + pd.Series(shifts).reindex(rows.columns, fill_value=0)
                writer.write(pa.table(moved.round(4).astype(rows.dtypes)))
    return case
