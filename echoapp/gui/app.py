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
from echoapp.formats.files import replacing
from echoapp.formats.survey import MrSource
from echoapp.gui import theme
from echoapp.gui.window import Window
from echoapp.project.store import SUFFIX, is_project


class Launcher:
    """Keeps one window open, and remembers its project for the next start."""

    def __init__(self, home: Path) -> None:
        self._usual = [home / f"My project{number}{SUFFIX}" for number in ("", " 2", " 3", " 4")]
        self._last = home / "last-project"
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
        """The last project or, if that will not open, the first of the usual ones that will, with the reasons."""
        last, problems = (
            Path(os.fsdecode(self._last.read_bytes())) if self._last.exists() else self._usual[0],
            list[str](),
        )
        for project in dict.fromkeys([last, *self._usual]):
            try:
                if project not in self._usual and not project.exists():
                    raise InputError(f"{project}: the project that was open last is gone")
                window = self._show(project, remember=not problems or not last.exists())
            except InputError as error:
                problems.append(str(error))
            else:
                window.session.messages += problems
                return window
        raise InputError(problems[0])

    def adopt(self, window: Window) -> None:
        """Show a window in place of the present one."""
        window.project_chosen.connect(lambda other: window.session.attempt(lambda: self._show(other)))
        window.show()
        if self.window:
            self.window.close()
            self.window.deleteLater()
        self.window = window

    def _show(self, project: Path, *, remember: bool = True) -> Window:
        self.adopt(window := Window(project))
        if remember:
            window.session.attempt(partial(self._remember, project))
        return window

    def _remember(self, project: Path) -> None:
        with replacing(self._last) as draft:
            draft.write_bytes(os.fsencode(project.resolve()))


def demo_window(folder: Path) -> Window:
    """A window on simulated studies, which arrive one by one as they are written to `folder`."""
    from echoapp.phantom.studies import DEMO_LOOPS, write_demo_loop, write_demo_study

    window = Window(folder / f"Demo{SUFFIX}", disposable=True)
    for name in DEMO_LOOPS:
        window.session.in_thread(partial(write_demo_loop, name, folder), window.echo.imports.add)
    window.session.in_thread(partial(write_demo_study, folder), lambda path: window.mr.mr.open([MrSource(path)]))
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
