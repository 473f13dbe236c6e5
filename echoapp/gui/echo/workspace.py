"""The echo workspace: its layout, and its table of commands."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from echoapp.gui.actions import Command, Commands, model_file_commands, with_file
from echoapp.gui.echo.player import Player
from echoapp.gui.echo.steps import Steps
from echoapp.gui.echo.timeline import Timeline
from echoapp.gui.echo.viewer import Viewer
from echoapp.gui.study_list import Row, StudyList
from echoapp.gui.widgets import Banner, action_button, button, column, counted, label, row
from echoapp.gui.window_sliders import WindowSliders
from echoapp.project.echo_import import EchoImport
from echoapp.project.echo_session import EchoSession
from echoapp.project.echo_store import LoopEntry
from echoapp.project.session import Session

_WELCOME = "Drop echo files or a folder here, or choose File > Open.\nDICOM, NIfTI and MetaImage can be read."


class EchoWorkspace(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.echo = session, EchoSession(session)
        self.imports = EchoImport(self.echo)
        self.player = Player(self, self._show)
        self.viewer, self.timeline = Viewer(self.echo, self.pause), Timeline(self.echo, self._scrub)
        self.commands = Commands(self, session, self._command_table())
        self.list = StudyList(lambda loop: session.attempt(lambda: self.echo.select(loop)))
        self.steps = Steps(self.echo, self.commands)
        self.play, self.position = action_button(self.commands["play"], "Play"), label(style="muted")
        self.play.setFixedWidth(64)
        self.position.setWordWrap(False)
        self.position.setFixedWidth(215)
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

    def open(self, paths: Sequence[Path]) -> None:
        self.imports.open(paths)

    def shut(self) -> None:
        self.player.pause()
        self.echo.close()

    def refresh(self) -> None:
        echo = self.echo
        if not echo.review or self.player.cine is not echo.review.loop.cine:
            self.pause()
        self.list.show_rows({key: self._row(entry) for key, entry in echo.loops.items()}, echo.selected)
        unreadable = "This loop could not be read." if echo.selected else _WELCOME
        self.viewer.placeholder = "Reading…" if self.session.reading else unreadable
        self.offer.text.setText(f"{counted(len(self.imports.offered_masks), 'mask')} found beside these images.")
        self.offer.setVisible(bool(self.imports.offered_masks))
        self.timeline.refresh()
        self.steps.refresh()
        self._refresh_frame()

    def _command_table(self) -> dict[str, Command]:
        echo, viewer = self.echo, self.viewer

        def opened() -> bool:
            return echo.review is not None

        def by_hand() -> bool:
            return echo.review is not None and echo.review.frame in echo.review.tracings

        def proposed() -> bool:
            return not by_hand() and echo.review is not None and echo.review.proposal(echo.review.frame) is not None

        def measured() -> bool:
            return echo.review is not None and echo.review.measurement is not None

        def idle() -> bool:
            return self.session.jobs.job is None

        def step(by: int) -> None:
            if review := echo.review:
                self._scrub((review.frame + by) % len(review.loop.cine))

        def mark(phase: str) -> None:
            if review := echo.review:
                echo.set_beats(review.beats_with(phase))

        def window(brighter: float, harder: float) -> None:
            viewer.set_window(viewer.brightness + brighter, viewer.contrast * harder)

        def approve() -> None:
            self.pause()
            echo.approve()

        def import_mask() -> None:
            with_file(self, "Import mask", "Masks (*.nii *.nii.gz *.mhd *.mha *.nrrd)", self.imports.import_mask)

        return {
            "import_mask": Command(
                "File", "Import mask…", "", "Take this loop's contours from a mask", import_mask, opened
            ),
            **model_file_commands(self, self.session, "echo", echo.import_model, lambda: echo.model_version),
            "remove": Command(
                "File", "Remove loop", "", "Take this loop out of the project", echo.remove_loop, lambda: echo.selected
            ),
            "trace": Command(
                "Edit", "Trace from three points", "T", "Click hinge, apex, hinge", viewer.start_clicks, opened
            ),
            "approve": Command(
                "Edit", "Approve contour", "Return; Enter", "Accept this contour as it is", approve, proposed
            ),
            "clear": Command(
                "Edit",
                "Clear contour",
                "Ctrl+Backspace; Ctrl+Del",
                "Go back to the proposal",
                echo.clear_tracing,
                by_hand,
            ),
            "ed": Command(
                "Edit",
                "Set ED here",
                "Ctrl+D",
                "Make this frame its beat's end-diastole",
                partial(mark, "ed"),
                measured,
            ),
            "es": Command(
                "Edit", "Set ES here", "Ctrl+E", "Make this frame its beat's end-systole", partial(mark, "es"), measured
            ),
            "find_beats": Command(
                "Edit",
                "Find beats again",
                "",
                "Drop your changes to the beats",
                lambda: echo.set_beats(None),
                lambda: echo.review and echo.loops[echo.review.id].beats,
            ),
            "cancel": Command("Edit", "Cancel", "Esc", "Stop tracing, or stop training", self._cancel),
            "play": Command("View", "Play or pause", "Space", "Play at the true frame rate", self._toggle_play, opened),
            "next": Command("View", "Next frame", "Right", "One frame on", partial(step, 1), opened),
            "previous": Command("View", "Previous frame", "Left", "One frame back", partial(step, -1), opened),
            "suggested": Command(
                "View", "Most useful frame", "N", "Go to the frame whose tracing helps most", self._suggest, measured
            ),
            "next_loop": Command("View", "Next loop", "Down", "The loop below", lambda: self.list.step(1)),
            "previous_loop": Command("View", "Previous loop", "Up", "The loop above", lambda: self.list.step(-1)),
            "brighter": Command(
                "View", "Brighter", "]", "Or drag up with the right button", partial(window, 0.1, 1), opened
            ),
            "darker": Command(
                "View", "Darker", "[", "Or drag down with the right button", partial(window, -0.1, 1), opened
            ),
            "harder": Command(
                "View", "More contrast", "}", "Or drag right with the right button", partial(window, 0, 1.1), opened
            ),
            "softer": Command(
                "View", "Less contrast", "{", "Or drag left with the right button", partial(window, 0, 1 / 1.1), opened
            ),
            "fit_view": Command(
                "View", "Reset view", "F", "Undo zoom, pan, brightness and contrast", viewer.reset_view, opened
            ),
            "train": Command(
                "Model", "Train", "Ctrl+T", "Learn from every traced and approved frame", echo.train, idle
            ),
            "reset": Command(
                "Model",
                "Reset self-training",
                "",
                "Forget what was learned from this loop",
                echo.reset_self_training,
                lambda: opened() and echo.settings.self_train,
            ),
        }

    def _row(self, entry: LoopEntry) -> Row:
        parts = [f"{entry.traced} traced" if entry.traced else counted(entry.frames, "frame")]
        summary = entry.summary
        if summary and summary.ef_percent is not None and summary.model_version == self.echo.model_version:
            parts.append(f"EF {summary.ef_percent:.0f} %")
        return Row(entry.name, " · ".join(parts), entry.thumbnail)

    def _refresh_frame(self) -> None:
        self.viewer.refresh()
        self.timeline.update()
        self.commands.refresh()
        if review := self.echo.review:
            cine = review.loop.cine
            rate = f"{1000 / cine.frame_time_ms:.0f} fps" if cine.frame_time_ms else "rate unknown"
            self.position.setText(f"Frame {review.frame + 1} of {len(cine)} · {rate}" if len(cine) > 1 else "A still")
        else:
            self.position.clear()

    def _show(self, frame: int) -> None:
        self.session.attempt(lambda: self.echo.show(frame))
        self._refresh_frame()

    def _scrub(self, frame: int) -> None:
        self.pause()
        self._show(frame)

    def _suggest(self) -> None:
        if self.echo.review and (frame := self.echo.review.suggested_frame()) is not None:
            self._scrub(frame)

    def pause(self) -> None:
        self.player.pause()
        self.play.setText("Play")

    def _toggle_play(self) -> None:
        if self.player.cine or not (review := self.echo.review):
            self.pause()
        else:
            self.player.play(review.loop.cine, review.frame)
            self.play.setText("Pause")

    def _cancel(self) -> None:
        if not self.viewer.cancel_gesture():
            self.session.cancel_job()

    def _decline_masks(self) -> None:
        self.imports.offered_masks = []
        self.session.changed()
