"""Long steps in a process of their own, so that the app stays quick and a reload loses nothing.

A job holds a lock for as long as it lives, so nobody has to guess from a process id whether it is
still running. It reports in a file, and stops at its next report once another file asks it to.
Whatever it prints, a traceback included, goes to a log file beside those.
"""

import gc
import hashlib
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.people import Person, Role
from workbench.runs.registry import fingerprints
from workbench.runs.run import list_runs
from workbench.storage import imports
from workbench.ui.job_processes import Process, SpareProcess, expect_task, hand_over, start_process
from workbench.workers import Progress
from workbench.workspace import Workspace

Step = Literal["train", "apply", "audit"]

_ROLES = {"train": Role.ENGINEER, "apply": Role.REVIEWER, "audit": Role.REVIEWER}
_STARTING_S = 60
"""How long a new process may take to load its libraries and take its lock."""
_REPORTED_CRASH = 70
"""The exit code of a job that crashed, and has written the cause in its status."""

# In the job's own process, __name__ is "__main__".
_log = logging.getLogger("workbench.ui.background_jobs")
_spare = SpareProcess()


class Status(BaseModel):
    state: Literal["starting", "running", "finished", "cancelled", "failed"]
    done: float = 0
    """The share of the work that is done, from 0 to 1."""
    message: str = "Starting"

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")


class _CancelledError(Exception):
    pass


