"""Two sources compared over the project."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFormLayout, QLineEdit

from echoapp.formats.label_map import ECHO_NAMES, MR_NAMES, parse_label_map
from echoapp.gui.cohort.tables import add_row, chosen_key, table
from echoapp.gui.dialogs import Dialog, FolderField, ask, confirm
from echoapp.gui.inputs import check_box
from echoapp.gui.inspector.page import Page, grid
from echoapp.gui.inspector.set_choice import SetChoice
from echoapp.gui.theme import sized
from echoapp.gui.widgets import button, column, configured, label, row, say
from echoapp.services.cohort import evidence
from echoapp.services.cohort.records import Comparison
from echoapp.services.contour_sets import Place
from echoapp.workspace.cohort import Cohort

_CHARTS = ("bland_altman", "identity", "confidence_against_error", "calibration")
_TIPS = dict.fromkeys(_CHARTS[:3], "Click a dot to open its study") | {"calibration": "Bands of equal counts"}
_START = "Choose two models, readers, runs or references, and press Compare. A model contours every study first."
_OUTDATED = "The project has been edited since. Compare again."


class CompareTab(Page):
    def __init__(self, cohort: Cohort, open_place: Callable[[Place], object], inspect: Callable[[], object]) -> None:
        super().__init__(_TIPS, self._describe)
        self._cohort, attempt = cohort, cohort.session.attempt
        self._shown: Comparison | None = None
        self.choice = SetChoice(cohort.session.changed)
        tip = "A model does better on these than it will on new patients"
        self.with_trained = check_box("Keep patients that it was trained on", tip, lambda _: None)
        self.run = button("Compare", "Over every study that has both", partial(attempt, self._compare), "primary")
        self.load = button("Load references…", "A folder of masks, matched by name", self._ask_for_references)
        self.freeze = button(
            "Freeze a run…", "The model in use with the research settings, in every study", self._freeze
        )
        self.remove = button("Remove the second…", "From every study", self._remove)
        self.inspect = button("Show both contours", "Of the open study, in the inspector", partial(attempt, inspect))
        self.table = table(evidence.COLUMNS, "First minus second. Click a row to plot it.")
        self.table.setFixedHeight(sized(170))
        self.table.currentItemChanged.connect(lambda *_: self._show_quantity())
        self.summary, self.outdated = label(_START), label(style="warning")
        for view in self.views.values():
            view.chosen.connect(open_place)
        layout = column(
            row(self.choice, self.run, self.with_trained, None),
            row(self.load, self.freeze, self.remove, None, self.inspect),
            self.outdated,
            grid(list(self.views.values()), 4),
            self.table,
            self.summary,
        )
        layout.setStretch(3, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        cohort, found = self._cohort, self._cohort.comparison
        self.choice.offer([source.name for source in cohort.overview.sources] if cohort.overview else [])
        for control in (self.load, self.freeze, self.remove):
            control.setEnabled(not cohort.session.busy)
        self.run.setEnabled(not cohort.session.busy and len(set(self.choice.names)) == 2)
        self.inspect.setEnabled(found is not None)
        say(self.outdated, _OUTDATED if found and cohort.outdated else None)
        if found is self._shown:
            return
        self._shown, chosen = found, chosen_key(self.table)
        self.table.clear()
        self.clear()
        self.summary.setText("\n".join(evidence.summary(found)) if found else _START)
        if found:
            self.show_charts(evidence.confidence_charts(found))
            rows = {name: add_row(self.table, evidence.cells(one), name) for name, one in found.agreement.items()}
            if rows:
                self.table.setCurrentItem(rows.get(str(chosen), next(iter(rows.values()))))

    def _show_quantity(self) -> None:
        if self._shown and (quantity := chosen_key(self.table)) in self._shown.agreement:
            self.show_charts(evidence.quantity_charts(self._shown, str(quantity)))

    def _describe(self, place: Place) -> str:
        noun = "frame" if self._cohort.modality == "echo" else "phase"
        return f"{self._shown.names[place.subject]}, {noun} {place.frame + 1}" if self._shown else ""

    def _compare(self) -> None:
        self._cohort.compare(*self.choice.names, with_trained=self.with_trained.isChecked())

    def _ask_for_references(self) -> None:
        is_echo, form, folder = (
            self._cohort.modality == "echo",
            QFormLayout(),
            FolderField("Choose the folder of masks"),
        )
        name = configured(QLineEdit("Reference"), objectName="set", toolTip="Of the set that they make")
        numbers = QLineEdit("lv=1" if is_echo else "", placeholderText="as in rv=1,myo=2,lv=3")
        numbers.setObjectName("numbers")
        numbers.setToolTip("Each structure's value in the masks")
        form.addRow(
            label("A mask is matched to the study whose file has its name, as NAME_gt.ext or NAME.ext.", "muted")
        )
        for title, field in (("Folder", folder), ("Name", name), ("Label numbers", numbers)):
            form.addRow(title, field)

        def load() -> None:
            labels = parse_label_map(numbers.text(), ECHO_NAMES if is_echo else MR_NAMES)
            self._cohort.load_references(folder.path(), name.text(), labels)

        Dialog(self, "Load references", "Load", form, load)

    def _freeze(self) -> None:
        question = "A name for the contours that the model in use gives every study, with the research settings"
        ask(self, "Freeze a run", question, "Freeze", self._cohort.freeze)

    def _remove(self) -> None:
        name = self.choice.names[1]
        text = f"This takes {name} out of every study. Undo brings it back."
        confirm(self, "Remove a set", text, "Remove", partial(self._cohort.remove, name))
