"""The tool in hand, which all panes of a workspace share, with its commands and its bar of buttons."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from echoapp.gui.actions import Command, Commands
from echoapp.gui.drawing.measuring import Area, Caliper
from echoapp.gui.drawing.tools import Brush, Gesture, Move, Pencil, Points
from echoapp.gui.keys import command
from echoapp.gui.theme import sized
from echoapp.gui.widgets import row, styled_frame

if TYPE_CHECKING:
    from echoapp.gui.drawing.pane import DrawingPane

Tools = Mapping[str, Callable[["DrawingPane"], Gesture]]
USUAL_TOOLS: Tools = {
    "points": Points,
    "pencil": Pencil,
    "brush": Brush,
    "move": Move,
    "caliper": Caliper,
    "area": Area,
}
_NARROWEST = 560
"""On a small screen the buttons close up, so that the window still fits."""
_REACH_MM = (1.0, 40.0)


class Toolbox(QObject):
    """Each tool's name is a key of `keys.TABLE`, which gives its title, icon and key."""

    changed = Signal()

    def __init__(self, structure: Hashable, tools: Tools = USUAL_TOOLS) -> None:
        super().__init__()
        self.structure, self.tools, self.tool = structure, tools, "points"
        self.reach_mm, self.snap, self.hidden = 8.0, False, False
        self._panes: list[DrawingPane] = []
        self._pane: DrawingPane | None = None

    @property
    def pane(self) -> "DrawingPane | None":
        """The one that commands go to: where a gesture is under way, else under the pointer, else last clicked.

        Of several that are none of these, none is guessed.
        """

        def claims(pane: "DrawingPane") -> tuple[bool, ...]:
            return pane.gesture.begun, pane.underMouse(), pane is self._pane

        shown = [pane for pane in self._panes if pane.isVisible()]
        return max((pane for pane in shown if len(shown) == 1 or any(claims(pane))), key=claims, default=None)

    @property
    def drawing(self) -> bool:
        return any(pane.gesture.begun for pane in self._panes)

    def add_pane(self, pane: "DrawingPane") -> None:
        self._panes.append(pane)

    def set_pane(self, pane: "DrawingPane") -> None:
        """Going to another pane drops what was begun in the rest."""
        self._pane = pane
        for other in self._panes:
            if other is not pane and other.gesture.begun:
                other.cancel_gesture()

    def new_gesture(self, pane: "DrawingPane") -> Gesture:
        return self.tools[self.tool](pane)

    def choose(self, tool: str) -> None:
        self.tool, self.hidden = tool, False
        self.cancel()
        self._announce()

    def choose_structure(self, structure: Hashable) -> None:
        if structure != self.structure:
            self.structure = structure
            self._announce()

    def set_reach(self, reach_mm: float) -> None:
        self.reach_mm = float(np.clip(reach_mm, *_REACH_MM))
        self._announce()

    def toggle_snap(self) -> None:
        self.snap = not self.snap
        self._announce()

    def toggle_hidden(self) -> None:
        self.hidden = not self.hidden
        self._announce()

    def cancel(self) -> bool:
        """Drop what is being drawn in any pane, and say whether there was anything."""
        drawing = self.drawing
        for pane in self._panes:
            pane.cancel_gesture()
        return drawing

    def in_every_pane(self, start: Callable[["DrawingPane"], object]) -> None:
        """Start a gesture in all panes in sight. The first click decides which one keeps it."""
        self.hidden = False
        for pane in self._panes:
            if pane.isVisible() and pane.editable and pane.pixels is not None and not pane.refusal:
                start(pane)
        if not self.drawing and (chosen := self.pane) and chosen.refusal:
            chosen.hint(chosen.refusal)
        self._announce()

    def commands(self, enabled: Callable[[], object], shown: Callable[[], object] | None = None) -> dict[str, Command]:
        """The tools, and `new_outline`, `finish`, `remove_point`, `snap`, and `hide`, which needs a picture `shown`."""

        def finish() -> None:
            if pane := self.pane:
                pane.gesture.complete(None)

        tools = {
            name: command(name, partial(self.choose, name), enabled, checked=partial(self._is_chosen, name))
            for name in self.tools
        }
        return tools | {
            "new_outline": command(
                "new_outline", lambda: self.in_every_pane(lambda pane: pane.start_outline()), enabled
            ),
            "finish": command("finish", finish, enabled),
            "remove_point": command("remove_point", lambda: self.pane and self.pane.remove_point(), enabled),
            "snap": command("snap", self.toggle_snap, enabled, checked=lambda: self.snap),
            "hide": command("hide", self.toggle_hidden, shown or enabled, checked=lambda: self.hidden),
        }

    def _is_chosen(self, tool: str) -> bool:
        return tool == self.tool

    def _announce(self) -> None:
        for pane in self._panes:
            pane.update()
        self.changed.emit()


class ToolBar(QFrame):
    """Icons for commands, given by name, and other widgets. `"|"` parts groups, and `None` takes up the spare room."""

    def __init__(self, commands: Commands, items: Sequence[str | QWidget | None]) -> None:
        super().__init__()
        self.setObjectName("toolbar")
        self.buttons: dict[str, QToolButton] = {}
        layout = row(*(self._widget(commands, item) if isinstance(item, str) else item for item in items))
        layout.setContentsMargins(6, 3, 6, 3)
        layout.setSpacing(1)
        self.setLayout(layout)
        self.setMinimumWidth(sized(_NARROWEST))

    def _widget(self, commands: Commands, name: str) -> QWidget:
        if name == "|":
            return styled_frame("divider")
        button = self.buttons[name] = QToolButton()
        button.setIconSize(QSize(sized(19), sized(19)))
        button.setDefaultAction(commands.for_toolbar(name))
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return button
