"""A file's rows, once they are ranked, can be scored and written."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.files.writing import write_table
from workbench.places.model.factors import SHORTLIST_SIZE
from workbench.places.model.fixes import Fixes
from workbench.places.model.place_model import PlaceModel, Ranking
from workbench.places.model.ranking_modes import Mode
from workbench.places.scoring import Score, Scorecard, score_ranking
from workbench.places.writing import Format, with_row_ids, write_submission
from workbench.workers import Progress, subprogress

_WIDE_IDS = 3


@dataclass(frozen=True)
class Ranked:
    """This holds the rows that `read_checkins` gave, their ranking, and how it was made."""

    model: PlaceModel
    rows: pd.DataFrame
    fixes: Fixes
    ranking: Ranking
    mode: Mode
    passes: int

    @classmethod
    def by(
        cls,
        model: PlaceModel,
        rows: pd.DataFrame,
        mode: Mode,
        passes: int,
        progress: Progress,
        format: Format,
    ) -> Self:
        """Rank the rows, keeping as many venues as `format` needs. The long one serves for both."""
        fixes, report = model.to_fixes(rows), subprogress(progress, "Ranking", 0.5, 0.7)
        top = SHORTLIST_SIZE if format == "long" else _WIDE_IDS
        ranking = model.rank_fixes(fixes, mode=mode, top=top, passes=passes, progress=report)
        return cls(model, rows, fixes, ranking, mode, passes)

    @cached_property
    def long_table(self) -> pd.DataFrame:
        """Return the table of `PlaceModel.probabilities`, indexed by row number."""
        return self.model.long_table(self.fixes, self.ranking, self.mode)

    def score(
        self, truth: pd.Series, baselines: dict[str, Score], scope: str, progress: Progress
    ) -> Scorecard:
        """Score the rows whose true venue is given, beside the scores of some baselines."""
        return score_ranking(
            self.model,
            baselines,
            self.fixes,
            self.ranking.venue[:, :_WIDE_IDS],
            truth,
            mode=self.mode,
            passes=self.passes,
            scope=scope,
            progress=subprogress(progress, "Scoring", 0.7, 0.95),
        )

    def write(self, output: Path, format: Format) -> list[str]:
        """Write the ranking whole or not at all, and return sentences on what was written."""
        how: str = self.mode
        if self.mode == "multipass":
            how += f", stopped after pass {self.ranking.passes}"
        row_ids, venue_ids = self.rows.checkin_id, self.model.venue_ids
        if format == "long":
            table = self.long_table
            write_table(with_row_ids(table, row_ids), output)
            at_none = (table["rank"].eq(1) & table.venue_id.isna()).sum()
            return [
                f"Wrote {len(table):,} rows for {len(row_ids):,} pings to {output} ({how}).",
                f'"None of them" ranks first for {at_none:,} of the pings.',
            ]
        write_submission(row_ids, venue_ids, self.ranking.venue[:, :_WIDE_IDS], output)
        notes = [f"Wrote {len(row_ids):,} rows to {output} ({how})."]
        if len(spaced := venue_ids[venue_ids.str.contains(" ")]):
            notes.append(
                f"Spaces separate the ids in that file, but some ids contain a space: "
                f"{spaced[0]!r}. --format long has a row for each id."
            )
        return notes
