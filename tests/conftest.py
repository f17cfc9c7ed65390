import shutil

import pytest

from tests import catalogue as town_catalogue
from tests import town
from workbench import Workspace
from workbench.demo.setup import set_up_demo
from workbench.workers import no_progress


@pytest.fixture
def workspace(tmp_path):
    """A workspace that does not exist yet."""
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """The town, built once and copied at each stage."""
    folder = tmp_path_factory.mktemp("town")
    workspace = Workspace(folder / "trained")
    for kind in ("checkins", "venues", "streets", "buildings"):
        town.add(workspace, kind, getattr(town, kind)())
    (workspace.path / "settings.toml").write_text("trees = 20")
    workspace.backup(folder / "unlabelled")
    town.add(workspace, "labels", town.labels(town.IDS[:-2]))
    workspace.backup(folder / "labelled")
    workspace.train(folds=3)
    return folder


@pytest.fixture
def unlabelled(stages, tmp_path):
    return Workspace(shutil.copytree(stages / "unlabelled", tmp_path / "unlabelled"))


@pytest.fixture
def labelled(stages, tmp_path):
    """All but the last two venues have labels."""
    return Workspace(shutil.copytree(stages / "labelled", tmp_path / "labelled"))


@pytest.fixture
def trained(stages, tmp_path):
    return Workspace(shutil.copytree(stages / "trained", tmp_path / "trained"))


@pytest.fixture(scope="session")
def catalogue_folder(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("catalogue") / "workspace")
    town_catalogue.build(workspace)
    return workspace.path


@pytest.fixture
def catalogue(catalogue_folder, tmp_path):
    """Trained, with imported pins. See tests/catalogue.py."""
    return Workspace(shutil.copytree(catalogue_folder, tmp_path / "catalogue"))


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("demo"))
    set_up_demo(workspace, no_progress)
    return workspace.path


@pytest.fixture
def demo(demo_folder, tmp_path):
    """Helsinki, trained and applied: for what needs pins that are hard to get right."""
    return Workspace(shutil.copytree(demo_folder, tmp_path / "demo"))
