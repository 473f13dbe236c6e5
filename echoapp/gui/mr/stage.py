"""The middle of the MR workspace: every slice, every long-axis view, one plane large, or the heart in 3D."""

from enum import StrEnum
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QStackedWidget

from echoapp.gui.drawing.records import Mark
from echoapp.gui.drawing.toolbox import Toolbox
from echoapp.gui.inputs import combo_box, offer
from echoapp.gui.mr.grid import Grid
from echoapp.gui.mr.pane_scene import Scene
from echoapp.gui.mr.plane_pane import PlanePane
from echoapp.gui.mr.planes import Plane, Planes
from echoapp.gui.widgets import column, holding, label, row
from echoapp.mr.measuring.delineation import ATRIA
from echoapp.mr.structures import TITLES
from echoapp.workspace.mr.open_study import OpenStudy
from echoapp.workspace.mr.state import MrState

if TYPE_CHECKING:
    from echoapp.gui.mr.scene import ScenePane


class Layout(StrEnum):
    SLICES = "slices"
    LONG_AXES = "long_axes"
    ONE = "one_plane"
    SPACE = "space"

    @property
    def is_grid(self) -> bool:
        return self in (Layout.SLICES, Layout.LONG_AXES)


class Stage(QStackedWidget):
    touched = Signal()
    menu_wanted = Signal(object, QPoint)
    """With the `PlanePane`."""

    def __init__(self, state: MrState, toolbox: Toolbox) -> None:
        super().__init__()
        self._state, self._toolbox = state, toolbox
        self.shown, self._last_grid = Layout.SLICES, Layout.SLICES
        self.follows_phase = False
        """Whether a grid shows the phase on screen, in place of ED and ES."""
        self.hidden: set[str] = set()
        self.stamp = ""
        self.planes: Planes | None = None
        self._offered: tuple = ()
        self._panes: list[PlanePane] = []
        self.note = label(style="muted")
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.grid, self.large, self.beside = Grid(self._new_pane), self._new_pane(), self._new_pane()
        self.choices = {
            name: combo_box("The series to show", partial(self._choose, name)) for name in ("large", "beside")
        }
        self._first = holding(column(self.large, self.choices["large"]))
        self._second = holding(column(self.beside, self.choices["beside"]))
        self._side = column(self._second)
        self._pair = row(self._first, self._side)
        for layout in (self._side, self._pair):
            layout.setSpacing(2)
        self._two = holding(self._pair)
        for page in (self.note, self.grid, self._two):
            self.addWidget(page)
        self._stretch()

    @cached_property
    def space(self) -> "ScenePane":
        """Made when it is first shown, since starting OpenGL takes a moment."""
        from echoapp.gui.mr.scene import ScenePane

        self._pair.insertWidget(0, space := ScenePane(), 2)
        return space

    @property
    def panes(self) -> list[PlanePane]:
        """Those in sight."""
        return self.grid.panes if self.shown.is_grid else [self.large, self.beside]

    @property
    def ventricle(self) -> str:
        """The one whose ED and ES are shown and set: that of the chosen structure's side."""
        names = self._state.study.main.run.anatomy.faces if self._state.study and self._state.study.main else ()
        return "rv" if "rv" in names and (self._toolbox.structure in ("rv", "ra") or "lv" not in names) else "lv"

    def ends(self, study: OpenStudy, ventricle: str | None = None) -> dict[str, int]:
        """By title; none until they are known."""
        whole = study.measured.function if study.measured else None
        return whole.phases_of(ventricle or self.ventricle) if whole else {}

    def show_layout(self, layout: Layout) -> None:
        self._toolbox.cancel()
        if not layout.is_grid:
            self._toolbox.set_pane(self.large)
        self.shown, self.follows_phase = layout, False
        self._last_grid = layout if layout.is_grid else self._last_grid
        if layout is Layout.SPACE or "space" in vars(self):
            self.space.setVisible(layout is Layout.SPACE)
        self._stretch()
        self._state.session.changed()

    def step_slice(self, by: int, which: str = "large") -> None:
        if self.planes:
            setattr(self.planes, which, getattr(self.planes, which).stepped(by))
            self._state.session.changed()

    def enlarge(self, plane: Plane, phase: int) -> None:
        if planes := self.planes:
            if plane.series is planes.beside.series:
                planes.beside = planes.large
            planes.large = plane
            self._state.selection.set_phase(phase)
            self.show_layout(Layout.ONE)

    def refresh(self) -> None:
        study, selection = self._state.study, self._state.selection
        if not study:
            self.planes, self._offered = None, ()
            for pane in self._panes:
                pane.show_scene(None)
            empty = "Drop an MR volume or a study's DICOM folder here,\nor choose File > Open."
            self.note.setText(selection.problem or ("Reading…" if self._state.session.reading else empty))
            self.setCurrentWidget(self.note)
            return
        if not self.planes or self._offered != (study, study.main and study.main.chosen):
            self.planes, self._offered = Planes(study), (study, study.main and study.main.chosen)
            for box in self.choices.values():
                offer(box, [(series.title, index) for index, series in enumerate(self.planes.series)])
        if self.shown.is_grid:
            self._show_grid(study, self.planes)
        else:
            self._show_two(study, self.planes)
        for pane in self.panes:
            pane.follow_tool()
            pane.stamp = self.stamp if pane is self.panes[-1] else ""

    def doubtful(self, study: OpenStudy) -> list[tuple[Plane, int]]:
        """Of the result's own fit: each slice, with the phase that a figure comes from."""
        if not self.planes or not (reading := study.main) or not study.measured:
            return []
        phases = [phase for phase in dict.fromkeys(study.measured.key_phases.values()) if phase in reading.run.fits]
        pairs = ((plane, phase) for phase in phases for plane in self.planes.slices)
        return [(one, at) for one, at in pairs if reading.delineation(at).is_doubtful(one.series.index or 0, one.index)]

    def _rows(self, study: OpenStudy, planes: list[Plane]) -> list[list[Scene]]:
        """In the phases that the chosen structure's figures come from. Others are corrected only where theirs do."""
        whole, chosen = study.measured.function if study.measured else None, str(self._toolbox.structure)
        if self.follows_phase or not whole or not (phases := whole.phases_of(chosen)):
            return [
                [
                    Scene.of(study, one, study.phase, self._title(one, ""), self._unseen(study, study.phase))
                    for one in planes
                ]
            ]
        rows = []
        for end, phase in phases.items():
            elsewhere = {name for name in TITLES if phase not in whole.phases_of(name).values()}
            shared = chosen not in ATRIA and elsewhere.isdisjoint(whole.ventricles)
            name = end if shared else f"{TITLES['lv' if chosen == 'epicardium' else chosen]} {end}"
            unseen = self._unseen(study, phase)
            rows.append([Scene.of(study, one, phase, self._title(one, name), unseen, elsewhere) for one in planes])
        return rows

    def _unseen(self, study: OpenStudy, phase: int) -> set[str]:
        """A withheld atrium is mostly a guess beyond the images, so it is drawn only for someone who chooses it."""
        return self.hidden | (study.withheld(phase).intersection(ATRIA) - {self._toolbox.structure})

    def _show_grid(self, study: OpenStudy, planes: Planes) -> None:
        listed = planes.slices if self.shown is Layout.SLICES else planes.long_axes or planes.slices
        self.grid.show_rows(self._rows(study, listed))
        self.setCurrentWidget(self.grid)

    def _show_two(self, study: OpenStudy, planes: Planes) -> None:
        here = {name: [end for end, at in self.ends(study, name).items() if at == study.phase] for name in ("lv", "rv")}
        ends = (
            here["lv"] if here["lv"] == here["rv"] else [f"{name.upper()} {end}" for name in here for end in here[name]]
        )
        for name, other in (("large", planes.beside), ("beside", planes.large)):
            pane, plane = getattr(self, name), getattr(planes, name)
            count = len(plane.series.planes)
            title = " · ".join([*([f"Slice {plane.number} of {count}"] if count > 1 else []), *ends])
            pane.crossing = other
            pane.show_scene(Scene.of(study, plane, study.phase, title, self._unseen(study, study.phase)))
            pane.update()
            self.choices[name].setCurrentIndex(planes.series.index(plane.series))
        self.setCurrentWidget(self._two)
        if self.shown is Layout.SPACE:
            self.space.refresh(study, [planes.large, planes.beside], self.hidden)

    def _title(self, plane: Plane, end: str) -> str:
        lone = len(plane.series.planes) == 1
        name = plane.series.title if lone else str(plane.number)
        if not lone and self.planes and plane.series is not self.planes.slices[0].series:
            name = f"{plane.series.title}, {plane.number}"
        return " · ".join(filter(None, (end, name)))

    def _stretch(self) -> None:
        """Beside the 3D scene, the two panes lie one over the other."""
        for layout in (self._side, self._pair):
            layout.removeWidget(self._first)
        if self.shown is Layout.SPACE:
            self._side.insertWidget(0, self._first, 1)
        else:
            self._pair.insertWidget(0, self._first, 2)
        self._side.setStretchFactor(self._second, 1)
        self._pair.setStretchFactor(self._side, 1)

    def _choose(self, which: str, index: int) -> None:
        if self.planes:
            series = self.planes.series[index]
            setattr(self.planes, which, Plane(series, series.middle))
            self._state.session.changed()

    def _new_pane(self) -> PlanePane:
        self._panes.append(pane := PlanePane(self._state, self._toolbox))
        pane.touched.connect(self.touched)
        pane.double_clicked.connect(partial(self._toggle_large, pane))
        pane.wheeled.connect(partial(self._wheel, pane))
        pane.windowed.connect(partial(self._share_window, pane))
        pane.menu_wanted.connect(partial(self._offer_menu, pane))
        return pane

    def _offer_menu(self, pane: PlanePane, mark: Mark | None, at: QPoint) -> None:
        if mark and pane.scene and pane.editable:
            pane.caliper_editor(pane.scene.study).offer_menu(mark.key, at)  # type: ignore[arg-type]
        else:
            self.menu_wanted.emit(pane, at)

    def _toggle_large(self, pane: PlanePane) -> None:
        if pane is self.large and self.shown is Layout.ONE:
            self.show_layout(self._last_grid)
        elif pane.scene:
            self.enlarge(pane.scene.plane, pane.scene.phase)

    def _wheel(self, pane: PlanePane, by: int) -> None:
        """Over a long-axis view, it is the other pane's slice that moves."""
        if pane in (self.large, self.beside) and self.planes:
            names = ("large", "beside") if pane is self.large else ("beside", "large")
            self.step_slice(by, max(names, key=lambda name: len(getattr(self.planes, name).series.planes) > 1))

    def _share_window(self, pane: PlanePane) -> None:
        """All slices of a series look alike, once a person has set the window of one."""
        for other in self._panes if pane.scene and pane.underMouse() else ():
            alike = other.scene and pane.scene and other.scene.plane.series is pane.scene.plane.series
            if alike and (other.brightness, other.contrast) != (pane.brightness, pane.contrast):
                other.set_window(pane.brightness, pane.contrast)
