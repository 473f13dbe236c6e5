"""Every fit of the open study."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from echoapp.gui.theme import sized
from echoapp.mr.structures import TITLES
from echoapp.project.mr_review import OpenStudy
from echoapp.project.mr_session import MrSession

OPTIMIZERS = {"cg": "Conjugate gradient", "simplex": "Simplex", "annealing": "Annealing"}
CRITERIA = {"learned": "Learned", "mahalanobis": "Mahalanobis", "nmi": "NMI"}
BASES = {"enlarged": "Enlarged", "standard": "Standard"}


def _cells(study: OpenStudy, row: int) -> dict[str, str]:
    """For the whole cycle, energy and volumes are those of the phase that it started from."""
    run, errors_mm = study.runs[row], study.errors_mm.get(row, {})
    fit, settings, volumes = run.lead, run.lead.settings, study.delineation(run, run.lead.phase).volumes
    amounts = {f"{TITLES[name]} ml": volume for name, volume in volumes.ml.items() if name != "epicardium"}
    if "epicardium" in volumes.ml:
        amounts["LV mass g"] = volumes.lv_mass_g
    return {
        "Phase": "all" if len(run.fits) > 1 else str(fit.phase + 1),
        "Modes": f"{settings.modes} {settings.basis}",
        "Optimizer": "CG" if settings.optimizer == "cg" else OPTIMIZERS[settings.optimizer],
        "Criterion": CRITERIA[settings.criterion],
        "Energy": f"{fit.energy[-1]:.4g}",
        "Time s": f"{max(one.seconds for one in run.fits.values()):.1f}",
        **{title: "–" if amount is None else f"{amount:.0f}" for title, amount in amounts.items()},
        **{f"{TITLES[name]} error mm": f"{error:.2f}" for name, error in errors_mm.items()},
    }


class FitTable(QTableWidget):
    def __init__(self, mr: MrSession) -> None:
        super().__init__()
        self._mr, self._rows = mr, list[dict[str, str]]()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setShowGrid(False)
        self.setToolTip("Click a fit to show it again. Energies compare only under one criterion.")
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().setDefaultSectionSize(sized(22))
        self.cellClicked.connect(lambda row: mr.show_run(row))

    def refresh(self) -> None:
        study = self._mr.study
        rows = [_cells(study, row) for row in range(len(study.runs))] if study else []
        if rows != self._rows:
            self._rows, titles = rows, list(dict.fromkeys(title for cells in rows for title in cells))
            self.setRowCount(len(rows))
            self.setColumnCount(len(titles))
            self.setHorizontalHeaderLabels(
                [title.replace(" ", "\n", 1) if title.count(" ") > 1 else title for title in titles]
            )
            for row, cells in enumerate(rows):
                for column, title in enumerate(titles):
                    item = QTableWidgetItem(cells.get(title, ""))
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    self.setItem(row, column, item)
        if study and study.shown and study.shown.row is not None:
            self.selectRow(study.shown.row)
        else:
            self.clearSelection()
