"""The bar that tells the story, a step at a time or by itself."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QApplication, QFrame

from echoapp.errors import InputError
from echoapp.gui.actions import Command, Commands
from echoapp.gui.demo.story import Story, Wait
from echoapp.gui.widgets import ElidedLabel, action_button, column, label, row
from echoapp.gui.window import Window
from echoapp.phantom.studies import DemoFiles

_GIVE_UP_S = 300
"""A visitor may have cancelled what a step waits for."""
_LEFT_ALONE_S = 45
"""How long an unattended demo waits after a visitor's last touch, before it starts again."""
_TOUCHES = (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel, QEvent.Type.KeyPress)


class Tour(QFrame):
    """Next lets the step that is running finish without its pauses, since later steps build on it."""

    def __init__(self, window: Window, files: DemoFiles) -> None:
        super().__init__()
        self.setObjectName("offer")
        self._window, self.story = window, Story(window, files)
        self.index, self._wanted = 0, 0
        self._script: Iterator[Wait] | None = None
        self._wait: Wait = 0
        self._since = self._ended = 0.0
        self._touched: float | None = None
        self.commands = Commands(self, window.session, self._command_table())
        self.title, self.text, self.outcome = label(wrap=False), label(), ElidedLabel("outcome")
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.outcome.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.back, self.next, self.auto, self.panels = (
            action_button(self.commands[name], text, "primary" if name == "next" else "")
            for name, text in (("back", "Back"), ("next", "Next"), ("auto", "By itself"), ("panels", "Panels"))
        )
        self.auto.setCheckable(True)
        self.panels.setCheckable(True)
        self.place = label(style="muted", wrap=False)
        heading = row(self.title, self.outcome)
        heading.setStretch(1, 1)
        below = row(self.text, self.place, self.back, self.next, self.auto, self.panels)
        below.setStretch(0, 1)
        below.setSpacing(8)
        layout = column(heading, below)
        layout.setSpacing(0)
        layout.setContentsMargins(18, 6, 14, 4)
        self._unit = 0
        self.setLayout(layout)
        window.add_story(self, self.commands)
        window.winId()
        window.windowHandle().installEventFilter(self)
        window.session.pollers.append(self._poll)
        self._begin(0)

    @property
    def resting(self) -> bool:
        """Whether the step has done its work, and no other is wanted."""
        return self._script is None and self._wanted == self.index

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _TOUCHES:
            self._touched = time.monotonic()
        return False

    def _command_table(self) -> dict[str, Command]:
        def step(by: int) -> Callable[[], None]:
            return lambda: self._want(self._wanted + by)

        def toggle() -> None:
            self._window.mode, self._touched = replace(self._window.mode, unattended=not self._unattended), None

        return {
            "next": Command("View", "Next step of the demo", "PgDown", "Go on with the story", step(1)),
            "back": Command("View", "Previous step of the demo", "PgUp", "Tell the last step again", step(-1)),
            "auto": Command("View", "Run the demo by itself, or stop", "F6", "Round after round, unattended", toggle),
            "panels": Command(
                "View",
                "Show or hide the panels",
                "F7",
                "The program as its users see it",
                self.story.stage.toggle_panels,
            ),
        }

    @property
    def _unattended(self) -> bool:
        return self._window.mode.unattended

    def _want(self, index: int) -> None:
        self._wanted, self._touched = min(max(index, 0), len(self.story.steps) - 1), None

    def _begin(self, index: int) -> None:
        step = self.story.steps[index]
        self.index, self._script, self._wait, self.story.outcome = index, step.script(), 0, ""
        self.title.setText(step.title)
        self.place.setText(f"{index + 1} / {len(self.story.steps)}")
        self.text.setText(step.text)

    def _fit_type(self) -> None:
        """It grows with the window, to be read from across a room."""
        if (unit := round(self.story.stage.wall.unit)) != self._unit:
            self._unit = unit
            for one in (self.title, self.outcome):
                one.setStyleSheet(f"font-size: {4 * unit}px; font-weight: 600")
            self.text.setStyleSheet(f"font-size: {round(2.4 * unit)}px")
            self.text.setFixedHeight(round(6.2 * unit))

    def _poll(self) -> None:
        now = time.monotonic()
        if QApplication.mouseButtons() and not self.underMouse():  # the 3D scene's events do not pass the filter
            self._touched = now
        self._fit_type()
        self.panels.setChecked(self.story.stage.panels)
        self.auto.setChecked(self._unattended)
        self.next.setEnabled(self._wanted < len(self.story.steps) - 1)
        self.back.setEnabled(self._wanted > 0)
        self.outcome.setText(self.story.outcome)
        if self._script:
            self._advance(self._script, now)
        elif self._wanted != self.index:
            self._begin(self.index + 1 if self._wanted > self.index else self._wanted)
        elif self._unattended and self._touched is not None:
            if now - self._touched > _LEFT_ALONE_S:
                self._window.mode_requested.emit("reset")
        elif self._unattended and now - self._ended > self.story.steps[self.index].hold_s:
            if self.index + 1 < len(self.story.steps):
                self._want(self.index + 1)
            else:
                self._window.mode_requested.emit("reset")

    def _advance(self, script: Iterator[Wait], now: float) -> None:
        waited = now - self._since
        if not (self._wait() if callable(self._wait) else waited >= self._wait or self._wanted != self.index):
            if waited > _GIVE_UP_S:
                self._script, self._ended = None, now
            return
        try:
            self._wait, self._since = next(script), now
        except (StopIteration, InputError) as end:
            self._script, self._ended = None, now
            self.story.outcome = str(end) or self.story.outcome
