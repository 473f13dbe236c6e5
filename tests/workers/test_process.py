import multiprocessing
import time

import pytest

from echoapp.workers.process import WorkerDied, WorkerProcess


class Growing:
    """As a record whose cached property another thread fills while it is being sent."""

    def __init__(self, owner):
        self.owner = owner

    def __reduce__(self):
        self.owner.setdefault("cached", 1)
        return str, ("sent",)


def echo_back(inbox, send):
    send(inbox.get())
    inbox.get()


def test_a_message_that_grows_while_it_is_sent_still_arrives():
    worker, message = WorkerProcess("tests.workers.test_process:echo_back"), {"first": 0}
    message["part"] = Growing(message)
    deadline = time.monotonic() + 60
    try:
        worker.send(message)
        while not (answers := worker.receive()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        worker.close()
    assert answers == [{"first": 0, "part": "sent", "cached": 1}]


def test_a_worker_that_is_ended_as_it_starts_is_reported_and_closes():
    worker = WorkerProcess("tests.workers.test_process:echo_back")
    worker.send(bytes(10**7))
    multiprocessing.active_children()[0].kill()
    with pytest.raises(WorkerDied):
        for _ in range(1000):
            worker.receive()
            time.sleep(0.01)
    worker.close()
