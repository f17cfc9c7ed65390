"""Compacted files make reading faster, and change nothing else."""

import shutil
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from workbench import WorkbenchError, Workspace
from workbench.storage import checkin_compaction, checkin_files, venues
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.checkin_parts import compacted_parts, parts_for

FILES = 8


def draw(seed, count=400):
    """Check-ins that often share a venue, a time or a position, and a few that are unusable."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "venue_id": rng.choice(list("abcdefghij"), count),
            "lat": 60 + rng.integers(0, 9, count) / 1e4,
            "lon": 25 + rng.integers(0, 9, count) / 1e4,
            "accuracy": rng.choice([5, 12.3, np.nan], count),
            "time": pd.to_datetime(1.7e9 + 3600 * rng.integers(0, 30, count), unit="s", utc=True),
            "user_id": rng.choice([f"user-{n}" for n in range(9)] + [None], count),
            "checkin_id": [f"{seed}-{n}" for n in range(count)],
        }
    )
    rows.loc[::7, "time"] = pd.NaT
    rows.loc[::50, "lat"] = 95
    return rows


ROWS = draw(0)


def save(folder, tables):
    files = [folder / f"{n}.parquet" for n in range(len(tables))]
    for file, table in zip(files, tables, strict=True):
        table.to_parquet(file, index=False)
    return files


def dealt(rows, seed):
    """The rows in several files, of which each repeats some rows of the next."""
    hand = np.random.default_rng(seed).integers(0, 3 * FILES, len(rows))
    return [rows[(hand - 3 * n) % (3 * FILES) < 4] for n in range(FILES)]


def contents(workspace, files=None):
    snapshot = venues.snapshot(workspace.store)
    checkins = (files or snapshot.checkin_files).read(snapshot.venues)
    return snapshot.venues.checkins.to_dict(), astuple(checkins)


def as_one_file(rows, folder):
    workspace = Workspace(folder / "reference")
    workspace.import_table("checkins", rows)
    return contents(workspace)


def parts(workspace):
    return [part for part, _ in parts_for(CheckInFiles.of(workspace.store).files)]


@pytest.fixture(scope="module")
def compacted_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compacted")
    Workspace(folder / "workspace").import_files("checkins", *save(folder, dealt(ROWS, 0)))
    return folder / "workspace"


@pytest.fixture
def compacted(compacted_once, tmp_path):
    workspace = Workspace(shutil.copytree(compacted_once, tmp_path / "compacted"))
    assert len(parts(workspace)) == 1
    return workspace


@pytest.mark.parametrize(("seed", "first_command"), [(1, FILES), (2, 3)])
def test_many_files_in_any_order_give_the_check_ins_of_one(
    workspace, tmp_path, seed, first_command
):
    rows = draw(seed)
    files = list(np.random.default_rng(seed).permutation(save(tmp_path, dealt(rows, seed))))
    commands = filter(None, [files[:first_command], files[first_command:]])
    outcomes = [o for some in commands for o in workspace.import_files("checkins", *some)]

    expected = as_one_file(rows, tmp_path)
    assert sum(outcome.added for outcome in outcomes) == (rows.lat < 90).sum()
    for file, outcome in zip(files, outcomes, strict=True):
        is_usable = pd.read_parquet(file).lat < 90
        assert outcome.added + outcome.known == is_usable.sum()
        assert sum(outcome.rejected.values()) == (~is_usable).sum()
    assert [part.is_compacted for part in parts(workspace)] == [True]
    np.testing.assert_equal(contents(workspace), expected)
    shutil.rmtree(workspace.path / "compacted")
    assert len(parts(workspace)) == FILES
    np.testing.assert_equal(contents(workspace), expected)


def test_duplicates_of_compacted_rows_are_found(compacted):
    outcome = compacted.import_table("checkins", pd.concat([ROWS[1:50], draw(5)[1:11]]))
    assert (outcome.added, outcome.known) == (10, 49)


def test_one_of_the_compacted_imports_can_be_taken_back(compacted, tmp_path):
    (before,) = parts(compacted)
    compacted.take_back(3)
    others = pd.concat(table for n, table in enumerate(dealt(ROWS, 0), 1) if n != 3)
    np.testing.assert_equal(contents(compacted), as_one_file(others, tmp_path))
    assert not before.path.exists()


def test_a_forgotten_user_is_in_no_compacted_file(compacted, tmp_path):
    compacted.forget_user("user-1")
    others = ROWS[(ROWS.user_id != "user-1") & (ROWS.lat < 90)]
    np.testing.assert_equal(contents(compacted), as_one_file(others, tmp_path))
    (file,) = (compacted.path / "compacted").iterdir()
    assert pq.read_metadata(file).num_rows == len(others)


def test_some_imports_are_read_from_a_compacted_file_as_from_their_own(compacted):
    files = CheckInFiles.of(compacted.store)
    some = files.only_from({file.parent for file in files.files[2:5]})
    before = contents(compacted, some), files.fingerprint
    shutil.rmtree(compacted.path / "compacted")
    np.testing.assert_equal(
        (contents(compacted, some), CheckInFiles.of(compacted.store).fingerprint), before
    )


def test_a_backup_and_a_damaged_copy_read_the_same(compacted, tmp_path):
    expected = contents(compacted)
    compacted.backup(tmp_path / "backup")
    np.testing.assert_equal(contents(Workspace(tmp_path / "backup")), expected)
    parts(compacted)[0].path.write_bytes(b"damaged")
    np.testing.assert_equal(contents(compacted), expected)


def test_a_reader_goes_on_if_its_compacted_file_is_replaced(compacted, monkeypatch):
    expected = contents(compacted)

    def choose_and_lose(files):
        chosen = parts_for(files)
        shutil.rmtree(compacted.path / "compacted", ignore_errors=True)
        return chosen

    monkeypatch.setattr(checkin_files, "parts_for", choose_and_lose)
    np.testing.assert_equal(contents(compacted), expected)


def test_what_a_killed_import_compacted_is_not_read_and_is_cleared_away(compacted, monkeypatch):
    expected, (kept,) = contents(compacted), parts(compacted)

    def fail(*arguments):
        raise WorkbenchError("Stopped.")

    with monkeypatch.context() as killed:
        killed.setattr(checkin_compaction, "_worth_merging", lambda parts: parts)
        killed.setattr(checkin_compaction, "remove_outdated", lambda root, listed: None)
        killed.setattr(venues, "add_checkins", fail)
        with pytest.raises(WorkbenchError, match="Stopped"):
            compacted.import_table("checkins", draw(5))
    assert len(compacted_parts(compacted.path)) == 2
    np.testing.assert_equal(contents(compacted), expected)

    compacted.import_table("checkins", draw(5))
    assert list((compacted.path / "compacted").iterdir()) == [kept.path]


def test_imports_of_format_1_are_compacted_with_new_ones(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1.zip", tmp_path)
    workspace = Workspace(tmp_path)
    stored = pd.read_parquet(CheckInFiles.of(workspace.store).files[0]).drop(columns="key")
    monkeypatch.setattr(checkin_compaction, "_worth_merging", lambda parts: parts)

    assert workspace.import_table("checkins", draw(5).drop(columns="time")).added == 392
    outcome = workspace.import_table("checkins", stored[:30])
    assert (outcome.added, outcome.known, len(parts(workspace))) == (0, 30, 1)
    from_one_part = contents(workspace)
    shutil.rmtree(tmp_path / "compacted")
    np.testing.assert_equal(contents(workspace), from_one_part)


def test_a_full_disk_during_compaction_does_not_fail_the_import(compacted, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(checkin_compaction, "_worth_merging", lambda parts: parts)
    monkeypatch.setattr(checkin_compaction, "_merge", fail)
    assert compacted.import_table("checkins", draw(5)).added == 392
    assert len(parts(compacted)) == 2
