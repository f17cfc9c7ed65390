"""Long steps in a process of their own, so that the app stays quick and a reload loses nothing.

A job holds a lock for as long as it lives, so nobody has to guess from a process id whether it is
still running. It reports in a file, and stops at its next report once another file asks it to.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from workbench.data.files import replacing
from workbench.errors import WorkbenchError
from workbench.people import Person, Role
from workbench.workspace import Workspace

Step = Literal["train", "apply"]

_ROLES = {"train": Role.ENGINEER, "apply": Role.REVIEWER}
_STARTING_S = 60


class Status(BaseModel):
    state: Literal["starting", "running", "finished", "cancelled", "failed"]
    done: float = 0
    message: str = "Starting"

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")


class _CancelledError(Exception):
    pass


@dataclass(frozen=True)
class Job:
    """The one job of its kind that a workspace can have."""

    workspace: Workspace
    step: Step

    def start(self, **arguments: Any) -> None:
        self.workspace.person.require(_ROLES[self.step])
        with self.workspace.store.exclusive("start-job"):
            if (status := self.status()) and status.is_active:
                raise WorkbenchError("That is running already.")
            self._file("cancel").unlink(missing_ok=True)
            self._report(Status(state="starting"))
        order = [self.workspace.path, self.workspace.person.name, self.step, arguments]
        command = [sys.executable, "-P", "-m", __name__, json.dumps(order, default=str)]
        Thread(target=subprocess.Popen(command, start_new_session=True).wait, daemon=True).start()

    def cancel(self) -> None:
        self.workspace.person.require(_ROLES[self.step])
        self._file("cancel").touch()

    def status(self) -> Status | None:
        """Of the latest job, if there ever was one."""
        is_alive, file = self._is_alive(), self._file("json")
        if not file.exists():
            return None
        status = Status.model_validate_json(file.read_bytes())
        is_new = time.time() - file.stat().st_mtime < (
            _STARTING_S if status.state == "starting" else 1
        )
        if status.is_active and not is_alive and not is_new:
            return Status(state="failed", message="It was stopped before it finished.")
        return status

    def run(self, arguments: dict[str, Any]) -> None:
        def progress(done: float, step: str) -> None:
            if self._file("cancel").exists():
                raise _CancelledError
            self._report(Status(state="running", done=done, message=step))

        with FileLock(self._file("lock")):
            try:
                progress(0, "Starting")
                getattr(self.workspace, self.step)(progress=progress, **arguments)
                self._report(Status(state="finished", done=1, message="Finished."))
            except _CancelledError:
                self._report(Status(state="cancelled", message="Cancelled."))
            except WorkbenchError as error:
                self._report(Status(state="failed", message=str(error)))

    def _is_alive(self) -> bool:
        try:
            with FileLock(self._file("lock"), blocking=False):
                return False
        except Timeout:
            return True

    def _report(self, status: Status) -> None:
        with replacing(self._file("json")) as draft:
            draft.write_text(status.model_dump_json(), encoding="utf-8")

    def _file(self, ending: str) -> Path:
        return self.workspace.path / "scratch" / f"{self.step}-job.{ending}"


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(15)  # people who are labeling come first
    path, name, step, arguments = json.loads(sys.argv[1])
    Job(Workspace(path, person=Person(name)), step).run(arguments)
