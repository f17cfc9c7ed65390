"""Every check-in counts once, whichever files it came in."""

import shutil

import numpy as np
import pandas as pd
import pytest

from workbench.storage import venues

UUID = "6f9619ff-8b86-d011-b42d-00c04fc964ff"


def visits(count=20, seed=0, **columns):
    """Check-ins on both sides of the prime meridian, where a 32-bit float is most precise."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "venue_id": "a",
            "lat": rng.normal(51.48, 1e-4, count),
            "lon": rng.normal(0, 1e-4, count),
            "accuracy": 12.3,
            "time": pd.date_range("2025-01-01", periods=count, freq="h", tz="UTC"),
        }
    ).assign(**columns)


def as_float32(rows):
    return rows.astype(dict.fromkeys(["lat", "lon", "accuracy"], "float32"))


@pytest.fixture
def add(workspace, write):
    def add(*contents):
        files = [
            write(f"{n}.parquet" if isinstance(content, bytes) else f"{n}.csv", content)
            for n, content in enumerate(contents)
        ]
        return workspace.import_files("checkins", *files)

    return add


def added(outcomes):
    return [outcome.added for outcome in outcomes]


def test_an_id_on_another_row_is_another_check_in(add):
    monday = visits(3, checkin_id=["1", "NULL", r"\N"])
    tuesday = visits(3, seed=1, checkin_id=monday.checkin_id)
    other_ids = monday.assign(checkin_id=["2", "None", "3"])
    assert added(add(monday.to_csv(), tuesday.to_csv(), other_ids.to_csv())) == [3, 3, 1]


def test_the_same_id_and_row_twice_in_a_file_is_one_check_in(workspace, add):
    rows = visits(3, checkin_id=["7", UUID, "NULL"])
    retried = pd.concat([rows, rows.assign(checkin_id=["7.0", UUID.upper(), "NULL"])])
    first, second = add(retried.to_csv(), retried.to_parquet())
    assert (first.added, first.known, second.added) == (4, 2, 0)
    assert "2 rows repeat an earlier row" in str(first)
    workspace.take_back(1)
    assert len(workspace.checkins("a")) == 4


@pytest.mark.parametrize("step", [1, -1], ids=["precise first", "rounded first"])
def test_rows_match_however_their_numbers_were_rounded(workspace, add, step):
    rows = visits(500)
    exports = [
        rows.to_parquet(),
        rows.to_csv(float_format="%.7f"),
        as_float32(rows).to_csv(),
        as_float32(rows).to_parquet(),
    ]
    assert added(add(*exports[::step])) == [500, 0, 0, 0]
    workspace.take_back(1)
    assert len(workspace.checkins("a")) == 500


def test_rows_that_differ_by_more_than_rounding_do_not_match(add):
    rows = visits(user_id="aB")
    others = [rows.assign(lat=rows.lat + 2e-5), rows.assign(accuracy=12.4), visits(user_id="Ab")]
    assert added(add(rows.to_csv(), *(other.to_csv() for other in others))) == [20] * 4


def test_rows_match_however_their_users_were_spelled(add):
    first = visits(4, user_id=["7", UUID, "NULL", "Ann@example.org"])
    second = visits(4, user_id=["7.0", f"{{{UUID.upper()}}}", "", "ann@example.org"])
    assert added(add(first.to_csv(), second.to_csv())) == [4, 0]


@pytest.mark.parametrize(("step", "counts"), [(1, [20, 1, 2]), (-1, [23, 0, 0])])
def test_a_file_without_times_that_has_grown_adds_its_new_rows(workspace, add, step, counts):
    rows = visits(22).drop(columns="time")
    rows = pd.concat([rows, rows[:1]])  # a later visit with the very same fix
    exports = [rows[:20].to_csv(), as_float32(rows[:21]).to_parquet(), rows[::-1].to_csv()]
    outcomes = add(*exports[::step])
    assert added(outcomes) == counts
    assert "without a time were taken as already there" in str(outcomes[1])
    workspace.take_back(2)
    assert len(workspace.checkins("a")) == 23


def test_files_without_times_that_only_overlap_keep_their_rows_and_say_so(add):
    rows = visits().drop(columns="time")
    _, second = add(rows[:12].to_csv(), rows[10:].to_csv())
    assert second.added == 10
    assert "2 rows without a time equal stored check-ins, and it cannot be told" in str(second)


def test_ids_settle_an_overlap_without_times(add):
    rows = visits(checkin_id=range(20)).drop(columns="time")
    _, second = add(rows[:12].to_csv(), rows[10:].to_csv())
    assert (second.added, second.notes) == (8, [])


def test_a_row_that_was_set_aside_for_its_id_alone_returns_in_a_take_back(workspace, add):
    """Release 0.1.0 did that, even if the row was of a venue that had no other check-in."""
    add(visits(1, checkin_id="NULL").to_csv(), visits(1, venue_id="b", checkin_id="NULL").to_csv())
    folder = workspace.rejected_file(2).parent
    empty = shutil.move(folder / "known.parquet", folder / "empty")
    shutil.move(folder / "rows.parquet", folder / "known.parquet")
    shutil.move(empty, folder / "rows.parquet")
    with workspace.store.write() as db:
        db.execute("UPDATE imports SET added = 0, known = 1 WHERE id = 2")
        db.execute("DELETE FROM venues WHERE venue_id = 'b'")
    workspace.take_back(1)
    assert len(workspace.checkins("b")) == 1


def users(workspace):
    return venues.snapshot(workspace.store).checkins().users()


def test_users_are_counted_by_person(workspace, add):
    nobody = ["NULL", "nan", "<NA>", "Anonymous", "-1", "00000000-0000-0000-0000-000000000000"]
    two_people = ["7", "7.0", UUID, UUID.upper(), UUID.replace("-", ""), f"urn:uuid:{UUID}"]
    five_people = ["0", "007", "7.5", "aB3x", "Ab3X"]
    user_ids = nobody + two_people + five_people
    add(visits(len(user_ids), user_id=user_ids).to_csv())
    assert users(workspace).tolist() == [7]


@pytest.mark.parametrize(
    "rows",
    [
        visits(user_id="0"),
        visits(300, user_id="app", venue_id=range(300), time="2025-01-01T10:00Z"),
    ],
    ids=["zero", "in too many places"],
)
def test_an_id_that_stands_for_everybody_is_no_user(workspace, add, rows):
    everybody, a_few = add(rows.to_csv(), rows[:2].to_csv())
    assert "taken to stand for many people" in str(everybody)
    assert np.isnan(users(workspace)).all()
    assert not venues.snapshot(workspace.store).checkin_files.has_user_ids()
    assert a_few.added == 0


def test_a_busy_person_stays_one_user_with_a_warning(workspace, add):
    (outcome,) = add(visits(30, user_id="traveller", venue_id=range(30)).to_csv())
    assert "It was taken as one person" in str(outcome)
    assert set(users(workspace)) == {1}
