"""The main window: one open project, its menus, and the workspaces."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFrame, QMainWindow, QStackedWidget, QTabBar, QWidget

from echoapp import NOTICE
from echoapp.clinical.result import Modality
from echoapp.formats.survey import Survey
from echoapp.gui.actions import Commands
from echoapp.gui.dialogs import confirm
from echoapp.gui.echo.room import EchoRoom
from echoapp.gui.mode import Mode
from echoapp.gui.toast import Toast
from echoapp.gui.widgets import ElidedLabel, action_button, column, holding, label, row, styled_frame
from echoapp.gui.window_commands import command_table
from echoapp.storage.database import is_project
from echoapp.workspace.importer import Importer
from echoapp.workspace.session import Session

if TYPE_CHECKING:
    from echoapp.gui.cohort.window import CohortWindow
    from echoapp.gui.mr.blind_room import BlindRoom
    from echoapp.gui.mr.workspace import MrWorkspace

_ECHO_TAB, _MR_TAB = 0, 1
_MENUS = ("File", "Edit", "Draw", "View", "Model", "Research", "Help")
_POLL_MS = 15


class Window(QMainWindow):
    project_chosen = Signal(Path)
    """The user wants another project, which gets a window of its own."""

    mode_requested = Signal(str)
    """A change that concerns more than this window: `theme`, `present`, `demo` or `reset`."""

    def __init__(self, session: Session, mode: Mode) -> None:
        super().__init__()
        self.session, self.mode = session, mode
        session.private = mode.presenting
        self.importer = Importer(session)
        self.commands = Commands(self, session, command_table(self))
        self.story: Commands | None = None
        """The demo's commands, whose keys go before any others."""
        self.cohorts: dict[Modality, CohortWindow] = {}
        self._menus = {name: self.menuBar().addMenu(f"&{name}") for name in _MENUS}
        self._pages, self._banners = QStackedWidget(), QStackedWidget()
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab("Echo")
        self.tabs.addTab("MR")
        self.tabs.currentChanged.connect(lambda _: session.attempt(self._show_workspace))
        self.present = action_button(self.commands["present"], style="link")
        self._head = self._header()
        self.rows = column(self._head, self._pages)
        self.rows.setSpacing(0)
        self.rows.setStretch(1, 1)
        self.setCentralWidget(middle := holding(self.rows))
        self.echo = EchoRoom(session, self.importer, self.commands)
        self._add(self.echo)  # last, since Qt styles all its widgets anew whenever one above them gets a parent
        self.toast, self._status = Toast(middle, session), ElidedLabel("muted")
        self._status.setContentsMargins(6, 0, 0, 0)
        self.statusBar().addWidget(self._status, 1)
        self.statusBar().addPermanentWidget(label(NOTICE, "muted", wrap=False))
        self.setWindowTitle(f"{'Presentation' if session.anonymous else session.database.path.stem} – echoapp")
        self.setAcceptDrops(not mode.presenting)
        self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize()))
        self._drawn = -1
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self.poll)
        self._timer.start()
        self._fill_menus()

    @cached_property
    def mr(self) -> "MrWorkspace":
        """Built when it is first wanted, so that the window opens without waiting for it."""
        from echoapp.gui.mr.workspace import MrWorkspace

        workspace = MrWorkspace(self.session, self.importer, self.commands)
        self._add(workspace)
        return workspace

    @cached_property
    def blind_mr(self) -> "BlindRoom":
        from echoapp.gui.mr.blind_room import BlindRoom

        self._add(room := BlindRoom(self.mr.state))
        return room

    @property
    def workspace(self) -> "EchoRoom | MrWorkspace | BlindRoom":
        return self._pages.currentWidget()  # type: ignore[return-value]

    @property
    def may_leave(self) -> bool:
        """Another window would drop what this one is still doing."""
        return self.mode.disposable or not (self.session.busy or self.importer.waiting)

    def add_story(self, bar: QWidget, commands: Commands) -> None:
        self.story = commands
        self.rows.insertWidget(0, bar)
        self._fill_menus()

    def show_parts(self, *, workspace: bool, panels: bool) -> None:
        """For the demo, which shows the pictures alone or something of its own."""
        self._pages.setVisible(workspace)
        self._head.setVisible(panels)
        for index in range(self._pages.count()):
            self._pages.widget(index).show_panels(panels)  # type: ignore[union-attr]

    def show_modality(self, modality: Modality) -> None:
        self.tabs.setCurrentIndex(_ECHO_TAB if modality == "echo" else _MR_TAB)

    def show_cohort(self) -> "CohortWindow":
        """That of the workspace in front."""
        from echoapp.gui.cohort.opening import cohort_window

        modality: Modality = "echo" if self.workspace is self.echo else "mr"
        cohort = self.cohorts[modality] = self.cohorts.get(modality) or cohort_window(self, modality)
        cohort.show()
        cohort.raise_()
        self.session.changed()
        return cohort

    def command_tables(self) -> list[Commands]:
        return [commands for commands in (self.story, self.commands, self.workspace.commands) if commands]

    def resume(self) -> None:
        """Go to the workspace that was in front when the project was closed."""
        self.tabs.setCurrentIndex(self.session.database.setting("tab", _ECHO_TAB))

    def remember(self) -> None:
        """Store what is on screen, for `resume`."""
        self.session.database.set_setting("tab", self.tabs.currentIndex())
        self.echo.state.selection.remember()

    def open(self, paths: Sequence[Path]) -> None:
        """Open a project, or add images, folders and archives to this one."""
        if not (projects := [path for path in paths if is_project(path)]):
            self.importer.open(paths, self._route, volumes_are_mr=self.workspace is not self.echo)
        elif self.may_leave:
            self.project_chosen.emit(projects[0])
        else:
            self.session.warn("This project is still at work. Wait or cancel, then open the other.")

    def poll(self) -> None:
        """Nothing is taken in during a stroke, so that nothing holds it up or moves under it."""
        self.session.held = self.workspace.held
        if self.session.held and QApplication.mouseButtons():
            return
        self.session.poll()
        if self._drawn != self.session.revision:
            self.session.attempt(self._refresh)
            self.toast.refresh()
            self._drawn = self.session.revision

    def shut(self) -> None:
        """Close without asking."""
        if self._timer.isActive():
            self._timer.stop()
            self.session.attempt(self.remember)
            for index in range(self._pages.count()):
                self.session.attempt(self._pages.widget(index).shut)  # type: ignore[union-attr]
            self.session.close()
        self.close()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._timer.isActive():
            return
        if self.may_leave:
            self.shut()
            return
        event.ignore()
        running = job.name if (job := self.session.jobs.job) else "Importing"
        text = f"{running} is still running. If you quit now, it stops unfinished. Your tracings are saved."
        confirm(self, "Quit", text, "Stop it and quit", self.shut)

    def _header(self) -> QFrame:
        layout = row(self.tabs, self._banners, self.present)
        layout.setStretch(1, 1)
        layout.setSpacing(16)
        layout.setContentsMargins(0, 0, 12, 1)
        header = styled_frame("header")
        header.setLayout(layout)
        return header

    def _add(self, workspace: "EchoRoom | MrWorkspace | BlindRoom") -> None:
        self._pages.addWidget(workspace)
        self._banners.addWidget(workspace.banner)

    def _show_workspace(self) -> None:
        self.workspace.pause()
        workspace = self._wanted_workspace()
        self._pages.setCurrentWidget(workspace)
        self._banners.setCurrentWidget(workspace.banner)
        self._fill_menus()

    def _wanted_workspace(self) -> "EchoRoom | MrWorkspace | BlindRoom":
        if self.tabs.currentIndex() != _MR_TAB:
            return self.echo
        return self.blind_mr if self.mr.state.contour_sets.blind else self.mr

    def _route(self, found: Survey) -> None:
        if found.loops or found.studies:
            self.tabs.setCurrentIndex(_ECHO_TAB if found.loops else _MR_TAB)
        self.echo.open(found.loops)
        if found.studies:
            self.mr.open(found.studies)

    def _fill_menus(self) -> None:
        """Only the workspace in front has its commands in the menus, and so only its keys work."""
        taken = [key for name in self.story.table for key in self.story[name].shortcuts()] if self.story else []
        for title, menu in self._menus.items():
            for action in menu.actions():
                menu.removeAction(action)
            for commands in self.command_tables():
                for name, command in commands.table.items():
                    clashes = commands is not self.story and commands[name].shortcut() in taken
                    if command.menu == title and not clashes:
                        menu.addAction(commands[name])
                menu.addSeparator()
        self._menus["File"].addAction(self.commands["quit"])
        self.session.changed()

    def _refresh(self) -> None:
        history, waiting = self.session.history, self.importer.waiting
        if self.workspace is not self._wanted_workspace():
            self._show_workspace()
            if self.mr.inspector:
                self.mr.inspector.refresh()
        self.workspace.refresh()
        for cohort in self.cohorts.values():
            cohort.refresh()
        self.commands.refresh()
        for name, edits in (("undo", history.done), ("redo", history.undone)):
            self.commands[name].setText(f"{name.title()} {edits[-1].label.lower()}" if edits else name.title())
        note = self.mode.note(self.session.database.path)
        self._status.setText(f"Importing: {waiting} to go…" if waiting > 1 else note)
