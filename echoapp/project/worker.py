"""A process at low priority, which the window talks to without ever waiting for it."""

import multiprocessing
import os
import pkgutil
import queue
import signal
import threading
from multiprocessing.connection import Connection
from typing import Any

import psutil

_NICENESS = 5
"""Enough to put the window first. Much more, and other programs on a busy laptop would starve the worker."""


class WorkerDied(Exception):
    """The process ended without being asked to."""


class Worker:
    """Runs `target(inbox, send)`, named as `module:function` so that its imports stay out of this process.

    Threads carry the messages both ways, so neither side blocks on a large one.
    """

    def __init__(self, target: str, *, preload: str | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(target, preload, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._outbox: queue.SimpleQueue = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._send_all, daemon=True),
            threading.Thread(target=_receive_all, args=(self._connection, self._inbox), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def send(self, message: object) -> None:
        self._outbox.put(message)

    def receive(self) -> list[Any]:
        """The messages that have arrived. Raises `WorkerDied` once there will be no more."""
        ended = not self._threads[1].is_alive()
        messages = [self._inbox.get() for _ in range(self._inbox.qsize())]
        if ended and not messages:
            raise WorkerDied
        return messages

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._outbox.put(None)
        for thread in self._threads:
            thread.join()
        self._connection.close()

    def _send_all(self) -> None:
        try:
            while (message := self._outbox.get()) is not None:
                self._connection.send(message)
        except OSError:
            return


def _receive_all(connection: Connection, inbox: queue.SimpleQueue) -> None:
    try:
        while True:
            inbox.put(connection.recv())
    except (EOFError, OSError):
        return


def _serve(target: str, preload: str | None, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    # Threads that spin while they wait would hold a core that the window, or their own partner, needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    inbox: queue.SimpleQueue = queue.SimpleQueue()

    def listen() -> None:
        _receive_all(connection, inbox)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    if preload:
        pkgutil.resolve_name(preload)
    pkgutil.resolve_name(target)(inbox, connection.send)
