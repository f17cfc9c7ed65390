"""Forgetting a user removes them from the stored files, and touches nobody else."""

import hashlib
import struct

import pandas as pd
import pytest
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.cli import app
from workbench.storage import checkin_forgetting

UUID = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
HEADER = "venue_id,lat,lon,accuracy,time,user_id"


def visit(user_id, day=1, place="a,60.1,24.9", accuracy=5):
    return f"{place},{accuracy},2025-01-{day:02}T10:00:00Z,{user_id}"


@pytest.fixture
def add(workspace, write):
    def add(*lines, header=HEADER):
        return workspace.import_files("checkins", write("c.csv", "\n".join([header, *lines])))[0]

    return add


def files_holding(workspace, *traces):
    def content(file):
        as_text = pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else b""
        return file.read_bytes() + as_text

    files = (path for path in workspace.path.rglob("*") if path.is_file())
    return {file.name for file in files if any(trace in content(file) for trace in traces)}


def test_no_file_holds_their_id_or_position_now_or_after_later_imports(workspace, add):
    home = "home,60.212345,24.812345"
    theirs = [visit("leaver", 2, home), visit("leaver", 3, home) + ",", f"{home},5,soon,leaver"]
    traces = b"leaver", b"60.212345", struct.pack(">d", 60.212345)
    add(visit("stayer"))
    with workspace.store.read() as keeping_the_log_open:
        keeping_the_log_open.execute("SELECT count(*) FROM venues").fetchall()
        add(*theirs, "a,leaver", "a,0,0,5,,stayer")
        add(*theirs, visit("stayer", 4))
        left_by_a_kill = workspace.path / "scratch/uploads/old/upload.csv"
        left_by_a_kill.parent.mkdir(parents=True)
        left_by_a_kill.write_text(theirs[0])
        assert {"workbench.sqlite-wal", "known.parquet"} < files_holding(workspace, *traces)

        assert workspace.forget_user("leaver") == 1
        assert files_holding(workspace, *traces) == set()
    assert "3 check-ins of deleted users" in str(add(*theirs, visit("stayer", 5)))
    assert add(theirs[0]).added == 0
    assert files_holding(workspace, *traces) == set()
    assert workspace.venues().checkins.to_dict() == {"a": 3}
    assert pd.read_csv(workspace.rejected_file(2)).user_id.tolist() == ["stayer"]
    assert workspace.imports().rejected[2] == 1


@pytest.mark.parametrize(
    ("typed", "spellings", "others"),
    [
        ("7.0", ["7", "7.00"], ["007", "70", "7.01"]),
        (UUID.upper(), [UUID, f"{{{UUID}}}"], [UUID.replace("6", "7")]),
        ("aB3x", ["aB3x", " aB3x "], ["ab3x", "AB3X"]),
    ],
)
def test_one_id_is_one_person_however_it_is_spelled(workspace, add, typed, spellings, others):
    add(*map(visit, spellings + others))
    assert workspace.forget_user(typed) == len(spellings)
    assert add(*(visit(user_id, 2) for user_id in spellings + others)).added == len(others)


def test_digests_of_ids_as_they_were_typed_keep_working(workspace, add):
    add(visit("stayer"))
    with workspace.store.write() as db:
        for typed in ("7.0", UUID.upper(), "TOKEN", "NULL"):
            digest = hashlib.sha256(typed.encode()).hexdigest()
            db.execute("INSERT INTO forgotten_users (digest) VALUES (?)", [digest])
    assert add(*map(visit, ["7", "7.0", UUID, "TOKEN"])).added == 0
    assert add(*map(visit, ["token", "NULL"])).added == 2


@pytest.mark.parametrize("is_forgotten_first", [False, True])
def test_a_number_in_another_column_is_not_the_user(workspace, add, is_forgotten_first):
    theirs = [visit(12) + ",extra", visit("12.0", place="a, the café,60.1,24.9"), "a,0,0,5,,12"]
    others = [visit(5, accuracy=12) + ",extra", "a,60.1,24.9,12", "a,0,0,12,,5"]
    add(visit(12))
    if is_forgotten_first:
        workspace.forget_user("12")
    outcome = add(visit(5), *theirs, *others)
    if not is_forgotten_first:
        workspace.forget_user("12")
    assert pd.read_csv(workspace.rejected_file(outcome.id)).row.tolist() == [6, 7, 8]


def test_their_venues_are_reported_before_their_check_ins_go(workspace, add):
    add(visit("leaver"), visit("leaver", place="b,50,10"), visit("stayer", place="c,50,10"))
    calls = []
    checkin_forgetting.forget_user(
        workspace.store,
        "leaver",
        on_found=lambda venue_ids: calls.append((venue_ids, len(workspace.checkins("a")))),
    )
    assert calls == [(["a", "b"], 1)]


@pytest.mark.parametrize(
    ("user_id", "message"), [("stranger", "No stored check-in has"), ("NULL", "is a placeholder")]
)
def test_a_miss_fails_the_command(workspace, add, user_id, message):
    add(visit("stayer"), visit("NULL"))
    result = CliRunner().invoke(app, ["--workspace", str(workspace.path), "forget-user", user_id])
    assert isinstance(result.exception, WorkbenchError)
    assert message in str(result.exception)
    assert (workspace.forget_user(user_id), workspace.holdings()["check-ins"]) == (0, 2)
