"""The panel on the right: trace, train, review, and beneath them the approval, which is always in sight."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QSpinBox, QStackedWidget, QWidget

from echoapp.gui.actions import Commands
from echoapp.gui.echo.learning_text import model_text, progress_text
from echoapp.gui.echo.review import Review
from echoapp.gui.inputs import check_box, combo_box, number_box, offer
from echoapp.gui.theme import sized
from echoapp.gui.widgets import (
    ApprovalLine,
    ElidedLabel,
    Fold,
    JobBar,
    SidePanel,
    action_button,
    column,
    counted,
    holding,
    label,
    row,
    styled_frame,
)
from echoapp.workspace.echo.workspace import EchoWorkspace


class Steps(QWidget):
    """Every line above the result keeps its height, so that no news moves a button."""

    def __init__(self, state: EchoWorkspace, commands: Commands, window_commands: Commands) -> None:
        super().__init__()
        self._state, self._commands = state, commands
        self.traced, self.learning = ElidedLabel("muted"), ElidedLabel("muted")
        self.traced.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom)
        self.accept = action_button(commands["accept"], "Accept contour")
        self.suggestion = action_button(commands["suggested"], "Next to trace")
        self.train = action_button(commands["train"], "Train")
        self.job, self._training = JobBar(state.session, commands["cancel_job"]), QStackedWidget()
        self._training.addWidget(holding(row(self.train, action_button(commands["models"], "Models…"))))
        self._training.addWidget(self.job)
        self._training.setFixedHeight(sized(32))
        self.model = label(style="small")
        self.model.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.model.setFixedHeight(sized(42))
        self.learn = check_box("Keep learning", commands["learn"].toolTip(), lambda _: commands["learn"].trigger())
        self.use_now = action_button(commands["use_new_model"], "Use the new model", "link")
        self._status = QStackedWidget()
        self._status.addWidget(self.learning)
        self._status.addWidget(self.use_now)
        self._status.setFixedHeight(sized(22))
        self.review, self.research = Review(state, commands), Research(state, commands)
        self.approval = ApprovalLine(commands["approve"], window_commands["report"], commands["withdraw"])
        self.next = action_button(commands["next_to_read"], "Next study to read", "link")
        self.next_assigned = action_button(commands["next_assigned"], style="primary")
        self.panel, self._foot = SidePanel(), styled_frame("foot")
        self.setLayout(column(self.panel, self._foot))
        self.panel.fill(
            column(
                row(label("1  Trace", "heading", wrap=False), self.traced),
                row(self.accept, self.suggestion),
                label("2  Train", "heading"),
                self._training,
                row(self.learn, self._status),
                self.model,
                label("3  Review", "heading"),
                self.review,
                self.next_assigned,
                None,
                self.research,
            )
        )
        self._foot.setLayout(column(self.approval, self.next))
        self._foot.layout().setContentsMargins(12, 8, 12, 4)  # type: ignore[union-attr]
        self.setFixedWidth(self.panel.width())

    def refresh(self) -> None:
        state, study, blind = self._state, self._state.selection.study, bool(self._state.contour_sets.blind)
        counts = [entry.traced for entry in state.worklist.loops.values() if entry.traced]
        self.traced.setText(
            f"{counted(sum(counts), 'frame')} in {counted(len(counts), 'loop')}" if counts else "none yet"
        )
        self._training.setCurrentIndex(int(state.session.busy))
        self.job.refresh()
        self.learn.setChecked(state.self_training.enabled)
        self._status.setCurrentIndex(int(state.self_training.waiting))
        self.learning.setText(progress_text(state))
        self.model.setText(model_text(state))
        self.review.setVisible(not blind)
        self.review.refresh()
        self.next_assigned.setVisible(state.contour_sets.progress is not None)
        self.research.refresh()
        self._foot.setVisible(study is not None and not blind)
        self.approval.refresh(study.result if study else None, shown=True)


class Research(Fold):
    def __init__(self, state: EchoWorkspace, commands: Commands) -> None:
        self._state = state
        self.self_train = check_box(
            "Self-train on each loop", "Adapt the model to the open loop", partial(self._change, "self_train")
        )
        self.motion = check_box(
            "Follow wall motion", "Join each frame's contour to its neighbours'", partial(self._change, "motion")
        )
        tip = "The confidence that a frame needs for self-training to learn from it"
        self.gamma = number_box(QDoubleSpinBox(maximum=1, singleStep=0.05), tip, partial(self._change, "gamma"))
        self.seed = number_box(QSpinBox(maximum=10**6), "Seeds training's draws", partial(self._change, "seed"))
        self.method = combo_box(
            "What the next training uses", lambda key: state.session.attempt(partial(state.training.choose_method, key))
        )
        offer(self.method, [("Dense", "dense"), ("Patch, as published", "patch")])
        form = QFormLayout()
        for title, control in (("Method", self.method), ("Threshold γ", self.gamma), ("Seed", self.seed)):
            form.addRow(title, control)
        self.inspect, self.blind = (
            action_button(commands["inspector"]),
            action_button(commands["blind"], "Trace blind…"),
        )
        content = column(form, self.self_train, self.motion, row(self.inspect, self.blind))
        super().__init__("Research", "The method, self-training's settings, and the inspector", content)

    def refresh(self) -> None:
        settings = self._state.worklist.configuration.settings
        self.self_train.setChecked(settings.self_train)
        self.motion.setChecked(settings.motion)
        for box, value in ((self.gamma, settings.gamma), (self.seed, settings.seed)):
            if not box.hasFocus():
                with QSignalBlocker(box):
                    box.setValue(value)  # type: ignore[arg-type]
        self.method.setCurrentIndex(self.method.findData(self._state.training.method))
        self.blind.setText("Stop blind" if self._state.contour_sets.blind else "Trace blind…")

    def _change(self, setting: str, value: bool | float) -> None:
        self._state.session.attempt(lambda: self._state.worklist.change_settings(**{setting: value}))
