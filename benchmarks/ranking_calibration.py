"""Check the probabilities of `rank --format long`, and the venues that it finds by their pins.

    python -m benchmarks.ranking_calibration                # the demo's simulated data
    python -m benchmarks.ranking_calibration [--kaggle FOLDER] [FOLDER ...]

A FOLDER has files that are named after their kind: checkins.*, venues.*, and any of labels.* and
buildings.*. Join folders with + to fill one from the next. The latest quarter of the check-ins is
ranked from the rest. Every fifth venue is then held out whole, in each of five folds:

- as a venue that the model does not know, whose check-ins should be "none of them";
- as a venue that has a pin and no check-ins, or only its last three, against the nearest pin.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from workbench import Workspace, geo
from workbench.demo.setup import demo_tables
from workbench.files.reading.options import ReadOptions
from workbench.places import Mode, PlaceModel
from workbench.places.catalogue import buildings_at, read_catalogue
from workbench.places.model.catalogue import CatalogueModel
from workbench.places.reading.files import read_answers, read_checkins

FOLDS = 5
MODES: tuple[Mode, ...] = ("static", "multipass")
Row = dict[str, object]


def judge(table: pd.DataFrame, truth: pd.Series) -> pd.DataFrame:
    """Add `is_right` to a long table. "None of them" is right if no listed venue is."""
    is_true = table.venue_id == truth[table.index].to_numpy()
    is_listed = is_true.groupby(level=0).transform("any")
    return table.assign(is_right=is_true | (table.venue_id.isna() & ~is_listed))


def reliability(judged: pd.DataFrame) -> Row:
    """How sure the first choices are, how often right, and their expected calibration error."""
    first = judged[judged["rank"] == 1]
    gaps = (first.probability - first.is_right).groupby(np.minimum(first.probability // 0.1, 9))
    return {
        "says": 100 * first.probability.mean(),
        "right": 100 * first.is_right.mean(),
        "error": 100 * gaps.sum().abs().sum() / len(first),
    }


def fold_of(venue_ids: pd.Series | pd.Index) -> np.ndarray:
    return np.asarray(pd.util.hash_array(venue_ids.to_numpy(object)) % FOLDS)


def calibration(train: pd.DataFrame, test: pd.DataFrame, folds: int) -> Iterator[Row]:
    """Rank `test` with every venue known, and again with a fifth of them unknown."""
    whole = PlaceModel.fit(train)
    without = [PlaceModel.fit(train[fold_of(train.venue_id) != fold]) for fold in range(folds)]
    for mode in MODES:
        for unknown, models in (("none", [whole]), ("a fifth", without)):
            judged = pd.concat(
                judge(model.probabilities(test, mode=mode), test.venue_id).assign(
                    is_known=lambda rows, model=model: test.venue_id.isin(model.venue_ids)[
                        rows.index
                    ].to_numpy()
                )
                for model in models
            )
            none = judged[judged.venue_id.isna()]
            yield {
                "mode": mode,
                "held out": unknown,
                **reliability(judged),
                "none says": 100 * none.probability.mean(),
                "none right": 100 * none.is_right.mean(),
                "none if known": 100 * none.probability[none.is_known].mean(),
                "none if unknown": 100 * none.probability[~none.is_known].mean(),
            }


def from_pins(venues: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> Iterator[Row]:
    """Score the held-out venues' check-ins, and all check-ins, with more and more evidence."""
    pins = venues.dropna(subset="lat")
    nearest = KDTree(geo.on_globe(pins.lat, pins.lon)).query(geo.on_globe(test.lat, test.lon))[1]
    is_nearest = test.venue_id == pins.index[nearest]
    yield {"evidence": "nearest pin", **dict.fromkeys(["held out", "all"], 100 * is_nearest.mean())}

    unlabelled = venues.assign(label=None)
    empty = CatalogueModel.from_catalogue(unlabelled, train[:0], None)
    first = _first_choices_in(empty, test)
    yield {
        "evidence": "no check-ins at all",
        "all": 100 * first.is_top.mean(),
        **reliability(first),
    }

    cases = {
        "pin": (unlabelled.assign(building=None, category=""), 0),
        "pin, building, category": (unlabelled, 0),
        "those and 3 check-ins": (unlabelled, 3),
        "label, category": (venues, 0),
    }
    latest_first = train.sort_values("time", ascending=False, kind="stable")
    number, fold = latest_first.groupby("venue_id").cumcount(), fold_of(latest_first.venue_id)
    for evidence, (catalogue, kept) in cases.items():
        firsts = []
        for held_out in range(FOLDS):
            checkins = latest_first[(fold != held_out) | (number < kept)]
            model = CatalogueModel.from_catalogue(catalogue, checkins, None)
            is_held_out = fold_of(test.venue_id) == held_out
            firsts.append(_first_choices_in(model, test).assign(is_held_out=is_held_out))
        first = pd.concat(firsts)
        yield {
            "evidence": evidence,
            "held out": 100 * first.is_top[first.is_held_out].mean(),
            "all": 100 * first.is_top.mean(),
            **reliability(first),
        }


