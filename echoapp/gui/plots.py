"""Plots in the window's style, and saving them."""

from pathlib import Path

import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgGenerator

from echoapp import palette
from echoapp.errors import InputError
from echoapp.formats.files import replacing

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

    def dots(self, colour: str) -> pyqtgraph.PlotDataItem:
        return self.plot(pen=None, symbol="o", symbolSize=7, symbolBrush=colour, symbolPen=None)

    def save(self, path: Path) -> None:
        """As PNG or SVG, by the suffix."""
        with replacing(path) as draft:
            if path.suffix == ".svg":  # pyqtgraph's own exporter cannot read the closed paths that Qt writes
                drawing = QSvgGenerator()
                drawing.setFileName(str(draft))
                drawing.setViewBox(self.rect())
                with QPainter(drawing) as painter:
                    written = painter.isActive()
                    self.render(painter)
            else:
                written = self.grab().save(str(draft))
            if not written:
                raise InputError("the picture could not be written")
