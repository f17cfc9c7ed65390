"""A command loads only the libraries that it needs, because loading them is most of its time."""

import subprocess
import sys

import pytest

HEAVY = {"duckdb", "geopandas", "numba", "numpy", "pandas", "scipy", "sklearn", "streamlit"}


def loaded_by(workspace, line):
    command = [sys.executable, "-X", "importtime", "-m", "workbench", *line.split()]
    done = subprocess.run([*command, "--workspace", workspace.path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return HEAVY & {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}


@pytest.mark.parametrize("line", ["status", "runs", "report"])
def test_looking_at_a_workspace_loads_no_heavy_library(trained, line):
    assert loaded_by(trained, line) == set()
