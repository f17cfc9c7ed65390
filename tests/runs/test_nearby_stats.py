"""The statistics of a few venues equal their rows of the pass over all venues."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests import town
from workbench import TrainSettings, Workspace
from workbench.pins.engagement import against_neighbours, describe_venues
from workbench.runs.batches import BatchLoader
from workbench.runs.nearby_stats import with_venue_stats
from workbench.runs.venue_stats import EngagementFiles, with_stats
from workbench.storage.checkin_files import CheckInFiles
from workbench.storage.venues import snapshot
from workbench.workers import executor_for, no_step_progress

# Latitude, longitude, venues and their spread in degrees. The equator and the prime meridian cut
# the order of the keys, and the hamlet's neighbours are all in another town.
TOWNS = {
    "origin": (0, 0, 300, 0.7),
    "dateline": (-17, 180, 200, 0.01),
    "mall": (48, 11, 60, 0),
    "hamlet": (-40, -70, 3, 0.01),
    "remote": (70, 100, 600, 0.01),
}


def checkins(seed):
    rng, tables = np.random.default_rng(0), []
    for name, (lat, lon, count, spread) in TOWNS.items():
        centres = rng.normal((lat, lon), spread, (count, 2))
        draws = np.random.default_rng([seed, count])
        venue = np.repeat(np.arange(count), draws.integers(1, 25, count))
        points = draws.normal(centres[venue], 3e-4 * bool(spread))
        table = {
            "venue_id": [f"{name} {n}" for n in venue],
            "lat": points[:, 0],
            "lon": (points[:, 1] + 180) % 360 - 180,
            "time": pd.Timestamp("2025-03-01", tz="UTC")
            + pd.to_timedelta(draws.integers(0, 20 * 86400, len(venue)), "s"),
            "user_id": draws.integers(1, 12, len(venue)),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("world") / "workspace")
    for seed in range(2):
        town.add(workspace, "checkins", checkins(seed))
    for file in CheckInFiles.of(workspace.store).files:  # many row groups, as in a large import
        pq.write_table(pq.read_table(file), file, row_group_size=200)
    return workspace.store


def all_at_once(store, checkins):
    venues = snapshot(store).venues
    stats = describe_venues(checkins.read(venues)).set_axis(venues.index).query("checkin_count > 0")
    return stats.join(against_neighbours(stats, stats))


def assert_equals_the_whole_pass(store, venue_ids, **window):
    loader = BatchLoader.of(store, TrainSettings(**window))
    batch = with_venue_stats(store, loader.checkins, loader.load(snapshot(store, venue_ids).venues))
    whole = all_at_once(store, loader.checkins)
    expected = whole.reindex(batch.venues.index)
    assert expected.neighbours_reach_m.notna().any()
    pd.testing.assert_frame_equal(batch.venues[list(whole)], expected, check_exact=True)


@pytest.mark.parametrize("window", [{}, {"since": date(2025, 3, 19)}], ids=["all", "two days"])
def test_fresh_and_then_with_more_and_more_cached(world, window):
    for name in [*TOWNS, "origin"]:
        assert_equals_the_whole_pass(world, [f"{name} {n}" for n in range(0, 300, 2)], **window)


@pytest.mark.parametrize("window", [{}, {"since": date(2025, 3, 19)}], ids=["all", "two days"])
def test_a_pass_in_partitions_gives_the_same(world, window, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.storage.checkin_files._PARTITION_CHECKINS", 5000)
    loader = BatchLoader.of(world, TrainSettings(**window))
    with executor_for(None) as execute:
        files = EngagementFiles.write(tmp_path, world, loader.checkins, execute, no_step_progress)
    assert len(list(tmp_path.iterdir())) > 8
    whole, venues = all_at_once(world, loader.checkins), snapshot(world).venues
    for name in TOWNS:
        batch = with_stats(loader.load(venues[venues.index.str.startswith(name)]), files.around)
        expected = whole.reindex(batch.venues.index)
        pd.testing.assert_frame_equal(batch.venues[list(whole)], expected, check_exact=True)


def test_distant_areas_are_not_read_and_nothing_is_read_twice(world, monkeypatch):
    loader = BatchLoader.of(world, TrainSettings(until=date(2026, 1, 1)))
    batch = loader.load(snapshot(world, ["mall 7"]).venues)
    read, keys = CheckInFiles.read, []
    monkeypatch.setattr(CheckInFiles, "read", lambda f, v: keys.extend(v.key) or read(f, v))
    for _ in range(2):
        with_venue_stats(world, loader.checkins, batch)
    assert 20 <= len(keys) == len(set(keys))
    venues = snapshot(world).venues
    assert venues.key[venues.index.str.startswith("remote")].isin(keys).mean() < 0.1
