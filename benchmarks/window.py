"""Time the real window: `xvfb-run -s "-screen 0 1400x900x24" python benchmarks/window.py LOOP [MR_STUDY]`.

Run it on an idle machine. It prints one JSON object.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from echoapp.gui import theme
from echoapp.gui.window import Window

_UNTIL_FIRST_PAINT = """
import os
from echoapp.cli.main import main
from echoapp.gui.image_pane import ImagePane
ImagePane.paintEvent = lambda *_: os._exit(0)
main()
"""


def launch_s(home: Path) -> float:
    """From starting the command to the window's first paint: the median of five."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", _UNTIL_FIRST_PAINT], env=os.environ | {"XDG_DATA_HOME": str(home)}, check=True
        )
        times.append(time.perf_counter() - start)
        time.sleep(3)
    return float(np.median(times))


class Watch:
    """Runs the event loop, and records its longest pause and the memory of all processes."""

    def __init__(self) -> None:
        self.longest_ms = self.peak_gb = self._sampled = 0.0

    def turn(self, action: Callable[[], object] = lambda: None) -> float:
        start = time.perf_counter()
        action()
        QApplication.processEvents()
        spent = 1000 * (time.perf_counter() - start)
        self.longest_ms = max(self.longest_ms, spent)
        if start - self._sampled > 0.25:
            self._sampled, own = start, psutil.Process()
            total = sum(process.memory_info().rss for process in (own, *own.children(recursive=True)))
            self.peak_gb = max(self.peak_gb, total / 1e9)
        return spent

    def until(self, condition: Callable[[], object]) -> float:
        start = time.perf_counter()
        while not condition():
            self.turn()
            time.sleep(0.002)
        return time.perf_counter() - start


def echo_figures(window: Window, path: Path) -> dict[str, float]:
    space, watch, figures = window.echo, Watch(), {}
    echo, timeline = space.echo, space.timeline
    QTest.qWait(5000)
    window.open([path])
    figures["decode_s"] = watch.until(lambda: echo.review)
    review = echo.review
    figures["all_contours_s"] = watch.until(lambda: review.proposals and np.isfinite(review.proposals.confidence).all())
    figures["with_motion_s"] = figures["all_contours_s"] + watch.until(lambda: review.proposals.complete)
    figures["opening_stall_ms"], watch.longest_ms = watch.longest_ms, 0

    def point(frame: int) -> QPoint:
        return timeline.mapTo(window, QPoint(round(float(timeline.x_of(frame))), 50))

    handle, frames, times = window.windowHandle(), len(review.loop.cine), []
    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=point(0))
    start = time.perf_counter()
    while len(times) < frames or not review.proposals.settled:
        times.append(watch.turn(lambda: QTest.mouseMove(handle, point((len(times) + 1) % frames))))
        time.sleep(max(0.016 - times[-1] / 1000, 0))
    QTest.mouseRelease(handle, Qt.MouseButton.LeftButton, pos=point(0))
    figures["settled_while_scrubbing_s"], figures["iterations"] = (
        time.perf_counter() - start,
        review.proposals.iterations,
    )
    figures["scrub_p95_ms"], figures["scrub_stall_ms"] = np.percentile(times, 95), watch.longest_ms

    for frame in np.linspace(0, frames - 1, 10).astype(int):
        echo.show(frame)
        echo.approve()
    watch.until(lambda: review.proposals.settled)
    echo.train()
    figures["train_s"] = watch.until(lambda: not window.session.jobs.job)
    watch.until(lambda: review.proposals.settled)
    return figures | {"echo_memory_gb": watch.peak_gb}


def mr_figures(window: Window, path: Path) -> dict[str, float]:
    watch, figures = Watch(), {}
    figures["mr_first_tab_ms"] = watch.turn(lambda: window.tabs.setCurrentIndex(1))
    space = window.mr
    window.open([path])
    figures["mr_open_s"] = watch.until(lambda: space.mr.study and space.mr.model)
    QTest.qWait(3000)
    watch.longest_ms = 0
    space.mr.fit()
    figures["mr_fit_s"] = watch.until(lambda: not window.session.jobs.job)
    figures["mr_fit_stall_ms"] = watch.longest_ms
    if scene := space.scene.scene:
        swaps: list[None] = []
        scene.frameSwapped.connect(lambda: swaps.append(None))
        QTest.mousePress(scene, Qt.MouseButton.LeftButton, pos=QPoint(10, 100))
        start = time.perf_counter()
        for step in range(100):
            QTest.mouseMove(scene, QPoint(12 + 3 * step, 100))
            watch.until(lambda step=step: len(swaps) > step)
        figures["turning_fps"] = 100 / (time.perf_counter() - start)
    return figures | {"mr_memory_gb": watch.peak_gb}


def main(loop: str, study: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        figures = {"launch_s": launch_s(Path(scratch))}
        theme.apply(app := QApplication([]))
        window = Window(Path(scratch, "benchmark.echoproj"))
        window.show()
        figures |= echo_figures(window, Path(loop))
        figures |= mr_figures(window, Path(study)) if study else {}
        window.close()
        app.quit()
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
