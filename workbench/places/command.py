"""What `workbench rank` does: from files to a submission and a scorecard."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench.data.export import TABLES, check_output
from workbench.data.reading.options import ReadOptions
from workbench.errors import WorkbenchError
from workbench.places.model import PlaceModel, Ranking, check_settings
from workbench.places.modes import Mode
from workbench.places.reading import read_answers, read_checkins
from workbench.places.scoring import Scorecard, score_ranking
from workbench.places.submission import write_submission
from workbench.workers import Progress, during, quietly


@dataclass(frozen=True)
class RankResult:
    scorecard: Scorecard | None
    notes: list[str]
    """What was wrong with the files, and what was written."""

    def __str__(self) -> str:
        return "\n".join([*([str(self.scorecard), ""] if self.scorecard else []), *self.notes])


def rank_files(
    train: Path,
    test: Path | None = None,
    output: Path | None = None,
    *,
    mode: Mode = "multipass",
    passes: int = 20,
    answers: Path | None = None,
    hold_out_weeks: float | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    progress: Progress = quietly,
) -> RankResult:
    """Rank `test` into `output`. Score against `answers`, or on the last weeks of `train`."""
    check_settings(mode, passes)
    _check_request(train, test, output, answers, hold_out_weeks)
    notes: list[str] = []
    progress(0, "Reading")
    known = read_checkins(train, options, notes, credited=True)
    asked = read_checkins(test, options, notes, credited=False) if test else None
    if asked is not None:
        known, asked = _agree(known, asked)
    truth = _match(answers, asked, options) if answers else None

    job, scorecard = _Job(mode, passes, options.timezone, progress), None
    if hold_out_weeks is not None:
        earlier, later = _hold_out(known, hold_out_weeks, train)
        scope = f"The last {hold_out_weeks:g} weeks of {train.name}, ranked from the rest"
        scorecard = job.run(earlier, later, later.venue_id, scope)[2]
    if test and asked is not None:
        model, ranking, scored = job.run(known, asked, truth, f"{test.name}, from {train.name}")
        scorecard = scored or scorecard
        if output:
            progress(0.95, "Writing")
            write_submission(asked.checkin_id, model.venue_ids, ranking.venue, output)
            notes += _describe(model, ranking, mode, output)
    return RankResult(scorecard, notes)


@dataclass(frozen=True)
class _Job:
    mode: Mode
    passes: int
    timezone: str | None
    progress: Progress

    def run(
        self, known: pd.DataFrame, asked: pd.DataFrame, truth: pd.Series | None, scope: str
    ) -> tuple[PlaceModel, Ranking, Scorecard | None]:
        self.progress(0.2, "Learning the venues")
        model = PlaceModel.fit(known, timezone=self.timezone)
        fixes, report = model.fixes(asked), during(self.progress, "Ranking", 0.5, 0.7)
        ranking = model.rank_fixes(fixes, mode=self.mode, passes=self.passes, progress=report)
        if truth is None:
            return model, ranking, None
        scorecard = score_ranking(
            model,
            known,
            fixes,
            ranking.venue,
            truth,
            mode=self.mode,
            passes=self.passes,
            scope=scope,
            progress=during(self.progress, "Scoring", 0.7, 0.95),
        )
        return model, ranking, scorecard


def _check_request(
    train: Path, test: Path | None, output: Path | None, answers: Path | None, weeks: float | None
) -> None:
    if answers and weeks is not None:
        raise WorkbenchError("Give --answers or --hold-out-weeks, not both.")
    if not test and (output or answers or weeks is None):
        raise WorkbenchError("Give a TEST file to rank, or only --hold-out-weeks to score TRAIN.")
    if test and not (output or answers):
        raise WorkbenchError("Give --output FILE to keep the ranking, or --answers to score it.")
    if weeks is not None and not weeks > 0:
        raise WorkbenchError(f"--hold-out-weeks must be more than 0, not {weeks:g}.")
    if output:
        check_output(output, TABLES)
        if output.resolve() in (path.resolve() for path in (train, test, answers) if path):
            raise WorkbenchError(f"Cannot write {output}: it is one of the files to read.")


def _agree(known: pd.DataFrame, asked: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Put both files on one plane and one clock."""
    if ("x_m" in known) != ("x_m" in asked):
        raise WorkbenchError(
            "One file is in Kaggle's format and the other has latitudes and longitudes. "
            "Give TRAIN and TEST in the same one."
        )
    one_sided = list({"utc_offset_s"} - (set(known) & set(asked)))
    known, asked = (rows.drop(columns=one_sided, errors="ignore") for rows in (known, asked))
    return known, asked


def _match(answers: Path, asked: pd.DataFrame, options: ReadOptions) -> pd.Series:
    truth = read_answers(answers, options).reindex(asked.checkin_id)
    if truth.isna().all():
        raise WorkbenchError(f"{answers.name}: it answers no row of TEST. Are the ids the same?")
    return truth


def _hold_out(known: pd.DataFrame, weeks: float, path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    time = known.time.where(known.venue_id.notna())
    if time.isna().all():
        raise WorkbenchError(f"{path.name}: it has no times, so no last weeks to hold out.")
    age_weeks = (time.max() - time) / pd.Timedelta(weeks=1)
    if not age_weeks.max() >= weeks:
        raise WorkbenchError(
            f"{path.name}: it spans {age_weeks.max():.1f} weeks, so holding out {weeks:g} leaves "
            "nothing to learn from."
        )
    return known[~(age_weeks < weeks)], known[age_weeks < weeks]


def _describe(model: PlaceModel, ranking: Ranking, mode: Mode, output: Path) -> list[str]:
    how = f"{mode}, stopped after pass {ranking.passes}" if mode == "multipass" else mode
    notes = [f"Wrote {len(ranking.venue):,} rows to {output} ({how})."]
    if len(spaced := model.venue_ids[model.venue_ids.str.contains(" ")]):
        notes.append(
            f"Spaces part the ids in it, and some ids hold one too, as {spaced[0]!r} does."
        )
    return notes
