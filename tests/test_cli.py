import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests import town
from workbench import cli


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command line in this process. Gives its standard output, or its error message."""
    monkeypatch.chdir(tmp_path)

    def run(line, *, fails=False):
        monkeypatch.setattr(sys, "argv", ["workbench", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        assert bool(stop.value.code) == fails, stop.value.code
        printed = capsys.readouterr().out
        return stop.value.code if fails else printed

    return run


def test_the_whole_loop(run):
    town.checkins().rename(columns={"lat": "north"}).to_csv("checkins.csv", index=False)
    town.labels().to_file("labels.gpkg")
    assert "32 labels added" in run("import labels labels.gpkg")
    assert "960 check-ins added" in run("import checkins checkins.csv --column lat=north")
    assert "32 venues, 960 check-ins, 32 labels" in run("status")

    run("sweep --output sweep.csv")
    columns = "venue_id eps_m min_pts lat lon cluster_size distance_m same_block accurate"
    assert list(pd.read_csv("sweep.csv")) == columns.split()

    assert run("train --folds 3 --seed 5") == run("report 1")
    report = json.loads(run("report --json"))
    assert report["default_method"] in report["methods"]

    run("apply --method median --output pins.csv")
    columns = "venue_id lat lon before_lat before_lon moved_m reason"
    assert list(pd.read_csv("pins.csv"))[:7] == columns.split()
    scored = json.loads(run("evaluate pins.csv --json"))["methods"]
    assert scored["pins"]["accuracy"] == report["methods"]["median"]["accuracy"]
    assert "no measure of accuracy" in run("evaluate pins.csv")

    assert "That could be chance" in run("compare median 1:dbscan")
    assert "30 to 99" in run("report --by check-ins")
    run("report --html report.html")
    run("export tables tables")
    run("export flagged flagged.csv")
    assert "MAP@3" in run("rank checkins.csv --hold-out-weeks 1 --column lat=north")

    assert "32 of 32 pins change" in run("release --preview")
    run("release --output release.csv --delta delta.csv --note January")
    run("reject v00 --comment Wrong")
    run("release --output second.csv")
    run("revert v00 --to 1")
    run("export release 1 again.csv")
    assert Path("again.csv").read_text() == Path("release.csv").read_text()
    assert [row["note"] for row in json.loads(run("releases --json"))] == ["", "January"]
    assert "release 1" in run("history v00")

    run("backup copy")
    run("take-back 1")
    assert "0 labels" in run("status")
    run("--workspace copy export labels out.geojson")
    assert "32 labels added" in run("import labels out.geojson")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--workspace nowhere report", "There is no workspace"),
        ("report", "Nothing has been trained"),
        ("import checkins missing.csv", "there is no file"),
        ("import checkins missing.csv --column lat", "FIELD=NAME"),
        ("sweep --output sweep.doc", "end the name with"),
        ("sweep --output no/sweep.csv", "there is no folder"),
        ("train --folds 1", "folds must be 2 or more, or 0"),
        ("take-back 99", "no import 99"),
        ("backup .", "exists"),
        ("serve --address 0.0.0.0", "Set up a login"),
        ("demo --no-serve", "holds real data"),
    ],
)
def test_a_mistake_is_one_message(run, labelled, monkeypatch, line, message):
    monkeypatch.setenv("WORKBENCH_WORKSPACE", str(labelled.path))
    before = labelled.holdings()
    assert message in run(line, fails=True)
    assert labelled.holdings() == before


def test_a_pipeline_stops_at_a_run_that_misses_its_targets_and_apply_passes_it_over(run, trained):
    at = f"--workspace {trained.path}"
    assert "short of 90" in run(
        f"{at} train --threshold 1 --min-accuracy 0.9 --max-worse 0", fails=True
    )
    assert [(r["run"], r["in_use"]) for r in json.loads(run(f"{at} runs --json"))] == [
        ("2", False),
        ("1", True),
    ]
    run(f"{at} promote 2")
    run(f"{at} apply --only changed --output pins.csv")
    assert set(pd.read_csv("pins.csv").origin) <= {"centroid", "label"}  # its gate lets nothing by
    run(f"{at} roll-back")
    assert trained.run_in_use().id == "1"


def test_help_imports_nothing_heavy():
    code = "import sys, workbench.cli; print({'pandas', 'numpy', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
