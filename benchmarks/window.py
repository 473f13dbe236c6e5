"""Time the real window: `xvfb-run -s "-screen 0 1400x900x24" python benchmarks/window.py JPEG_CINE MR_STUDY`.

Run it on an idle machine. It prints one JSON object.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import inputs
import numpy as np
from driving import Watch, opened, started
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from echoapp.api import project as api
from echoapp.gui.app import preload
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


def scrubbed(window: Window, watch: Watch, enough: Callable[[int], bool]) -> list[float]:
    """Drag along the timeline at 60 moves a second, and give the milliseconds that each took."""
    timeline, handle, frames = window.echo.timeline, window.windowHandle(), len(window.echo.echo.review.loop.cine)
    times: list[float] = []

    def point(frame: int) -> QPoint:
        return timeline.mapTo(window, QPoint(round(float(timeline.x_of(frame % frames))), 50))

    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=point(0))
    while not enough(len(times)):
        times.append(watch.turn(lambda: QTest.mouseMove(handle, point(len(times) + 1))))
        time.sleep(max(0.016 - times[-1] / 1000, 0))
    QTest.mouseRelease(handle, Qt.MouseButton.LeftButton, pos=point(0))
    return times


def echo_figures(window: Window, path: Path) -> dict[str, float]:
    space, watch, figures = window.echo, Watch(), {}
    echo = space.echo
    QTest.qWait(5000)
    window.open([path])
    figures["first_frame_s"] = watch.until(lambda: echo.preview or echo.review)
    figures["decode_s"] = figures["first_frame_s"] + watch.until(lambda: echo.review)
    review = echo.review
    figures["all_contours_s"] = watch.until(lambda: review.proposals and np.isfinite(review.proposals.confidence).all())
    figures["with_motion_s"] = figures["all_contours_s"] + watch.until(lambda: review.proposals.complete)
    figures["opening_stall_ms"], watch.longest_ms = watch.longest_ms, 0

    frames, start = len(review.loop.cine), time.perf_counter()
    times = scrubbed(window, watch, lambda done: done >= frames and review.proposals.settled)
    figures["settled_while_scrubbing_s"] = time.perf_counter() - start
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
    watch.longest_ms = 0
    space.mr.fit(whole=True)
    figures["mr_cycle_s"] = watch.until(lambda: not window.session.jobs.job)
    watch.turn(window._poll)
    figures["mr_cycle_stall_ms"], watch.longest_ms = watch.longest_ms, 0
    space.toggle_play()
    until = time.perf_counter() + 3
    watch.until(lambda: time.perf_counter() > until)
    space.pause()
    figures["mr_play_stall_ms"] = watch.longest_ms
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


def long_loop_figures(window: Window, path: Path) -> dict[str, float]:
    watch, echo = Watch(), window.echo.echo
    window.open([path])
    watch.until(lambda: echo.review and echo.review.loop.path == path and echo.review.measurement)
    watch.longest_ms = 0
    times = scrubbed(window, watch, lambda done: done >= len(echo.review.loop.cine))
    return {"long_scrub_p95_ms": np.percentile(times, 95), "long_scrub_stall_ms": watch.longest_ms}


def worklist_figures(folder: Path, loop: Path) -> dict[str, float]:
    """A project of 1,000 loops, whose first few are real files."""
    api.add(project := folder / "many.echoproj", inputs.variants(loop, folder / "variants", 4))
    inputs.pad_project(project, 1000)
    watch, start = Watch(), time.perf_counter()
    with opened(project) as window:
        echo = window.echo.echo
        watch.until(lambda: window.echo.list.rows and (echo.preview or echo.review))
        figures = {"large_project_s": time.perf_counter() - start}
        watch.until(lambda: echo.study.state != "new" and echo.studies[1].state != "new")
        first, start = echo.selected, time.perf_counter()
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Down)
        watch.until(lambda: echo.review and echo.review.id != first and echo.review.measurement)
        watch.turn(window._poll)
        figures["next_loop_s"] = time.perf_counter() - start
        watch.longest_ms = 0
        figures["large_project_edit_ms"] = watch.turn(echo.approve) + watch.turn(window._poll)
    return figures | {"large_project_gb": watch.peak_gb}


def usual_figures(folder: Path, loop: Path, study: Path) -> dict[str, float]:
    with opened(folder / "usual.echoproj") as window:
        preload()
        figures = echo_figures(window, loop) | mr_figures(window, study)
    with opened(folder / "long.echoproj") as window:
        return figures | long_loop_figures(window, inputs.longer(loop, folder / "long.dcm", 1000))


def main(loop: Path, study: Path) -> None:
    """Each part has a new process, so that it inherits no memory and no imports."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, spawn, started, max_tasks_per_child=1) as fresh:
        figures = {"launch_s": launch_s(scratch := Path(name))}
        figures |= fresh.submit(usual_figures, scratch, loop, study).result()
        figures |= fresh.submit(worklist_figures, scratch, loop).result()
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
