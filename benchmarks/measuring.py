"""Time and memory of a command."""

import subprocess
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Done(NamedTuple):
    output: str
    seconds: float
    peak_gb: float


def memory_gb(root: psutil.Process) -> float:
    """The sum of the resident sets of a process and all that it started."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total / 1e9


def run(command: list, *, status: int = 0) -> Done:
    start, sizes, ended = time.perf_counter(), [0.0], threading.Event()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def sample() -> None:
        while not ended.wait(0.2):
            sizes.append(memory_gb(process))

    threading.Thread(target=sample).start()
    output, errors = process.communicate()
    ended.set()
    if process.returncode != status:
        raise RuntimeError(f"{command} ended with status {process.returncode}:\n{errors[-3000:]}")
    return Done(output, time.perf_counter() - start, max(sizes))
