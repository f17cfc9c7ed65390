"""What the Train and Results pages say, drawn without a browser."""

import shutil

import pytest
from streamlit.testing.v1 import AppTest

from tests import catalogue, town
from workbench.ui.background_jobs import BackgroundJob, Status


@pytest.fixture(autouse=True)
def without_a_spare_process(monkeypatch):
    monkeypatch.setattr(BackgroundJob, "prepare", lambda job: None)


def draw(name, workspace):
    from importlib import import_module

    from workbench.ui import downloads

    downloads.restrict(workspace.person, workspace.person.role)
    import_module(f"workbench.ui.pages.{name}").show(workspace)


def open_page(name, workspace):
    return AppTest.from_function(draw, args=(name, workspace), default_timeout=120).run()


def words(page):
    assert not page.exception
    return " ".join(part.value for part in [*page.markdown, *page.info]).replace("\\", "")


def open_section(page, section):
    page.session_state.section = section
    return words(page.run())


def test_a_failure_is_current_only_until_the_workspace_changes(labelled, monkeypatch):
    monkeypatch.setattr("sys.executable", "true")  # the job's process does nothing
    job = BackgroundJob(labelled, "train")
    job.start()
    job._report(Status(state="failed", message="No check-ins"))
    assert "No check" in open_page("train", labelled).error[0].value

    town.add(labelled, "checkins", town.checkins(seed=1))
    page = open_page("train", labelled)
    assert not page.error
    assert any("An earlier attempt failed" in part.label for part in page.expander)


def test_the_pages_name_the_run_in_use_and_say_how_runs_differ(trained):
    record = shutil.copytree(trained.path / "runs/1", trained.path / "runs/2") / "run.json"
    record.write_text(record.read_text().replace('"radius_m": 50.0', '"radius_m": 30.0'))
    page = open_page("train", trained)
    assert "Release use run 2" in words(page)
    assert "radius_m: 30" in page.text[0].value
    next(button for button in page.button if button.label == "Roll back").click()
    assert "Release use run 1" in words(page.run())

    page = open_page("results", trained)
    assert "Release use run 1" in words(page)
    assert "pins of run 1 are accurate" in words(page)
    open_section(page, "Compare")
    next(box for box in page.selectbox if box.label == "Second run").select("2")
    assert "judged at run 2's radius of 30 m" in words(page.run())
    needed = trained.report(1).labels_needed(0.05)
    assert f"Label about {needed:,} more" in open_section(page, "More labels?")


def test_results_without_check_ins_and_with_labels_in_one_block(workspace):
    town.add(workspace, "venues", catalogue.venues())
    town.add(workspace, "streets", town.streets())
    pin = catalogue.pin_at("v01", *catalogue.centre("v01"))
    town.add(workspace, "pins", pin, source="*geocoder*")
    assert "Providers are compared on labelled venues" in words(open_page("results", workspace))

    town.add(workspace, "labels", town.labels(["v00", "v01"]))
    provider = "*geocoder*: 100% accurate**, with a pin for 50% of"
    assert provider in words(open_page("results", workspace))

    workspace.train(trees=5, eps_m=[10])
    page = open_page("results", workspace)
    assert "too few labels to tell much" in words(page)
    assert list(page.table[0].value.index) == ["before", "ranker", "shipped"]
    for section, expected in {
        "Slices": "pins of run 1",
        "Compare": "shipped of run 1 against before of run 1",
        "Providers": provider,
        "Confidence": "The ranker rates its own pins",
        "More labels?": "for a width of 5 points",
        "Grid and features": "no grid to show",
    }.items():
        assert expected in open_section(page, section)
        assert not page.error
