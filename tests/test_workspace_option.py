"""`--workspace` before and after the command."""

import pytest
import typer
from typer.testing import CliRunner

from tests import town
from workbench.cli import app


@pytest.mark.parametrize(
    "line",
    [
        "--workspace workspace export labels out.geojson",
        "export --workspace workspace labels out.geojson",
        "--workspace elsewhere export labels out.geojson --workspace=workspace",
    ],
)
def test_the_last_mention_wins_over_the_environment(workspace, monkeypatch, line):
    town.add(workspace, "labels", town.labels(["v00"]))
    monkeypatch.chdir(workspace.path.parent)
    monkeypatch.setenv("WORKBENCH_WORKSPACE", "missing")
    assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0
    assert "v00" in (workspace.path.parent / "out.geojson").read_text()


def test_every_command_has_the_option_once():
    for name, command in typer.main.get_command(app).commands.items():
        assert [option.name for option in command.params].count("workspace") == 1, name
