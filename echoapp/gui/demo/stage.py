"""What the audience sees: one of the demo's slides, or a workspace without its panels."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStackedWidget, QWidget

from echoapp.clinical.result import Modality
from echoapp.gui.demo.real_figures import REAL_FIGURES
from echoapp.gui.demo.slides import FiguresSlide, ReportSlide, StrainSlide
from echoapp.gui.demo.wall import Wall
from echoapp.gui.window import Window
from echoapp.phantom.studies import UNTRACED

if TYPE_CHECKING:
    from echoapp.gui.demo.heart import HeartSlide


class Stage(QStackedWidget):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self._window = window
        self.wall, self.report, self.figures = Wall(len(UNTRACED)), ReportSlide(), FiguresSlide(REAL_FIGURES)
        self.strain = StrainSlide()
        for slide in (self.wall, self.strain, self.report, self.figures):
            self.addWidget(slide)
        self.panels = False
        """Whether the program is shown as its users see it, in place of any slide."""
        self._slide: QWidget | None = None
        window.rows.addWidget(self, 1)

    @cached_property
    def heart(self) -> "HeartSlide":
        """Made when it is first shown, since starting OpenGL takes a moment."""
        from echoapp.gui.demo.heart import HeartSlide

        self.addWidget(heart := HeartSlide())
        return heart

    def show_slide(self, slide: QWidget) -> None:
        self._slide = slide
        self.setCurrentWidget(slide)
        self._window.workspace.pause()
        self._arrange()

    def show_workspace(self, modality: Modality) -> None:
        self._slide = None
        self._window.show_modality(modality)
        self._arrange()

    def toggle_panels(self) -> None:
        self.panels = not self.panels
        self._arrange()

    def _arrange(self) -> None:
        covered = self._slide is not None and not self.panels
        self.setVisible(covered)
        if self._window.mode.presenting:  # a hidden menu bar would take its keys with it
            self._window.menuBar().setMaximumHeight(self.maximumHeight() if self.panels else 0)
        self._window.show_parts(workspace=not covered, panels=self.panels)
