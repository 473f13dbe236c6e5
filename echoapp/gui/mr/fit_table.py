"""Every fit of the open study, and the energy of the one on screen."""

import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from echoapp.gui import theme
from echoapp.mr.structures import TITLES
from echoapp.project.mr_session import MrSession, Shown
from echoapp.project.mr_store import SavedFit

OPTIMIZERS = {"cg": "Conjugate gradient", "simplex": "Simplex", "annealing": "Annealing"}
CRITERIA = {"learned": "Learned", "mahalanobis": "Mahalanobis", "nmi": "NMI"}
BASES = {"enlarged": "Enlarged", "standard": "Standard"}


def _cells(saved: SavedFit, errors_mm: dict[str, float]) -> dict[str, str]:
    fit, settings = saved.fit, saved.fit.settings
    amounts = {f"{TITLES[name]} ml": volume for name, volume in saved.volumes.ml.items() if name != "epicardium"}
    if "epicardium" in saved.volumes.ml:
        amounts["LV mass g"] = saved.volumes.lv_mass_g
    return {
        "Phase": str(saved.phase + 1),
        "Modes": f"{settings.modes} {settings.basis}",
        "Optimizer": "CG" if settings.optimizer == "cg" else OPTIMIZERS[settings.optimizer],
        "Criterion": CRITERIA[settings.criterion],
        "Energy": f"{fit.energy[-1]:.4g}",
        "Time s": f"{fit.seconds:.1f}",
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
        self.verticalHeader().setDefaultSectionSize(22)
        self.cellClicked.connect(lambda row: mr.show_fit(row))

    def refresh(self) -> None:
        study = self._mr.study
        rows = [_cells(saved, study.errors_mm.get(row, {})) for row, saved in enumerate(study.fits)] if study else []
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


class EnergyPlot(pyqtgraph.PlotWidget):
    def __init__(self) -> None:
        super().__init__(background=theme.BACKGROUND, enableMenu=False)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.setLabels(left="Energy", bottom="Round")
        self.getAxis("left").enableAutoSIPrefix(False)
        self.getAxis("bottom").enableAutoSIPrefix(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedWidth(240)
        self.getPlotItem().setContentsMargins(0, 8, 6, 0)
        self.getAxis("bottom").setTickSpacing(5, 1)
        self.curve = self.plot(pen=pyqtgraph.mkPen(theme.PROPOSED, width=2), antialias=True)

    def refresh(self, shown: Shown | None) -> None:
        self.curve.setData(list(shown.fit.energy) if shown else [])
