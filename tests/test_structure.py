"""Imports run one way, and the declared dependencies are the ones that are imported."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    "arrays display errors bundled palette jit",
    "geo quantiles settings workers",
    "pin_points",
    "people checkins files",
    "storage",
    "evaluation",
    "labeling pins places",
    "runs",
    "review",
    "forgetting importing",
    "pin_model",
    "workspace",
    "demo",
    "ui",
    "cli plots",
    "__init__ __main__",
]
TABLE_OWNERS = {
    "storage/store.py": "facts",
    "storage/imports.py": "imports",
    "storage/forgotten_users.py": "forgotten_users",
    "storage/venues.py": "venues own_output_rows",
    "storage/releases.py": "releases",
    "labeling/revisions.py": "revisions label_states",
    "labeling/drafts.py": "drafts",
    "labeling/assignments.py": "assignments",
    "labeling/leases.py": "leases",
    "labeling/queue.py": "listed_venues uncertain_venues rechecks",
    "labeling/gold.py": "gold_venues gold_answers",
    "runs/stored_splits.py": "splits",
    "runs/registry.py": "promotions run_notes",
    "review/decisions.py": "acts decisions",
}
LAYER_OF = {part: n for n, parts in enumerate(LAYERS) for part in parts.split()}


def imports():
    """Each part of the package, with a name that it imports."""
    for file in ROOT.glob("workbench/**/*.py"):
        part = file.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((part, (prefix + alias.name).split(".")) for alias in node.names)


def test_imports_run_one_way():
    ours = {(part, name[1]) for part, name in imports() if name[0] == "workbench"}
    assert {(a, b) for a, b in ours if a != b and LAYER_OF[b] >= LAYER_OF[a]} == set()


def test_only_its_owner_writes_to_a_table_and_only_owners_run_sql():
    package = ROOT / "workbench"
    tables = re.findall(r"CREATE TABLE (\w+)", (package / "storage/schema.sql").read_text())
    assert sorted(tables) == sorted(" ".join(TABLE_OWNERS.values()).split())
    for file in set(package.glob("**/*.py")) - set(package.glob("storage/format_*.py")):
        source, owned = file.read_text(), TABLE_OWNERS.get(file.relative_to(package).as_posix(), "")
        written = re.findall(r"(?:INTO|UPDATE(?: OR IGNORE)?|DELETE FROM) (\w+)", source)
        assert set(written) & set(tables) <= set(owned.split()), file
        may_read = owned or file.name == "holdings.py"
        assert may_read or not re.search(r"store\.query\(|\bdb\.execute", source), file


def test_algorithms_never_open_a_workspace():
    opening = {part for part, name in imports() if name[:3] == ["workbench", "storage", "store"]}
    assert not opening & {"pins", "evaluation", "files"}


def test_only_the_app_imports_streamlit_or_folium():
    assert {part for part, name in imports() if re.match("streamlit|folium", name[0])} == {"ui"}


def test_every_dependency_is_used_and_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["dask"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    modules = {name[0] for _, name in imports()} - sys.stdlib_module_names - {"workbench"}
    providers = packages_distributions()
    assert {providers[module][0].lower().replace("_", "-") for module in modules} == declared
