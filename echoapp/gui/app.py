"""Starting the window, and moving between projects, the demo and presenting."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from types import TracebackType

from platformdirs import user_data_path
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from echoapp.errors import InputError
from echoapp.failures import reported
from echoapp.formats.files import replacing
from echoapp.gui import memory, theme
from echoapp.gui.mode import Mode
from echoapp.gui.window import Window
from echoapp.storage.database import SUFFIX, is_project
from echoapp.storage.models import starting_entry
from echoapp.workers.process import StartWorker, WorkerProcess
from echoapp.workspace.session import Message, Session

_PRELOAD_AFTER_MS = 3000
_PRESENTING_ZOOM = (1.15, 2.0)
_UNZOOMED = (1200, 680)
"""The least room that the window needs, with the demo's bar."""


class Launcher:
    """Keeps one window open, and remembers its project, its size and the theme for the next start."""

    def __init__(self, app: QApplication, home: Path, start_worker: StartWorker = WorkerProcess) -> None:
        self._start_worker = start_worker
        self._app, self._scratch = app, TemporaryDirectory(prefix="echoapp-")
        self._usual = [home / f"My project{number}{SUFFIX}" for number in ("", " 2", " 3", " 4")]
        self._last, self._light = home / "last-project", home / "light-theme"
        self._geometry = home / "window-geometry"
        self._project: Path | None = None
        """The user's own, while a copy of it or the demo is shown."""
        self._throwaway: TemporaryDirectory | None = None
        self._is_light, self._zoom = self._light.exists(), 1.0
        self.window: Window | None = None

    def start(self, paths: Sequence[Path], mode: Mode) -> Window:
        """Open the project among `paths`, else the last one, and add the other paths to it."""
        self._project = next(filter(is_project, paths), None)
        if mode.disposable:
            if not mode.demo and not self._project:
                raise InputError(f"{paths[0]}: only a project can be presented")
            return self._show_disposable(mode)
        window = self._show(self._project) if self._project else self._resume()
        window.open([path for path in paths if not is_project(path)])
        if all(map(is_project, paths)):
            window.resume()
        return window

    def close(self) -> None:
        self._replace(None, None)
        # Left until Python ends, the 3D view is deleted before its holder, and Qt crashes.
        self._app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        self._scratch.cleanup()

    def report(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """As `sys.excepthook`: an exception in any event is logged and shown, and the program goes on."""
        text = reported(error)
        if self.window and Message(text) not in self.window.session.messages:
            self.window.session.warn(text)

    def _resume(self) -> Window:
        """The last project or, if that will not open, the first of the usual ones that will, with the reasons."""
        last = Path(os.fsdecode(self._last.read_bytes())) if self._last.exists() else self._usual[0]
        problems: list[str] = []
        for project in dict.fromkeys([last, *self._usual]):
            try:
                if project not in self._usual and not project.exists():
                    raise InputError(f"{project}: the project that was open last is gone")
                window = self._show(project, remember=not problems or not last.exists())
            except InputError as error:
                problems.append(str(error))
            else:
                for problem in problems:
                    window.session.warn(problem)
                return window
        raise InputError(problems[0])

    def _show(self, project: Path, *, remember: bool = True) -> Window:
        window, self._project = self._opened(Session.open(project, self._start_worker), Mode()), project
        self._replace(window, None)
        if remember:
            window.session.attempt(partial(self._remember, project))
        return window

    def _show_disposable(self, mode: Mode) -> Window:
        if self._project and not mode.demo:
            from echoapp.services.presenting import anonymous_copy

            window, folder = self._opened(Session(anonymous_copy(self._project), self._start_worker), mode), None
            window.resume()
        else:
            from echoapp.gui.demo.tour import Tour
            from echoapp.phantom.studies import DemoFiles

            folder = TemporaryDirectory(dir=self._scratch.name)
            window = self._opened(Session.open(Path(folder.name, f"Demo{SUFFIX}"), self._start_worker), mode)
            Tour(window, DemoFiles(Path(self._scratch.name)))
        self._replace(window, folder)
        return window

    def _opened(self, session: Session, mode: Mode) -> Window:
        """Built in the size of type that it will have."""
        screen, before = (self.window.screen() if self.window else self._app.primaryScreen()).size(), self._zoom
        room = min(screen.width() / _UNZOOMED[0], screen.height() / _UNZOOMED[1])
        self._zoom = sorted((*_PRESENTING_ZOOM, room))[1] if mode.presenting else 1.0
        if not self.window or self._zoom != before:
            theme.apply(self._app, light=self._is_light, zoom=self._zoom)
        window = Window(session, mode)
        window.project_chosen.connect(partial(self._later, window, self._show))
        window.mode_requested.connect(partial(self._later, window, self._change_mode))
        return window

    def _later(self, window: Window, act: Callable, argument: object) -> None:
        """Once the window that asked is through with its event, since it may be replaced."""

        def unless_replaced() -> None:
            if window is self.window:
                window.session.attempt(partial(act, argument))

        QTimer.singleShot(0, unless_replaced)

    def _change_mode(self, request: str) -> None:
        assert self.window
        mode = self.window.mode
        if request == "theme":
            self._switch_theme()
            return
        if request == "present":
            mode = replace(mode, presenting=not mode.presenting)
        elif request == "demo":
            mode = Mode(demo=not mode.demo, presenting=mode.presenting and self._project is not None)
        if not self.window.mode.disposable:
            self.window.remember()
        if mode.disposable:
            self._show_disposable(mode)
        else:
            (self._show(self._project) if self._project else self._resume()).resume()

    def _switch_theme(self) -> None:
        self._is_light = not self._is_light
        theme.apply(self._app, light=self._is_light, zoom=self._zoom)
        if self._is_light:
            with replacing(self._light) as draft:
                draft.touch()
        else:
            self._light.unlink(missing_ok=True)

    def _replace(self, window: Window | None, folder: TemporaryDirectory | None) -> None:
        old, self.window = self.window, window
        if old and not old.mode.presenting:
            with suppress(InputError), replacing(self._geometry) as draft:  # no reason not to close
                draft.write_bytes(old.saveGeometry().data())
        if window:
            if old:
                window.setScreen(old.screen())
            restored = self._geometry.exists() and window.restoreGeometry(self._geometry.read_bytes())
            room = window.screen().availableSize()
            fills = window.isMaximized() if restored else window.height() > 0.95 * room.height()
            (window.showFullScreen if window.mode.presenting else window.showMaximized if fills else window.show)()
        if old:
            old.shut()
            old.deleteLater()
            QTimer.singleShot(1000, memory.release)
        if self._throwaway:
            self._throwaway.cleanup()
        self._throwaway = folder

    def _remember(self, project: Path) -> None:
        with replacing(self._last) as draft:
            draft.write_bytes(os.fsencode(project.resolve()))


def application() -> QApplication:
    memory.share_one_heap()
    gc.freeze()  # or each full collection goes through all that was imported, and pauses the window
    # pyqtgraph compiles its shaders once, and a second project's window must be able to use them.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    app = QApplication(["echoapp"])
    app.setDesktopFileName("echoapp")
    app.setWindowIcon(QIcon(str(files("echoapp.resources") / "icon.png")))
    return app


def preload() -> None:
    """What the MR tab needs and may be imported off the main thread, so that opening it pauses the window less."""
    own = ("echoapp.workspace.mr.state", "echoapp.services.mr.pictures")
    for module in (*own, "scipy.spatial", "pyqtgraph", "OpenGL.GL"):
        with suppress(Exception):  # the tab says why it has no 3D view
            import_module(module)
    starting_entry("mr")


def run(paths: Sequence[Path], mode: Mode) -> None:
    app = application()
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, app.closeAllWindows))  # not amid other work
    with closing(Launcher(app, user_data_path("echoapp", appauthor=False))) as launcher:
        launcher.start(paths, mode)
        sys.excepthook = launcher.report
        QTimer.singleShot(_PRELOAD_AFTER_MS, Thread(target=preload).start)
        app.exec()
