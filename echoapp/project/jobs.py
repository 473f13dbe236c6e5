"""Long jobs, one at a time, in a process apart from the one that draws contours."""

import pkgutil
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from echoapp.errors import Cancelled, InputError
from echoapp.project.worker import Worker, WorkerDied

_REPORT_EVERY_S = 0.04


@dataclass(kw_only=True)
class Job:
    """`target`, as `module:function`, is called with `arguments` and then a function `report(share, partial=None)`."""

    name: str
    target: str
    arguments: tuple
    on_result: Callable[[Any], None]
    on_partial: Callable[[Any], None] | None = None
    on_stop: Callable[[], None] = lambda: None
    """Called if it fails or is cancelled."""
    share: float = 0.0


class JobRunner:
    """A job changes the project only through `on_result`, so one that fails or is cancelled leaves it as it was."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._chore: Job | None = None
        self._worker: Worker | None = None
        self._number = 0

    def prepare(self, module: str) -> None:
        """Have the process started and `module` imported, so that the first job does not wait for that."""
        if not self._worker:
            self._worker = Worker(f"{__name__}:serve", preload=module)

    def start(self, job: Job) -> None:
        if self.job:
            raise InputError(f"{self.job.name} is still running. Wait for it, or cancel it.")
        self.job, self._chore = job, None
        self._send(job)

    @property
    def idle(self) -> bool:
        return not self.job and not self._chore

    def start_chore(self, chore: Job) -> None:
        """A job that nobody waits for. Any other takes its place, and its failure is told only to its `on_stop`."""
        self._chore = chore
        self._send(chore)

    def _send(self, job: Job) -> None:
        self._worker, self._number = self._worker or Worker(f"{__name__}:serve"), self._number + 1
        self._worker.send((self._number, job.target, job.arguments))

    def cancel(self) -> None:
        if self.job and self._worker:
            self._worker.send(())
            self.job.on_stop()
        self.job = None

    def poll(self) -> bool:
        """Deliver what the job has sent, and say whether there was anything. A failure is raised as `InputError`."""
        if not (job := self.job or self._chore) or not self._worker:
            return False
        awaited = job is self.job
        try:
            messages = [message[1:] for message in self._worker.receive() if message[0] == self._number]
        except WorkerDied:
            self.close()
            messages = [("failed", "its process ended unexpectedly")]
        for kind, content in messages:
            if kind == "progress":
                job.share, partial = content
                if job.on_partial and partial is not None:
                    job.on_partial(partial)
                continue
            self.job = self._chore = None
            if kind == "result":
                job.on_result(content)
                continue
            job.on_stop()
            if awaited:
                raise InputError(f"{job.name} failed, and the project is as it was: {content}")
        return bool(messages)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = self.job = self._chore = None


def serve(inbox: SimpleQueue, send: Callable[[object], None]) -> None:
    """The worker's side. Any new message cancels the job that is running."""
    number, last_report = 0, 0.0

    def report(share: float, partial: object = None) -> None:
        nonlocal last_report
        if not inbox.empty():
            raise Cancelled
        if partial is not None or time.monotonic() - last_report > _REPORT_EVERY_S:
            last_report = time.monotonic()
            send((number, "progress", (share, partial)))

    while True:
        if not (message := inbox.get()):
            continue
        number, target, arguments = message
        try:
            send((number, "result", pkgutil.resolve_name(target)(*arguments, report)))
        except Cancelled:
            continue
        except Exception as error:
            if not isinstance(error, InputError):
                traceback.print_exc()
            send((number, "failed", str(error) or type(error).__name__))
