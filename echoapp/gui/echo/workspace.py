"""The echo workspace's layout, and playback."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QWidget

from echoapp.gui.actions import Commands
from echoapp.gui.echo.commands import command_table
from echoapp.gui.echo.steps import Steps
from echoapp.gui.echo.timeline import Timeline
from echoapp.gui.echo.viewer import Viewer
from echoapp.gui.echo.worklist import Worklist
from echoapp.gui.player import ASSUMED_FRAME_MS, Player
from echoapp.gui.theme import sized
from echoapp.gui.widgets import Banner, action_button, button, column, counted, label, row
from echoapp.gui.window_sliders import WindowSliders
from echoapp.project.contour_sets import ContourSets
from echoapp.project.echo_editing import EchoEditing
from echoapp.project.echo_import import EchoImport
from echoapp.project.echo_preparing import Preparing
from echoapp.project.echo_session import EchoSession
from echoapp.project.importing import Importer
from echoapp.project.session import Session

if TYPE_CHECKING:
    from echoapp.gui.inspector.window import Inspector

_WELCOME = (
    "Drop files, a folder or a zip archive here, or choose File > Open.\nDICOM, video, pictures and NIfTI can be read."
    "\n\nNew here? Help > Take the tour shows it all in three minutes."
)


class EchoWorkspace(QWidget):
    def __init__(self, session: Session, importer: Importer) -> None:
        super().__init__()
        self.session, self.echo = session, EchoSession(session)
        self.imports, self.sets = EchoImport(self.echo, importer), ContourSets(self.echo)
        self.editing = EchoEditing(self.echo)
        self._preparing, self.player = Preparing(self.echo), Player(self, self._show)
        self.viewer, self.timeline = Viewer(self.echo, self.sets, self.pause), Timeline(self.echo, self.scrub)
        self.list = Worklist(self.echo)
        self.commands = Commands(self, session, command_table(self))
        self.inspector: Inspector | None = None
        self.steps = Steps(self.echo, self.editing, self.commands)
        self.play, self.position = action_button(self.commands["play"], "Play"), label(style="muted")
        self.play.setFixedWidth(sized(64))
        self.position.setWordWrap(False)
        self.position.setFixedWidth(sized(215))
        self.import_masks = button(
            "Import as contours", "Use the masks as traced frames", self.imports.import_offered_masks
        )
        self.offer = Banner("offer", self.import_masks, button("Not now", "Leave the masks alone", self._decline_masks))
        transport = row(
            self.play,
            self.position,
            None,
            WindowSliders(self.viewer),
            action_button(self.commands["fit_view"], "Reset view", "link"),
        )
        transport.setSpacing(10)
        transport.setContentsMargins(8, 4, 8, 4)
        middle = column(self.offer, self.viewer, transport, self.timeline)
        middle.setSpacing(0)
        self.setLayout(row(self.list, middle, self.steps))

    @property
    def open_study(self) -> tuple[str, int] | None:
        return ("echo", self.echo.selected) if self.echo.selected else None

    def shut(self) -> None:
        self.player.pause()
        self.echo.close()

    def refresh(self) -> None:
        echo = self.echo
        if not echo.review or self.player.playing is not echo.review:
            self.pause()
        self.timeline.blind = blind = bool(self.sets.blind)
        self.list.refresh(blind=blind)
        if echo.review:
            echo.read_ahead(
                [key for key in (self.list.following(), self.list.following(studies=True, unapproved=True)) if key]
            )
        unreadable = "This loop could not be read." if echo.selected else _WELCOME
        self.viewer.placeholder = "Reading…" if self.session.reading else unreadable
        self.offer.text.setText(f"{counted(len(self.imports.offered_masks), 'mask')} found beside these images.")
        self.offer.setVisible(bool(self.imports.offered_masks))
        self.timeline.setVisible(bool(echo.loops))
        self.timeline.refresh()
        self.steps.refresh(blind=blind)
        self._refresh_frame()

    def show_inspector(self) -> "Inspector":
        from echoapp.gui.inspector.window import Inspector

        self.inspector = self.inspector or Inspector(self, self.echo, self.sets, self.commands)
        self.inspector.show()
        self.inspector.raise_()
        self.inspector.refresh()
        return self.inspector

    def _refresh_frame(self) -> None:
        self.viewer.refresh()
        self.timeline.update()
        self.commands.refresh()
        if self.inspector:
            self.inspector.refresh()
        if review := self.echo.review:
            cine = review.loop.cine
            rate = f"{1000 / cine.frame_time_ms:.0f} fps" if cine.frame_time_ms else "rate unknown"
            self.position.setText(f"Frame {review.frame + 1} of {len(cine)} · {rate}" if len(cine) > 1 else "A still")
        else:
            self.position.clear()

    def _show(self, frame: int) -> None:
        self.session.attempt(lambda: self.echo.show(frame))
        self._refresh_frame()

    def scrub(self, frame: int) -> None:
        self.pause()
        self._show(frame)

    def pause(self) -> None:
        self.player.pause()
        self.play.setText("Play")

    def toggle_play(self) -> None:
        if self.player.playing or not (review := self.echo.review):
            self.pause()
        else:
            cine = review.loop.cine
            times = np.arange(len(cine)) * ASSUMED_FRAME_MS if cine.times_ms is None else cine.times_ms
            self.player.play(review, times, review.frame)
            self.play.setText("Pause")

    def _decline_masks(self) -> None:
        self.imports.offered_masks = []
        self.session.changed()
