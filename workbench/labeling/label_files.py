"""Labels in files: one feature per shape, with its `venue_id` and `role`."""

import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import geopandas as gpd
import pandas as pd
import shapely
from shapely.affinity import translate

from workbench import geo
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.positions import refuse_if_swapped
from workbench.files.reading.rows import Rows
from workbench.files.reading.shapes import read_shapes
from workbench.labeling import revisions
from workbench.labeling.label import (
    MAX_FROM_CHECKINS_M,
    ROLES,
    InvalidLabelError,
    Label,
    ShapeRole,
    ShapeSource,
    distance_fault,
    shape_fault,
    tidy,
)
from workbench.labeling.label_state import LabelState, Picked, Revision
from workbench.labeling.suggestions import block_around
from workbench.storage import imports, staging, venues
from workbench.storage.basemap import BaseMap
from workbench.storage.staging import Staged
from workbench.storage.store import Store, now

POINT_SQUARE_M = 6
"""A point is taken as a square venue shape with sides of this length."""

_SAME_DEGREES = 1e-9


def as_features(labels: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Labels in the form that `LabelReader` reads back, in an order that never changes."""
    features = [
        pd.DataFrame(
            {
                "role": role,
                "shape_source": labels[f"{role}_source"],
                "picked": labels.picked,
                "labelled_by": labels.author,
                "labelled_at": labels["at"],
                "geometry": labels[role],
            }
        )
        for role in ROLES
    ]
    return gpd.GeoDataFrame(pd.concat(features).sort_index(kind="stable").reset_index())


def take_back(store: Store, import_id: int) -> None:
    """Undo a label import. Each venue that it touched gets back the label it had without it."""
    with staging.changing_imports(store), store.write() as db:
        imports.mark_taken_back(db, import_id)
        revisions.update_states_of_import(db, import_id)
        venues.drop_unnamed(db)


@dataclass
class LabelReader:
    """Turns files of shapes into revisions. A venue's two shapes may come in different files."""

    store: Store
    options: ReadOptions
    author: str
    targeted: bool

    def __post_init__(self) -> None:
        self._basemap = BaseMap.of(self.store)
        self._uncommitted: dict[str, Revision] = {}

    def stage(self, rows: Rows, folder: Path) -> Staged:
        """Check one file's labels, and prepare the revisions that its import will add."""
        features = self._read_features(rows)
        far = self._distance_faults(features[features.role == "venue"])
        by_venue: dict[str, list[Any]] = {}
        for feature in features.itertuples():
            by_venue.setdefault(feature.venue_id, []).append(feature)

        faults: dict[int, str] = {}
        new, known = [], 0
        with self.store.read() as db:
            for venue_id, its_features in sorted(by_venue.items()):
                try:
                    revision = self._revise(revisions.label_state(db, venue_id), its_features)
                    if revision and venue_id in far:
                        raise InvalidLabelError([far[venue_id]])
                except InvalidLabelError as error:
                    faults |= {feature.Index: error.faults[0] for feature in its_features}
                    continue
                new += [revision] if revision else []
                known += revision is None
        rows.reject(pd.Series(faults, dtype="str"))
        self._uncommitted |= {revision.venue_id: revision for revision in new}

        self._note_unknown_ids(rows, sorted(set(features.venue_id.drop(list(faults)))))
        if points := sum(r.label.venue_source == "point" for r in new):
            rows.notes.append(
                f"{points:,} are points, and each is taken as a {POINT_SQUARE_M} m square."
            )
        if completed := sum(r.label.block_source == "adopted" for r in new):
            rows.notes.append(f"{completed:,} of the labels got their block from the streets.")
        if begun := sum(r.action == "begin" for r in new):
            rows.notes.append(f"{begun:,} lack a shape, and wait for it in the labeling queue.")
            if not self._basemap.street_files:
                rows.notes.append(
                    "To get their blocks from the streets, import streets and then this file again."
                )

        def commit(db: sqlite3.Connection, import_id: int) -> None:
            venues.register(db, (revision.venue_id for revision in new))
            for revision in new:
                revisions.append(db, revision, import_id=import_id)

        return Staged(len(new), known, commit)

    def _read_features(self, rows: Rows) -> pd.DataFrame:
        features = read_shapes(rows, "point or polygon")
        features["role"] = features.role.astype("str").str.lower()
        if self.options.role or "role" not in rows.columns:
            features["role"] = self.options.role or "venue"
        is_point = shapely.get_dimensions(features.geometry.to_numpy()) == 0
        features.loc[is_point & features.role.isna(), "role"] = "venue"
        has_role = features.role.isin(ROLES)
        rows.reject(pd.Series("role is neither venue nor block", features.index[~has_role]))
        is_block_point = is_point & (features.role == "block")
        rows.reject(pd.Series("a block cannot be a point", features.index[is_block_point]))
        return features[has_role & ~is_block_point]

    def _note_unknown_ids(self, rows: Rows, venue_ids: list[str]) -> None:
        """A label without a venue or a check-in has nothing to judge, so its id may be wrong."""
        if not any(imports.row_counts(self.store)[kind] for kind in ("venues", "checkins")):
            return
        if unknown := revisions.without_venue_data(self.store, venue_ids):
            rows.notes.append(
                f"{len(unknown):,} of the labels' ids match no venue and no check-in, such as "
                f"{unknown[0]!r}. Check that the files use the same ids."
            )

    def _distance_faults(self, features: pd.DataFrame) -> dict[str, str]:
        """Only check-ins can show a shape to be misplaced: a pin alone may be what is wrong."""
        stored = venues.snapshot(self.store, features.venue_id).venues.reindex(features.venue_id)
        centres = pd.DataFrame(
            {
                "lat": stored.centre_lat.fillna(stored.lat),
                "lon": stored.centre_lon.fillna(stored.lon),
            }
        )
        lat, lon = geo.centres(features.geometry.to_numpy())
        refuse_if_swapped(lat, lon, centres)
        is_far = (
            geo.distance_m(lat, lon, stored.centre_lat, stored.centre_lon) > MAX_FROM_CHECKINS_M
        )
        return {
            feature.venue_id: fault
            for feature in features[is_far].itertuples()
            if (fault := distance_fault(self.store, feature.venue_id, feature.geometry))
        }

    def _revise(self, label_state: LabelState, features: list[Any]) -> Revision | None:
        """The revision that a venue's features make, or None if it has had these shapes before."""
        venue_id, first = features[0].venue_id, features[0]
        changes: dict[str, Any] = {}
        for role in ROLES:
            if parts := [feature for feature in features if feature.role == role]:
                changes[role], changes[f"{role}_source"] = _shape_and_source(role, parts)
        earlier = [*label_state.history, *filter(None, [self._uncommitted.get(venue_id)])]
        base = self._uncommitted.get(venue_id) or label_state.to_edit
        is_known = any(_has_shapes(revision.label, changes) for revision in earlier)
        # A shape that waits for its block may find one now, in streets that were imported since.
        is_waiting = base and base.action == "begin" and _has_shapes(base.label, changes)
        if is_known and not is_waiting:
            return None

        label = replace(base.label if base else Label(), **changes)
        if label.block is None and (block := block_around(self._basemap, label.venue)):
            completed = replace(label, block=block, block_source="adopted")
            label = label if completed.faults() else completed
        is_whole = label.venue is not None and label.block is not None
        if is_known and not is_whole:
            return None
        if is_whole and (faults := label.faults()):
            raise InvalidLabelError(faults)
        in_file: Picked = (
            "targeted" if self.targeted else _one_of(get_args(Picked), first.picked, "imported")
        )
        return Revision(
            venue_id,
            "label" if is_whole else "begin",
            first.author if isinstance(first.author, str) else self.author,
            label,
            label_state.picked or in_file,
            at=first.at if isinstance(first.at, str) else now(),
        )


def _shape_and_source(role: ShapeRole, features: list[Any]) -> tuple[shapely.Geometry, str]:
    """Beside a polygon, a point only marks where its name is drawn, so it is passed over."""
    if polygons := [f for f in features if shapely.get_dimensions(f.geometry) == 2]:
        source = _one_of(get_args(ShapeSource), polygons[0].source, "imported")
        return _one_shape(role, [feature.geometry for feature in polygons]), source
    points = shapely.get_parts([feature.geometry for feature in features])
    half = POINT_SQUARE_M / 2
    square = shapely.box(-half, -half, half, half)
    squares = shapely.multipolygons([geo.Frame.around(p).to_degrees(square) for p in points])
    return _one_shape(role, [shapely.union_all(shapely.get_parts(tidy(squares)))]), "point"


def _one_shape(role: ShapeRole, parts: list[shapely.Geometry]) -> shapely.Geometry:
    """Several features for one role are the parts of one shape, unless they contradict."""
    parts = [tidy(part) for part in dict.fromkeys(parts)]
    shape = parts[0]
    if len(parts) > 1:
        shape = tidy(shapely.multipolygons(shapely.get_parts(parts)))
        if shape.is_valid and shape.area < 0.99 * shapely.area(parts).sum():
            raise InvalidLabelError([f"The venue has several {role} shapes that overlap."])
    if fault := shape_fault(role, shape):
        raise InvalidLabelError([fault])
    return shape


def _has_shapes(label: Label, shapes: dict[str, Any]) -> bool:
    return all(_is_same_shape(getattr(label, r), shapes[r]) for r in ROLES if r in shapes)


def _is_same_shape(stored: shapely.Geometry | None, shape: shapely.Geometry) -> bool:
    """Formats round coordinates, reverse rings and cut at the antimeridian. None is an edit."""
    if stored is None:
        return False
    if stored.equals_exact(shape, _SAME_DEGREES):
        return True
    # A shape that was cut at the antimeridian may come back on its other side.
    turn = 360 * round((stored.bounds[0] - shape.bounds[0]) / 360)
    differing = shapely.symmetric_difference(stored, translate(shape, turn))
    return bool(differing.area <= _SAME_DEGREES * stored.length)


def _one_of(choices: tuple[str, ...], value: object, default: str) -> Any:
    return value if value in choices else default
