"""An open project: what both workspaces share."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from echoapp.errors import InputError
from echoapp.project.history import History
from echoapp.project.jobs import Job, JobRunner
from echoapp.project.store import Store


class _Digested(Protocol):
    @property
    def digest(self) -> str: ...


T = TypeVar("T")
Loaded = TypeVar("Loaded", bound=_Digested)


def check_unchanged(path: Path, digest: str, read: Callable[[Path], Loaded]) -> Loaded:
    """Read images that a project refers to, making sure that they are the ones that its work was done on."""
    if not path.exists():
        raise InputError(f"{path}: this is gone. Open it from its new place, and your work on it will follow.")
    if (loaded := read(path)).digest != digest:
        raise InputError(
            f"{path}: the pictures have changed since they were added, so your work does not apply to them."
        )
    return loaded


class Session:
    """Single-threaded state. Slow work runs elsewhere, and `poll` applies what has come of it.

    Views call `poll` often, and redraw when `revision` has moved.
    """

    def __init__(self, path: Path) -> None:
        self.store = Store(path)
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

    def changed(self) -> None:
        self.revision += 1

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

    def _deliver(self, future: Future, then: Callable) -> None:
        self.changed()
        if not future.cancelled():
            then(future.result())

    def _poll_jobs(self) -> None:
        if self.jobs.poll():
            self.changed()
