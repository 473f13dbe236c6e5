"""The cohort's window, for one modality."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QWidget

from echoapp import NOTICE
from echoapp.gui.actions import with_folder
from echoapp.gui.cohort.compare_tab import CompareTab
from echoapp.gui.cohort.history_tab import HistoryTab
from echoapp.gui.cohort.readers_tab import ReadersTab
from echoapp.gui.dialogs import show_text
from echoapp.gui.inputs import check_box
from echoapp.gui.inspector.page import tabs_of
from echoapp.gui.widgets import ElidedLabel, JobBar, button, column, label, restyle, row, say
from echoapp.services.cohort.history import LearningHistory
from echoapp.services.cohort.records import Comparison
from echoapp.services.contour_sets import Place
from echoapp.workspace.cohort import Cohort
from echoapp.workspace.session import Message


class CohortWindow(QWidget):
    def __init__(
        self,
        parent: QWidget,
        cohort: Cohort,
        open_place: Callable[[Place], object],
        inspect: Callable[[str, str], object],
    ) -> None:
        super().__init__(
            parent, Qt.WindowType.Window, windowTitle=f"Cohort: {'echo' if cohort.modality == 'echo' else 'MR'}"
        )
        self.cohort, session = cohort, cohort.session
        self._list: QDialog | None = None
        self._message: Message | None = session.messages[-1] if session.messages else None

        def inspect_both() -> None:
            if found := cohort.comparison:
                inspect(found.first, found.second)

        self.compare = CompareTab(cohort, open_place, inspect_both)
        self.history, self.readers = HistoryTab(cohort, open_place), ReadersTab(cohort)
        self._pages = {"Compare": self.compare, "Self-training": self.history, "Reader study": self.readers}
        self.tabs, self._blind = (
            tabs_of(self._pages, session.changed),
            label("Nothing is shown while a reader traces blind."),
        )
        (cancel := QAction(self)).triggered.connect(session.cancel_job)
        self._job, self.told = JobBar(session, cancel), label()
        self.passed_over = button("", "Each with the reason", self._show_passed_over, "link")
        self.names = check_box("Name patients in the tables", "Otherwise they are numbered", lambda _: None)
        ask = partial(with_folder, self, "Save tables and plots in", self.save)
        self.saving = button("Save tables and plots…", "CSV and JSON; PNG at 300 dpi and SVG, on white", ask)
        (notice := ElidedLabel("muted")).setText(NOTICE)
        foot = row(self.passed_over, notice, None, self.names, self.saving)
        layout = column(self.tabs, self._blind, self._job, self.told, foot)
        layout.setContentsMargins(8, 0, 8, 8)
        self.setLayout(layout)
        self.resize(QSize(1320, 760).boundedTo(self.screen().availableSize()))
        session.erased.append(self._close_list)

    def refresh(self) -> None:
        cohort, blind = self.cohort, bool(self.cohort.sets.blind)
        self.tabs.setVisible(not blind)
        self._blind.setVisible(blind)
        if self.isVisible() and not blind:
            cohort.follow()
            list(self._pages.values())[self.tabs.currentIndex()].refresh()
        self._job.refresh()
        self._tell()
        self.passed_over.setText(f"{len(lines := self._passed_over())} left out: which, and why")
        self.passed_over.setVisible(bool(lines) and not blind)
        self.saving.setEnabled(self._savable() is not None and not cohort.session.busy)

    def save(self, out: Path) -> None:
        if found := self._savable():
            self.cohort.session.attempt(lambda: self.cohort.save(found, out, with_names=self.names.isChecked()))

    def _tell(self) -> None:
        """The latest message, since the main window may lie behind this one. It stays until the next job."""
        session = self.cohort.session
        if session.messages and session.messages[-1] is not self._message:
            self._message = session.messages[-1]
            say(self.told, self._message.text)
            restyle(self.told, "warning" if self._message.kind == "warning" else "approved")
        elif session.busy or not self.told.text():
            say(self.told, None)

    def _savable(self) -> Comparison | LearningHistory | None:
        cohort, page = self.cohort, None if self.cohort.sets.blind else self.tabs.currentWidget()
        if page is self.compare and not cohort.outdated:
            return cohort.comparison
        return cohort.overview.history if page is self.history and cohort.overview else None

    def _passed_over(self) -> list[str]:
        cohort = self.cohort
        return cohort.skipped or (cohort.comparison.left_out_lines() if cohort.comparison else [])

    def _show_passed_over(self) -> None:
        self._close_list()
        self._list = show_text(self, "Left out", "\n".join(self._passed_over()))
        self._list.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)

    def _close_list(self) -> None:
        if self._list:
            self._list.deleteLater()
            self._list = None