def _first_choices_in(model: PlaceModel, test: pd.DataFrame) -> pd.DataFrame:
    """Return each check-in's first row, with `is_top` for whether its first venue is right."""
    judged = judge(model.probabilities(test, mode="multipass"), test.venue_id)
    is_top = judged.dropna(subset="venue_id").groupby(level=0).is_right.first()
    return judged[judged["rank"] == 1].assign(is_top=is_top)


def read_folders(folders: str | None, scratch: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Import a data set, or else the demo's, and return its catalogue and its check-ins."""
    workspace = Workspace(scratch)
    demo = None if folders else demo_tables()
    for kind in ("checkins", "venues", "buildings", "labels"):
        if demo:
            workspace.import_table(kind, demo[kind])
        elif found := [f for name in folders.split("+") for f in Path(name).glob(f"{kind}.*")]:
            workspace.import_files(kind, found[0])
    venues, checkins = read_catalogue(workspace.store, workspace.labels())
    # Pins that were made from these very check-ins would know the answers.
    from_centroid_m = geo.distance_m(venues.lat, venues.lon, *_centroids(checkins, venues.index))
    if not pd.Series(from_centroid_m).median() > 1:
        print("Its pins are missing or are centroids, so the middle of each label stands in.")
        venues["lat"], venues["lon"] = geo.centres(venues.label.to_numpy(object))
        venues["building"] = buildings_at(workspace.store, venues)
    return venues, checkins


def _centroids(checkins: pd.DataFrame, venue_ids: pd.Index) -> np.ndarray:
    good = checkins[~(checkins.accuracy > 100)]
    return good.groupby("venue_id")[["lat", "lon"]].mean().reindex(venue_ids).to_numpy().T


def show(rows: Iterator[Row]) -> None:
    print(pd.DataFrame(rows).round(1).to_string(index=False, na_rep=""), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", metavar="FOLDER")
    parser.add_argument("--kaggle", type=Path, metavar="FOLDER", help="as for benchmarks.ranking")
    parser.add_argument("--most", type=int, default=20_000, help="check-ins to rank per FOLDER")
    arguments = parser.parse_args()
    if folder := arguments.kaggle:
        print(f"{folder.name}, with one fold")
        train = read_checkins(folder / "train.csv.gz", ReadOptions(), [], with_venues=True)
        test = read_checkins(folder / "test.csv.gz", ReadOptions(), [], with_venues=False)
        answers = read_answers(folder / "answers.csv.gz", ReadOptions())
        test["venue_id"] = answers[test.checkin_id].astype("str").array
        show(calibration(train, test, folds=1))
    for folders in arguments.folders or ([] if arguments.kaggle else [None]):
        print(folders or "The demo, whose check-ins and pins are simulated")
        with TemporaryDirectory() as scratch:
            venues, checkins = read_folders(folders, Path(scratch))
        is_late = checkins.time > checkins.time.quantile(0.75)
        train, test = checkins[~is_late], checkins[is_late]
        test = test.sample(min(len(test), arguments.most), random_state=0).sort_index()
        show(calibration(train, test, FOLDS))
        pinned = venues.index[venues.lat.notna()]
        train, test = (rows[rows.venue_id.isin(pinned)] for rows in (train, test))
        show(from_pins(venues.loc[pinned], train, test))


if __name__ == "__main__":
    main()
