"""A workspace with no labels and no run: the built-in model, the audit, and a model from a file."""

import json
import re

import pandas as pd
import pytest

from tests import town
from tests.catalogue import centre, distance_m, pin_at, pins, venues, visits
from workbench import PinModel, WorkbenchError


@pytest.fixture
def day_one(workspace):
    """Each venue's pin has another problem. All stand in the building of v05, but for `street`."""
    x, y = centre("v05")
    rows = {"fine": (x, y), "far": (x + 100, y), "street": (x, 0.5), "address": (x, y - 40)}
    rows |= {"provided": (x + 60, y)} | {f"parked-{n}": (350, 350) for n in range(5)}
    table = pd.concat(pin_at(venue_id, *xy) for venue_id, xy in rows.items())
    table["address"] = table.venue_id.map({"address": "7 Main St"})
    town.add(workspace, "venues", table.assign(name="<b>" + table.venue_id))
    town.add(workspace, "checkins", pd.concat(visits(v, (x, y)) for v in ("fine", "far", "street")))
    town.add(workspace, "addresses", pin_at("", x, y).assign(housenumber="7", street="Main Street"))
    for shift, source in enumerate("ab"):
        town.add(workspace, "pins", pin_at("provided", x + 3 * shift, y), source=source)
    for kind in ("streets", "buildings"):
        town.add(workspace, kind, getattr(town, kind)())
    return workspace


def test_apply_and_release_work_at_once_and_say_that_confidence_is_unchecked(day_one):
    shipped = pins(day_one)
    for venue_id in ("fine", "far", "street", "address", "provided"):
        assert distance_m(shipped.loc[venue_id], centre("v05")) < 20, venue_id
    assert set(zip(shipped.run, shipped.caveat, strict=True)) == {
        ("built-in", "confidence unchecked")
    }
    assert "unchecked" in day_one.notes_on_pins()[0]
    assert distance_m(pins(day_one, method="median").loc["far"], centre("v05")) < 5
    with pytest.raises(WorkbenchError, match="Without a run there is no method 'forest'"):
        day_one.apply(method="forest")
    assert [day_one.release().changed > 0 for _ in range(2)] == [True, False]


def test_the_audit_names_each_problem_and_follows_the_live_pins(day_one, tmp_path):
    audit = day_one.audit().set_index("venue_id")
    assert audit.chance_wrong.is_monotonic_decreasing
    assert audit.chance_wrong["fine"] < 0.1 < 0.5 < audit.chance_wrong["far"]
    for venue_id, problem in {
        "fine": "none found",
        "far": "far from its check-ins",
        "street": "in the roadway",
        "address": "not at its address",
        "provided": "providers disagree",
        "parked-0": "many venues on one point",
    }.items():
        assert problem in audit.problem[venue_id]
    assert audit.suggested_lat["far"] == pins(day_one).lat["far"]

    day_one.export_audit(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text()
    assert "&lt;b&gt;far" in page
    assert not re.search(r"<script|src=|href=|visitor-", page)

    day_one.release()
    assert day_one.audit().set_index("venue_id").chance_wrong["far"] < 0.1


@pytest.mark.parametrize("count", [1, 3])
def test_training_starts_with_the_first_label(unlabelled, count):
    with pytest.raises(WorkbenchError, match="built-in model"):
        unlabelled.train()
    town.add(unlabelled, "labels", town.labels(town.IDS[:count]))
    shipped = unlabelled.train().methods["shipped"]
    assert (shipped.venues, shipped.accuracy) == (count, 1)
    assert shipped.intervals["accuracy"][0] < 0.3
    assert set(unlabelled.apply().run) == {"1"}


def test_a_report_without_checkins_says_nothing_of_the_median_or_the_grid(workspace):
    town.add(workspace, "venues", venues())
    town.add(workspace, "labels", town.labels(town.IDS[:4]))
    (workspace.path / "settings.toml").write_text("trees = 2\nfolds = 0")
    assert workspace.settings.folds == 0
    findings = " ".join(workspace.train(folds=2).findings())
    assert "The shipped pins come from ranker" in findings
    assert not re.search("median|Ceiling", findings)


def test_a_model_travels_and_predicts_what_apply_gives(catalogue, day_one, tmp_path):
    file = tmp_path / "model.json"
    catalogue.export_model(file)
    assert not re.search(r"60\.1[67]|24\.9[34]|visitor", file.read_text())
    built_in = day_one.apply()
    day_one.import_model(file)
    assert set(day_one.apply().run) == {"imported"}
    assert day_one.apply().lat.equals(built_in.lat)  # these venues are unlike all that it knows
    assert day_one.roll_back() is None
    assert day_one.model_in_use() == "the built-in model"

    ids = [f"u{n:02}" for n in range(32)]
    checkins = pd.concat(visits(v, centre(v)) for v in ids)
    predicted = PinModel.load(file).predict(venues(), checkins, streets=town.streets())
    columns = ["lat", "lon", "confidence", "reason"]
    pd.testing.assert_frame_equal(
        predicted.set_index("venue_id").loc[ids, columns], pins(catalogue).loc[ids, columns]
    )

    for end_it in (catalogue.train, catalogue.roll_back, lambda: catalogue.promote(1)):
        catalogue.import_model(file)
        assert catalogue.model_in_use() == "the imported model"
        end_it()
        assert catalogue.model_in_use().startswith("run")


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no pin model"), ("[1]", "no pin model"), (json.dumps({"pin_model_format": 9}), "newer")],
)
def test_a_file_that_is_no_model_is_refused(workspace, write, content, message):
    with pytest.raises(WorkbenchError, match=message):
        workspace.import_model(write("model.json", content))
    assert not workspace.path.exists()


def test_a_long_move_ships_unseen_only_with_many_witnesses(day_one):
    crowds = {"few": 6, "many": 40}
    for venue_id, users in crowds.items():
        people = [f"person-{n % users}" for n in range(40)]
        town.add(day_one, "checkins", visits(venue_id, centre("v05"), count=40, users=people))
        town.add(day_one, "venues", pin_at(venue_id, 4000, 25))
    shipped = pins(day_one)
    assert shipped.held_because["few"] == "long move"
    assert distance_m(shipped.loc["many"], centre("v05")) < 10
