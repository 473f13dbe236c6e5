"""The echo workspace on screen: the worklist, the pictures with their tools, and the three steps."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from echoapp.clinical.quantities import Measure
from echoapp.clinical.structures import Structure
from echoapp.gui.actions import Commands
from echoapp.gui.drawing.toolbox import ToolBar, Toolbox
from echoapp.gui.echo.commands import command_table
from echoapp.gui.echo.frame_pane import FramePane
from echoapp.gui.echo.learning_text import corrections_text, distances_text
from echoapp.gui.echo.pen import Pen
from echoapp.gui.echo.stage import Layout, Welcome
from echoapp.gui.echo.steps import Steps
from echoapp.gui.echo.study_list import StudyList, named
from echoapp.gui.echo.transport import Transport, position_text
from echoapp.gui.echo.viewer import Viewer
from echoapp.gui.icons import icon
from echoapp.gui.model_history import ModelHistory
from echoapp.gui.open_study import NamedStudy
from echoapp.gui.patient_banner import PatientBanner
from echoapp.gui.widgets import Banner, ElidedLabel, action_button, button, column, counted, row
from echoapp.gui.window_sliders import WindowSliders
from echoapp.workspace.echo.editing import Phase
from echoapp.workspace.echo.workspace import EchoWorkspace
from echoapp.workspace.importer import Importer
from echoapp.workspace.session import Session

if TYPE_CHECKING:
    from echoapp.gui.inspector.window import Inspector

_TOOLS = ("points", "pencil", "brush", "move", "|", "new_outline", "three_clicks", "snap", "|", "caliper", "area", "|")
_STRUCTURES = ("lv", "epicardium", "la")
_MOVING = ("play", "slow", "one_beat", "|", "go_to_ed", "go_to_es", "|")
_DISPLAY = ("hide", "ghost", "whole_picture", "|", "overview", "loop", "strain")


class EchoRoom(QWidget):
    def __init__(self, session: Session, importer: Importer, window_commands: Commands) -> None:
        super().__init__()
        self.session, self.state = session, EchoWorkspace(session, importer)
        self.toolbox = Toolbox(Structure.LV)
        self.pen, self.viewer = Pen(self, self.state, self.toolbox), Viewer(self.state, self.toolbox)
        self.transport = Transport(self, self.state.selection, self._refresh_frame)
        self.list, self.banner = StudyList(self.state, self.select), PatientBanner(self._set_details)
        self.commands = Commands(self, session, command_table(self))
        self.steps = Steps(self.state, self.commands, window_commands)
        self._ahead: list[int] = []
        self.inspector: Inspector | None = None
        self.models: ModelHistory | None = None
        self.tools = ToolBar(self.commands, [*_TOOLS, *_STRUCTURES, None, *_DISPLAY])
        self.position = ElidedLabel()
        sliders = WindowSliders(self.viewer.main.picture)
        self.moving = ToolBar(self.commands, [*_MOVING, self.position, None, sliders, "reset_view"])
        self.viewer.set_transport(self.moving)
        self._icons, self._shows_playing = {name: icon(name) for name in ("play", "pause")}, False
        self.import_masks = button(
            "Import", "Use the masks as traced frames", self.state.importing.import_offered_masks
        )
        self.offer = Banner("offer", self.import_masks, button("Not now", "Leave the masks alone", self._decline_masks))
        self.offer.setFixedWidth(self.list.width())
        middle = column(self.tools, self.viewer)
        middle.setSpacing(0)
        middle.setStretch(1, 1)
        reading = row(column(self.list, self.offer), middle, self.steps)
        reading.setSpacing(4)
        self.welcome = Welcome(
            action_button(window_commands["open_folder"], "Open a folder…", "primary"),
            action_button(window_commands["open"], "Open files…"),
            action_button(window_commands["demo"]),
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(page := QWidget())
        self.setLayout(column(self._pages))
        page.setLayout(reading)
        self._connect()

    @property
    def open_study(self) -> NamedStudy | None:
        return named(study) if (study := self.state.selection.study) and not self.blind else None

    @property
    def blind(self) -> bool:
        return bool(self.state.contour_sets.blind)

    @property
    def held(self) -> bool:
        """Whether a person is drawing or answering a dialog, so that nothing may change on its own."""
        return self.toolbox.drawing or QApplication.activeModalWidget() is not None

    def open(self, paths: Sequence[Path]) -> None:
        self.banner.finish_typing()
        self.state.importing.open(paths)

    def select(self, loop: int) -> None:
        """Half-typed details go to the patient whom they were typed for."""
        self.banner.finish_typing()
        self.toolbox.cancel()
        self.session.attempt(partial(self.state.selection.select, loop))

    def show_layout(self, layout: Layout) -> None:
        """The overview is of the study's views, so it leaves any other loop."""
        study = self.state.selection.study
        self.viewer.choose(layout)
        self.toolbox.cancel()
        if layout is Layout.OVERVIEW:
            self.transport.pause()
            if study and self.state.selection.selected not in [view.id for view in study.views]:
                self.select(study.views[0].id)
        self.refresh()

    def show_panels(self, shown: bool) -> None:
        for panel in (self.list, self.tools, self.moving, self.steps):
            panel.setVisible(shown)

    def show_loop(self) -> None:
        """For whatever needs the timeline."""
        was_overview = self.viewer.shown is Layout.OVERVIEW
        self.viewer.keep_loop()
        if was_overview:
            self.toolbox.cancel()
            self.refresh()

    def pause(self) -> None:
        self.transport.pause()

    def shut(self) -> None:
        self.banner.finish_typing()
        self.transport.pause()

    def refresh(self) -> None:
        state, selection = self.state, self.state.selection
        self._pages.setCurrentIndex(int(bool(state.worklist.loops or selection.preview)))
        self.list.refresh()
        if selection.current:
            self._read_ahead()
        study = selection.study
        result = state.result_of(study) if study and not self.blind else None
        rate = result and result.first(Measure.HEART_RATE)
        self.banner.show_patient(
            study.examination if study else None,
            unnamed=study.views[0].name if study else "",
            heart_rate=rate.value if rate else None,
            editable=not (study and study.approval),
        )
        self.offer.text.setText(f"{counted(len(state.importing.offered_masks), 'mask')} found beside these images.")
        self.offer.setVisible(bool(state.importing.offered_masks))
        if self.blind or self.toolbox.structure not in (
            Structure.LV,
            *state.worklist.configuration.settings.structures,
        ):
            self.toolbox.structure = Structure.LV
        self.transport.follow()
        if self.transport.playing:
            self.viewer.keep_loop()
        self.viewer.refresh()
        self.steps.refresh()
        self._refresh_models()
        self._refresh_controls()

    def show_inspector(self) -> "Inspector":
        from echoapp.gui.inspector.window import Inspector

        self.inspector = self.inspector or Inspector(self, self.state, self.commands)
        self.inspector.show()
        self.inspector.raise_()
        self.inspector.refresh()
        return self.inspector

    def show_models(self) -> None:
        self.models = self.models or ModelHistory(
            self, self.session, self.state.worklist.models, self.state.self_training.go_back
        )
        self.models.show()
        self.models.raise_()
        self.session.changed()

    def _connect(self) -> None:
        for pane in self.viewer.panes:
            self._connect_pane(pane)
        self.viewer.pane_added.connect(self._connect_pane)
        self.viewer.timeline.scrubbed.connect(self.transport.go_to)
        self.viewer.timeline.scrubbed.connect(self.viewer.keep_loop)
        self.viewer.main.picture.touched.connect(self.viewer.keep_loop)
        self.viewer.timeline.phase_moved.connect(self._move_phase)
        self.toolbox.changed.connect(self.commands.refresh)

    def _connect_pane(self, pane: FramePane) -> None:
        self.pen.connect(pane.picture)
        pane.picture.touched.connect(self.transport.pause)
        pane.picture.pressed.connect(partial(self._focus, pane))
        pane.picture.double_clicked.connect(self._enlarge)

    def _focus(self, pane: FramePane) -> None:
        """A press makes a pane's loop and frame those that commands go to, and keeps them from moving to ED."""
        scene, selection = pane.picture.scene, self.state.selection
        if (
            scene
            and selection.study
            and scene.loop in [loop.id for loop in selection.study.loops]
            and not self.transport.playing
        ):
            self.session.attempt(partial(selection.select, scene.loop, scene.frame))

    def _enlarge(self) -> None:
        if self.viewer.shown is Layout.OVERVIEW:
            self.show_loop()
        elif self.viewer.has_overview:
            self.show_layout(Layout.OVERVIEW)

    def _move_phase(self, beat: int, phase: str, frame: int) -> None:
        if loop := self.state.selection.selected:
            self.session.attempt(partial(self.state.editing.set_phase, loop, Phase(phase), frame, beat))

    def _read_ahead(self) -> None:
        following = (self.list.following(), self.list.following(studies=True, to_read=True))
        if (wanted := [loop for loop in following if loop]) != self._ahead:
            self._ahead = wanted
            self.state.selection.read_ahead(wanted)

    def _refresh_frame(self) -> None:
        if self.viewer.shown is not Layout.OVERVIEW:
            self.viewer.show_frame()
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        opened = self.state.selection.current
        self.position.setText(position_text(opened) if opened else "")
        if self.transport.playing != self._shows_playing:
            self._shows_playing = self.transport.playing
            self.commands["play"].setIcon(self._icons["pause" if self.transport.playing else "play"])
        self.commands.refresh()
        if self.inspector:
            self.inspector.refresh()

    def _refresh_models(self) -> None:
        training = self.state.training
        training.compare_all = bool(self.models and self.models.isVisible())
        if self.models and training.compare_all:
            self.models.refresh(distances_text(self.state), corrections_text(self.state))

    def _set_details(self, **details: object) -> None:
        if study := self.state.selection.study:
            self.session.attempt(partial(self.state.editing.set_notes, study.id, **details))
            self.session.changed()

    def _decline_masks(self) -> None:
        self.state.importing.offered_masks = []
        self.session.changed()
