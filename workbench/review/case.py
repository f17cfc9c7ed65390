"""Everything that explains one venue's move."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.arrays import Ints
from workbench.errors import WorkbenchError
from workbench.evaluation.explanations import metres, sentence
from workbench.evaluation.rule import score
from workbench.labeling.revisions import current_labels
from workbench.pins.batch import Batch, GroundTruth, grid
from workbench.pins.dbscan import cluster_labels
from workbench.review.moves import Moves, View, shipping_moves
from workbench.runs.batches import BatchLoader
from workbench.storage import venues


@dataclass(frozen=True)
class Case:
    moves: Moves
    view: View
    batch: Batch
    """Of just this venue."""
    label: pd.DataFrame
    """One row, or none."""
    move: pd.Series
    """The move that the list shows."""
    ships: pd.Series | None
    """Its row of `pins_that_ship`, unless this is an evaluation."""

    @classmethod
    def of(cls, moves: Moves, view: View, venue_id: str) -> "Case":
        store = moves.store
        venue = venues.snapshot(store, [venue_id]).venues
        shipping = moves.shipping if view == "shipping" else None
        if (
            venue.empty
            or venue_id not in (shipping.model_pins if shipping else moves.evaluation).index
        ):
            raise WorkbenchError(f"Venue {venue_id!r} is not among the pins of this view.")
        venue = venue.join(moves.stats.reindex([venue_id]))
        if shipping:
            settled = shipping.venues([venue_id])
            move, ships = shipping_moves(settled).iloc[0], settled.iloc[0]
            label = current_labels(store, [venue_id])
        else:
            move, ships, label = (
                moves.evaluation.loc[venue_id],
                None,
                moves.run.labels.loc[[venue_id]],
            )
            venue = venue.assign(before_lat=move.before_lat, before_lon=move.before_lon)
        batch = BatchLoader.of(store, moves.model.settings).load(venue)
        return cls(moves, view, batch, label, move, ships)

    @property
    def venue_id(self) -> str:
        return str(self.move.name)

    def sentence(self) -> str:
        """The verdict on the move."""
        move = self.move
        if len(self.label):
            before = self.batch.pins([move.before_lat], [move.before_lon])
            was, now = (
                score(self.label, pin, pin, self.batch.settings.radius_m).iloc[0]
                for pin in (before, self.batch.pins([move.lat], [move.lon]))
            )
            return sentence(was, now)
        if pd.isna(move.lat):
            return "Has no pin."
        if pd.isna(move.before_lat):
            return "Gets its first pin. It has no label."
        if move.moved_m > 0:
            return f"Moves {metres(move.moved_m)}. It has no label."
        return "Stays where it was."

    def zone(self) -> shapely.Geometry:
        """All that is within the radius of the labelled venue."""
        venue = self.label.venue.iloc[0]
        frame = geo.Frame.around(venue)
        return frame.to_degrees(frame.to_metres(venue).buffer(self.batch.settings.radius_m))

    def cells(self) -> pd.DataFrame:
        """The grid, with each cell's pin and `size`, and whether the label calls it `accurate`."""
        sweep = self.batch.sweep[0]
        accurate = (
            GroundTruth(self.batch, self.label).accurate_cells[0] if len(self.label) else False
        )
        return grid(self.batch.settings).assign(
            lat=sweep["lat"], lon=sweep["lon"], size=sweep["size"], accurate=accurate
        )

    def forest_cell(self) -> int | None:
        """The cell nearest to what the forest chose."""
        if self.moves.model.run is None:
            return None
        chosen = self.pin_of("forest").reindex(["eps_m", "min_pts"]).to_numpy(float)
        if np.isnan(chosen).any():
            return None
        return int(
            np.square(np.log(grid(self.batch.settings).to_numpy() / chosen)).sum(axis=1).argmin()
        )

    def clusters(self, cell: int) -> Ints:
        """For each check-in: 0 for noise, 1 for the dominant cluster, then the others by size."""
        eps_m, min_pts = grid(self.batch.settings).iloc[cell]
        cluster = cluster_labels(self.batch.checkins.xy, eps_m, int(min_pts))
        by_size = np.argsort(-np.bincount(cluster[cluster >= 0]), kind="stable")
        return np.append(np.argsort(by_size) + 1, 0)[cluster]

    def pin_of(self, method: str) -> pd.Series:
        if self.view == "evaluation":
            pins = self.moves.run.scored.loc[[self.venue_id]]
            return pins[pins.method == method].iloc[0]
        return (
            self.moves.model.find_method(self.moves.store, method)
            .load()
            .methods[method]
            .propose(self.batch)
            .iloc[0]
        )
