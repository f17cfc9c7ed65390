"""Everything that explains one venue's move."""

from dataclasses import dataclass
from functools import cached_property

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
from workbench.pins.methods.ranker import Ranker
from workbench.pins.relocation import since_relocation
from workbench.review.decisions import BY_HAND
from workbench.review.moves import Moves, View, with_proposals
from workbench.review.reasoning import Reasoning
from workbench.review.seen import Seen
from workbench.runs.batches import BatchLoader
from workbench.runs.nearby_stats import with_venue_stats
from workbench.settings import SHIPPED
from workbench.storage import venues
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.venue_pins import is_changed


@dataclass(frozen=True)
class Case:
    moves: Moves
    view: View
    batch: Batch
    """A batch of just this venue."""
    label: pd.DataFrame
    """One row, or none."""
    move: pd.Series
    """The move to judge: the one that ships, or else the proposal that does not."""
    ships: pd.Series | None
    """The venue's row of `pins_that_ship`, unless this is an evaluation."""
    seen: Seen
    """What an action on this case must name."""

    @classmethod
    def of(cls, moves: Moves, view: View, venue_id: str) -> "Case":
        store, model = moves.store, moves.model
        venue = venues.snapshot(store, [venue_id]).venues
        if venue.empty:
            raise WorkbenchError(f"There is no venue {venue_id!r}.")
        if view == "shipping":
            settled = moves.require_shipping().venues([venue_id])
            is_stopped = settled.is_move & ~is_changed(settled) & ~settled.decision.isin(BY_HAND)
            move = with_proposals(settled, is_stopped | settled.held_because.notna()).iloc[0]
            ships, label = settled.iloc[0], current_labels(store, [venue_id])
        elif venue_id in moves.evaluation.index:
            move, ships, settled = moves.evaluation.loc[venue_id], None, None
            label = moves.run.labels.loc[[venue_id]]
            venue = venue.assign(before_lat=move.before_lat, before_lon=move.before_lon)
        else:
            raise WorkbenchError(f"Venue {venue_id!r} is not in the evaluation of {model.title}.")
        seen = Seen.of(model, settled, int(label.revision.iloc[0]) if len(label) else None)
        batch = BatchLoader.of(store, model.settings).load(venue)
        return cls(moves, view, batch, label, move, ships, seen)

    @property
    def venue_id(self) -> str:
        return str(self.move.name)

    @property
    def method(self) -> str:
        """The name of the method that proposed the pin."""
        return self.moves.model.resolve(SHIPPED)

    @cached_property
    def reasoning(self) -> Reasoning | None:
        """Why the ranker chose its pin, if it is the method. This is never a fold's ranker."""
        if self.method != Ranker.name:
            return None
        has_relocated = self.ships is not None and self.ships.relocated
        batch = since_relocation(self.batch) if has_relocated else self.batch
        return Reasoning.of(self.moves.ranker, batch, self.move)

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

    def pin_of(self, name: str) -> pd.Series:
        """The pin of one of the run's methods."""
        if self.view == "evaluation":
            pins = self.moves.run.scored.loc[[self.venue_id]]
            return pins[pins.method == name].iloc[0]
        method = self.moves.model.find_method(self.moves.store, name).load().methods[name]
        batch = self._batch_with_stats if method.uses_venue_stats else self.batch
        return method.propose(batch).iloc[0]

    @cached_property
    def _batch_with_stats(self) -> Batch:
        """The statistics take the check-ins all around, so only a method that uses them asks."""
        store, settings = self.moves.store, self.batch.settings
        checkins = CheckInFiles.of(store, settings.since, settings.until)
        return with_venue_stats(store, checkins, self.batch)
