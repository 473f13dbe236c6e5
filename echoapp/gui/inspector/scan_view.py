"""A scan with lines over it."""

from collections.abc import Callable

import numpy as np
import pyqtgraph

from echoapp.gui.plots import Plot


class ScanView(Plot):
    def __init__(self, tip: str, on_click: Callable[[np.ndarray], None] = lambda _: None) -> None:
        super().__init__(tip=tip)
        self.hideAxis("left")
        self.hideAxis("bottom")
        self.setAspectLocked()
        self.invertY()
        self.image = pyqtgraph.ImageItem()
        self.addItem(self.image)
        self.scene().sigMouseClicked.connect(
            lambda event: on_click(np.array(self.getViewBox().mapSceneToView(event.scenePos()).toTuple()))
        )

    def show_picture(self, picture: np.ndarray, levels: tuple[float, float] = (0, 255)) -> None:
        rows, columns = picture.shape
        self.image.setImage(picture, levels=levels, rect=(-0.5, -0.5, columns, rows))
        self.setRange(xRange=(0, columns), yRange=(0, rows), padding=0)


def set_line(item: pyqtgraph.PlotDataItem, points: np.ndarray | None) -> None:
    item.setData(*(np.zeros((2, 0)) if points is None else points.T))
