"""Asking what a shape model is to be built from."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from echoapp.errors import InputError
from echoapp.gui.actions import with_folder
from echoapp.gui.widgets import button, label, row
from echoapp.mr.enlargement import MAX_MODES, Enlargement
from echoapp.mr.structures import TISSUES, TITLES, check_label_map
from echoapp.project.mr_session import MrSession

_ENLARGEMENT = {
    "spheres": ("Deformation spheres", 1000),
    "radius_mm": ("Their radius, mm", 500),
    "displacement_mm": ("Largest displacement, mm", 500),
    "modes": ("Enlarged modes", MAX_MODES),
}


class BuildDialog(QDialog):
    """Label numbers start empty, because data sets disagree on them and a wrong guess would swap the ventricles."""

    def __init__(self, parent: QWidget, mr: MrSession) -> None:
        super().__init__(parent)
        self.setWindowTitle("Build a shape model")
        self._mr = mr
        self.folder, self.problem = QLineEdit(), label(style="warning")
        self.labels = {name: QSpinBox(maximum=255) for name in TISSUES}
        self._enlargement = {name: QSpinBox(minimum=1, maximum=most) for name, (_, most) in _ENLARGEMENT.items()}
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setText("Build")
        self.buttons.accepted.connect(self._build)
        self.buttons.rejected.connect(self.reject)
        browse = button("Choose…", "Choose the folder", lambda: with_folder(self, "Labelled volumes", self._set_folder))
        form = QFormLayout(self)
        form.addRow(label("The folder holds label volumes NAME_gt.nii.gz, each beside its image NAME.nii.gz.", "muted"))
        form.addRow("Folder", row(self.folder, browse))
        form.addRow(label("Label numbers", "heading"))
        for name, box in self.labels.items():
            box.setSpecialValueText("not labelled")
            form.addRow(TITLES.get(name, "Myocardium"), box)
        form.addRow(label("Artificial enlargement", "heading"))
        for name, box in self._enlargement.items():
            box.setValue(int(getattr(Enlargement, name)))
            form.addRow(_ENLARGEMENT[name][0], box)
        form.addRow(self.problem)
        form.addRow(self.buttons)
        self.setMinimumWidth(460)

    def _set_folder(self, folder: Path) -> None:
        self.folder.setText(str(folder))

    def _build(self) -> None:
        labels = {name: box.value() for name, box in self.labels.items() if box.value()}
        try:
            if not self.folder.text() or not (folder := Path(self.folder.text())).is_dir():
                raise InputError("Choose the folder that holds the label volumes.")
            check_label_map(labels)
            self._mr.build(
                folder, labels, Enlargement(**{name: box.value() for name, box in self._enlargement.items()})
            )
        except InputError as error:
            self.problem.setText(str(error))
        else:
            self.accept()
