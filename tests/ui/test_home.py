"""The next step that the front door names, and what it puts on its map."""

import pandas as pd

from tests import catalogue, town
from workbench import Workspace
from workbench.people import Person, Role
from workbench.storage import venues
from workbench.ui import data_health
from workbench.ui import next_step as steps
from workbench.ui.next_step import next_step


def test_the_next_step_leads_from_an_empty_folder_to_a_release_and_round_again(workspace):
    workspace.store.create()
    annotator = Workspace(workspace.path, person=Person("annotator", Role.ANNOTATOR))
    assert next_step(workspace) == next_step(annotator) == steps.IMPORT_VENUES
    town.add(workspace, "venues", catalogue.venues()[:4])
    assert (next_step(workspace), next_step(annotator)) == (steps.IMPORT_EVIDENCE, steps.LABEL)
    streets = town.add(workspace, "streets", town.streets())
    assert next_step(workspace) == steps.RUN_AUDIT
    workspace.audit()
    assert next_step(workspace) == steps.RELEASE
    workspace.release()
    assert next_step(workspace) == steps.LABEL
    town.add(workspace, "labels", town.labels(town.IDS[:1]))
    assert next_step(workspace) == steps.TRAIN
    buildings = town.add(workspace, "buildings", town.buildings())
    assert next_step(workspace) == steps.RUN_AUDIT
    workspace.take_back(buildings.id)
    assert next_step(workspace) == steps.TRAIN
    workspace.take_back(streets.id)
    assert next_step(workspace) == steps.IMPORT_EVIDENCE


def test_venues_without_pins_are_shown_only_as_areas_that_hold_several(workspace):
    spots = {"home": (9000, 9000), "a": (50, 150), "b": (90, 200), "c": (120, 300)}
    town.add(workspace, "checkins", pd.concat(catalogue.visits(v, xy) for v, xy in spots.items()))
    areas = data_health.rough_areas(venues.random_sample(workspace.store, 10))
    assert areas.round(6).to_dict("records") == [{"lat": 60.175, "lon": 24.945}]
