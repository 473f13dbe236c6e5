"""One plane of one series, with the lines where the surfaces cut it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QWidget

from echoapp.geometry import surface
from echoapp.geometry.stack import Stack
from echoapp.gui import theme
from echoapp.gui.image_pane import Button, ImagePane, pen, position
from echoapp.gui.inputs import combo_box, slider
from echoapp.gui.widgets import column, row
from echoapp.project.mr_session import MrSession, OpenStudy

_FIELD_MM = 190


@dataclass(frozen=True, eq=False)
class Plane:
    """What a pane shows."""

    stack: Stack
    index: int
    pixels: np.ndarray

    def to_mm(self, point_px: np.ndarray) -> np.ndarray:
        return self.stack.to_mm(np.append(point_px, self.index))


class _Picture(ImagePane):
    """While the user is placing the model, dragging moves it; with Shift, it turns about the line of sight."""

    def __init__(self, mr: MrSession) -> None:
        super().__init__()
        self._mr = mr
        self.plane: Plane | None = None
        self.other: Plane | None = None
        self.title = ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        shown = self._mr.study and self._mr.study.shown
        if not (shown and shown.placed and self.plane and event.buttons() & Button.LeftButton):
            super().mouseMoveEvent(event)
            return
        pose, normal = shown.fit.pose, self.plane.stack.normal
        start, end = (self.plane.to_mm(self.to_image(point)) - pose.shift_mm for point in (self._last, position(event)))
        self._last = position(event)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            angle = np.arctan2(np.cross(start, end) @ normal, start @ end - (start @ normal) ** 2)
            self._mr.reshape(pose=pose.moved(turn=angle * normal))
        else:
            self._mr.reshape(pose=pose.moved(shift_mm=end - start))

    def paint_over(self, painter: QPainter) -> None:
        if not (plane := self.plane) or not (study := self._mr.study):
            return
        if self.other:
            rows, columns = self.other.pixels.shape
            corners = np.array(
                [self.other.to_mm(np.array(at)) for at in ((0, 0), (columns, 0), (columns, rows), (0, rows))]
            )
            painter.setPen(pen("#80ffffff", 1, Qt.PenStyle.DotLine))
            self._paint_cut(painter, plane, corners, np.array([[0, 1, 2], [0, 2, 3]]))
        if study.shown and study.shown.phase == study.phase:
            for name, vertices, faces in reversed(list(study.shown.anatomy.meshes(study.shown.fit.shape_mm))):
                painter.setPen(pen(theme.STRUCTURES[name], 1.5))
                self._paint_cut(painter, plane, vertices, faces)
        self.caption(painter, self.title, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop, theme.MUTED)

    def _paint_cut(self, painter: QPainter, plane: Plane, vertices_mm: np.ndarray, faces: np.ndarray) -> None:
        segments = self.to_screen(surface.section(plane.stack.to_voxels(vertices_mm), faces, plane.index))
        painter.drawLines([QLineF(*ends) for ends in segments.reshape(-1, 4).tolist()])


class SlicePane(QWidget):
    """It offers every series of the study, and a cut across the first where that has several planes."""

    def __init__(self, mr: MrSession, changed: Callable[[], None], *, second: bool) -> None:
        super().__init__()
        self._mr, self._second = mr, second
        self._study: OpenStudy | None = None
        self._views: list[tuple[int, Stack]] = []
        self._framed: tuple = ()
        self.picture = _Picture(mr)
        self.view = combo_box("The series to show", lambda _: changed())
        self.slice = slider("The slice to show", lambda _: changed())
        self.setLayout(column(self.picture, row(self.view, self.slice)))

    def refresh(self) -> None:
        if (study := self._mr.study) is not self._study:
            self._offer(study)
        self.setEnabled(study is not None)
        if not study:
            self.picture.plane = None
            self.picture.show_pixels(None)
            return
        source, stack = self._views[self.view.currentIndex()]
        if (framed := (stack, bool(study.fits))) != self._framed:
            self._framed = framed
            self._frame(stack, study.fits[-1].fit.pose.shift_mm if study.fits else None)
        index, planes = self.slice.value(), stack.shape[0]
        pixels = study.loaded.shown(source, stack.at_phase(study.phase, study.loaded.study.phases).pixels[0, index])
        self.picture.plane = Plane(stack, index, pixels)
        self.picture.title = f"Slice {index + 1} of {planes}" if planes > 1 else "Single plane"
        self.picture.show_pixels(pixels)

    def _offer(self, study: OpenStudy | None) -> None:
        self._study, self._views = study, list(enumerate(study.loaded.study.stacks)) if study else []
        names = [stack.name for _, stack in self._views]
        if self._views and (first := self._views[0][1]).shape[0] > 2:
            self._views.append((0, first.across()))
            names.append("Cut across the slices")
        self.view.clear()
        self.view.addItems(names)
        self.view.setCurrentIndex(min(int(self._second), len(names) - 1))

    def _frame(self, stack: Stack, heart_mm: np.ndarray | None) -> None:
        """Show the whole plane, and once the heart has been found, the heart."""
        size = np.array(stack.shape[::-1])
        centre = stack.to_voxels(stack.centre_mm if heart_mm is None else heart_mm)
        half = size[:2] / 2 if heart_mm is None else _FIELD_MM / 2 / stack.spacing_mm[:2]
        self.picture.frame_on(np.array([centre[:2] - half, centre[:2] + half]), tuple(stack.spacing_mm[:2]))
        self.picture.reset_view()
        with QSignalBlocker(self.slice):
            self.slice.setMaximum(size[2] - 1)
            self.slice.setValue(round(centre[2]))
        self.slice.setVisible(bool(size[2] > 1))
