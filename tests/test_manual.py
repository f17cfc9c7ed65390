"""The manual's commands and examples work, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from docs.make_reference import members, reference
from tests import town
from workbench import Workspace
from workbench.cli import app
from workbench.pins import methods
from workbench.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def readers_folder(trained, tmp_path, monkeypatch):
    """The files that the manual speaks of, and a workspace with one run."""
    shutil.move(trained.path, tmp_path / "workspace")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(methods, "_registered", {})
    town.checkins().to_csv("checkins.csv", index=False)
    rows = town.checkins().sort_values("time").reset_index(names="row_id")
    rows[:800].to_csv("train.csv", index=False)
    rows[800:].drop(columns="venue_id").to_csv("test.csv", index=False)
    rows[800:][["row_id", "venue_id"]].to_csv("answers.csv", index=False)
    town.venues().to_csv("venues.csv", index=False)
    rows.drop_duplicates("venue_id").to_csv("geocoded.csv", index=False)
    town.checkins(seed=1).to_csv("new-checkins.csv", index=False)
    by_month = town.checkins(seed=2)[:60].assign(month=lambda table: table.time.dt.month)
    by_month.to_parquet("exported-checkins", partition_cols=["month"])
    town.labels().to_file("labels.geojson")
    town.streets().to_file("streets.gpkg")
    town.buildings().to_file("buildings.gpkg")
    rows[:5].assign(housenumber=1, street="High Street").to_csv("addresses.csv", index=False)


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_examples(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program == "workbench":
            # What would serve for ever, or needs other machines, is only checked for its spelling.
            spelling_only = ["--help"] if {"serve", "--scheduler"} & set(arguments) else []
            result = CliRunner().invoke(app, arguments + spelling_only, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
    for example in blocks(page, "python"):
        exec(example, {})
    for needing_a_server in blocks(page, "py"):
        compile(needing_a_server, page.name, "exec")
    for settings in map(tomllib.loads, blocks(page, "toml")):
        assert "auth" in settings or Settings.model_validate(settings)


def test_the_reference_is_what_the_docstrings_say():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "Run `make reference`."


@pytest.mark.usefixtures("readers_folder")
def test_the_workspaces_examples_run_in_their_order():
    examples = "\n\n".join(member.docstring for member in members(Workspace))
    session = doctest.DocTestParser().get_doctest(
        f"{Workspace.__doc__}\n\n{examples}", {}, "", "", 0
    )
    outcome = doctest.DocTestRunner().run(session)
    assert outcome.failed == 0 < outcome.attempted


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CREDITS.md"], ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]
