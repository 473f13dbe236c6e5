"""The echo workspace's table of commands."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QApplication

from echoapp.errors import InputError
from echoapp.gui.actions import Command, model_file_commands, with_file
from echoapp.gui.dialogs import ask, ask_to_approve
from echoapp.project import echo_approval
from echoapp.project.echo_review import Review

if TYPE_CHECKING:
    from echoapp.gui.echo.workspace import EchoWorkspace

_MASKS = "Masks and contours (*.nii *.nii.gz *.mhd *.mha *.nrrd *.png *.json)"


def command_table(space: "EchoWorkspace") -> dict[str, Command]:
    echo, viewer = space.echo, space.viewer

    def opened() -> bool:
        return echo.review is not None

    def by_hand() -> bool:
        if echo.review and space.sets.blind:
            return space.sets.blind_contour(echo.review.frame) is not None
        return echo.review is not None and echo.review.frame in echo.review.tracings

    def proposed() -> bool:
        return (
            not (space.sets.blind or by_hand())
            and echo.review is not None
            and echo.review.proposal(echo.review.frame) is not None
        )

    def measured() -> bool:
        return echo.review is not None and echo.review.measurement is not None and not space.sets.blind

    def step(by: int) -> None:
        if review := echo.review:
            space.scrub((review.frame + by) % len(review.loop.cine))

    def mark(phase: str) -> None:
        if review := echo.review:
            space.editing.set_beats(review.beats_with(phase))

    def window(brighter: float, harder: float) -> None:
        viewer.set_window(viewer.brightness + brighter, viewer.contrast * harder)

    def approve() -> None:
        space.pause()
        echo.approve()

    def suggest() -> None:
        if echo.review and (frame := echo.review.suggested_frame()) is not None:
            space.scrub(frame)

    def cancel() -> None:
        if not viewer.cancel_gesture():
            space.session.cancel_job()

    def import_mask() -> None:
        with_file(space, "Import mask", _MASKS, space.imports.import_mask)

    return {
        "import_mask": Command(
            "File", "Import mask…", "", "Take this loop's contours from a mask", import_mask, opened
        ),
        **model_file_commands(space, space.session, "echo", echo.import_model, lambda: echo.model_version),
        "remove": Command(
            "File",
            "Remove loop",
            "",
            "Take this loop out of the project",
            space.editing.remove_loop,
            lambda: echo.selected,
        ),
        "trace": Command(
            "Edit", "Trace from three points", "T", "Click hinge, apex, hinge", viewer.start_tracing, opened
        ),
        "approve": Command(
            "Edit", "Approve contour", "Return; Enter", "Accept this contour as it is", approve, proposed
        ),
        "clear": Command(
            "Edit",
            "Clear contour",
            "Ctrl+Backspace; Ctrl+Del",
            "Go back to the proposal",
            lambda: space.sets.trace_blind(None) if space.sets.blind else echo.clear_tracing(),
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
            lambda: space.editing.set_beats(None),
            lambda: echo.review and echo.loops[echo.review.id].beats,
        ),
        "cancel": Command("Edit", "Cancel", "Esc", "Stop tracing, or stop training", cancel),
        "play": Command("View", "Play or pause", "Space", "Play at the true frame rate", space.toggle_play, opened),
        "next": Command("View", "Next frame", "Right", "One frame on", partial(step, 1), opened),
        "previous": Command("View", "Previous frame", "Left", "One frame back", partial(step, -1), opened),
        "suggested": Command(
            "View", "Most useful frame", "N", "Go to the frame whose tracing helps most", suggest, measured
        ),
        "next_loop": Command("View", "Next loop", "Down", "The loop below", lambda: space.list.step(1)),
        "previous_loop": Command("View", "Previous loop", "Up", "The loop above", lambda: space.list.step(-1)),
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
            "Model",
            "Train",
            "Ctrl+T",
            "Learn from every traced and approved frame",
            echo.train,
            lambda: not space.session.busy,
        ),
        "reset": Command(
            "Model",
            "Reset self-training",
            "",
            "Forget what was learned from this loop",
            echo.reset_self_training,
            lambda: opened() and echo.settings.self_train and not echo.frozen,
        ),
        **_study_commands(space),
        **_research_commands(space),
    }


def _study_commands(space: "EchoWorkspace") -> dict[str, Command]:
    echo = space.echo

    def doubtful() -> None:
        if review := echo.review:
            if (frame := review.next_doubtful(echo.settings.gamma)) is None:
                space.viewer.hint("No frame of this loop is doubtful.")
            else:
                space.scrub(frame)

    def approve(offer: echo_approval.Offer, by: str) -> None:
        following = space.list.following(studies=True, unapproved=True)
        echo_approval.approve(echo, offer, by)
        if following:
            echo.select(following)

    def confirm(offer: echo_approval.Offer) -> None:
        ask_to_approve(space, offer.name, offer.result, offer.shown, echo.session.reader, partial(approve, offer))

    def offer() -> None:
        space.pause()
        echo_approval.offer(echo, confirm)

    def calibrated(review: Review, ends_px: np.ndarray, answer: str) -> None:
        try:
            length_cm = float(answer.replace(",", "."))
        except ValueError as error:
            raise InputError("Give the distance as a number of centimetres.") from error
        space.editing.calibrate(review, ends_px, 10 * length_cm)

    def ask_length(ends_px: np.ndarray) -> None:
        if review := echo.review:
            question = "How many centimetres apart are the two ticks?"
            ask(space, "Calibrate", question, "Calibrate", partial(calibrated, review, ends_px))

    def ruler() -> None:
        space.viewer.start_clicks(("Click a depth tick", "Click another, far from the first"), ask_length)

    def approvable() -> object:
        return echo.review and echo.study and echo.study.state != "approved" and not space.sets.blind

    return {
        "approve_study": Command(
            "Edit",
            "Approve study…",
            "Ctrl+Return; Ctrl+Enter",
            "See ED and ES of both views, and approve the result",
            offer,
            approvable,
        ),
        "calibrate": Command(
            "Edit", "Calibrate", "R", "Set the scale with a ruler on the depth ticks", ruler, lambda: echo.review
        ),
        "own_scale": Command(
            "Edit",
            "Use the file's scale",
            "",
            "Drop your calibration",
            lambda: space.editing.calibrate(echo.review, None) if echo.review else None,
            lambda: echo.review and echo.loops[echo.review.id].scale,
        ),
        "doubtful": Command(
            "View",
            "Next doubtful frame",
            "D",
            "The next frame whose confidence is below γ",
            doubtful,
            lambda: echo.review and not space.sets.blind,
        ),
        "next_study": Command(
            "View", "Next study", "Ctrl+Down", "Past this study's other loops", lambda: space.list.step(1, studies=True)
        ),
        "previous_study": Command(
            "View", "Previous study", "Ctrl+Up", "The study above", lambda: space.list.step(-1, studies=True)
        ),
    }


def _research_commands(space: "EchoWorkspace") -> dict[str, Command]:
    echo, sets = space.echo, space.sets

    def blind() -> None:
        if sets.blind:
            sets.set_blind(None)
        else:
            question = "The reader's name. Their contours go into a set of that name, and they see no others."
            ask(space, "Trace blind", question, "Start", sets.set_blind, echo.session.reader)

    def freeze() -> None:
        name = f"Model {echo.model_version}, γ {echo.settings.gamma:g}, seed {echo.settings.seed}"
        ask(
            QApplication.activeWindow() or space,
            "Freeze this run",
            "A name for the set of contours",
            "Freeze",
            sets.freeze,
            name,
        )

    def opened() -> bool:
        return echo.review is not None and not sets.blind

    reference = partial(with_file, space, "Reference contours", _MASKS, sets.load_reference)
    return {
        "inspector": Command(
            "Research", "Inspector", "Ctrl+I", "Hypotheses, confidences and comparisons", space.show_inspector
        ),
        "freeze": Command(
            "Research", "Freeze this run…", "", "Keep the present proposals as a named set", freeze, opened
        ),
        "reference": Command(
            "Research",
            "Load reference…",
            "",
            "Take a mask as a named set, to compare with",
            reference,
            opened,
            browses=True,
        ),
        "blind": Command(
            "Research", "Trace blind, or stop…", "", "Trace into a set of your own, with no other contour shown", blind
        ),
        "lock": Command(
            "Research",
            "Lock this patient out of training, or unlock",
            "",
            "Train never uses a locked patient's contours",
            space.editing.toggle_locked,
            opened,
        ),
    }
