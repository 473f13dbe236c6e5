"""One plane in one phase, with its outlines and valves to be corrected."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QWheelEvent

from echoapp import palette
from echoapp.clinical.calipers import Caliper
from echoapp.geometry import surface
from echoapp.geometry.drawing import Outline
from echoapp.geometry.stack import Stack
from echoapp.gui.drawing.calipers import CaliperEditor
from echoapp.gui.drawing.pane import DrawingPane
from echoapp.gui.drawing.records import Mark, Shape
from echoapp.gui.drawing.toolbox import Toolbox
from echoapp.gui.drawing.tools import GRAB_PX, NewOutline
from echoapp.gui.image_pane import Button, pen, position
from echoapp.gui.mr.pane_scene import CUT, Scene
from echoapp.gui.mr.planes import Plane
from echoapp.gui.theme import sized
from echoapp.mr.measuring.delineation import ATRIA, Delineation
from echoapp.mr.measuring.valves import Valve
from echoapp.mr.structures import TITLES
from echoapp.services.mr.pictures import with_papillary_tint
from echoapp.workspace.mr.open_study import OpenStudy
from echoapp.workspace.mr.state import MrState

_WHEEL_NOTCH = 120
OVERLAY_COLOUR = "#ff7bf2"


class PlanePane(DrawingPane):
    """The wheel goes through the slices, and zooms with Ctrl."""

    wheeled = Signal(int)

    def __init__(self, state: MrState, toolbox: Toolbox) -> None:
        super().__init__(toolbox, closed=True)
        self._state = state
        self.scene: Scene | None = None
        self.crossing: Plane | None = None
        """Another pane's plane, which is shown as a line."""
        self.valves: dict[Valve, np.ndarray] = {}
        """Each one's line in this plane, in square units."""
        self._wheel, self._replaces_all = 0, False
        self.setMinimumSize(sized(48), sized(48))
        self.outlined.connect(lambda name, outline: state.session.attempt(partial(self._draw, name, outline)))
        self.measured.connect(lambda key, points: state.session.attempt(partial(self._measure, key, points)))

    def show_scene(self, scene: Scene | None) -> None:
        before = self.scene
        if scene == before:
            return
        self.scene = scene
        moved = not (scene and before) or (scene.plane, scene.phase) != (before.plane, before.phase)
        if moved or (scene and before and scene.refusal != before.refusal):
            self.cancel_gesture()
        if not scene:
            self.show_pixels(None)
            return
        view = scene.plane.series.view
        if not before or before.plane.series is not scene.plane.series:
            self.frame_on(view.frame_px, (view.pixel_mm, view.pixel_mm))
            self.reset_view()
        muscle = scene.found.papillary_mask(*scene.place("")[:2]) if scene.found else None
        if moved or muscle is not None or self.pixels is None or self.pixels.ndim == 3:
            picture = view.picture(scene.plane.index, scene.phase, scene.study.phases)
            self.show_pixels(picture if muscle is None else with_papillary_tint(view, picture, muscle))
        self.valves = self._valve_lines(scene)
        marks = [
            Mark(one.key, view.to_canvas(np.array(one.caliper.points_px)), one.caliper.name) for one in scene.calipers
        ]
        self.show_shapes(self._shapes(scene), marks)

    def follow_tool(self) -> None:
        """Valves can be moved even in a cut that cannot be drawn on."""
        if scene := self.scene:
            self.refusal = "" if scene.refusal == CUT and self.toolbox.tool == "valves" else scene.refusal
            self.editable = not self.refusal

    def _shapes(self, scene: Scene) -> list[Shape]:
        """What is withheld is dotted and amber, unless a person drew it."""
        shapes = []
        for found in filter(None, (scene.overlaid, scene.found)):
            run = scene.study.run_at(scene.phase)
            tracings = {} if run is None else scene.study.readings[run].tracings.get(scene.phase, {})
            for name in (name for name in reversed(list(found.anatomy.faces)) if name not in scene.hidden):
                tracing, own = tracings.get(scene.place(name)), found is scene.found
                unsure = name in scene.withheld and not tracing
                colour = OVERLAY_COLOUR if not own else palette.DOUBTFUL if unsure else palette.STRUCTURES[name]
                counts = own and name not in scene.elsewhere
                view, rings = scene.plane.series.view, _rings(found, scene, name)
                controls = tracing.control_px if tracing and len(rings) == 1 else None
                for ring in rings:
                    outline = Outline.of(
                        view.to_canvas(ring), None if controls is None else view.to_canvas(controls), closed=True
                    )
                    shapes.append(
                        Shape(
                            name,
                            outline,
                            colour,
                            editable=counts,
                            dotted=unsure or not (counts or (own and name in ATRIA)),
                        )
                    )
        return shapes

    def _valve_lines(self, scene: Scene) -> dict[Valve, np.ndarray]:
        lines, view = {}, scene.plane.series.view
        for valve, plane in scene.found.valves.items() if scene.found and not scene.is_loose else ():
            line_px = plane.line_px(_as_fitted(scene), scene.plane.index)
            if line_px is not None and valve.ventricle not in scene.hidden | scene.elsewhere:
                lines[valve] = view.to_canvas(line_px) * view.pixel_mm
        return lines

    def start_outline(self) -> None:
        super().start_outline()
        self._replaces_all = True

    def remove_point(self) -> bool:
        self._replaces_all = self._replaces_all and isinstance(self.gesture, NewOutline)
        return super().remove_point()

    def _draw(self, name: str, outline: Outline) -> None:
        """A structure may cut a plane in several rings. The one that was held is replaced, or by a new outline, all."""
        if scene := self.scene:
            view = scene.plane.series.view
            others = [shape.outline.points for shape in self.shapes if shape.editable and shape.structure == name][1:]
            rings = [view.from_canvas(ring) for ring in (outline.points, *([] if self._replaces_all else others))]
            controls = view.from_canvas(outline.control_points)
            self._state.editing.draw(scene.study, scene.phase, scene.place(name), rings, controls)

    def caliper_editor(self, study: OpenStudy) -> CaliperEditor:
        return CaliperEditor(self, study.entry.stored.calipers, partial(self._state.editing.set_calipers, study))

    def _measure(self, key: int | None, points: np.ndarray) -> None:
        if (scene := self.scene) and (series := scene.plane.series).index is not None:
            plane = scene.study.entry.stored.header.series[series.index].planes[scene.plane.index]
            measured = Caliper.between(series.view.from_canvas(points), scene.phase, plane)
            self.caliper_editor(scene.study).take(key, measured)

    def move_valve(self, valve: Valve, line: np.ndarray) -> None:
        if (scene := self.scene) and scene.found:
            line_px = scene.plane.series.view.from_canvas(line / self.pixel_size)
            plane = scene.found.valves[valve].through(line_px, _as_fitted(scene), scene.plane.index)
            self._state.session.attempt(lambda: self._state.editing.set_valve(scene.study, scene.phase, valve, plane))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier or (self.editable and self.gesture.has_reach):
            super().wheelEvent(event)
        elif not self.gesture.begun:
            self._wheel -= event.angleDelta().y()
            if notches := int(self._wheel / _WHEEL_NOTCH):
                self._wheel -= notches * _WHEEL_NOTCH
                self.wheeled.emit(notches)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, scene = self.to_image(position(event)), self.scene
        if event.button() == Button.LeftButton and scene and not isinstance(self.gesture, NewOutline):
            self._replaces_all = False
            self.shapes = sorted(self.shapes, key=lambda shape: shape.outline.nearest(point)[0])
            near = [
                one
                for one in self.shapes
                if one.outline.nearest(point)[0] * self.pixel_size[0] * self.screen_scale < GRAB_PX
            ]
            if near and self.toolbox.tool == "points" and all(one.structure in scene.elsewhere for one in near):
                self.hint(
                    f"Choose {TITLES[str(near[0].structure)]} in the bar above: its figures come from another phase."
                )
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scene = self.scene
        if not (scene and (loose := scene.study.loose) and loose.placed and event.buttons() & Button.LeftButton):
            super().mouseMoveEvent(event)
            return
        pose, normal, view = loose.found.fit.pose, scene.plane.series.stack.normal, scene.plane.series.view
        points = (view.from_canvas(self.to_image(point)) for point in (self._last, position(event)))
        start, end = (scene.plane.to_mm(point) - pose.shift_mm for point in points)
        self._last = position(event)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            angle = np.arctan2(np.cross(start, end) @ normal, start @ end - (start @ normal) ** 2)
            self._state.placing.reshape(scene.study, pose=pose.moved(turn=angle * normal))
        else:
            self._state.placing.reshape(scene.study, pose=pose.moved(shift_mm=end - start))

    def paint_over(self, painter: QPainter) -> None:
        if not (scene := self.scene):
            return
        if self.crossing and self.crossing.series is not scene.plane.series:
            self._paint_crossing(painter, scene.plane, self.crossing)
        super().paint_over(painter)
        self._paint_marks(painter, scene)

    def _paint_marks(self, painter: QPainter, scene: Scene) -> None:
        mark, colour = (
            ("edited", palette.TRACED)
            if scene.is_edited
            else ("check", palette.DOUBTFUL)
            if scene.is_doubtful
            else ("", "")
        )
        font = self.font()
        font.setPixelSize(sized(11))
        painter.setFont(font)
        if mark:
            painter.setPen(pen(colour, 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(QRectF(self.rect()).adjusted(1, 1, -1, -1))
        for text, shade, corner in (
            (scene.title, palette.TEXT, Qt.AlignmentFlag.AlignTop),
            (mark, colour, Qt.AlignmentFlag.AlignBottom),
        ):
            if text:
                text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, self.width() - 12)
                box = painter.boundingRect(QRectF(self.rect()).adjusted(6, 3, -6, -3), corner.value, text)
                painter.fillRect(box.adjusted(-4, -1, 4, 1), QColor(0, 0, 0, 170))
                painter.setPen(QColor(shade))
                painter.drawText(box, text)

    def _paint_crossing(self, painter: QPainter, own: Plane, other: Plane) -> None:
        rows, columns = other.series.stack.shape[1:]
        corners = np.array([other.to_mm(np.array(at)) for at in ((0, 0), (columns, 0), (columns, rows), (0, rows))])
        segments = surface.outline(corners, np.array([[0, 1, 2], [0, 2, 3]]), own.series.stack, own.index)
        painter.setPen(pen("#90ffffff", 1, Qt.PenStyle.DotLine))
        painter.drawLines(
            [QLineF(*ends) for ends in self.to_screen(own.series.view.to_canvas(segments)).reshape(-1, 4).tolist()]
        )


def _rings(found: Delineation, scene: Scene, name: str) -> list[np.ndarray]:
    series, index = scene.plane.series, scene.plane.index
    if series.index is not None:
        return found.rings(scene.place(name))
    segments = surface.outline(
        found.proposed_mm[found.anatomy.parts[name]], found.anatomy.faces[name], series.stack, index
    )
    return [ring for ring in surface.rings(segments) if len(ring) > 2]


def _as_fitted(scene: Scene) -> Stack:
    """The pane's stack, moved back by its plane's breath-hold shift to where the model lies."""
    series = scene.plane.series
    if series.index is None or not scene.found:
        return series.stack
    affine = series.stack.affine.copy()
    affine[:, 3] -= scene.found.drifts_mm(series.index)[scene.plane.index]
    return replace(series.stack, affine=affine)
