"""A process at low priority, which the window talks to without ever waiting for it."""

import multiprocessing
import os
import pickle
import pkgutil
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol

import psutil

_NICENESS = 5
"""Enough to put the window first. Much more, and other programs on a busy laptop would starve the worker."""
_PICKLING_RETRIES = 10
_KILLED = -9
"""The exit code of a process that the system ended, as it does when memory runs out."""


class WorkerDied(Exception):
    """The process ended without being asked to. The message says how, and is fit to show."""


class Worker(Protocol):
    def send(self, message: object) -> None: ...

    def receive(self) -> list[Any]:
        """The messages that have arrived. Raises `WorkerDied` once there will be no more."""

    def close(self) -> None: ...


StartWorker = Callable[[str], Worker]


class WorkerProcess:
    """Runs `target(inbox, send)`, named as `module:function` so that its imports stay out of this process.

    Threads carry the messages both ways, so neither side blocks on a large one.
    """

    def __init__(self, target: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(target, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._outbox: queue.SimpleQueue = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue = queue.SimpleQueue()
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._receiver = threading.Thread(target=self._connect, daemon=True)
        self._receiver.start()

    def send(self, message: object) -> None:
        self._outbox.put(message)

    def receive(self) -> list[Any]:
        ended = not self._receiver.is_alive()
        messages = [self._inbox.get() for _ in range(self._inbox.qsize())]
        if ended and not messages:
            self._process.join(0.1)
            if self._process.exitcode == _KILLED:
                raise WorkerDied("its process was ended by the system, most likely for too little memory")
            raise WorkerDied("its process ended unexpectedly")
        return messages

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._outbox.put(None)
        self._receiver.join()
        if self._sender.is_alive():
            self._sender.join()
        self._connection.close()

    def _connect(self) -> None:
        """On Windows, a process that ends before it has taken its end of the pipe leaves that open for good."""
        with suppress(EOFError, OSError):
            if self._connection in wait([self._connection, self._process.sentinel]):
                self._connection.recv_bytes()
                self._sender.start()
                _receive_all(self._connection, self._inbox)

    def _send_all(self) -> None:
        try:
            while (message := self._outbox.get()) is not None:
                self._connection.send_bytes(_pickled(message))
        except OSError:
            return


def _pickled(message: object) -> bytes:
    """Drawing a record may fill one of its cached properties meanwhile, which spoils an attempt."""
    for _ in range(_PICKLING_RETRIES):
        with suppress(RuntimeError):
            return pickle.dumps(message)
    return pickle.dumps(message)


def _receive_all(connection: Connection, inbox: queue.SimpleQueue) -> None:
    try:
        while True:
            inbox.put(connection.recv())
    except (EOFError, OSError):
        return


def _serve(target: str, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _lower_priority()
    connection.send_bytes(b"ready")
    # Threads that spin while they wait would hold a core that the window, or their own partner, needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    inbox: queue.SimpleQueue = queue.SimpleQueue()

    def listen() -> None:
        try:
            _receive_all(connection, inbox)
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    pkgutil.resolve_name(target)(inbox, connection.send)


def _lower_priority() -> None:
    """Never raise it, which a program that was started at a still lower one has no right to."""
    process = psutil.Process()
    process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", None) or max(process.nice(), _NICENESS))
