"""An open project: what both workspaces share."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from echoapp.errors import InputError
from echoapp.project.history import History
from echoapp.project.jobs import Job, JobRunner
from echoapp.project.store import Store

T = TypeVar("T")


class Session:
    """Single-threaded state. Slow work runs elsewhere, and `poll` applies what has come of it.

    Views call `poll` often, and redraw when `revision` has moved.
    """

    def __init__(self, path: Path) -> None:
        self._lock = _locked(path)
        try:
            self.store = Store(path)
        except InputError:
            self._lock.release()
            raise
        self.reader: str = self.store.setting("reader") or psutil.Process().username()
        """The name that contours and approvals are recorded under."""
        self.private = False
        """Whether others are watching, so that no file may be browsed for or written."""
        self.history = History()
        self.jobs = JobRunner()
        self.revision = 0
        self.messages: list[str] = []
        """For the user, who has not seen them yet."""
        self.pollers: list[Callable[[], None]] = [self._poll_jobs]
        self._threads = {urgent: ThreadPoolExecutor(1) for urgent in (False, True)}
        self._pending: list[tuple[Future, Callable]] = []

    @property
    def reading(self) -> bool:
        return bool(self._pending)

    @property
    def busy(self) -> bool:
        """Whether a job that the user started is running."""
        return self.jobs.job is not None

    def changed(self) -> None:
        self.revision += 1

    def set_reader(self, name: str) -> None:
        if not (name := " ".join(name.split())[:80]):
            raise InputError("An approval needs your name.")
        self.store.set_setting("reader", name)
        self.reader = name

    def in_thread(self, work: Callable[[], T], then: Callable[[T], None], *, urgent: bool = False) -> Future:
        """Read or decode off the main thread. What the user waits for is `urgent`, and passes the queue of imports."""
        future = self._threads[urgent].submit(work)
        self._pending.append((future, then))
        self.changed()
        return future

    def attempt(self, action: Callable[[], object]) -> None:
        """Run an action, and tell the user if their input stopped it."""
        try:
            action()
        except InputError as error:
            self.messages.append(str(error))
            self.changed()

    def start_job(self, job: Job) -> None:
        self.jobs.start(job)
        self.changed()

    def cancel_job(self) -> None:
        self.jobs.cancel()
        self.changed()

    def poll(self) -> None:
        for entry in [entry for entry in self._pending if entry[0].done()]:
            self._pending.remove(entry)
            self.attempt(partial(self._deliver, *entry))
        for poller in self.pollers:
            self.attempt(poller)

    def close(self) -> None:
        self.jobs.close()
        for threads in self._threads.values():
            threads.shutdown(cancel_futures=True)
        self.store.close()
        self._lock.release()

    def _deliver(self, future: Future, then: Callable) -> None:
        self.changed()
        if not future.cancelled():
            then(future.result())

    def _poll_jobs(self) -> None:
        if self.jobs.poll():
            self.changed()


def _locked(path: Path) -> BaseFileLock:
    """Two windows on one project would overwrite each other's edits. Where no lock can be written, no edit can."""
    lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    with suppress(OSError):
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"{path}: this project is open in another window") from error
    return lock
