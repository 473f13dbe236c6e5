"""The main window: one open project, its menus, and the workspaces."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QTabWidget

from echoapp import NOTICE
from echoapp.errors import InputError
from echoapp.formats.survey import Survey
from echoapp.gui.actions import Command, Commands, with_file, with_folder, with_new_file
from echoapp.gui.dialogs import ask_to_export, show_text
from echoapp.gui.echo.workspace import EchoWorkspace
from echoapp.gui.widgets import Banner, button, column, holding, label
from echoapp.project.importing import Importer
from echoapp.project.session import Session
from echoapp.project.store import SUFFIX, is_project

if TYPE_CHECKING:
    from echoapp.gui.mr.workspace import MrWorkspace

_MR_TAB = 1
_MENUS = ("File", "Edit", "View", "Model", "Research")
_POLL_MS = 20
_MESSAGES_SHOWN = 4


class Window(QMainWindow):
    project_chosen = Signal(Path)
    """The user wants another project, which gets a window of its own."""

    def __init__(self, project: Path, *, disposable: bool = False) -> None:
        super().__init__()
        self.session = Session(project)
        self.importer = Importer(self.session)
        self.echo = EchoWorkspace(self.session, self.importer)
        self.tabs = QTabWidget(documentMode=True)
        self._mr_page = column()
        self.tabs.addTab(self.echo, "Echo")
        self.tabs.addTab(holding(self._mr_page), "MR")
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setDrawBase(False)
        self.tabs.currentChanged.connect(self._fill_menus)
        self.banner = Banner("banner", button("Dismiss", "Hide these messages", self._dismiss))
        self.commands = Commands(self, self.session, self._command_table())
        self._menus = {name: self.menuBar().addMenu(f"&{name}") for name in _MENUS}
        layout = column(self.banner, self.tabs)
        layout.setSpacing(0)
        self.setCentralWidget(holding(layout))
        kept = "Simulated images. Nothing here is kept." if disposable else f"Every change is saved in {project.name}"
        for text, permanent in ((kept, False), (NOTICE, True)):
            note = label(text, "muted")
            note.setWordWrap(False)
            (self.statusBar().addPermanentWidget if permanent else self.statusBar().addWidget)(note)
        self._importing = label(style="muted")
        self._importing.setWordWrap(False)
        self.statusBar().addWidget(self._importing)
        self.setWindowTitle(f"{project.stem} – echoapp")
        self.setAcceptDrops(True)
        self.resize(QSize(1360, 840).boundedTo(self.screen().availableSize()))
        self._drawn = -1
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self._fill_menus()

    @cached_property
    def mr(self) -> "MrWorkspace":
        """Built when it is first wanted, so that the window opens without waiting for it."""
        from echoapp.gui.mr.workspace import MrWorkspace

        workspace = MrWorkspace(self.session, self.importer)
        self._mr_page.addWidget(workspace)
        return workspace

    @property
    def workspace(self) -> "EchoWorkspace | MrWorkspace":
        return self.mr if self.tabs.currentIndex() == _MR_TAB else self.echo

    def resume(self) -> None:
        """Go to the workspace that was in front when the project was closed."""
        self.tabs.setCurrentIndex(self.session.store.setting("tab", 0))

    def open(self, paths: Sequence[Path]) -> None:
        """Open a project, or add images, folders and archives to this one."""
        if projects := [path for path in paths if is_project(path)]:
            self.project_chosen.emit(projects[0])
        else:
            self.importer.open(paths, self._route, volumes_are_mr=self.workspace is not self.echo)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self.session.attempt(lambda: self.session.store.set_setting("tab", self.tabs.currentIndex()))
            self.workspace.pause()
            self.echo.shut()
            self.session.close()

    def _route(self, found: Survey) -> None:
        if found.loops or found.studies:
            self.tabs.setCurrentIndex(0 if found.loops else _MR_TAB)
        self.echo.imports.open(found.loops)
        if found.studies:
            self.mr.mr.open(found.studies)

    def _command_table(self) -> dict[str, Command]:
        history = self.session.history

        def open_files() -> None:
            self.open([Path(name) for name in QFileDialog.getOpenFileNames(self, "Open images")[0]])

        def open_folder() -> None:
            with_folder(self, "Open a folder", lambda folder: self.open([folder]))

        def open_project() -> None:
            with_file(self, "Open a project", f"Projects (*{SUFFIX})", self.project_chosen.emit)

        def show_log() -> None:
            show_text(
                self, "Import log", "\n".join(self.importer.log) or "Nothing was skipped since the project was opened."
            )

        def export() -> None:
            ask_to_export(self, self.session, self.workspace.open_study)

        def experiment() -> None:
            from echoapp.gui.experiment_dialog import ask_to_experiment

            ask_to_experiment(self, self.session, "echo" if self.workspace is self.echo else "mr")

        def idle() -> bool:
            return self.session.jobs.job is None

        def new_project(path: Path) -> None:
            if path.exists():
                raise InputError(f"{path}: a project is never overwritten. Choose another name.")
            self.project_chosen.emit(path)

        return {
            "open": Command("File", "Open…", "Ctrl+O", "Add images to this project", open_files),
            "open_folder": Command("File", "Open folder…", "Ctrl+Shift+O", "Add every image in a folder", open_folder),
            "new_project": Command(
                "File",
                "New project…",
                "Ctrl+N",
                "Start an empty project",
                lambda: with_new_file(self, "New project", SUFFIX, new_project),
            ),
            "open_project": Command("File", "Open project…", "", "Switch to another project", open_project),
            "import_log": Command("File", "Import log", "", "What was skipped, and why", show_log),
            "export": Command(
                "File", "Export results…", "Ctrl+S", "Reports, tables, masks, DICOM and more", export, idle
            ),
            "experiment": Command(
                "Research", "Run the paper's experiment…", "", "On a labelled folder", experiment, idle
            ),
            "undo": Command("Edit", "Undo", "Ctrl+Z", "Take back the last edit", history.undo, lambda: history.done),
            "redo": Command(
                "Edit", "Redo", "Ctrl+Shift+Z; Ctrl+Y", "Make it again", history.redo, lambda: history.undone
            ),
            "quit": Command("", "Quit", "Ctrl+Q", "Everything is already saved", self.close),
        }

    def _fill_menus(self) -> None:
        """Only the workspace in front has its commands in the menus, and so only its keys work."""
        self.echo.pause()
        for title, menu in self._menus.items():
            for action in menu.actions():
                menu.removeAction(action)
            for commands in (self.commands, self.workspace.commands):
                menu.addActions([commands[name] for name, command in commands.table.items() if command.menu == title])
                menu.addSeparator()
        self._menus["File"].addAction(self.commands["quit"])
        self.session.changed()

    def _poll(self) -> None:
        self.session.poll()
        if self._drawn != self.session.revision:
            self._drawn = self.session.revision
            self._refresh()

    def _refresh(self) -> None:
        history, messages = self.session.history, list(dict.fromkeys(self.session.messages))
        self.commands.refresh()
        for name, edits in (("undo", history.done), ("redo", history.undone)):
            self.commands[name].setText(f"{name.title()} {edits[-1].label.lower()}" if edits else name.title())
        more = [f"…and {len(messages) - _MESSAGES_SHOWN} more."] * (len(messages) > _MESSAGES_SHOWN)
        self.banner.text.setText("\n".join(messages[:_MESSAGES_SHOWN] + more))
        self.banner.setVisible(bool(messages))
        self._importing.setText(f"Importing: {self.importer.waiting} to go…" * (self.importer.waiting > 1))
        self.workspace.refresh()

    def _dismiss(self) -> None:
        self.session.messages[:] = list(dict.fromkeys(self.session.messages))[_MESSAGES_SHOWN:]
        self.session.changed()