@dataclass(frozen=True)
class BackgroundJob:
    """Training, applying or auditing in the background, one of each at a time per workspace."""

    workspace: Workspace
    step: Step

    def start(self, **arguments: Any) -> None:
        """Start the job's process. `arguments` go to the `Workspace` method named by `step`."""
        self.workspace.person.require(_ROLES[self.step])
        self.workspace.store.require_writable()
        with self.workspace.store.exclusive("start-job"):
            if self.is_running():
                raise WorkbenchError("That is running already.")
            self._file("cancel").unlink(missing_ok=True)
            with atomic_write(self._file("inputs")) as draft:
                draft.write_text(self._digest_of_inputs(), encoding="utf-8")
            self._report(Status(state="starting"))
        task = [self.workspace.path, self.workspace.person.name, self.step, arguments]
        with explaining_disk_errors(self._file("log")), self._file("log").open("wb") as log:
            spare = _spare.take(self.workspace.path) if self.step == "train" else None
            process = spare or start_process(log=log)
        hand_over(process, task)
        _log.info("%s started a job to %s.", self.workspace.person.name, self.step)
        Thread(target=self._watch, args=[process], daemon=True).start()

    def prepare(self) -> None:
        """Have a process load what training needs now. That takes longer than a small run."""
        if not self.is_running() and self.workspace.store.is_writable():
            _spare.start(self.workspace.path)

    def cancel(self) -> None:
        self.workspace.person.require(_ROLES[self.step])
        self._file("cancel").touch()

    def status(self) -> Status | None:
        """The status of the latest job, or None if there never was one."""
        is_alive, file = self._is_alive(), self._file("json")
        if not file.exists():
            return None
        status = Status.model_validate_json(file.read_bytes())
        grace_s = _STARTING_S if status.state == "starting" else 1
        if status.is_active and not is_alive and time.time() - file.stat().st_mtime >= grace_s:
            return self._failure("The job's process ended before it finished")
        return status

    def is_running(self) -> bool:
        status = self.status()
        return status is not None and status.is_active

    def last_reported_at(self) -> str:
        """When the latest job was last heard of, in UTC."""
        return datetime.fromtimestamp(self._file("json").stat().st_mtime, UTC).isoformat()

    def is_outdated(self) -> bool:
        """Whether the data, the settings or the runs have changed since the latest job started."""
        file = self._file("inputs")
        return not file.exists() or file.read_text(encoding="utf-8") != self._digest_of_inputs()

    def run(self, arguments: dict[str, Any]) -> None:
        """Do the work. This is what the job's own process calls."""

        def progress(done: float, step: str) -> None:
            if self._file("cancel").exists():
                raise _CancelledError
            self._report(Status(state="running", done=done, message=step))

        with FileLock(self._file("lock")):
            try:
                progress(0, "Starting")
                self._work(progress, arguments)
                self._report(Status(state="finished", done=1, message="Finished."))
            except _CancelledError:
                self._report(Status(state="cancelled", message="Cancelled."))
            except WorkbenchError as error:
                self._report(Status(state="failed", message=str(error)))
            except Exception as error:
                _log.exception("The job crashed.")
                self._report(self._failure(f"The job crashed with {type(error).__name__}: {error}"))
                raise SystemExit(_REPORTED_CRASH) from error

    def _work(self, progress: Progress, arguments: dict[str, Any]) -> None:
        if self.step == "audit":
            # Review and Release come next, and nobody should have to wait a second time.
            self.workspace.preview_release(progress=lambda done, step: progress(done / 2, step))
            self.workspace.audit(progress=lambda done, _: progress(0.5 + done / 2, "Auditing pins"))
        else:
            getattr(self.workspace, self.step)(progress=progress, **arguments)

    def _digest_of_inputs(self) -> str:
        store = self.workspace.store
        inputs = (
            imports.whole_log(store)[["id", "taken_back_at"]].to_csv(),
            fingerprints(store),
            self.workspace.settings.for_training(),
            [run.id for run in list_runs(store)],
        )
        return hashlib.sha256(repr(inputs).encode()).hexdigest()

    def _watch(self, process: Process) -> None:
        """Wait for the process, and report an end that it could not report itself."""
        if (code := process.wait()) == 0:
            return
        with suppress(OSError, WorkbenchError):  # the workspace may be gone, or its disk full
            printed = self._file("log").read_text(encoding="utf-8", errors="replace").strip()
            _log.error("The job to %s ended with code %d.\n%s", self.step, code, printed)
            if code != _REPORTED_CRASH:
                self._report(self._failure(_cause_of_death(code, printed)))

    def _failure(self, cause: str) -> Status:
        message = f"{cause.rstrip('.')}. Its log is {self._file('log')}."
        return Status(state="failed", message=message)

    def _is_alive(self) -> bool:
        try:
            with FileLock(self._file("lock"), blocking=False):
                return False
        except Timeout:
            return True

    def _report(self, status: Status) -> None:
        with atomic_write(self._file("json")) as draft:
            draft.write_text(status.model_dump_json(), encoding="utf-8")

    def _file(self, ending: str) -> Path:
        return self.workspace.path / "scratch" / f"{self.step}-job.{ending}"


def _cause_of_death(exit_code: int, printed: str) -> str:
    if exit_code > 0:
        last_line = printed.rpartition("\n")[2]
        return f"The job's process ended with exit code {exit_code}. {last_line}".strip()
    if exit_code == -signal.SIGKILL:
        return "The job's process was killed, by a person or because the machine ran out of memory"
    return f"The job's process was stopped by a signal: {signal.strsignal(-exit_code)}"


def _rehearse_training(workspace: Workspace) -> None:
    from workbench.runs import training

    with suppress(Exception):  # the real run will meet the same fault, and report it
        training.rehearse(workspace.store)
    gc.freeze()  # the collector need never look at the loaded libraries again


def _main(rehearse_in: str | None = None) -> None:
    logging.basicConfig()
    if hasattr(os, "nice"):
        os.nice(15)  # people who are labeling come first
    task = expect_task()
    if rehearse_in:
        _rehearse_training(Workspace(rehearse_in))
    path, name, step, arguments = task.result()
    job = BackgroundJob(Workspace(path, person=Person(name)), step)
    with job._file("log").open("ab") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    job.run(arguments)


if __name__ == "__main__":
    _main(*sys.argv[1:])
