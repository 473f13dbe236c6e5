"""Time the real window: `xvfb-run -s "-screen 0 1400x900x24" python benchmarks/window.py JPEG_CINE MR_STUDY`.

Run it on an idle machine. It prints a JSON object for each of its three parts.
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
from echoapp.clinical.structures import Structure
from echoapp.gui.app import preload
from echoapp.gui.echo.stage import Layout
from echoapp.gui.mr.stage import Layout as MrLayout
from echoapp.gui.window import Window
from echoapp.storage.echo_tracings import Place

_UNTIL_FIRST_PAINT = """
import os
from echoapp.cli.main import main
from echoapp.gui.echo.stage import Welcome
Welcome.paintEvent = lambda *_: os._exit(0)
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
    timeline, handle, frames = (
        window.echo.viewer.timeline,
        window.windowHandle(),
        len(window.echo.state.selection.current.loop.cine),
    )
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
    state, watch, figures = window.echo.state, Watch(), {}
    selection = state.selection
    state.self_training.set_enabled(False)
    window.echo.show_layout(Layout.LOOP)
    QTest.qWait(5000)
    window.open([path])
    figures["first_frame_s"] = watch.until(lambda: selection.preview or selection.current)
    figures["decode_s"] = figures["first_frame_s"] + watch.until(lambda: selection.current)
    loop = selection.current
    figures["all_contours_s"] = watch.until(lambda: loop.proposals and np.isfinite(loop.proposals.confidence).all())
    figures["with_motion_s"] = figures["all_contours_s"] + watch.until(lambda: loop.proposals.complete)
    figures["opening_stall_ms"], watch.longest_ms = watch.longest_ms, 0

    frames, start = len(loop.loop.cine), time.perf_counter()
    times = scrubbed(window, watch, lambda done: done >= frames and loop.settled)
    figures["settled_while_scrubbing_s"] = time.perf_counter() - start
    figures["scrub_p95_ms"], figures["scrub_stall_ms"] = np.percentile(times, 95), watch.longest_ms

    for frame in np.linspace(0, frames - 1, 10).astype(int).tolist():
        state.editing.accept(loop.id, Place(Structure.LV, frame))
    watch.until(lambda: loop.settled)
    state.training.train()
    figures["train_s"] = watch.until(lambda: not window.session.jobs.job)
    watch.until(lambda: loop.settled)
    return figures | {"echo_memory_gb": watch.peak_gb}


def mr_figures(window: Window, path: Path) -> dict[str, float]:
    watch, figures = Watch(), {}
    figures["mr_first_tab_ms"] = watch.turn(lambda: window.tabs.setCurrentIndex(1))
    space = window.mr
    window.open([path])
    figures["mr_open_s"] = watch.until(lambda: space.state.study)
    QTest.qWait(3000)
    watch.until(lambda: not window.session.busy)
    for name, whole in (("fit", False), ("cycle", True)):
        watch.longest_ms = 0
        space.fit(space.state.study, whole=whole)
        figures[f"mr_{name}_s"] = watch.until(lambda: not window.session.busy)
        watch.turn(window.poll)
        figures[f"mr_{name}_stall_ms"] = watch.longest_ms
    space.show_layout(MrLayout.SPACE)
    QTest.qWait(1000)
    watch.longest_ms = 0
    space.toggle_play()
    until = time.perf_counter() + 3
    watch.until(lambda: time.perf_counter() > until)
    space.pause()
    figures["mr_play_stall_ms"] = watch.longest_ms
    if scene := space.stage.space.scene:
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
    watch, selection = Watch(), window.echo.state.selection
    window.echo.show_layout(Layout.LOOP)
    window.open([path])
    watch.until(lambda: selection.current and selection.current.measurement)
    watch.turn(window.poll)
    watch.longest_ms = 0
    times = scrubbed(window, watch, lambda done: done >= len(selection.current.loop.cine))
    return {"long_scrub_p95_ms": np.percentile(times, 95), "long_scrub_stall_ms": watch.longest_ms}


def worklist_figures(folder: Path, loop: Path) -> dict[str, float]:
    """A project of 1,000 loops, whose first two are real files."""
    api.add(project := folder / "many.echoproj", inputs.variants(loop, folder / "variants", 2))
    with opened(project) as window:
        window.echo.state.self_training.set_enabled(False)
        Watch().until(lambda: all(study.result for study in window.echo.state.worklist.studies))
    inputs.pad_project(project, 1000)
    watch, start = Watch(), time.perf_counter()
    with opened(project) as window:
        room, selection = window.echo, window.echo.state.selection
        watch.until(lambda: room.list.rows and (selection.preview or selection.current))
        figures = {"large_project_s": time.perf_counter() - start}
        watch.until(lambda: selection.current)
        QTest.qWait(100)
        watch.until(lambda: not window.session.reading)
        first, start = selection.selected, time.perf_counter()
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Down)
        watch.until(lambda: selection.current and selection.current.id != first and selection.current.measurement)
        watch.turn(window.poll)
        figures["next_loop_s"] = time.perf_counter() - start
        figures["large_project_edit_ms"] = watch.turn(room.commands["accept"].trigger) + watch.turn(window.poll)
        figures["large_project_gb"] = watch.peak_gb
        return figures | learning_figures(window)


def learning_figures(window: Window) -> dict[str, float]:
    """Scrubbing for a minute, or a round, of self-training over the project."""
    watch, learning = Watch(), window.echo.state.self_training
    window.echo.show_layout(Layout.LOOP)
    learning.set_enabled(True)
    start = time.perf_counter()
    times = scrubbed(window, watch, lambda _: bool(learning.run.rounds) or time.perf_counter() - start > 60)
    return {
        "learning_rounds": learning.run.rounds,
        "learning_s": time.perf_counter() - start,
        "learning_scrub_p95_ms": np.percentile(times, 95),
        "learning_gb": watch.peak_gb,
    }


def usual_figures(folder: Path, loop: Path, study: Path) -> dict[str, float]:
    with opened(folder / "usual.echoproj") as window:
        preload()
        figures = echo_figures(window, loop) | mr_figures(window, study)
    with opened(folder / "long.echoproj") as window:
        return figures | long_loop_figures(window, inputs.longer(loop, folder / "long.dcm", 1000))


def show(figures: dict[str, float]) -> None:
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}), flush=True)


def main(loop: Path, study: Path) -> None:
    """Each part has a new process, so that it inherits no memory and no imports."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, spawn, started, max_tasks_per_child=1) as fresh:
        show({"launch_s": launch_s(scratch := Path(name))})
        show(fresh.submit(usual_figures, scratch, loop, study).result())
        show(fresh.submit(worklist_figures, scratch, loop).result())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
