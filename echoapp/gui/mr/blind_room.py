"""Where a reader traces MR blind. It takes the reading room's place, and knows nothing of any fit."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QListWidget, QWidget

from echoapp import palette
from echoapp.geometry import surface
from echoapp.geometry.drawing import Outline
from echoapp.gui.actions import Command, Commands
from echoapp.gui.drawing.pane import DrawingPane
from echoapp.gui.drawing.records import Shape
from echoapp.gui.drawing.toolbox import USUAL_TOOLS, ToolBar, Toolbox
from echoapp.gui.inputs import combo_box, offer, slider
from echoapp.gui.keys import command
from echoapp.gui.player import Player
from echoapp.gui.theme import sized
from echoapp.gui.widgets import ElidedLabel, action_button, column, configured, holding, label, row
from echoapp.mr.structures import TITLES
from echoapp.services.contour_sets import Place
from echoapp.services.mr.pictures import SeriesView
from echoapp.workspace.mr.open_study import OpenStudy
from echoapp.workspace.mr.state import MrState

_TOOLS = {name: USUAL_TOOLS[name] for name in ("points", "pencil", "brush", "move")}
_STRUCTURES = ("lv", "epicardium", "rv")
_ASSUMED_BEAT_MS, _WHEEL_NOTCH = 1000, 120
_HOW = "Trace every slice that shows a structure, then finish the phase. The wheel steps; with Ctrl it zooms."


class _Pane(DrawingPane):
    wheeled = Signal(int)
    _turned = 0

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier or self.gesture.has_reach:
            super().wheelEvent(event)
        elif not self.gesture.begun:
            self._turned -= event.angleDelta().y()
            notches = int(self._turned / _WHEEL_NOTCH)
            self._turned -= notches * _WHEEL_NOTCH
            self.wheeled.emit(notches)


class BlindRoom(QWidget):
    open_study = None
    """So no report can be made from here."""

    def __init__(self, state: MrState) -> None:
        super().__init__()
        self.session, self.state, self._sets = state.session, state, state.contour_sets
        self.toolbox, self.player = Toolbox("lv", _TOOLS), Player(self, state.selection.set_phase)
        self.pane, self.banner = _Pane(self.toolbox, closed=True), ElidedLabel("name")
        self.view: SeriesView | None = None
        self._shown: tuple = ()
        self._played_from = 0
        self.commands = Commands(self, self.session, self._table())
        self.studies = combo_box("The study to trace", partial(self._attempt, state.selection.select))
        self.slices = configured(
            QListWidget(), focusPolicy=Qt.FocusPolicy.NoFocus, toolTip="With what you traced in each"
        )
        self.phase = slider("The phase of the cycle", self._go_to_phase)
        self._phase_name, self.phases = label(wrap=False), label()
        self.finish = action_button(self.commands["finish_phase"], style="primary")
        others = (action_button(self.commands[name]) for name in ("next_assigned", "blind"))
        side = holding(column(self.studies, self.slices, self.phases, label(_HOW, "muted"), self.finish, *others))
        side.setFixedWidth(sized(260))
        side.setContentsMargins(8, 6, 8, 8)
        tools = [*_TOOLS, "|", "new_outline", "delete_outline", "|", *_STRUCTURES, None, "hide", "reset_view"]
        moving = ToolBar(self.commands, ["play", self.phase, self._phase_name])
        middle = column(ToolBar(self.commands, tools), self.pane, moving)
        middle.setSpacing(0)
        self.setLayout(row(middle, side))
        self.slices.currentRowChanged.connect(lambda _: self.session.changed())
        self.pane.wheeled.connect(self._step_slice)
        self.pane.touched.connect(self.pause)
        self.pane.outlined.connect(lambda name, outline: self._attempt(self._trace, name, [outline.points]))
        self.toolbox.changed.connect(self.commands.refresh)

    @property
    def held(self) -> bool:
        return self.toolbox.drawing or QApplication.activeModalWidget() is not None

    def pause(self) -> None:
        self.player.pause()

    shut = pause

    def show_panels(self, shown: bool) -> None:
        """A reader needs them all."""

    def refresh(self) -> None:
        study, selection = self.state.study, self.state.selection
        self.banner.setText(self._sets.status)
        offer(self.studies, [(one.name, key) for key, one in self.state.worklist.studies.items()])
        self.studies.setCurrentIndex(self.studies.findData(selection.selected))
        if self.player.playing is not study:
            self.pause()
        if study:
            self._show(study)
        else:
            self.view, self._shown, self.pane.placeholder = None, (), selection.problem or "Reading…"
            self.pane.show_pixels(None)
            self.slices.clear()
        self.commands.refresh()

    def _show(self, study: OpenStudy) -> None:
        own, planes = self._sets.own(study.id), self._sets.planes(study)
        stack, outlines = study.images.stacks[self._sets.traced_stack(study)], own.phases.get(study.phase, {})
        if not self.view or self.view.stack is not stack:
            self.view = SeriesView.of(stack, None)
            self.pane.frame_on(self.view.frame_px, (self.view.pixel_mm, self.view.pixel_mm))
            self.pane.reset_view()
            self.slices.clear()
            self.slices.addItems([""] * len(planes))
            self.slices.setCurrentRow(len(planes) // 2)
        view, plane = self.view, self.slices.currentRow()
        for index, key in enumerate(planes):
            traced = "  ".join(TITLES[name] for name in _STRUCTURES if (key, name) in outlines)
            self.slices.item(index).setText(f"Slice {index + 1}    {traced}")
        if (shown := (study, study.phase, plane)) != self._shown:
            self._shown = shown
            self.pane.cancel_gesture()
            self.pane.show_pixels(view.picture(plane, study.phase, study.phases))
        self.pane.show_shapes(
            [
                Shape(name, Outline.of(view.to_canvas(ring), closed=True), palette.STRUCTURES[name])
                for (key, name), segments in outlines.items()
                if key == planes[plane]
                for ring in surface.rings(segments)
            ]
        )
        with QSignalBlocker(self.phase):
            self.phase.setMaximum(study.phases - 1)
            self.phase.setValue(study.phase)
        self._phase_name.setText(f" Phase {study.phase + 1} / {study.phases}")
        begun = {phase for phase, lines in own.phases.items() if lines}
        phases = {"To do": {*self._sets.assigned_frames(study.id), *begun} - own.finished, "Finished": own.finished}
        lines = (
            f"{title}: phase {', '.join(str(at + 1) for at in sorted(one))}" for title, one in phases.items() if one
        )
        self.phases.setText("\n".join(lines))

    def _attempt(self, act: Callable[..., object], *arguments: object) -> None:
        self.session.attempt(partial(act, *arguments))
        self.session.changed()

    def _trace(self, name: str, rings: list[np.ndarray]) -> None:
        """In the picture that was drawn on, or nowhere."""
        if (study := self.state.study) and self.view and self._shown[:2] == (study, study.phase):
            self._sets.trace_blind(study, self._shown[2], name, map(self.view.from_canvas, rings))

    def _step_slice(self, by: int) -> None:
        self.slices.setCurrentRow(int(np.clip(self.slices.currentRow() + by, 0, max(self.slices.count() - 1, 0))))

    def _go_to_phase(self, phase: int) -> None:
        self.pause()
        self.state.selection.set_phase(phase)

    def _play(self, study: OpenStudy) -> None:
        """It stops where it started, which is likely the phase to trace."""
        if self.player.playing:
            self._go_to_phase(self._played_from)
        else:
            self._played_from, step_ms = study.phase, study.images.phase_time_ms or _ASSUMED_BEAT_MS / study.phases
            self.player.play(study, np.arange(study.phases) * step_ms, study.phase)

    def _table(self) -> dict[str, Command]:
        toolbox, sets = self.toolbox, self._sets

        def is_open() -> bool:
            return self.state.study is not None

        def is_cine() -> bool:
            return bool(self.state.study and self.state.study.phases > 1)

        def on_study(act: Callable[[OpenStudy], object]) -> Callable[[], object]:
            return lambda: self.state.study and act(self.state.study)

        def choose(name: str) -> Command:
            def run() -> None:
                toolbox.cancel()
                toolbox.choose_structure(name)

            return command(name, run, checked=lambda: toolbox.structure == name)

        def go_on() -> None:
            sets.go_on(Place(self.state.selection.selected or 0, self.state.study.phase if self.state.study else 0))

        return toolbox.commands(is_open) | {
            **{name: choose(name) for name in _STRUCTURES},
            "delete_outline": command("delete_outline", lambda: self._trace(str(toolbox.structure), []), is_open),
            "cancel": command("cancel", toolbox.cancel),
            "play": command("play", on_study(self._play), is_cine),
            "next_frame": command("next_frame", on_study(lambda one: self._go_to_phase(one.phase + 1)), is_cine),
            "previous_frame": command(
                "previous_frame", on_study(lambda one: self._go_to_phase(one.phase - 1)), is_cine
            ),
            "next_slice": command("next_slice", partial(self._step_slice, 1), is_open),
            "previous_slice": command("previous_slice", partial(self._step_slice, -1), is_open),
            "reset_view": command("reset_view", self.pane.reset_view, is_open),
            "finish_phase": command(
                "finish_phase", on_study(sets.finish), lambda: is_open() and not self.player.playing
            ),
            "next_assigned": command("next_assigned", go_on, lambda: sets.progress),
            "blind": Command(
                "Research", "Stop tracing blind", "", "Go back to the reading room", lambda: sets.set_blind(None)
            ),
        }
