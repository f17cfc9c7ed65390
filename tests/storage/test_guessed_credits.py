"""Every way in which a user might bring the output of `rank` back as check-ins."""

import shutil

import pandas as pd
import pytest

from tests import town
from workbench import WorkbenchError, Workspace
from workbench.places import rank_files

PINGS = town.checkins(seed=1).drop(columns="venue_id")


@pytest.fixture(scope="module")
def ranked_once(stages, tmp_path_factory):
    folder = shutil.copytree(stages / "unlabelled", tmp_path_factory.mktemp("ranked") / "workspace")
    return folder, Workspace(folder).rank(PINGS)


@pytest.fixture
def ranked(ranked_once, tmp_path):
    return Workspace(shutil.copytree(ranked_once[0], tmp_path / "ranked"))


@pytest.fixture
def joined(ranked_once):
    return ranked_once[1].join(PINGS, on="row_id")


@pytest.fixture
def bare(joined):
    """The first guesses, with nothing left that says so."""
    return joined[joined["rank"] == 1].dropna()[[*PINGS, "venue_id"]]


def test_pings_are_refused_with_a_pointer_to_rank(workspace):
    for pings in (PINGS, PINGS.assign(venue_id=None)):
        with pytest.raises(WorkbenchError, match="`workbench rank`"):
            town.add(workspace, "checkins", pings)


def test_any_workspace_knows_the_columns_and_the_ids_that_rank_writes(
    workspace, joined, write, tmp_path
):
    with pytest.raises(WorkbenchError, match="has the columns that `workbench rank` writes"):
        town.add(workspace, "checkins", joined)

    spaced = town.checkins().assign(venue_id=lambda rows: rows.venue_id + " High St")
    test = write("test.csv", PINGS.to_csv(index=False))
    for checkins in (town.checkins(), spaced):
        rank_files(write("train.csv", checkins.to_csv(index=False)), test, tmp_path / "wide.csv")
        with pytest.raises(WorkbenchError, match="gave 960 of its rows their venues"):
            town.add(workspace, "checkins", PINGS.join(pd.read_csv(tmp_path / "wide.csv")))
        assert town.add(workspace, "checkins", spaced.assign(row_id=1)).rejected == {}


def test_its_own_guesses_are_known_however_they_were_saved(ranked, bare, write):
    local_time = bare.time.dt.tz_convert("Asia/Kathmandu").dt.tz_localize(None)
    for table in (
        bare.round({"lat": 6, "lon": 6}),
        bare.drop(columns="time"),
        bare.assign(time=local_time),
        bare.assign(time=bare.time.dt.date),
        bare.assign(time=bare.time.dt.floor("min")),
    ):
        with pytest.raises(WorkbenchError, match=r"`workbench rank` gave \d+ of its rows"):
            ranked.import_files("checkins", write("back.csv", table.to_csv(index=False)))
    assert ranked.holdings()["check-ins"] == 960


def test_a_few_guesses_among_real_check_ins_are_rejected_row_by_row(ranked, bare):
    later_at_the_same_spot = bare[:5].assign(time=bare.time + pd.Timedelta(seconds=100))
    mixed = pd.concat([town.checkins(seed=2), bare[:4], later_at_the_same_spot])
    outcome = town.add(ranked, "checkins", mixed)
    assert (outcome.added, outcome.rejected) == (965, {"a venue that rank guessed": 4})


def test_check_ins_that_were_ranked_first_are_imported_whole_or_not_at_all(ranked):
    real = pd.concat([town.checkins(seed=2), town.checkins(seed=1)[:200]])
    with pytest.raises(WorkbenchError, match="name their column confirmed_venue_id"):
        town.add(ranked, "checkins", real)
    confirmed = real.rename(columns={"venue_id": "confirmed_venue_id"})
    assert town.add(ranked, "checkins", confirmed).added == 1160


def test_a_ranking_by_itself_is_refused_as_one(workspace, ranked_once):
    with pytest.raises(WorkbenchError, match="it is a ranking"):
        town.add(workspace, "checkins", ranked_once[1])


def test_ranking_real_check_ins_does_not_turn_them_into_guesses(unlabelled):
    unlabelled.rank(town.checkins(seed=1))
    assert town.add(unlabelled, "checkins", town.checkins(seed=1)).added == 960
