"""A background job that dies says why, and training may start in a process that is ready."""

import sys
import time

import pytest

from tests import town
from workbench.ui import background_jobs, job_processes
from workbench.ui.background_jobs import BackgroundJob

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def failure_of(job):
    while (status := job.status()).is_active:
        time.sleep(0.05)
    assert status.state == "failed"
    return status.message


def test_a_crash_shows_its_cause_and_logs_its_traceback(unlabelled):
    job = BackgroundJob(unlabelled, "apply")
    job.start(no_such_argument=1)
    assert "crashed with TypeError" in failure_of(job)
    assert "Traceback" in (unlabelled.path / "scratch/apply-job.log").read_text()


@pytest.mark.parametrize(
    ("at_start", "cause"),
    [
        ("import os; os.kill(os.getpid(), 9)", "ran out of memory"),
        ("import os, signal; os.kill(os.getpid(), signal.SIGTERM)", "Terminated"),
        ("import os; os.write(2, b'no such library'); os._exit(3)", "code 3. no such library"),
    ],
)
def test_a_process_that_cannot_report_its_end(unlabelled, write, monkeypatch, at_start, cause):
    monkeypatch.setenv("PYTHONPATH", str(write("sitecustomize.py", at_start).parent))
    job = BackgroundJob(unlabelled, "train")
    job.start()
    assert cause in failure_of(job)


def test_a_spare_process_trains_on_the_labels_as_they_are_when_it_is_asked(labelled, monkeypatch):
    job = BackgroundJob(labelled, "train")
    job.prepare()
    monkeypatch.setattr("sys.executable", "false")  # no other process can start
    job.prepare()
    town.add(labelled, "labels", town.labels(["v31"]))
    assert job.status() is None
    job.start(folds=2, trees=2)
    while job.is_running():
        time.sleep(0.05)
    assert (job.status().state, len(labelled.run().labels)) == ("finished", 31)


def test_a_spare_process_that_nobody_needs_ends(labelled, monkeypatch):
    monkeypatch.setattr(job_processes, "_KEEP_SPARE_S", 0.2)
    BackgroundJob(labelled, "train").prepare()
    assert background_jobs._spare._process.wait(60) == 0
    assert background_jobs._spare.take(labelled.path) is None
    assert labelled.runs().empty
