"""The main window: one open project, its menus, and the workspaces."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QTabWidget, QWidget

from echoapp import NOTICE
from echoapp.errors import InputError
from echoapp.formats.survey import Survey
from echoapp.gui.actions import Command, Commands, with_file, with_folder, with_new_file
from echoapp.gui.dialogs import Dialog, show_text
from echoapp.gui.echo.workspace import EchoWorkspace
from echoapp.gui.export_dialog import ask_to_export
from echoapp.gui.help import show_about, show_keys
from echoapp.gui.mode import Mode
from echoapp.gui.widgets import Banner, action_button, button, column, holding, label, row
from echoapp.project.importing import Importer
from echoapp.project.session import Session
from echoapp.project.store import SUFFIX, is_project

if TYPE_CHECKING:
    from echoapp.gui.mr.workspace import MrWorkspace

_MR_TAB = 1
_MENUS = ("File", "Edit", "View", "Model", "Research", "Help")
_POLL_MS = 20
_MESSAGES_SHOWN = 4


class Window(QMainWindow):
    project_chosen = Signal(Path)
    """The user wants another project, which gets a window of its own."""

    wish = Signal(str)
    """One that concerns more than this window: `theme`, `present`, `demo` or `reset`."""

    def __init__(self, project: Path, mode: Mode) -> None:
        super().__init__()
        self.mode = mode
        self.session = Session(project)
        self.session.private = mode.presenting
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
        self.story: Commands | None = None
        """The demo's commands, whose keys go before any others."""
        self._menus = {name: self.menuBar().addMenu(f"&{name}") for name in _MENUS}
        self.present = action_button(self.commands["present"], style="link")
        self.tabs.setCornerWidget(holding(row(self.present, label("  "))))
        self.rows = column(self.banner, self.tabs)
        self.rows.setSpacing(0)
        self.setCentralWidget(holding(self.rows))
        for text, permanent in ((mode.note(project), False), (NOTICE, True)):
            note = label(text, "muted")
            note.setWordWrap(False)
            (self.statusBar().addPermanentWidget if permanent else self.statusBar().addWidget)(note)
        self._importing = label(style="muted")
        self._importing.setWordWrap(False)
        self.statusBar().addWidget(self._importing)
        self.setWindowTitle(f"{project.stem} – echoapp")
        self.setAcceptDrops(not mode.presenting)
        self.resize(QSize(1360, 840).boundedTo(self.screen().availableSize()))
        self._drawn = -1
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self._fill_menus()

    def add_story(self, bar: QWidget, commands: Commands) -> None:
        self.story = commands
        self.rows.insertWidget(0, bar)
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

    def remember(self) -> None:
        """Store what is on screen, for `resume`."""
        self.session.store.set_setting("tab", self.tabs.currentIndex())
        self.echo.echo.remember_view()

    def open(self, paths: Sequence[Path]) -> None:
        """Open a project, or add images, folders and archives to this one."""
        if projects := [path for path in paths if is_project(path)]:
            if self._may_leave():
                self.project_chosen.emit(projects[0])
            else:
                self.session.messages.append("This project is still at work. Wait or cancel, then open the other.")
                self.session.changed()
        else:
            self.importer.open(paths, self._route, volumes_are_mr=self.workspace is not self.echo)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self.session.attempt(self.remember)
            self.workspace.pause()
            self.echo.shut()
            self.session.close()

    def _may_leave(self) -> bool:
        """Another window would drop what this one is still doing."""
        return self.mode.disposable or not (self.session.busy or self.importer.waiting)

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
            return not self.session.busy

        def present() -> None:
            if self.mode.presenting and not self.mode.demo:
                warning = column(label("Patients' names will show again. Changes made while presenting are dropped."))
                Dialog(self, "Stop presenting", "Stop", warning, lambda: self.wish.emit("present"))
            else:
                self.wish.emit("present")

        def new_project(path: Path) -> None:
            if path.exists():
                raise InputError(f"{path}: a project is never overwritten. Choose another name.")
            self.project_chosen.emit(path)

        table = {
            "open": Command("File", "Open…", "Ctrl+O", "Add images to this project", open_files),
            "open_folder": Command("File", "Open folder…", "Ctrl+Shift+O", "Add every image in a folder", open_folder),
            "new_project": Command(
                "File",
                "New project…",
                "Ctrl+N",
                "Start an empty project",
                lambda: with_new_file(self, "New project", SUFFIX, new_project),
                self._may_leave,
            ),
            "open_project": Command(
                "File", "Open project…", "", "Switch to another project", open_project, self._may_leave
            ),
            "import_log": Command("File", "Import log", "", "What was skipped, and why", show_log),
            "export": Command(
                "File", "Export results…", "Ctrl+S", "Reports, tables, masks, DICOM and more", export, idle
            ),
            "experiment": Command(
                "Research", "Run the paper's experiment…", "", "On a labelled folder", experiment, idle, browses=True
            ),
            "undo": Command("Edit", "Undo", "Ctrl+Z", "Take back the last edit", history.undo, lambda: history.done),
            "redo": Command(
                "Edit", "Redo", "Ctrl+Shift+Z; Ctrl+Y", "Make it again", history.redo, lambda: history.undone
            ),
            "theme": Command(
                "View", "Light or dark", "Ctrl+L", "Pictures and plots stay dark", partial(self.wish.emit, "theme")
            ),
            "present": Command(
                "View",
                "Stop presenting" if self.mode.presenting else "Present",
                "F5",
                "Full screen and large type, on a copy that names no patient",
                present,
                lambda: self._may_leave() and (self.mode.disposable or not self.echo.sets.blind),
            ),
            "reset": Command(
                "Edit", "Start again", "Home", "Drop every change since the start", partial(self.wish.emit, "reset")
            ),
            "keys": Command(
                "Help",
                "Keys and mouse",
                "F1",
                "Every shortcut of this workspace",
                lambda: show_keys(self, self._tables()),
            ),
            "demo": Command(
                "Help",
                "Leave the demo" if self.mode.demo else "Take the tour",
                "",
                "Three minutes on simulated hearts",
                partial(self.wish.emit, "demo"),
                self._may_leave,
            ),
            "about": Command("Help", "About", "", "The version, and what it is built with", partial(show_about, self)),
            "quit": Command("", "Quit", "Ctrl+Q", "Everything is already saved", self.close),
        }
        return {name: command for name, command in table.items() if name != "reset" or self.mode.disposable}

    def _tables(self) -> list[Commands]:
        return [commands for commands in (self.story, self.commands, self.workspace.commands) if commands]

    def _fill_menus(self) -> None:
        """Only the workspace in front has its commands in the menus, and so only its keys work."""
        self.echo.pause()
        taken = [key for name in self.story.table for key in self.story[name].shortcuts()] if self.story else []
        for title, menu in self._menus.items():
            for action in menu.actions():
                menu.removeAction(action)
            for commands in self._tables():
                for name, command in commands.table.items():
                    clashes = commands is not self.story and commands[name].shortcut() in taken
                    if command.menu == title and not clashes:
                        menu.addAction(commands[name])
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
