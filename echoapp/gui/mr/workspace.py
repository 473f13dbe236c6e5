"""The MR reading room: the worklist, the pictures with their tools, and the result."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QSignalBlocker, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from echoapp.formats.survey import MrSource
from echoapp.gui.actions import Commands
from echoapp.gui.dialogs import ask_to_sign
from echoapp.gui.drawing.toolbox import USUAL_TOOLS, ToolBar, Toolbox
from echoapp.gui.icons import icon
from echoapp.gui.inputs import slider
from echoapp.gui.model_history import ModelHistory
from echoapp.gui.mr.commands import STRUCTURES, command_table
from echoapp.gui.mr.gestures import ThresholdBrush, ValveDrag
from echoapp.gui.mr.pane_scene import Scene
from echoapp.gui.mr.panel import Panel
from echoapp.gui.mr.plane_pane import PlanePane
from echoapp.gui.mr.planes import Plane
from echoapp.gui.mr.stage import Layout, Stage
from echoapp.gui.mr.study_list import StudyList, named
from echoapp.gui.open_study import NamedStudy
from echoapp.gui.patient_banner import PatientBanner
from echoapp.gui.player import Player
from echoapp.gui.theme import sized
from echoapp.gui.widgets import column, counted, label, row, show_menu
from echoapp.mr.fitting.fit import FitSettings
from echoapp.mr.structures import TITLES
from echoapp.services.mr.approving import Offer
from echoapp.workspace.importer import Importer
from echoapp.workspace.mr.open_study import OpenStudy
from echoapp.workspace.mr.state import MrState
from echoapp.workspace.session import Session

if TYPE_CHECKING:
    from echoapp.gui.inspector.mr_window import MrInspector
    from echoapp.gui.mr.function_strip import FunctionStrip

_ASSUMED_BEAT_MS = 1000
_STRIP_AFTER_MS = 300
_TOOLS = {**USUAL_TOOLS, "threshold": ThresholdBrush, "valves": ValveDrag}
_BUTTONS = ("points", "pencil", "brush", "move", "threshold", "valves", "|", "caliper", "area")
_EDITS = ("new_outline", "delete_outline", "clear")


class MrWorkspace(QWidget):
    def __init__(self, session: Session, importer: Importer, window_commands: Commands) -> None:
        super().__init__()
        self.session, self.state = session, MrState(session, importer)
        self.toolbox, self.player = Toolbox("lv", _TOOLS), Player(self, self._show_frame)
        self.stage, self.banner = Stage(self.state, self.toolbox), PatientBanner(self._set_details)
        self._tool, self._with_panels = self.toolbox.tool, True
        self.list = StudyList(self.state, self.select)
        self.doubtful: list[tuple[Plane, int]] = []
        """The slices that a reader should look at, each with its phase."""
        self.commands = Commands(self, session, command_table(self))
        self.panel = Panel(self.state, self.commands, window_commands, self.show_phase)
        self.models: ModelHistory | None = None
        self.inspector: MrInspector | None = None
        chambers = ("lv", "epicardium", "rv", "la", "ra")
        self.tools = ToolBar(self.commands, [*_BUTTONS, "|", *_EDITS, "|", *chambers, None, "hide", "reset_view"])
        self.phase, self._phase_name = slider("The phase of the cycle", self.go_to), label(wrap=False)
        self._phase_name.setFixedWidth(sized(56))
        moving: list[str | QWidget] = ["play", "go_to_ed", "go_to_es", self.phase, self._phase_name, "|", *Layout]
        self.moving = ToolBar(self.commands, moving)
        self._icons = {name: icon(name) for name in ("play", "pause")}
        self._middle = column(self.tools, self.stage, self.moving)
        self._middle.setSpacing(0)
        self._middle.setStretch(1, 1)
        layout = row(self.list, self._middle, self.panel)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.stage.touched.connect(self.pause)
        self.stage.menu_wanted.connect(self._show_menu)
        self.toolbox.changed.connect(self._follow_tool)
        self.state.selection.restore()
        QTimer.singleShot(_STRIP_AFTER_MS, self, lambda: self.strip)

    @cached_property
    def strip(self) -> "FunctionStrip":
        """Its plots take a moment to load, so it is made after the tab is shown, while a study is chosen or read."""
        from echoapp.gui.mr.function_strip import FunctionStrip

        self._middle.insertWidget(2, strip := FunctionStrip(self.state.selection, self.go_to))
        strip.hide()
        strip.currentChanged.connect(lambda _: self.session.changed())
        return strip

    @property
    def open_study(self) -> NamedStudy | None:
        study = self.state.worklist.studies.get(self.state.selection.selected or 0)
        return named(study) if study else None

    @property
    def held(self) -> bool:
        """Whether a person is drawing or answering a dialog, so that nothing may change on its own."""
        return self.toolbox.drawing or QApplication.activeModalWidget() is not None

    def open(self, sources: Sequence[MrSource]) -> None:
        self.banner.finish_typing()
        self.state.open(sources)

    def select(self, study: int) -> None:
        """Half-typed details go to the patient whom they were typed for."""
        self.banner.finish_typing()
        self.toolbox.cancel()
        self.stage.follows_phase = False
        self.session.attempt(partial(self.state.selection.select, study))

    def event(self, event: QEvent) -> bool:
        """A header may have been corrected while another program was in front."""
        if event.type() == QEvent.Type.WindowActivate and (study := self.state.study) and not self.held:
            self.state.upkeep.check_files([study.entry])
        return super().event(event)

    def shut(self) -> None:
        self.banner.finish_typing()
        self.pause()

    def show_layout(self, layout: Layout) -> None:
        if layout.is_grid:
            self.pause()
        self.stage.show_layout(layout)

    def show_panels(self, shown: bool) -> None:
        self._with_panels = shown
        for panel in (self.tools, self.moving, self.panel):
            panel.setVisible(shown)
        self.session.changed()

    def show_phase(self) -> None:
        """For whatever changes the phase on screen, which a grid of ED and ES may not show."""
        self.pause()
        if self.stage.shown.is_grid:
            self.stage.show_layout(Layout.ONE)

    def go_to(self, phase: int) -> None:
        self.pause()
        self.stage.follows_phase = True
        self.state.selection.set_phase(phase)

    def pause(self) -> None:
        if self.player.playing:
            self.player.pause()
            self.commands["play"].setIcon(self._icons["play"])
            self.session.changed()

    def toggle_play(self) -> None:
        """A grid goes back to ED and ES when it stops."""
        if self.player.playing or not (study := self.state.study):
            self.pause()
            self.stage.follows_phase = False
            return
        step_ms = study.images.phase_time_ms or _ASSUMED_BEAT_MS / study.phases
        self.player.play(study, np.arange(study.phases) * step_ms, study.phase)
        self.stage.follows_phase = True
        self.commands["play"].setIcon(self._icons["pause"])

    def scene_in_hand(self) -> Scene | None:
        pane = self.toolbox.pane
        return pane.scene if isinstance(pane, PlanePane) else None

    def next_doubtful(self) -> None:
        large = None if self.stage.shown.is_grid else self.stage.large.scene
        shown = large and (large.plane, large.phase)
        here = self.doubtful.index(shown) if shown and shown in self.doubtful else -1
        self.pause()
        self.stage.enlarge(*self.doubtful[(here + 1) % len(self.doubtful)])

    def fit(self, study: OpenStudy, *, whole: bool, settings: FitSettings | None = None) -> None:
        self.pause()
        self.panel.research.finish_typing()
        if not whole and study.phases > 1:
            self.show_phase()
        self.state.fitting.fit(study, whole=whole, settings=settings)

    def offer(self, study: OpenStudy) -> None:
        """Every slice of the result stays in sight, with its marks, behind the question."""
        self.banner.finish_typing()
        self.state.selection.show_run(None)
        self.state.selection.compare_with(None)
        self.stage.hidden.clear()
        self.toolbox.choose(self.toolbox.tool)
        self.show_layout(Layout.SLICES)
        self.state.approving.offer(study, partial(self._ask_to_sign, study))

    def show_inspector(self) -> "MrInspector":
        from echoapp.gui.inspector.mr_window import MrInspector

        self.inspector = self.inspector or MrInspector(self, self.state, self.commands)
        self.inspector.show()
        self.inspector.raise_()
        self.inspector.refresh()
        return self.inspector

    def show_models(self) -> None:
        self.models = self.models or ModelHistory(self, self.session, self.state.models, self.state.models.use)
        self.models.show()
        self.models.raise_()

    def refresh(self) -> None:
        state, study = self.state, self.state.study
        if self.player.playing is not study:
            self.pause()
        entry = state.worklist.studies.get(state.selection.selected or 0)
        self.list.refresh()
        self.list.setVisible(self._with_panels and (len(state.worklist.studies) > 1 or not self.session.private))
        self.banner.show_patient(
            entry.examination if entry else None,
            unnamed=entry.name if entry else "",
            heart_rate=entry.stored.header.heart_rate_bpm if entry else None,
            editable=not (entry and entry.approval),
        )
        self._refresh_pictures()
        self.doubtful = self.stage.doubtful(study) if study else []
        self.panel.refresh(len(self.doubtful), self.stage.ventricle)
        if self.models and self.models.isVisible():
            self.models.refresh()
        if self.inspector:
            self.inspector.refresh()
        self.commands.refresh()

    def _follow_tool(self) -> None:
        """Valves are set on the long axes."""
        if self.toolbox.tool == "valves" != self._tool and self.stage.shown is Layout.SLICES:
            self.show_layout(Layout.LONG_AXES)
        self._tool = self.toolbox.tool
        self.session.changed()

    def _show_frame(self, phase: int) -> None:
        """While playing, only the pictures are drawn again."""
        if study := self.state.study:
            study.phase = phase
            self._refresh_pictures()

    def _refresh_pictures(self) -> None:
        study = self.state.study
        self.stage.refresh()
        with QSignalBlocker(self.phase):
            self.phase.setMaximum(study.phases - 1 if study else 0)
            self.phase.setValue(study.phase if study else 0)
        self.phase.setEnabled(bool(study and study.phases > 1))
        self._phase_name.setText(f" {study.phase + 1} / {study.phases}" if study else "")
        wanted = self._with_panels and study is not None and not self.stage.shown.is_grid
        if wanted or "strip" in vars(self):
            self.strip.setVisible(wanted)
        if study and wanted:
            self.strip.refresh(study, self.stage.ends(study))

    def _ask_to_sign(self, study: OpenStudy, offer: Offer) -> None:
        if study is self.state.study:
            self.refresh()
            unchecked = f"\n{counted(len(self.doubtful), 'slice')} still marked to check" if self.doubtful else ""
            sign = partial(self.state.approving.approve, offer)
            examination = offer.study.examination
            title = (examination.title or offer.study.name) + unchecked
            ask_to_sign(self, title, offer.result, examination, self.session.reader, sign)

    def _show_menu(self, pane: PlanePane, at: QPoint) -> None:
        if not (scene := pane.scene) or not (found := scene.found):
            return
        editing, study, phase, where = self.state.editing, scene.study, scene.phase, scene.place("")[:2]
        drawn = dict.fromkeys(shape.structure for shape in pane.shapes if shape.editable)
        edits = {
            **{
                f"Delete the {_named(name)} here": partial(editing.delete, study, phase, scene.place(name))
                for name in STRUCTURES
                if name in drawn
            },
            "Accept these outlines": partial(editing.accept, study, phase, *where),
            "Go back to the proposal": partial(editing.clear, study, phase, *where) if scene.is_edited else None,
        }
        items = {} if scene.refusal else edits
        for valve in found.moved_valves if not study.entry.approval else ():
            items[f"Reset the {valve} plane"] = partial(editing.set_valve, study, phase, valve, None)
        views = {
            f"{'Show' if name in self.stage.hidden else 'Hide'} the {_named(name)}": self.commands[
                f"show_{name}"
            ].trigger
            for name in STRUCTURES
            if name in found.anatomy.faces
        }
        attempts = [(text, act and partial(self.session.attempt, act)) for text, act in items.items()]
        show_menu(self, [*attempts, None, *views.items()], at)

    def _set_details(self, **details: object) -> None:
        if study := self.open_study:
            self.session.attempt(partial(self.list.set_notes, study.key[1], **details))


def _named(structure: str) -> str:
    return structure if structure == "epicardium" else TITLES[structure]
