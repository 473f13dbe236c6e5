import threading
import time
from contextlib import closing

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from echoapp.gui.app import Launcher
from echoapp.gui.mode import Mode
from echoapp.services.echo.measuring import model_from
from echoapp.storage.database import Database
from echoapp.workers.process import WorkerProcess
from tests.workspace.conftest import InlineWorker, KnowingAnalysis, KnowingModel, dicom, small_loops  # noqa: F401

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)


class Hand:
    """A mouse, whose events enter at the window as a screen's do."""

    @staticmethod
    def point(point):
        return QPoint(*np.round(point).astype(int).tolist())

    def at(self, widget, point):
        assert widget.isVisible()
        return widget.mapTo(widget.window(), widget.rect().center() if point is None else self.point(point))

    def click(self, widget, point=None, button=LEFT):
        QTest.mouseClick(widget.window().windowHandle(), button, PLAIN, self.at(widget, point))
        QApplication.processEvents()

    def double_click(self, widget, point=None):
        QTest.mouseDClick(widget.window().windowHandle(), LEFT, PLAIN, self.at(widget, point))
        QApplication.processEvents()

    def stroke(self, widget, points):
        handle = widget.window().windowHandle()
        QTest.mousePress(handle, LEFT, PLAIN, self.at(widget, points[0]))
        for point in points[1:]:
            QTest.mouseMove(handle, self.at(widget, point))
        QTest.mouseRelease(handle, LEFT, PLAIN, self.at(widget, points[-1]))
        QApplication.processEvents()


@pytest.fixture
def hand(qapp):
    return Hand()


class User:
    """Works the real window. Mouse and key events enter at the window, as a screen's do."""

    def __init__(self, qtbot, home, start_worker=WorkerProcess):
        self.qtbot, self.home, self.pause_ms = qtbot, home, 40

        self.launcher = Launcher(QApplication.instance(), home, start_worker)

    @property
    def window(self):
        return self.launcher.window

    def start(self, *paths, **mode):
        """Close any window, and start the program again."""
        if self.window:
            self.window.shut()
        self.launcher.start(paths, Mode(**mode))
        self.qtbot.waitExposed(self.window)
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=150_000)
        self.qtbot.wait(self.pause_ms)

    def _at(self, widget, point):
        point = widget.rect().center() if point is None else QPoint(*np.round(point).astype(int).tolist())
        assert widget.isVisible()
        return widget.mapTo(widget.window(), point)

    def click(self, widget, point=None):
        QTest.mouseClick(widget.window().windowHandle(), LEFT, PLAIN, self._at(widget, point))
        self.qtbot.wait(self.pause_ms)

    def tick(self, box):
        self.click(box, (8, box.height() / 2))

    def drag(self, widget, start, end, button=LEFT, modifier=PLAIN, pause_ms=0):
        handle = widget.window().windowHandle()
        QTest.mousePress(handle, button, modifier, self._at(widget, start))
        for point in np.linspace(start, end, 20):
            QTest.mouseEvent(QTest.MouseAction.MouseMove, handle, button, modifier, self._at(widget, point))
            time.sleep(pause_ms / 1000)
        QTest.mouseRelease(handle, button, modifier, self._at(widget, end))
        self.qtbot.wait(self.pause_ms)

    def wheel(self, widget, point, notches):
        QTest.wheelEvent(self.window.windowHandle(), QPointF(self._at(widget, point)), QPoint(0, 120 * notches))

    def press(self, key, *, control=False, shift=False):
        modifier = Qt.KeyboardModifier(
            control * Qt.KeyboardModifier.ControlModifier.value + shift * Qt.KeyboardModifier.ShiftModifier.value
        )
        QTest.keyClick(self.window.windowHandle(), getattr(Qt.Key, f"Key_{key}"), modifier)
        self.qtbot.wait(self.pause_ms)

    def dialog(self):
        """The one that is open, or about to be."""
        self.wait(QApplication.activeModalWidget)
        return QApplication.activeModalWidget()

    def confirm(self, dialog, text=None):
        """Type into a dialog's field, if need be, and press Return."""
        if text is not None:
            QTest.keyClick(field := dialog.findChild(QLineEdit), Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
            QTest.keyClicks(field, text)
        QTest.keyClick(dialog, Qt.Key.Key_Return)
        self.qtbot.wait(self.pause_ms)
        if not QApplication.activeModalWidget():
            self.window.activateWindow()
            self.wait(self.window.isActiveWindow)

    def settled(self):
        """The open echo loop, once it and its study's views are contoured."""
        window = self.window
        state = window.echo.state

        def at_rest():
            window.poll()
            return state.selection.current and not (state.proposing.working or window.session.reading)

        self.wait(at_rest)
        return state.selection.current

    def choose(self, text):
        """An item of the menu that is open."""
        menu = QApplication.activePopupWidget()
        action = next(one for one in menu.actions() if one.text().startswith(text))
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())
        self.qtbot.wait(self.pause_ms)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        for kind, at in ((QDragEnterEvent, QPoint(500, 300)), (QDropEvent, QPointF(500, 300))):
            QApplication.sendEvent(self.window, kind(at, Qt.DropAction.CopyAction, data, LEFT, PLAIN))


@pytest.fixture
def user(qapp, qtbot, tmp_path):
    threads, user = set(threading.enumerate()), User(qtbot, tmp_path / "home")
    yield user
    user.launcher.close()
    qtbot.wait(10)
    assert set(threading.enumerate()) <= threads


@pytest.fixture
def inline_user(qapp, qtbot, tmp_path):
    """With the real model, which works in this process and so is spared its start."""
    user = User(qtbot, tmp_path / "home", InlineWorker)
    yield user
    user.launcher.close()
    model_from.cache_clear()


@pytest.fixture
def reader(qapp, qtbot, tmp_path, monkeypatch):
    """A user at an empty project, whose model knows the simulated loops by heart and so costs no time."""
    for module in ("workers.contouring_server", "services.echo.measuring"):
        monkeypatch.setattr(f"echoapp.{module}.LoopAnalysis", KnowingAnalysis)
    monkeypatch.setattr("echoapp.echo.models.methods.unpacked", KnowingModel)
    monkeypatch.setattr("echoapp.workspace.echo.training.Training._next_comparison", lambda _: None)
    model_from.cache_clear()
    with closing(Database.open(project := tmp_path / "clinic.echoproj")) as database:
        database.set_setting("echo.learning", False)
    user = User(qtbot, tmp_path / "home", InlineWorker)
    user.start(project)
    user.window.resize(1280, 720)
    yield user
    user.launcher.close()
    model_from.cache_clear()


@pytest.fixture
def room(reader, dicom):  # noqa: F811
    """With one two-view study open."""
    reader.drop(dicom("four"), dicom("two"))
    reader.wait(lambda: reader.window.echo.state.approving.ready and len(reader.window.echo.state.selection.open) == 2)
    return reader.window.echo
