"""The MR workspace: its layout, and its table of commands."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from echoapp.gui.actions import Command, Commands, model_file_commands, with_file
from echoapp.gui.inputs import check_box, slider
from echoapp.gui.mr.build_dialog import BuildDialog
from echoapp.gui.mr.controls import Controls
from echoapp.gui.mr.fit_table import EnergyPlot, FitTable
from echoapp.gui.mr.scene import ScenePane
from echoapp.gui.mr.slice_pane import SlicePane
from echoapp.gui.study_list import Row, StudyList
from echoapp.gui.widgets import column, counted, holding, label, row
from echoapp.project.mr_session import MrSession
from echoapp.project.session import Session


class MrWorkspace(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.mr = session, MrSession(session)
        self.commands = Commands(self, session, self._command_table())
        self.list = StudyList(self.mr.select)
        self.panes = [SlicePane(self.mr, session.changed, second=second) for second in (False, True)]
        self.scene, self.controls = ScenePane(), Controls(self.mr, self.commands)
        self.table, self.energy = FitTable(self.mr), EnergyPlot()
        self.phase = slider("The phase of the cycle", self.mr.set_phase)
        self._phase_name = label(style="muted")
        self._phase_name.setFixedWidth(110)
        self.planes = check_box("Planes in 3D", "Show the two panes' images in the scene", lambda _: session.changed())
        self.planes.setChecked(True)
        self.dialog: BuildDialog | None = None
        views = row(self.scene, column(*self.panes))
        views.setStretch(0, 3)
        views.setStretch(1, 2)
        below = holding(row(self.energy, self.table))
        below.setFixedHeight(150)
        middle = column(views, row(self._phase_name, self.phase, self.planes))
        self.setLayout(row(column(row(self.list, middle), below), self.controls))

    def open(self, paths: Sequence[Path]) -> None:
        self.mr.open(paths)

    def refresh(self) -> None:
        mr, study = self.mr, self.mr.study
        rows = {key: Row(entry.name, counted(entry.fits, "fit"), entry.thumbnail) for key, entry in mr.studies.items()}
        self.list.show_rows(rows, mr.selected)
        for pane in self.panes:
            pane.picture.placeholder = "Reading…" if self.session.reading else "No study"
            pane.refresh()
        planes = [pane.picture.plane for pane in self.panes]
        self.panes[1].picture.other, self.panes[0].picture.other = planes
        self.scene.refresh(study, planes if self.planes.isChecked() else [None, None])
        phases = study.loaded.study.phases if study else 1
        with QSignalBlocker(self.phase):
            self.phase.setMaximum(phases - 1)
            self.phase.setValue(study.phase if study else 0)
        self.phase.setEnabled(phases > 1)
        self._phase_name.setText(f"Phase {self.phase.value() + 1} of {phases}")
        self.energy.refresh(study.shown if study else None)
        self.table.refresh()
        self.controls.refresh()
        self.commands.refresh()

    def _command_table(self) -> dict[str, Command]:
        mr = self.mr

        def idle() -> bool:
            return self.session.jobs.job is None

        def ready() -> bool:
            return idle() and mr.study is not None and mr.model is not None

        def step_phase(by: int) -> None:
            mr.set_phase(self.phase.value() + by)

        def step_slice(by: int) -> None:
            self.panes[0].slice.setValue(self.panes[0].slice.value() + by)

        def reference() -> None:
            with_file(self, "Reference labels", "Labels (*.nii *.nii.gz *.mhd *.mha *.nrrd)", mr.use_reference)

        return {
            "reference": Command(
                "File",
                "Load reference labels…",
                "",
                "Score each fit against a label volume",
                reference,
                lambda: mr.study,
            ),
            **model_file_commands(self, self.session, "mr", mr.import_model, lambda: mr.model_version),
            "remove": Command(
                "File", "Remove study", "", "Take this study out of the project", mr.remove_study, lambda: mr.selected
            ),
            "place": Command(
                "Edit", "Place by hand", "P", "Move and turn the model yourself", mr.toggle_placing, ready
            ),
            "mirror": Command(
                "Edit", "Mirror the model", "", "For images that are mirrored against the model", mr.mirror, ready
            ),
            "cancel": Command("Edit", "Cancel", "Esc", "Stop fitting or building", self.session.cancel_job),
            "next": Command("View", "Next phase", "Right", "One phase on", partial(step_phase, 1), lambda: mr.study),
            "previous": Command(
                "View", "Previous phase", "Left", "One phase back", partial(step_phase, -1), lambda: mr.study
            ),
            "next_slice": Command("View", "Next slice", "PgDown", "In the upper pane", partial(step_slice, 1)),
            "previous_slice": Command("View", "Previous slice", "PgUp", "In the upper pane", partial(step_slice, -1)),
            "next_study": Command("View", "Next study", "Down", "The study below", lambda: self.list.step(1)),
            "previous_study": Command("View", "Previous study", "Up", "The study above", lambda: self.list.step(-1)),
            "fit_view": Command(
                "View", "Reset view", "F", "Undo zoom, pan, brightness and contrast", self._reset_views
            ),
            "fit": Command("Model", "Fit", "Ctrl+F", "Fit the model to this phase", mr.fit, ready),
            "build": Command(
                "Model", "Build a model…", "", "Build a shape model from labelled volumes", self._ask_to_build, idle
            ),
        }

    def _reset_views(self) -> None:
        for pane in self.panes:
            pane.picture.reset_view()

    def _ask_to_build(self) -> None:
        self.dialog = self.dialog or BuildDialog(self, self.mr)
        self.dialog.open()
