"""A background job that dies says why."""

import sys
import time

import pytest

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
