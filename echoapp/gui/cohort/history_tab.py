"""Self-training over the project, and what each model has learned from."""

from collections.abc import Callable, Iterable
from datetime import datetime

from PySide6.QtWidgets import QTreeWidgetItem

from echoapp.gui.cohort.tables import KEY, add_row, table
from echoapp.gui.inspector.page import Page, grid
from echoapp.gui.widgets import column, label, say
from echoapp.services.cohort.history import LearningHistory
from echoapp.services.cohort.subjects import set_name
from echoapp.services.contour_sets import Place
from echoapp.workspace.cohort import Cohort

_TIPS = {
    "learned_from": "A round takes some of those offered, and learns from the ones that it is sure of",
    "sources": "Click a dot to open its study",
    "held_out_error": "With enough traced patients, some are held out to judge each round",
}
_NONE = "No round of self-training has run on this project yet."


class HistoryTab(Page):
    def __init__(self, cohort: Cohort, open_place: Callable[[Place], object]) -> None:
        super().__init__(_TIPS, lambda place: self._shown.names.get(place.subject, "") if self._shown else "")
        self._cohort, self._open_place = cohort, open_place
        self._shown: LearningHistory | None = None
        tip = "Open a row to see its studies, and click one to go there"
        self.rounds = table(("Round", "Outcome", "Learned from", "When"), tip, nested=True)
        self.models = table(("Model", "Made by", "Learned from", "When"), tip, nested=True)
        self._note = label(style="muted")
        self.views["sources"].chosen.connect(open_place)
        for tree in (self.rounds, self.models):
            tree.itemClicked.connect(self._open)
            tree.itemExpanded.connect(self._fill)
        layout = column(self._note, grid(list(self.views.values())), grid([self.rounds, self.models], 2))
        for index in (1, 2):
            layout.setStretch(index, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        if (history := self._cohort.overview.history if self._cohort.overview else None) is self._shown:
            return
        self._shown = history
        self.rounds.clear()
        self.models.clear()
        if not history:
            self.clear()
            return
        say(self._note, None if history.rounds else _NONE)
        self.show_charts(history.charts())
        for number, one in reversed(list(enumerate(history.rounds, 1))):
            learned = f"{len(one.subjects) + one.erased} of {one.offered}" + _erased(one.erased)
            _expandable(
                add_row(self.rounds, (number, one.outcome.capitalize(), learned, _when(one.made_at))), one.subjects
            )
        for model, own in reversed(history.models):
            learned = f"{len(own) + model.erased} here" + _erased(model.erased)
            cells = (set_name(model), model.facts.origin.capitalize(), learned, _when(model.made_at))
            _expandable(add_row(self.models, cells), own)

    def _fill(self, item: QTreeWidgetItem) -> None:
        """Only when it is opened, since a project may have thousands."""
        for key in item.data(1, KEY) if self._shown and not item.childCount() else ():
            assert self._shown
            add_row(item, [f"{key}: {self._shown.names[key]}"], key).setFirstColumnSpanned(True)

    def _open(self, item: QTreeWidgetItem) -> None:
        if key := item.data(0, KEY):
            self._open_place(Place(key, 0))


def _expandable(item: QTreeWidgetItem, subjects: Iterable[int]) -> None:
    item.setData(1, KEY, own := list(subjects))
    if own:
        item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


def _erased(count: int) -> str:
    return f", {count} erased since" if count else ""


def _when(made_at: str | None) -> str:
    return f"{datetime.fromisoformat(made_at).astimezone():%Y-%m-%d %H:%M}" if made_at else ""
