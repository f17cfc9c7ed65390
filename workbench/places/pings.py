"""Pings are ranked against a workspace: its check-ins, and its venues' pins, shapes and categories.

A ping is a position that is credited to no venue. Whatever is given out from here is remembered
first, so that it cannot come back as check-ins. See `workbench.storage.guessed_credits`.
"""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.reading.datasets import Source
from workbench.files.reading.in_memory import PythonWording, write_dataset
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.wording import worded_as
from workbench.places.catalogue import read_catalogue, venues_to_learn
from workbench.places.command import RankResult, answers_by_row, check_files
from workbench.places.model.catalogue import CatalogueModel
from workbench.places.model.place_model import check_settings
from workbench.places.model.ranking_modes import Mode
from workbench.places.ranked import Ranked
from workbench.places.reading.files import find_id_column, read_checkins, read_credits
from workbench.places.scoring import score_nearest_pin
from workbench.places.writing import Format, with_row_ids
from workbench.storage import guessed_credits
from workbench.storage.store import Store
from workbench.workers import Progress, no_progress

_ROW_NUMBER = "number of the ping"
_CREDIT = ["checkin_id", "venue_id"]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PingRanker:
    """This ranks pings against a workspace.

    `labels` is the table of `Workspace.labels`, and `timezone` is the workspace's. `options` say
    how the pings are read.
    """

    store: Store
    labels: pd.DataFrame
    timezone: str
    options: ReadOptions
    mode: Mode = "multipass"
    passes: int = 20
    progress: Progress = no_progress

    def rank(self, pings: object) -> pd.DataFrame:
        """Return `row_id`, `rank`, `venue_id` and `probability` for a file or a table of pings.

        A DataFrame's `row_id` is its own column of ids or, if it has none, its index.
        """
        self.store.require_writable()
        if isinstance(pings, str | os.PathLike):
            return self._rank_to_table(Path(pings))
        if not isinstance(pings, pd.DataFrame):
            return self._rank_in_memory(pings)

        # Ids are read as text, so the rows go by number, and get their own ids back afterwards.
        by_number = {**self.options.columns, "checkin_id": _ROW_NUMBER}
        ranker = replace(self, options=replace(self.options, columns=by_number))
        table = ranker._rank_in_memory(pings.assign(**{_ROW_NUMBER: np.arange(len(pings))}))
        id_column = find_id_column(list(map(str, pings.columns)), self.options)
        row_ids = pings[id_column] if id_column else pings.index.to_flat_index()
        if not row_ids.is_unique:
            _log.warning("Some pings share a row_id. Give each its own, as `reset_index` does.")
        return table.assign(row_id=row_ids.array.take(table.row_id.to_numpy(int)))

    def rank_to_file(
        self, pings: Path, output: Path | None, answers: Path | None, format: Format
    ) -> RankResult:
        """Write a file's ranking, score it against its answers, or both."""
        check_files(pings, output, answers, format)
        if output:
            self.store.require_writable()
        notes: list[str] = []
        ranked, venues = self._read_and_rank(pings, notes)
        scorecard = None
        if answers:
            truth = answers_by_row(answers, ranked.rows, self.options)
            baselines = score_nearest_pin(ranked.model, venues, ranked.fixes, truth)
            scope = f"{pings.name}, from the workspace"
            scorecard = ranked.score(truth, baselines, scope, self.progress)
        if output:
            self.progress(0.95, "Writing")
            self._remember(ranked, pings, answers)
            notes += ranked.write(output, format)
        return RankResult(scorecard, notes)

    def _rank_in_memory(self, table: object) -> pd.DataFrame:
        with worded_as(PythonWording()), TemporaryDirectory() as scratch:
            return self._rank_to_table(
                write_dataset(table, "pings", "checkins", self.options, Path(scratch))
            )

    def _rank_to_table(self, pings: Source) -> pd.DataFrame:
        notes: list[str] = []
        ranked, _ = self._read_and_rank(pings, notes)
        for note in notes:
            _log.warning("%s", note)
        self._remember(ranked, pings, None)
        return with_row_ids(ranked.long_table, ranked.rows.checkin_id)

    def _read_and_rank(self, pings: Source, notes: list[str]) -> tuple[Ranked, pd.DataFrame]:
        """Return the ranking, and the catalogue that it was made from."""
        check_settings(self.mode, self.passes)
        self.progress(0, "Reading")
        rows = read_checkins(pings, self.options, notes, with_venues=False)
        if "x_m" in rows:
            raise WorkbenchError(
                f"{pings.name}: it is in Kaggle's format, whose x and y are not places on a map. "
                "Rank it from a training file in that format."
            )
        venue_ids = venues_to_learn(self.store, rows)
        venues, checkins = read_catalogue(self.store, self.labels, venue_ids)
        self.progress(0.2, "Learning the venues")
        # UTC is only the setting's default. Solar time keeps a category's hours alike worldwide.
        timezone = None if self.timezone == "UTC" else self.timezone
        model = CatalogueModel.from_catalogue(venues, checkins, timezone)
        # Stored check-ins have no UTC offsets, so the pings' must not count either.
        rows = rows.drop(columns="utc_offset_s", errors="ignore")
        return Ranked.by(model, rows, self.mode, self.passes, self.progress, "long"), venues

    def _remember(self, ranked: Ranked, pings: Source, answers: Path | None) -> None:
        """Record the guesses, except those that the user's own files had already said."""
        table = ranked.long_table
        guesses = ranked.rows.iloc[table.index].assign(venue_id=table.venue_id.array)
        for file in filter(None, (pings, answers)):
            if (credits := read_credits(file, self.options)) is not None:
                said = credits[_CREDIT].astype("str")
                guesses = guesses.merge(said, how="left_anti", on=_CREDIT)
        guessed_credits.record(self.store, guesses[["venue_id", "lat", "lon", "time"]])
