"""The 3D pane: the scene where OpenGL works, and the reason where it does not."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QWidget

from echoapp.gui.mr.slice_pane import Plane
from echoapp.gui.widgets import column, label
from echoapp.project.mr_review import OpenStudy

if TYPE_CHECKING:
    from echoapp.gui.mr.gl_scene import GlScene


def _scene_or_reason() -> "GlScene | str":
    context = QOpenGLContext()
    if not context.create():
        return "this computer's graphics driver offers no OpenGL"
    if context.format().version() < (2, 1):
        return "it needs OpenGL 2.1, which this computer's graphics driver lacks"
    try:
        from echoapp.gui.mr.gl_scene import GlScene
    except (ImportError, AttributeError, OSError) as error:
        return f"the OpenGL library could not be loaded ({error})"
    return GlScene()


class ScenePane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        found = _scene_or_reason()
        self.scene = None if isinstance(found, str) else found
        self.note = label(style="muted")
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._aimed: tuple = ()
        if self.scene:
            self._view = QWidget.createWindowContainer(self.scene, self)
            self._view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.note.setText("Drop an MR volume or a study's DICOM folder here,\nor choose File > Open.")
            self.setLayout(column(self._view, self.note))
        else:
            self.note.setText(f"There is no 3D view, because {found}.\nThe slice panes and fitting still work.")
            self.setLayout(column(self.note))

    def refresh(self, study: OpenStudy | None, planes: Sequence[Plane | None], *, doubt: bool) -> None:
        if not self.scene:
            return
        self._view.setVisible(study is not None)
        self.note.setVisible(study is None)
        if study:
            if (aimed := (study, study.shown is not None)) != self._aimed:
                self._aimed = aimed
                self.scene.look_at(
                    study.shown.fit.pose.shift_mm if study.shown else study.loaded.study.stacks[0].centre_mm
                )
            self.scene.show_surfaces(study.visible, doubt=doubt)
            self.scene.show_planes(planes)
