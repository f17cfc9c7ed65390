"""Many partitions: resuming, and a real Dask cluster on loopback."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import shapely

from tests import town
from tests.browser.driver import free_port, wait_for_port
from workbench import WorkbenchError


@pytest.fixture
def in_parts(demo, monkeypatch):
    """The demo, and the pins that it gave as one partition."""
    whole = demo.apply()
    shutil.rmtree(demo.path / "cache" / "pins")
    monkeypatch.setattr("workbench.storage.checkin_files._PARTITION_CHECKINS", 3000)
    return demo, whole


def parts_of(workspace):
    return {
        file: file.stat().st_mtime_ns for file in workspace.path.glob("cache/pins/1/*/*/*.parquet")
    }


def test_an_interrupted_apply_resumes_and_partitions_change_no_pin(in_parts):
    workspace, whole = in_parts

    def interrupt(done, step):
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workspace.apply(progress=interrupt)
    kept = parts_of(workspace)
    pd.testing.assert_frame_equal(workspace.apply(), whole, check_exact=True)
    assert kept.items() < parts_of(workspace).items()
    assert len(kept) > 3


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            options = [
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            command = [sys.executable, "-m", "dask", *arguments, *options]
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)
            )
            stack.callback(process.kill)
            return process

        wait_for_port(port, start("scheduler", "--port", str(port)))
        yield address, [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]


@pytest.mark.slow
def test_a_cluster_gives_the_same_pins_even_if_a_worker_is_killed(in_parts, cluster):
    (workspace, whole), (address, workers) = in_parts, cluster

    def kill_one(done, step):
        if done > 0.2:
            workers[0].kill()

    pd.testing.assert_frame_equal(
        workspace.apply(scheduler=address, progress=kill_one), whole, check_exact=True
    )
    assert workers[0].wait() != 0

    shutil.rmtree(workspace.path / "cache")  # so that the venue statistics are the cluster's too
    on_cluster = workspace.apply(method="forest", scheduler=address)
    shutil.rmtree(workspace.path / "cache")
    pd.testing.assert_frame_equal(on_cluster, workspace.apply(method="forest"), check_exact=True)


@pytest.mark.slow
def test_a_cluster_gives_the_same_audit_and_release(in_parts, cluster):
    (workspace, whole), (address, _) = in_parts, cluster
    audit_here = workspace.audit()
    shutil.rmtree(workspace.path / "cache")
    on_cluster = workspace.audit(scheduler=address)
    workspace.release(scheduler=address)
    released = workspace.released_pins(1)
    pd.testing.assert_frame_equal(released.drop(columns="release"), whole.drop(columns="release"))
    pd.testing.assert_frame_equal(on_cluster, audit_here, check_exact=True)


def test_an_unreachable_scheduler_is_a_clear_error(trained):
    with pytest.raises(WorkbenchError, match="No Dask scheduler answers"):
        trained.apply(scheduler=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.slow
def test_a_venue_with_a_million_check_ins_gets_its_pin(trained):
    lon, lat = np.random.default_rng(0).normal(town.at(25, 25), 5e-5, (1_000_000, 2)).T
    busy = pd.DataFrame({"venue_id": "busy", "lat": lat, "lon": lon})
    town.add(trained, "checkins", busy.assign(user_id=busy.index % 999))
    for method in ("forest", "ranker"):
        pin = trained.apply(method=method).set_index("venue_id").loc["busy"]
        assert pin.reason == "proposed"
        assert town.label_of("v00").venue.contains(shapely.Point(pin.lon, pin.lat))
