"""What a run computes only when it is asked: its learning curve and its forests' importances."""

import json
import shutil
from pathlib import Path

import pytest

from tests import town
from workbench import Workspace
from workbench.runs import learning_curve as curves
from workbench.runs.analysis import importances
from workbench.runs.learning_curve import learning_curve


def test_the_curve_ends_at_the_report_and_cached_equals_fresh(trained, monkeypatch):
    first = learning_curve(trained.run())
    assert (first.method, first.table().labels.tolist()) == ("ranker", [3, 5, 11, 20])
    assert first.points[-1]["accuracy"] == trained.report().methods["ranker"].accuracy
    assert first.last_doubling.second == "20 labels"
    with monkeypatch.context() as without_drawing:
        without_drawing.setattr(curves, "_draw", None)
        assert learning_curve(trained.run()) == first

    town.add(trained, "labels", town.labels(["v31"]))
    town.add(trained, "checkins", town.checkins(seed=1))
    shutil.rmtree(trained.path / "cache")
    assert learning_curve(trained.run()) == first


def test_the_cached_curve_is_not_used_once_the_runs_data_is_taken_back(trained, monkeypatch):
    first, drawn = learning_curve(trained.run()), []
    monkeypatch.setattr(curves, "_draw", lambda run: drawn.append(run.id) or first)
    trained.take_back(4)  # the buildings
    learning_curve(trained.run())
    assert drawn == ["1"]


def test_importances_are_shares_of_each_method_that_has_any(trained):
    shares = importances(trained.run())
    assert {name: sum(of_method.values()) for name, of_method in shares.items()} == pytest.approx(
        {"forest": 1, "forest-cells": 1, "ranker": 1}
    )


@pytest.mark.parametrize("number", [1, 2])
def test_a_stored_run_keeps_the_curve_that_it_has(tmp_path, number):
    shutil.unpack_archive(Path(__file__).parents[1] / f"stored/format-{number}.zip", tmp_path)
    run, stored = Workspace(tmp_path).run(), json.loads((tmp_path / "runs/1/run.json").read_text())
    points = learning_curve(run).points
    assert len(points) == 4
    assert stored.get("learning_curve") in (points, None)
    assert {name: shares for name, shares in stored["importances"].items() if shares}.items() <= (
        importances(run).items()
    )
