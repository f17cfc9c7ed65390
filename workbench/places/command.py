"""The command `workbench rank` goes from files to a written ranking and a scorecard."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.reading.options import ReadOptions
from workbench.files.writing import TABLES, check_output
from workbench.places.model.place_model import PlaceModel, check_settings
from workbench.places.model.ranking_modes import Mode
from workbench.places.ranked import Ranked
from workbench.places.reading.files import read_answers, read_checkins
from workbench.places.scoring import Scorecard, score_baselines
from workbench.places.writing import Format
from workbench.workers import Progress, no_progress


@dataclass(frozen=True)
class RankResult:
    """This is what `rank_files` has to report. Printing it shows the scores and the notes.

    Attributes
    ----------
    scorecard : Scorecard or None
        The scores, if there were answers or a hold-out. Its `methods` and `factors` map names to
        scores, each with `map3`, `top1` and the number of `checkins` scored.
    notes : list of str
        Sentences on what was wrong with the files, and on what was written.
    """

    scorecard: Scorecard | None
    notes: list[str]

    def __str__(self) -> str:
        return "\n".join([*([str(self.scorecard), ""] if self.scorecard else []), *self.notes])


def rank_files(
    train: Path,
    test: Path | None = None,
    output: Path | None = None,
    *,
    format: Format = "wide",
    mode: Mode = "multipass",
    passes: int = 20,
    answers: Path | None = None,
    hold_out_weeks: float | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    crs: str | None = None,
    timezone: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    time_format: str | None = None,
    progress: Progress = no_progress,
) -> RankResult:
    """Learn the venues from one file and rank the check-ins of another, as `workbench rank` does.

    Parameters
    ----------
    train : pathlib.Path
        Check-ins with their venues, in Kaggle's format or any that `import checkins` reads.
    test : pathlib.Path, optional
        The check-ins to rank. They need `output`, `answers` or both.
    output : pathlib.Path, optional
        The file to write.
    format : {"wide", "long"}, default "wide"
        "wide" has the columns `row_id` and `place_id`, which holds three venue ids, best first,
        separated by spaces. "long" has `row_id` and the columns of `PlaceModel.probabilities`.
    mode : {"static", "online", "multipass"}, default "multipass"
        Which check-ins popularity is learned from, as for `PlaceModel.rank`.
    passes : int, default 20
        The most passes that "multipass" makes.
    answers : pathlib.Path, optional
        The true venues of `test` to score against: `row_id`, and `place_id` or `venue_id`.
    hold_out_weeks : float, optional
        Score on this many weeks at the end of `train` instead, after learning from the rest.
    columns : dict, optional
        The files' column for each field whose name is unusual, such as ``{"venue_id": "shop"}``.
    encoding : str, default "utf-8"
        The encoding of text files.
    crs : str, optional
        The coordinate system of the positions, if they are not latitudes and longitudes.
    timezone : str, optional
        The zone of times that name none, and the zone in which the time of day is told.
    date_order : str, optional
        Whether the day or the month comes first in a date such as 01/02/2025: "dmy" or "mdy".
    time_format : str, optional
        The format of the times, in the codes of `strptime`.
    progress : callable, optional
        It is called with the share of the work that is done and the name of the current step.

    Returns
    -------
    RankResult
        The scores, if any were asked for, and notes on the files.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> checkins = pd.DataFrame({"venue_id": ["pub", "cafe"], "lat": [60.17, 60.18], "lon": 24.9})
    >>> with TemporaryDirectory() as folder:
    ...     train, test, output = (Path(folder, f"{n}.csv") for n in ("train", "test", "ranked"))
    ...     checkins.to_csv(train, index=False)
    ...     checkins[["lat", "lon"]].to_csv(test, index=False)
    ...     result = rank_files(train, test, output)
    ...     output.read_text().splitlines()
    ['row_id,place_id', '0,pub cafe', '1,cafe pub']
    """
    options = ReadOptions(
        columns=columns or {},
        encoding=encoding,
        crs=crs,
        timezone=timezone,
        date_order=date_order,
        time_format=time_format,
    )
    check_settings(mode, passes)
    _check_hold_out(test, output, answers, hold_out_weeks)
    if test:
        check_files(test, output, answers, format, train)
    notes: list[str] = []
    progress(0, "Reading")
    train_rows = read_checkins(train, options, notes, with_venues=True)
    test_rows = read_checkins(test, options, notes, with_venues=False) if test else None
    if test_rows is not None:
        train_rows, test_rows = _harmonise(train_rows, test_rows)
    truth = answers_by_row(answers, test_rows, options) if answers else None

    def run(
        train_rows: pd.DataFrame, test_rows: pd.DataFrame, truth: pd.Series | None, scope: str
    ) -> tuple[Ranked, Scorecard | None]:
        progress(0.2, "Learning the venues")
        model = PlaceModel.fit(train_rows, timezone=timezone)
        ranked = Ranked.by(model, test_rows, mode, passes, progress, format)
        if truth is None:
            return ranked, None
        baselines = score_baselines(model, train_rows, ranked.fixes, truth)
        return ranked, ranked.score(truth, baselines, scope, progress)

    scorecard = None
    if hold_out_weeks is not None:
        earlier, later = _hold_out(train_rows, hold_out_weeks, train)
        scope = f"The last {hold_out_weeks:g} weeks of {train.name}, ranked from the rest"
        scorecard = run(earlier, later, later.venue_id, scope)[1]
    if test and test_rows is not None:
        ranked, scored = run(train_rows, test_rows, truth, f"{test.name}, from {train.name}")
        scorecard = scored or scorecard
        if output:
            progress(0.95, "Writing")
            notes += ranked.write(output, format)
    return RankResult(scorecard, notes)


def check_files(
    test: Path, output: Path | None, answers: Path | None, format: str, train: Path | None = None
) -> None:
    """Refuse to rank `test` for nothing, or into a file that cannot be written."""
    if not (output or answers):
        raise WorkbenchError("Give --output FILE to keep the ranking, or --answers to score it.")
    if format not in get_args(Format):
        raise WorkbenchError(f"There is no format {format!r}. Use {' or '.join(get_args(Format))}.")
    if output:
        check_output(output, TABLES)
        if output.resolve() in (path.resolve() for path in (train, test, answers) if path):
            raise WorkbenchError(f"Cannot write {output}: it is one of the files to read.")


def _check_hold_out(
    test: Path | None, output: Path | None, answers: Path | None, weeks: float | None
) -> None:
    """Refuse a combination of files and options that makes no sense, before anything is read."""
    if answers and weeks is not None:
        raise WorkbenchError("Give --answers or --hold-out-weeks, not both.")
    if not test and (output or answers or weeks is None):
        raise WorkbenchError("Give a TEST file to rank, or only --hold-out-weeks to score TRAIN.")
    if weeks is not None and not weeks > 0:
        raise WorkbenchError(f"--hold-out-weeks must be more than 0, not {weeks:g}.")


def _harmonise(
    train_rows: pd.DataFrame, test_rows: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Check that both files use the same coordinates, and drop UTC offsets that only one has."""
    if ("x_m" in train_rows) != ("x_m" in test_rows):
        raise WorkbenchError(
            "One file is in Kaggle's format and the other has latitudes and longitudes. "
            "Give TRAIN and TEST in the same one."
        )
    one_sided = list({"utc_offset_s"} - (set(train_rows) & set(test_rows)))
    train_rows, test_rows = (
        rows.drop(columns=one_sided, errors="ignore") for rows in (train_rows, test_rows)
    )
    return train_rows, test_rows


def answers_by_row(answers: Path, test_rows: pd.DataFrame, options: ReadOptions) -> pd.Series:
    """Return the true venue of each test row, or NaN where it has no answer."""
    truth = read_answers(answers, options).reindex(test_rows.checkin_id)
    if truth.isna().all():
        raise WorkbenchError(f"{answers.name}: it answers no row of TEST. Are the ids the same?")
    return truth


def _hold_out(
    train_rows: pd.DataFrame, weeks: float, path: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the training rows into the earlier ones and those of the last `weeks`."""
    time = train_rows.time.where(train_rows.venue_id.notna())
    if time.isna().all():
        raise WorkbenchError(f"{path.name}: it has no times, so no last weeks to hold out.")
    age_weeks = (time.max() - time) / pd.Timedelta(weeks=1)
    if not age_weeks.max() >= weeks:
        raise WorkbenchError(
            f"{path.name}: it spans {age_weeks.max():.1f} weeks, so holding out {weeks:g} leaves "
            "nothing to learn from."
        )
    return train_rows[~(age_weeks < weeks)], train_rows[age_weeks < weeks]
