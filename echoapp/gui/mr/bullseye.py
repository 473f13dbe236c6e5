"""Wall thickness on the 17-segment bull's-eye."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from echoapp import palette
from echoapp.gui.image_pane import pen
from echoapp.gui.theme import sized

_RINGS = ((1.0, 6), (0.75, 6), (0.5, 4), (0.23, 1))
"""From base to apex: the outer radius, and the number of segments."""
UNFITTED = "A fit gives the wall's thickness here."
_RANGE_MM = (2, 20)
Align = Qt.AlignmentFlag
_LEGENDS = (
    ("Wall, mm", Align.AlignTop),
    ("Sept.", Align.AlignVCenter),
    ("Lat.", Align.AlignVCenter | Align.AlignRight),
)
_COLOURS = pyqtgraph.colormap.get("viridis")


class Bullseye(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.values: Sequence[float | None] | None = None
        self._reason = UNFITTED
        self.setFixedWidth(sized(215))
        self.setToolTip(
            "The LV wall's thickness in this phase, in mm. The apex is in the middle, the anterior wall at the top."
        )

    def show_values(self, values: Sequence[float | None] | None, reason: str) -> None:
        self.values, self._reason = values, reason
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(palette.BACKGROUND))
            painter.setPen(QColor(palette.MUTED))
            font = self.font()
            font.setPixelSize(sized(11))
            painter.setFont(font)
            if self.values is None:
                flags = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value
                painter.drawText(self.rect().adjusted(8, 0, -8, 0), flags, self._reason)
                return
            centre, radius = QPointF(self.width() / 2, self.height() / 2), self.height() / 2 - 5
            for text, side in _LEGENDS:
                painter.drawText(self.rect().adjusted(2, 2, -2, -2), side, text)
            values = iter(self.values)
            for (outer, count), (inner, _) in zip(_RINGS, (*_RINGS[1:], (-_RINGS[-1][0], 0)), strict=True):
                for index in range(count):
                    self._paint_segment(
                        painter, centre, radius * outer, radius * (outer + inner) / 2, index, count, next(values)
                    )

    @staticmethod
    def _paint_segment(
        painter: QPainter,
        centre: QPointF,
        radius: float,
        text_radius: float,
        index: int,
        count: int,
        value: float | None,
    ) -> None:
        share, angle = float(np.interp(value or 0, _RANGE_MM, (0, 1))), 90 + 360 * index / count
        painter.setPen(pen(palette.BACKGROUND, 1.5))
        painter.setBrush(QColor(palette.PANEL) if value is None else _COLOURS.map(share, "qcolor"))
        box = QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius)
        if count > 1:
            painter.drawPie(box, round(16 * (angle - 180 / count)), round(16 * 360 / count))
        else:
            painter.drawEllipse(box)
        at = centre + QPointF(np.cos(np.radians(angle)), -np.sin(np.radians(angle))) * text_radius
        painter.setPen(QColor("black" if share > 0.6 else "white"))
        painter.drawText(
            QRectF(at.x() - 24, at.y() - 16, 48, 32),
            Qt.AlignmentFlag.AlignCenter,
            "–" if value is None else f"{value:.0f}",
        )
