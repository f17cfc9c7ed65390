"""A place model saved by release 0.1.0 loads whole. The file is never made again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from workbench.places import PlaceModel

STORED = Path(__file__).with_name("place-model-1.npz")


def test_it_ranks_as_it_did_in_that_release():
    noon = pd.Timestamp("2024-01-14 12:00", tz="UTC")
    checkin = pd.DataFrame({"lat": [60.1702], "lon": 24.94, "accuracy": 15, "time": noon})
    ranked = PlaceModel.load(STORED).rank(checkin, top=4)
    assert ranked.venue_id.tolist() == ["gym", "kiosk", "bar", "bakery"]
    expected = [0.672694, 0.274743, 0.043430, 0.009132]
    assert ranked.probability.tolist() == pytest.approx(expected, abs=1e-5)


def test_saving_it_again_gives_the_same_arrays_under_the_same_names(tmp_path):
    PlaceModel.load(STORED).save(tmp_path / "again.npz")
    with np.load(STORED) as stored, np.load(tmp_path / "again.npz") as again:
        np.testing.assert_equal(dict(again), dict(stored))
