"""A workspace of each released format opens whole. The archives are never made again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests import town
from workbench import Workspace
from workbench.labeling.session import LabelingSession
from workbench.people import Person
from workbench.storage.store import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    shutil.unpack_archive(
        Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path / "stored"
    )
    return Workspace(tmp_path / "stored", person=Person("first"))


def test_its_data_labels_history_and_drafts(stored):
    assert stored.holdings() == {
        "venues": 32,
        "check-ins": 960,
        "labels": 30,
        "streets": 10,
        "buildings": 32,
    }
    assert stored.checkins("v00").lat.sort_values().tolist() == pytest.approx(
        sorted(town.checkins().lat[:30]), abs=1e-9
    )
    session = LabelingSession(stored)
    history = session.label_state("v00").history
    assert [(r.action, r.author) for r in history] == [("label", "importer"), ("label", "first")]
    assert history[-1].label.venue.equals_exact(town.box(12, 12, 38, 38), 1e-9)
    assert session.label_state("v30").history[0].note == "closed"
    assert session.open("v31").draft.label.venue.equals_exact(town.label_of("v31").venue, 1e-9)


def test_open_tasks_and_disputes_of_format_1(tmp_path):
    """Format 1 kept a task in a lease or a draft, and let a late opinion close a dispute."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    with closing(sqlite3.connect(tmp_path / "workbench.sqlite")) as db:
        db.executescript("""
            INSERT INTO leases (venue_id, author, task, expires) VALUES ('v01', 'b', 'second', 0);
            INSERT INTO drafts (venue_id, author, body, at)
                SELECT 'v02', 'b', json_set(body, '$.task', 'second'), at FROM drafts LIMIT 1;
            INSERT INTO revisions (venue_id, action, author, at, note) VALUES
                ('v03', 'dispute', 'b', '2026', ''), ('v03', 'agree', 'c', '2026', '');
            UPDATE standings SET state = 'agreed' WHERE venue_id = 'v03';
        """)
    session = LabelingSession(Workspace(tmp_path, person=Person("b")))
    pages = [session.open(venue_id) for venue_id in ("v01", "v02", "v03")]
    assert [(p.assignment.task, p.label_state.history) for p in pages] == [("second", ())] * 3
    assert pages[1].is_unsaved
    assert session.disputes() == ["v03"]


def test_its_run_and_decisions(stored, tmp_path):
    report = stored.report()
    assert (report.methods["median"].venues, report.methods["median"].accuracy, report.notes) == (
        30,
        1,
        [],
    )
    assert stored.runs().loc["1", ["in_use", "note"]].tolist() == [True, "The stored run"]
    stored.export_report(tmp_path / "report.html")

    pins = stored.apply().set_index("venue_id")
    assert pins.decision.dropna().to_dict() == {
        "v01": "accepted",
        "v02": "rejected",
        "v03": "placed",
    }
    assert pins.loc["v03", ["lon", "lat"]].tolist() == pytest.approx(town.at(170, 20), abs=1e-7)
    for method in ("forest", "forest-cells", "ranker"):
        assert stored.apply(method=method).reason.eq("proposed").all()


def test_it_has_the_tables_of_a_new_workspace(stored, workspace):
    workspace.store.create()
    query = """SELECT m.type, m.name, c.name AS column, c.type AS column_type, c.dflt_value, c.pk
        FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY m.name, c.cid"""
    assert stored.store.query(query).equals(workspace.store.query(query))


def test_output_that_format_1_took_for_imported_pins_is_known_for_what_it_is(tmp_path):
    """The catalogue, whose export was imported as venues before run 2. Run 1 is promoted."""
    shutil.unpack_archive(
        Path(__file__).with_name("format-1-second-month.zip"), tmp_path / "stored"
    )
    stored = Workspace(tmp_path / "stored")
    assert [stored.report(run).methods["before"].accuracy for run in (1, 2)] == [8 / 32, 31 / 32]
    pins = stored.apply().set_index("venue_id")
    assert pins.moved_m.max() == 0
    assert pins.loc["u01", ["decision", "comment"]].tolist() == ["rejected", "The car park"]
    assert pins.index[pins.closed].tolist() == ["u05"]
    assert stored.roll_back().id == "2"
    assert stored.train().methods == stored.report(1).methods


def test_work_goes_on_in_it(stored):
    assert town.add(stored, "checkins", town.checkins()).added == 0
    assert stored.train(folds=3).methods["median"] == stored.report(1).methods["median"]
