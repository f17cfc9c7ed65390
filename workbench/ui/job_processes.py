"""The process of a background job: starting one, perhaps ahead of time, and giving it its task.

A process waits for JSON on its standard input. If the input is closed without any,
because the process is not needed after all or the app has ended, it ends at once.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread, Timer
from typing import IO, Any

Process = subprocess.Popen[bytes]

_MODULE = "workbench.ui.background_jobs"
_KEEP_SPARE_S = 1800
"""A spare process holds some 300 MB, so it ends if nobody trains for this long."""


def start_process(*arguments: str | Path, log: IO[bytes] | None = None) -> Process:
    """Without a `log`, the process prints its errors where the app does."""
    command = [sys.executable, "-P", "-X", "faulthandler", "-m", _MODULE, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, start_new_session=True)


def hand_over(process: Process, task: list[Any] | None) -> None:
    """Give a process its task, or with None, let it end."""
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin:  # whoever waits for it will find that it died
        if task is not None:
            process.stdin.write(json.dumps(task, default=str).encode())


def expect_task() -> Future[list[Any]]:
    """In the job's process, start listening for the task."""
    task: Future[list[Any]] = Future()

    def listen() -> None:
        if not (text := sys.stdin.buffer.read()):
            os._exit(0)
        task.set_result(json.loads(text))

    Thread(target=listen, daemon=True).start()
    return task


class SpareProcess:
    """At most one process that has no task yet, and that gets ready to train in a workspace."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process: Process | None = None
        self._workspace: Path | None = None

    def start(self, workspace: Path) -> None:
        """Start it, unless it is waiting already."""
        with self._lock:
            if self._is_waiting_in(workspace):
                return
            if self._process:
                hand_over(self._process, None)
            self._process, self._workspace = start_process(workspace), workspace
            Thread(target=self._process.wait, daemon=True).start()
            timer = Timer(_KEEP_SPARE_S, self._dismiss, [self._process])
            timer.daemon = True
            timer.start()

    def take(self, workspace: Path) -> Process | None:
        """The process, if one is waiting. The caller must hand it a task."""
        with self._lock:
            if not self._is_waiting_in(workspace):
                return None
            process, self._process = self._process, None
            return process

    def _is_waiting_in(self, workspace: Path) -> bool:
        is_alive = self._process is not None and self._process.poll() is None
        return is_alive and self._workspace == workspace

    def _dismiss(self, process: Process) -> None:
        with self._lock:
            if self._process is process:
                self._process = None
                hand_over(process, None)
