"""A catalogue that is worked through in many chunks gives what it gives in one."""

import shutil

import pandas as pd
import pytest

from tests import town
from tests.catalogue import centre, visits
from workbench import Workspace


def second_month(workspace, folder):
    """Everything that is given out after a release, a decision and some news."""
    folder.mkdir()
    workspace.release(folder / "first.csv.gz", delta=folder / "first-delta.csv")
    workspace.review().reject(["u03"], "=the car park")
    town.add(workspace, "checkins", visits("u01", centre("u01", 40), 200, day=9))
    given = {
        "pins": workspace.apply(),
        "changed": workspace.apply(only="changed"),
        "median": workspace.apply(method="median"),
        "audit": workspace.audit(),
    }
    workspace.release(folder / "second.parquet", delta=folder / "second-delta.csv")
    given["released"] = workspace.released_pins(2)
    for file in sorted(folder.iterdir()):
        given[file.name] = (pd.read_parquet if file.suffix == ".parquet" else pd.read_csv)(file)
    return given, (workspace.summarise_audit(), workspace.releases().changed.tolist())


def test_pins_audits_and_releases_do_not_depend_on_the_chunks(catalogue, tmp_path, monkeypatch):
    twin = Workspace(shutil.copytree(catalogue.path, tmp_path / "twin"))
    whole, whole_summary = second_month(catalogue, tmp_path / "whole")
    monkeypatch.setattr("workbench.files.chunks.ROWS_IN_A_CHUNK", 25)
    in_chunks, summary = second_month(twin, tmp_path / "chunks")

    assert summary == whole_summary
    assert len(whole["pins"]) == 64
    assert len(whole["second-delta.csv"])
    for name, table in whole.items():
        pd.testing.assert_frame_equal(in_chunks[name], table, check_exact=True, obj=name)


@pytest.mark.parametrize("is_taken_back", [False, True])
def test_venues_that_only_a_label_names_come_and_go_as_in_a_fresh_apply(catalogue, is_taken_back):
    label = town.labels(["v00"]).assign(venue_id="only-labelled")
    if is_taken_back:
        town.add(catalogue, "labels", label)
    catalogue.apply(method="median")
    if is_taken_back:
        catalogue.take_back(int(catalogue.imports().index.max()))
    else:
        town.add(catalogue, "labels", label)

    carried_over = catalogue.apply(method="median")
    assert ("only-labelled" in set(carried_over.venue_id)) != is_taken_back
    shutil.rmtree(catalogue.path / "cache")
    pd.testing.assert_frame_equal(carried_over, catalogue.apply(method="median"))
