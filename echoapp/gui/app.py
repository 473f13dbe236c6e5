"""Starting the window, and moving between projects."""

import os
import signal
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_data_path
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from echoapp.errors import InputError
from echoapp.gui import theme
from echoapp.gui.window import Window
from echoapp.project.store import SUFFIX, is_project


class Launcher:
    """Keeps one window open, and remembers its project for the next start."""

    def __init__(self, home: Path) -> None:
        self._default, self._last = home / f"My project{SUFFIX}", home / "last-project"
        self.window: Window | None = None

    def start(self, paths: Sequence[Path]) -> Window:
        """Open the project among `paths`, else the last one, and add the other paths to it."""
        project = next(filter(is_project, paths), None)
        window = self._show(project) if project else self._resume()
        window.open([path for path in paths if not is_project(path)])
        if all(map(is_project, paths)):
            window.resume()
        return window

    def _resume(self) -> Window:
        last = Path(os.fsdecode(self._last.read_bytes())) if self._last.exists() else self._default
        if last == self._default:
            return self._show(last)
        try:
            if not last.exists():
                raise InputError(f"{last}: the project that was open last is gone")
            return self._show(last)
        except InputError as error:
            window = self._show(self._default)
            window.session.messages.append(str(error))
            return window

    def adopt(self, window: Window) -> None:
        """Show a window in place of the present one."""
        window.project_chosen.connect(lambda other: window.session.attempt(lambda: self._show(other)))
        window.show()
        if self.window:
            self.window.close()
            self.window.deleteLater()
        self.window = window

    def _show(self, project: Path) -> Window:
        self.adopt(window := Window(project))
        self._last.parent.mkdir(parents=True, exist_ok=True)
        self._last.write_bytes(os.fsencode(project.resolve()))
        return window


def demo_window(folder: Path) -> Window:
    """A window on simulated studies, which arrive one by one as they are written to `folder`."""
    from echoapp.phantom.studies import DEMO_LOOPS, write_demo_loop, write_demo_study

    window = Window(folder / f"Demo{SUFFIX}", disposable=True)
    for name in DEMO_LOOPS:
        window.session.in_thread(partial(write_demo_loop, name, folder), window.echo.imports.add)
    window.session.in_thread(partial(write_demo_study, folder), lambda path: window.mr.open([path]))
    return window


def run(paths: Sequence[Path], *, demo: bool = False) -> None:
    # pyqtgraph compiles its shaders once, and a second project's window must be able to use them.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    app = QApplication(["echoapp"])
    theme.apply(app)
    signal.signal(signal.SIGINT, lambda *_: app.closeAllWindows())
    launcher = Launcher(user_data_path("echoapp", appauthor=False))
    with TemporaryDirectory() as scratch:
        if demo:
            launcher.adopt(demo_window(Path(scratch)))
        else:
            launcher.start(paths)
        app.exec()
