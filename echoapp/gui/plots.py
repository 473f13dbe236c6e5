"""Plots in the window's style."""

import pyqtgraph
from PySide6.QtCore import Qt

from echoapp import palette

pyqtgraph.setConfigOptions(antialias=True, imageAxisOrder="row-major", foreground=palette.MUTED)


class Plot(pyqtgraph.PlotWidget):
    def __init__(self, bottom: str = "", left: str = "", tip: str = "") -> None:
        super().__init__(background=palette.BACKGROUND, enableMenu=False)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.getPlotItem().setContentsMargins(0, 8, 8, 0)
        for side, title in (("bottom", bottom), ("left", left)):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setLabel(title or None)

    def line(
        self, colour: str, width: float = 2, style: Qt.PenStyle = Qt.PenStyle.SolidLine, **options: object
    ) -> pyqtgraph.PlotDataItem:
        return self.plot(pen=pyqtgraph.mkPen(colour, width=width, style=style), connect="finite", **options)
