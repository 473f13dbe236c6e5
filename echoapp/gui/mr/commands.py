"""The MR workspace's table of commands."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from echoapp.errors import InputError
from echoapp.gui.actions import Command, model_file_commands, with_file
from echoapp.gui.dialogs import ask_to_approve
from echoapp.gui.mr.build_dialog import ask_to_build

if TYPE_CHECKING:
    from echoapp.gui.mr.workspace import MrWorkspace


def command_table(space: "MrWorkspace") -> dict[str, Command]:
    mr = space.mr

    def ready() -> bool:
        return not mr.session.busy and mr.study is not None and mr.model is not None

    def step_phase(by: int) -> None:
        space.go_to(space.phase.value() + by)

    def cine() -> bool:
        return mr.study is not None and mr.study.loaded.study.phases > 1

    def fit(*, whole: bool) -> None:
        space.pause()
        mr.fit(whole=whole)

    def cancel() -> None:
        if not any(pane.picture.cancel_gesture() for pane in space.panes):
            space.session.cancel_job()

    def reset_views() -> None:
        for pane in space.panes:
            pane.picture.reset_view()

    def step_slice(by: int) -> None:
        space.panes[0].slice.setValue(space.panes[0].slice.value() + by)

    def reference() -> None:
        with_file(space, "Reference labels", "Labels (*.nii *.nii.gz *.mhd *.mha *.nrrd)", mr.use_reference)

    return {
        "reference": Command(
            "File",
            "Load reference labels…",
            "",
            "Score each fit against a label volume",
            reference,
            lambda: mr.study,
        ),
        **model_file_commands(space, space.session, "mr", mr.import_model, lambda: mr.model_version),
        "remove": Command(
            "File", "Remove study", "", "Take this study out of the project", mr.remove_study, lambda: mr.selected
        ),
        "place": Command("Edit", "Place by hand", "P", "Move and turn the model yourself", mr.toggle_placing, ready),
        "mirror": Command(
            "Edit", "Mirror the model", "", "For images that are mirrored against the model", mr.mirror, ready
        ),
        "cancel": Command("Edit", "Cancel", "Esc", "Stop fitting or building", cancel),
        "next": Command("View", "Next phase", "Right", "One phase on", partial(step_phase, 1), lambda: mr.study),
        "previous": Command(
            "View", "Previous phase", "Left", "One phase back", partial(step_phase, -1), lambda: mr.study
        ),
        "next_slice": Command("View", "Next slice", "PgDown", "In the upper pane", partial(step_slice, 1)),
        "previous_slice": Command("View", "Previous slice", "PgUp", "In the upper pane", partial(step_slice, -1)),
        "next_study": Command("View", "Next study", "Down", "The study below", lambda: space.list.step(1)),
        "previous_study": Command("View", "Previous study", "Up", "The study above", lambda: space.list.step(-1)),
        "fit_view": Command("View", "Reset view", "F", "Undo zoom, pan, brightness and contrast", reset_views),
        "play": Command("View", "Play or pause", "Space", "Play the beating heart", space.toggle_play, cine),
        "cycle": Command(
            "Model",
            "Fit the whole cycle",
            "Ctrl+Shift+F",
            "Fit every phase",
            partial(fit, whole=True),
            lambda: ready() and cine(),
        ),
        "fit": Command(
            "Model", "Fit this phase", "Ctrl+F", "Fit the model to this phase alone", partial(fit, whole=False), ready
        ),
        "build": Command(
            "Model",
            "Build a model…",
            "",
            "Build a shape model from labelled volumes",
            partial(ask_to_build, space, mr),
            lambda: not mr.session.busy,
            browses=True,
        ),
        **_review_commands(space),
    }


def _review_commands(space: "MrWorkspace") -> dict[str, Command]:
    mr, editing = space.mr, space.editing

    def in_upper_pane(edit: Callable[[int, int], None]) -> None:
        if (plane := space.panes[0].picture.plane) and plane.series is not None:
            edit(plane.series, plane.index)

    def base(*structures: str) -> Callable[[], None]:
        return partial(in_upper_pane, partial(editing.set_base, structures=structures))

    def offer() -> None:
        if not (study := mr.study) or not (run := mr.run):
            return
        space.pause()
        result = study.result(run)
        if not any(one.value for one in result.quantities):
            raise InputError("This fit has no figure to approve.")
        title, approve = mr.studies[study.id].title, partial(editing.approve, study, run.id, result)
        ask_to_approve(space, title, result, study.illustrations(run), mr.session.reader, approve)

    def fitted() -> object:
        return mr.run and not mr.session.busy

    def outlined() -> object:
        return fitted() and mr.study and mr.study.visible

    def whole() -> object:
        return fitted() and mr.run and len(mr.run.fits) > 1

    def approvable() -> object:
        return fitted() and mr.run and mr.study and mr.studies[mr.study.id].approved_run != mr.run.id

    def teachable() -> object:
        return mr.study and mr.studies[mr.study.id].approved_run

    def rebuildable() -> bool:
        return not mr.session.busy and any(entry.in_training for entry in mr.studies.values())

    basal = "Make the upper pane's slice the last that holds the {}, in this phase"
    return {
        "ed": Command(
            "Edit", "Set ED here", "Ctrl+D", "Make this phase end-diastole", partial(editing.set_end, 0), whole
        ),
        "es": Command(
            "Edit", "Set ES here", "Ctrl+E", "Make this phase end-systole", partial(editing.set_end, 1), whole
        ),
        "auto_ends": Command(
            "Edit",
            "Find ED and ES again",
            "",
            "Drop your choice of phases",
            partial(editing.set_end, None),
            lambda: mr.study and mr.study.ends != (None, None),
        ),
        "lv_base": Command(
            "Edit", "Set the LV's basal slice", "Ctrl+B", basal.format("LV"), base("lv", "epicardium"), outlined
        ),
        "rv_base": Command(
            "Edit", "Set the RV's basal slice", "Ctrl+Shift+B", basal.format("RV"), base("rv"), outlined
        ),
        "clear": Command(
            "Edit",
            "Clear outlines",
            "Ctrl+Backspace; Ctrl+Del",
            "Hand the upper pane's slice back to the model",
            partial(in_upper_pane, editing.clear),
            fitted,
        ),
        "approve_study": Command(
            "Edit",
            "Approve study…",
            "Ctrl+Return; Ctrl+Enter",
            "See ED and ES, and approve the result",
            offer,
            approvable,
        ),
        "training": Command(
            "Model",
            "Add to the training set, or take out",
            "",
            "Learn from this study's approved ED and ES",
            lambda: mr.toggle_training(mr.study) if mr.study else None,
            teachable,
        ),
        "rebuild": Command(
            "Model",
            "Rebuild with the training set",
            "",
            "Extend the model with the studies that you added",
            mr.rebuild,
            rebuildable,
        ),
    }
