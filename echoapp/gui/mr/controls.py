"""The panel on the right: the model, the fit's settings and its results."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFormLayout, QSlider, QSpinBox

from echoapp.geometry.shape_model import LIMIT_SD
from echoapp.gui.actions import Commands
from echoapp.gui.inputs import CheckList, combo_box, number_box, slider
from echoapp.gui.mr.fit_table import BASES, CRITERIA, OPTIMIZERS
from echoapp.gui.mr.results import Results
from echoapp.gui.theme import sized
from echoapp.gui.widgets import Fold, JobBar, SidePanel, action_button, column, counted, label, row, say
from echoapp.mr.structures import TITLES
from echoapp.project.mr_session import MrSession

_SLIDERS, _TICKS_PER_SD = 5, 10
_EDITS = {"ed": "ED here", "es": "ES here", "auto_ends": "Auto", "lv_base": "LV base here", "rv_base": "RV base here"}
_PLACING = "Drag the model in a slice pane. Hold Shift to turn it. Fit then starts from there."


class Controls(SidePanel):
    def __init__(self, mr: MrSession, commands: Commands) -> None:
        super().__init__()
        self._mr = mr
        self.model, self._hint, self._notes = (label(style="muted") for _ in range(3))
        tip = "How many modes may shape the surfaces"
        self.modes = number_box(QSpinBox(singleStep=10), tip, partial(self._change, "modes"))
        self.choices = {
            "basis": self._choice(
                "basis", BASES, "PCA of the subjects alone, or together with artificially deformed copies"
            ),
            "optimizer": self._choice("optimizer", OPTIMIZERS, "What searches for the best pose and weights"),
            "criterion": self._choice("criterion", CRITERIA, "What judges how well the surfaces lie on the images"),
        }
        form = QFormLayout()
        form.addRow("Modes", self.modes)
        for name, box in self.choices.items():
            form.addRow(name.title(), box)
        self.cycle, self.fit = (
            action_button(commands["cycle"], "Fit whole cycle", "primary"),
            action_button(commands["fit"], "This phase"),
        )
        self.job = JobBar(mr.session, commands["cancel"])
        self.place, self.mirror = (
            action_button(commands["place"], "Place by hand"),
            action_button(commands["mirror"], "Mirror"),
        )
        self.build = action_button(commands["build"], "Build from labelled volumes…")
        self.training, self.rebuild = action_button(commands["training"]), action_button(commands["rebuild"])
        self.results = Results(mr, commands)
        self.series = CheckList("Fit this series", self._choose_series)
        self.sliders: list[QSlider] = []
        self.edits = {name: action_button(commands[name], text) for name, text in _EDITS.items()}
        edits = list(self.edits.values())
        self.settings_fold = Fold(
            "Settings", "Modes, basis, optimizer and criterion", column(form, row(self.place, self.mirror), self._hint)
        )
        self.series_fold = Fold("Series", "Choose which series are fitted", column(self.series, self._notes))
        self.edits_fold = Fold("ED, ES and the base", "Choose them yourself", column(row(*edits[:3]), row(*edits[3:])))
        self.model_fold = Fold(
            "Model", "Build a model, or teach this one", column(self.model, self.build, self.training, self.rebuild)
        )
        self.modes_fold = Fold("Walk along modes", "See what each mode does to the shape", self._mode_sliders())
        self.fill(
            column(
                label("1  Fit", "heading"),
                row(self.cycle, self.fit),
                self.job,
                self.settings_fold,
                self.series_fold,
                label("2  Review", "heading"),
                self.results,
                self.edits_fold,
                self.model_fold,
                self.modes_fold,
                None,
            )
        )

    def refresh(self) -> None:
        mr, model = self._mr, self._mr.model
        shown = mr.study.shown if mr.study else None
        if model:
            source = (
                f"Built from {counted(model.subjects, 'volume')}"
                if mr.model_version
                else "Starting model, from simulated hearts"
            )
            self.model.setText(f"{source}: {', '.join(TITLES[name] for name in model.anatomy.faces)}.")
            with QSignalBlocker(self.modes):
                self.modes.setMaximum(len(model.bases[mr.settings.basis]))
                if not self.modes.hasFocus():
                    self.modes.setValue(mr.usable_settings().modes or 0)
        for name, box in self.choices.items():
            box.setCurrentIndex(box.findData(getattr(mr.settings, name)))
        self.job.refresh()
        cine = not mr.study or mr.study.loaded.study.phases > 1
        self.cycle.setVisible(cine and not mr.session.busy)
        self.fit.setVisible(not mr.session.busy)
        self.fit.setText("This phase" if cine else "Fit")
        added = [entry.id for entry in mr.studies.values() if entry.in_training]
        self.training.setText("Take out of the training set" if mr.selected in added else "Add to the training set")
        self.rebuild.setText(f"Rebuild with {len(added)} added" if added else "Rebuild")
        self.mirror.setVisible(placing := bool(shown and shown.placed))
        self.place.setText("Stop placing" if placing else "Place by hand")
        say(self._hint, _PLACING if placing else None)
        self.results.refresh()
        self._show_series()
        self._show_modes()

    def _choice(self, setting: str, titles: Mapping[str, str], tip: str) -> QComboBox:
        box = combo_box(tip, partial(self._change, setting))
        for key, title in titles.items():
            box.addItem(title, key)
        return box

    def _change(self, setting: str, value: object) -> None:
        self._mr.session.attempt(lambda: self._mr.change_settings(**{setting: value}))

    def _mode_sliders(self) -> QFormLayout:
        form, limit = QFormLayout(), round(LIMIT_SD * _TICKS_PER_SD)
        first = QSpinBox(minimum=1, singleStep=_SLIDERS)
        self._first_mode = number_box(first, "The first mode that has a slider", lambda _: self._show_modes())
        self._mode_names = [label() for _ in range(_SLIDERS)]
        form.addRow("From mode", self._first_mode)
        for index, name in enumerate(self._mode_names):
            self.sliders.append(slider("This mode's weight, in standard deviations", partial(self._walk, index)))
            self.sliders[-1].setRange(-limit, limit)
            self.sliders[-1].setPageStep(_TICKS_PER_SD)
            name.setFixedWidth(sized(96))
            form.addRow(name, self.sliders[-1])
        return form

    def _walk(self, index: int, ticks: int) -> None:
        self._mr.reshape(mode=self._first_mode.value() - 1 + index, sd=ticks / _TICKS_PER_SD)

    def _show_modes(self) -> None:
        mr = self._mr
        shown = mr.study.shown if mr.study else None
        sd = mr.model.bases[shown.fit.settings.basis].sd if mr.model and shown and shown.of_model else np.zeros(0)
        weights = shown.fit.weights if shown else np.zeros(0)
        with QSignalBlocker(self._first_mode):
            self._first_mode.setMaximum(max(len(sd), 1))
        for mode, (name, control) in enumerate(
            zip(self._mode_names, self.sliders, strict=True), self._first_mode.value() - 1
        ):
            value = weights[mode] / sd[mode] if mode < min(len(sd), len(weights)) else 0
            name.setText(f"{mode + 1}:  {value:+.1f} SD")
            control.setEnabled(mode < len(sd) and not mr.session.busy)
            with QSignalBlocker(control):
                control.setValue(round(value * _TICKS_PER_SD))

    def _show_series(self) -> None:
        study = self._mr.study
        stacks, chosen = (study.loaded.study.stacks, self._mr.studies[study.id].chosen) if study else ((), ())
        names = (f"{stack.name}, {counted(stack.shape[0], 'slice')}" for stack in stacks)
        self.series.show_items([(name, index in chosen) for index, name in enumerate(names)])
        say(self._notes, "\n".join(study.loaded.study.notes) if study else None)

    def _choose_series(self, checked: list[bool]) -> None:
        self._mr.session.attempt(lambda: self._mr.choose_series(tuple(np.flatnonzero(checked).tolist())))
