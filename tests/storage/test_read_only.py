"""A workspace, or an installation, that the user may read but not write."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import town
from workbench import Workspace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file permissions")

ROOT = Path(__file__).parents[2]
READ_EVERYTHING = """
import sys
from workbench import WorkbenchError, Workspace

for path in sys.argv[1:]:
    workspace = Workspace(path)
    name = workspace.path.name
    print(workspace.holdings()["labels"], workspace.report().run, len(workspace.runs()))
    workspace.export_labels(f"{name}.geojson")
    workspace.export_report(f"{name}.html")
    workspace.export_tables(f"{name}-tables")
    workspace.backup(f"{name}-backup")
    for change in (lambda: workspace.set_note(1, "new"), lambda: workspace.take_back(1)):
        try:
            change()
        except WorkbenchError as error:
            print("read-only" in str(error))
print(len(workspace.apply()), workspace.store.fact("only in the log"))
"""


def run_without_write_access(folders, code, *arguments, **options):
    """Permissions bind root too, once it has given up the capability to override them."""
    without_override = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", *folders], check=True)
    try:
        command = [*without_override, sys.executable, "-c", code, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, **options)
    finally:
        subprocess.run(["chmod", "-R", "u+w", *folders], check=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_a_read_only_workspace_is_read_and_backed_up(trained, tmp_path):
    old, live, temporary = tmp_path / "old", tmp_path / "live", tmp_path / "temporary"
    temporary.mkdir()
    shutil.unpack_archive(ROOT / "tests/stored/format-1.zip", old)
    old_database = (old / "workbench.sqlite").read_bytes()
    pins = trained.apply()
    with trained.store.read() as keeping_the_log:  # as in a snapshot of a server's disk
        keeping_the_log.execute("SELECT count(*) FROM venues")
        trained.store.set_fact("only in the log", "kept")
        shutil.copytree(trained.path, live, ignore=shutil.ignore_patterns("*-shm"))

    environment = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)}
    printed = run_without_write_access(
        [old, live], READ_EVERYTHING, old, live, cwd=tmp_path, env=environment
    )
    assert printed == ["30", "1", "1", "True", "True"] * 2 + [str(len(pins)), "kept"]
    assert (old / "workbench.sqlite").read_bytes() == old_database
    assert list(temporary.iterdir()) == []
    for name in ("old", "live"):
        copy = Workspace(tmp_path / f"{name}-backup")
        assert copy.holdings() == Workspace(tmp_path / name).holdings()
        assert all(path.stat().st_mode & 0o200 for path in copy.path.rglob("*"))


def test_a_read_only_installation_without_a_home_imports(tmp_path):
    installed = tmp_path / "installed"
    no_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "workbench", installed / "workbench", ignore=no_caches)
    town.checkins().to_csv(tmp_path / "checkins.csv")
    code = """
import workbench
workspace = workbench.Workspace("workspace")
workspace.import_files("checkins", "checkins.csv")
print(len(workspace.checkins("v00")), "installed" in workbench.__file__)
"""
    environment = {"PATH": os.environ["PATH"], "HOME": installed, "PYTHONPATH": installed}
    printed = run_without_write_access([installed], code, cwd=tmp_path, env=environment)
    assert printed == ["30", "True"]
