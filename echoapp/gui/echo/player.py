"""Playback at the loop's true frame rate."""

import time
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer

from echoapp.geometry.cine import Cine

ASSUMED_FRAME_MS = 33.0


def frame_at(cine: Cine, elapsed_ms: float) -> int:
    """The frame that is due this long after the first, as the loop repeats."""
    times = _times_ms(cine)
    period = times[-1] + (cine.frame_time_ms or ASSUMED_FRAME_MS)
    return int(np.searchsorted(times, elapsed_ms % period, side="right")) - 1


def _times_ms(cine: Cine) -> np.ndarray:
    return np.arange(len(cine)) * ASSUMED_FRAME_MS if cine.times_ms is None else cine.times_ms


class Player(QObject):
    """Follows the clock, so a slow screen drops frames and never slows the heart."""

    def __init__(self, parent: QObject, show: Callable[[int], None]) -> None:
        super().__init__(parent)
        self._show, self._timer = show, QTimer(self, interval=4, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.cine: Cine | None = None
        """The loop that is playing."""
        self._start, self._frame = 0.0, 0

    def play(self, cine: Cine, frame: int) -> None:
        self.cine, self._frame = cine, frame
        self._start = time.monotonic() - _times_ms(cine)[frame] / 1000
        self._timer.start()

    def pause(self) -> None:
        self.cine = None
        self._timer.stop()

    def _tick(self) -> None:
        if self.cine and (frame := frame_at(self.cine, 1000 * (time.monotonic() - self._start))) != self._frame:
            self._frame = frame
            self._show(frame)
