"""The pictures of the open study, in the layout that the reader chose, and playing them."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from echoapp import palette
from echoapp.clinical.quantities import Measure
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.echo.measuring.study import bulls_eye
from echoapp.geometry.drawing import Outline
from echoapp.gui.drawing.records import Shape
from echoapp.gui.drawing.toolbox import Toolbox
from echoapp.gui.echo import scenes
from echoapp.gui.echo.frame_pane import FramePane, Scene
from echoapp.gui.echo.stage import Layout, Overview, StrainPanel, matching_frame
from echoapp.gui.echo.timeline import Timeline
from echoapp.gui.inputs import combo_box, offer
from echoapp.gui.theme import sized
from echoapp.gui.widgets import column, row, styled_frame
from echoapp.services.echo.studies import EchoStudy, kind_of
from echoapp.workspace.echo.open_loop import OpenLoop
from echoapp.workspace.echo.workspace import EchoWorkspace

APPROVED = "This study is approved. Withdraw the approval to change it."
_EARLIER = "This is the earlier study. Open it from the list to change it."
_LOOP_MARGIN, _OVERVIEW_MARGIN = 0.22, 0.12


class Viewer(QStackedWidget):
    pane_added = Signal(object)

    def __init__(self, state: EchoWorkspace, toolbox: Toolbox) -> None:
        super().__init__()
        self._state, self._selection, self._toolbox = state, state.selection, toolbox
        self._sets = state.contour_sets
        self.wanted = Layout.OVERVIEW
        self._loop_kept_for: int | None = None
        self.ghost = self.whole_picture = False
        self.view = combo_box("The view that this loop shows. Choose another to correct it.", self._set_view)
        self.view.setMinimumContentsLength(14)
        self.main, self.beside, self.strain = FramePane(toolbox, self.view), FramePane(toolbox), StrainPanel()
        self.overview, self.timeline = Overview(toolbox, self._prepare), Timeline()
        for pane in (self.main, self.beside):
            pane.head.setFixedHeight(sized(30))
            self._prepare(pane)
        pictures = row(self.main, self.beside, self.strain)
        pictures.setSpacing(2)
        for index, stretch in enumerate((4, 4, 3)):
            pictures.setStretch(index, stretch)
        self._loop_rows = column(pictures, self.timeline)
        self._loop_rows.setSpacing(0)
        self._loop_rows.setStretch(0, 1)
        self._loop_page = styled_frame("stage")
        self._loop_page.setLayout(self._loop_rows)
        self.addWidget(self._loop_page)
        self.addWidget(self.overview)

    @property
    def panes(self) -> list[FramePane]:
        return [self.main, self.beside, *self.overview.panes]

    @property
    def has_overview(self) -> bool:
        """Whether the open study has, or may yet get, an ED and an ES to show, and the selected loop is part of it."""
        study = self._selection.study
        if not study or self._sets.blind or self._selection.selected not in [view.id for view in study.views]:
            return False
        loops = [(view, self._selection.open.get(view.id)) for view in study.views]
        return any(
            scenes.phase_frames(opened)
            if opened
            else view.last_summary and view.last_summary.figures.ed_frame is not None
            for view, opened in loops
        )

    @property
    def shown(self) -> Layout:
        if self._sets.blind or (self.wanted is Layout.OVERVIEW and (self._kept_in_loop or not self.has_overview)):
            return Layout.LOOP
        return self.wanted

    @property
    def _kept_in_loop(self) -> bool:
        return self._selection.study is not None and self._selection.study.id == self._loop_kept_for

    def choose(self, layout: Layout) -> None:
        """For this study and the next ones."""
        self.wanted, self._loop_kept_for = layout, None

    def shows_current_frame(self, opened: OpenLoop) -> bool:
        """The overview shows ED and ES, wherever the timeline was left."""
        shown = (pane.picture.scene for pane in self.panes if pane.isVisible())
        in_sight = [(scene.loop, scene.frame) for scene in shown if scene]
        return self.shown is not Layout.OVERVIEW or (opened.id, opened.frame) in in_sight

    def keep_loop(self) -> None:
        """For this study alone, so that the overview does not come over a loop that is being played or drawn on."""
        self._loop_kept_for = self._selection.study.id if self._selection.study else None

    def set_transport(self, bar: QWidget) -> None:
        self._loop_rows.insertWidget(1, bar)

    def refresh(self, *, reframe: bool = False) -> None:
        if self.shown is Layout.OVERVIEW:
            self.overview.show_scenes(self._overview_scenes(), reframe=reframe)
            self.setCurrentWidget(self.overview)
            self.main.show_scene(None)
            return
        self.overview.show_scenes([])
        opened, strain = self._selection.current, self.shown is Layout.STRAIN
        self.strain.setVisible(strain)
        self.beside.setVisible(self._selection.beside is not None and not strain and not self._sets.blind)
        self._size_timeline()
        self.timeline.setVisible(not opened or len(opened.loop.cine) > 1)
        self.timeline.editable = not self._refusal()
        if not opened:
            self.timeline.show_track(None)
        elif self._sets.blind:
            done, assigned = self._sets.blind_contours(opened.id), self._sets.assigned_frames(opened.id)
            self.timeline.show_track(scenes.blind_track(opened.loop.cine, done, assigned))
        else:
            self.timeline.show_track(scenes.track(opened, self._display().gamma, strain=strain))
        if strain:
            self._show_strain(opened)
        self._offer_views(opened)
        self.setCurrentWidget(self._loop_page)
        self.show_frame(reframe=reframe)

    def show_frame(self, *, reframe: bool = False) -> None:
        """All that has to follow when only the frame has changed."""
        if not (opened := self._selection.current):
            reason = self._state.worklist.set_aside.get(self._selection.selected or 0)
            self.main.picture.placeholder = reason or ("Reading…" if self._selection.selected else "Choose a study.")
            self.main.show_scene(self._preview())
            self.beside.show_scene(None)
            return
        self.timeline.show_frame(opened.frame)
        now, then = self._main_scene(opened), None
        if not self.beside.isHidden() and (earlier := self._earlier(opened)):
            phases = scenes.phase_frames(opened), scenes.phase_frames(earlier)
            frame = matching_frame(opened.frame, *phases, len(earlier.loop.cine))
            now, then = scenes.at_one_scale([now, self._earlier_scene(earlier, frame, _LOOP_MARGIN)])
        self.main.show_scene(now, reframe=reframe)
        self.beside.show_scene(then, reframe=reframe)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._size_timeline()

    def _size_timeline(self) -> None:
        """Its least height stays small, so that the window can always be made smaller again."""
        least, share = (sized(170), 3) if self.shown is Layout.STRAIN else (sized(116), 7)
        self.timeline.setMinimumHeight(least)
        self.timeline.wanted_height = max(least, self.height() // share)
        self.timeline.updateGeometry()

    def _prepare(self, pane: FramePane) -> None:
        pane.picture.placeholder = "Reading…"
        pane.picture.windowed.connect(partial(self._share_window, pane))
        if self.count():
            pane.picture.set_window(self.main.picture.brightness, self.main.picture.contrast)
        self.pane_added.emit(pane)

    def _share_window(self, source: FramePane) -> None:
        wanted = source.picture.brightness, source.picture.contrast
        for pane in self.panes:
            if (pane.picture.brightness, pane.picture.contrast) != wanted:
                pane.picture.set_window(*wanted)

    def _display(self) -> scenes.Display:
        settings = self._state.worklist.configuration.settings
        structures = tuple(dict.fromkeys((Structure.LV, *settings.structures)))
        return scenes.Display(
            structures=structures,
            chosen=Structure(str(self._toolbox.structure)),
            gamma=settings.gamma,
            ghost=self.ghost,
            whole_picture=self.whole_picture,
        )

    def _refusal(self) -> str:
        study = self._selection.study
        return APPROVED if study and study.approval and not self._sets.blind else ""

    def _scene(self, opened: OpenLoop, frame: int, margin: float) -> Scene:
        scene = scenes.scene(opened, frame, self._display(), margin=margin)
        return replace(scene, editable=False, refusal=refusal) if (refusal := self._refusal()) else scene

    def _main_scene(self, opened: OpenLoop) -> Scene:
        if self._sets.blind:
            own = self._sets.blind_contours(opened.id).get(opened.frame)
            shapes = [] if own is None else [Shape(Structure.LV, Outline(own), palette.TRACED)]
            return replace(scenes.bare_scene(opened, opened.frame), shapes=shapes, state=self._sets.status)
        scene = self._scene(opened, opened.frame, _LOOP_MARGIN)
        return scenes.with_segments(scene, opened) if self.shown is Layout.STRAIN else scene

    def _preview(self) -> Scene | None:
        if not (cine := self._selection.preview):
            return None
        box = scenes.whole_box(cine)
        return Scene(loop=cine, frame=0, cine=cine, box_px=box, framing="", title="", state="Reading…", editable=False)

    def _earlier(self, opened: OpenLoop) -> OpenLoop | None:
        """The loop of the study beside this one that shows the same view, or else its first."""
        views = self._selection.beside.views if self._selection.beside else ()
        alike = [view for view in views if kind_of(view) is kind_of(opened.entry)] or views
        return self._selection.open.get(alike[0].id) if alike else None

    def _earlier_scene(self, earlier: OpenLoop, frame: int, margin: float) -> Scene:
        study, scene = self._selection.beside, scenes.scene(earlier, frame, self._display(), margin=margin)
        assert study
        ef = study.result.ef_percent if study.result else None
        return replace(
            scene,
            title=f"{scenes.view_name(earlier)} {scene.title}",
            state=" · ".join(filter(None, (study.examination.date or "Earlier", f"EF {ef:.0f} %" if ef else ""))),
            state_colour=palette.ECG,
            editable=False,
            refusal=_EARLIER,
        )

    def _overview_scenes(self) -> list[Scene | None]:
        study, current = self._selection.study, self._selection.current
        assert study
        if self._selection.beside and current and (earlier := self._earlier(current)):
            frames = scenes.phase_frames(earlier) or (0, 0)
            then = [
                replace(self._earlier_scene(earlier, at, _OVERVIEW_MARGIN), disks_px=earlier.outline(at))
                for at in frames
            ]
            now = [scene for scene in self._phase_scenes(current, study) if scene]
            return [*scenes.at_one_scale([*now, *then])]
        return [scene for view in study.views for scene in self._phase_scenes(self._selection.open.get(view.id), study)]

    def _phase_scenes(self, opened: OpenLoop | None, study: EchoStudy) -> list[Scene | None]:
        if not opened:
            return [None, None]
        name, frames = scenes.view_name(opened), scenes.phase_frames(opened)
        if not frames:
            state = "No ED and ES: double-click" if opened.settled else "Finding ED and ES…"
            return [replace(scenes.bare_scene(opened, 0), title=name, state=state, editable=False)] * 2
        kind = kind_of(opened.entry)
        return [
            replace(
                self._scene(opened, frame, _OVERVIEW_MARGIN),
                title=f"{name} {phase}",
                disks_px=opened.outline(frame) if kind and kind.gives_volumes else None,
                focused=(opened.id, frame) == (self._selection.selected, opened.frame) and not study.approval,
            )
            for phase, frame in zip(("ED", "ES"), frames, strict=True)
        ]

    def _show_strain(self, opened: OpenLoop | None) -> None:
        result = self._state.result_of(study) if (study := self._selection.study) else None
        whole = result and result.first(Measure.GLOBAL_STRAIN)
        own = opened.measurement.figures.longitudinal_strain_percent if opened and opened.measurement else None
        if whole:
            summary = f"Global strain {whole.value:.1f} %"
        else:
            summary = "Strain" if own is None else f"This view {own:.0f} % (not global)"
        values = bulls_eye(result.quantities) if result else {}
        self.strain.show_strain(values, scenes.segment_legend(opened) if opened else [], summary.replace("-", "−"))

    def _offer_views(self, opened: OpenLoop | None) -> None:
        self.view.setVisible(opened is not None and not self._sets.blind)
        if opened:
            own = opened.entry.view
            found = "Recognise again" if own else scenes.view_name(opened)
            offer(self.view, [(found, ""), *((view_choice(view), str(view)) for view in View)])
            self.view.setCurrentIndex(self.view.findData(str(own or "")))
            self.view.setEnabled(not self._refusal())

    def _set_view(self, name: str) -> None:
        if (loop := self._selection.selected) is not None:
            self._state.session.attempt(lambda: self._state.editing.set_view(loop, View(name) if name else None))


def view_choice(view: View) -> str:
    return "Other view" if view is View.OTHER else f"{view}, {view.label}"
