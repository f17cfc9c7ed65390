"""What production's table and the source catalogue do when they are imported in turn."""

import pandas as pd

from tests import town
from tests.catalogue import venues


def test_the_source_catalogue_after_productions_table_changes_no_live_pin(catalogue):
    catalogue.release()
    town.add(catalogue, "venues", catalogue.released_pins(1)[["venue_id", "lat", "lon"]])
    town.add(catalogue, "venues", venues())
    assert catalogue.release().changed == 0
    assert catalogue.history("u01").source.tolist() == ["import 2", "release 1"]


def test_output_rounded_to_ten_metres_is_still_own_output(catalogue, tmp_path):
    imported = catalogue.venues()[["lat", "lon"]]
    rounded = catalogue.apply()[["venue_id", "lat", "lon"]].round(4)
    rounded.to_csv(tmp_path / "rounded.csv", index=False)
    assert "own output" in catalogue.evaluate(tmp_path / "rounded.csv").notes[-1]
    town.add(catalogue, "venues", rounded)
    pd.testing.assert_frame_equal(catalogue.venues()[["lat", "lon"]], imported)
