"""The MR workspace's table of commands."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from echoapp.errors import InputError
from echoapp.gui.actions import Command, model_file_commands, with_file
from echoapp.gui.dialogs import ask, ask_for_text
from echoapp.gui.keys import command
from echoapp.gui.mr.build_dialog import ask_to_build
from echoapp.gui.mr.pane_scene import Scene
from echoapp.gui.mr.stage import Layout
from echoapp.mr.fitting.fit import FitSettings
from echoapp.mr.structures import TITLES
from echoapp.workspace.mr.open_study import OpenStudy

if TYPE_CHECKING:
    from echoapp.gui.mr.workspace import MrWorkspace

STRUCTURES = ("lv", "epicardium", "la", "rv", "ra")


def command_table(room: "MrWorkspace") -> dict[str, Command]:
    return _drawing(room) | _viewing(room) | _reviewing(room) | _modelling(room) | _research(room)


def _with_study(room: "MrWorkspace", act: Callable[[OpenStudy], object]) -> Callable[[], object]:
    return lambda: room.state.study and act(room.state.study)


def _editable(room: "MrWorkspace") -> bool:
    return bool((study := room.state.study) and study.main and not study.entry.approval)


def _drawing(room: "MrWorkspace") -> dict[str, Command]:
    editing, toolbox, editable = room.state.editing, room.toolbox, partial(_editable, room)

    def in_pane(act: Callable[[Scene], object]) -> Callable[[], None]:
        def run() -> None:
            if not (scene := room.scene_in_hand()):
                raise InputError("Click the slice that you mean, then try again.")
            if scene.refusal:
                raise InputError(scene.refusal)
            act(scene)

        return run

    def has(name: str) -> bool:
        return bool((study := room.state.study) and study.main and name in study.main.run.anatomy.faces)

    def is_chosen(name: str) -> bool:
        return toolbox.structure == name

    def choose(name: str) -> None:
        room.stage.hidden.discard(name)
        toolbox.cancel()
        toolbox.choose_structure(name)

    def delete(scene: Scene) -> None:
        editing.delete(scene.study, scene.phase, scene.place(str(toolbox.structure)))

    return toolbox.commands(editable) | {
        **{
            name: command(name, partial(choose, name), partial(has, name), checked=partial(is_chosen, name))
            for name in STRUCTURES
        },
        "delete_outline": command("delete_outline", in_pane(delete), editable),
        "accept": command(
            "accept", in_pane(lambda one: editing.accept(one.study, one.phase, *one.place("")[:2])), editable
        ),
        "clear": command(
            "clear", in_pane(lambda one: editing.clear(one.study, one.phase, *one.place("")[:2])), editable
        ),
        "cancel": command("cancel", toolbox.cancel),
        "hide": command("hide", toolbox.toggle_hidden, lambda: room.state.study, checked=lambda: toolbox.hidden),
    }


def _viewing(room: "MrWorkspace") -> dict[str, Command]:
    stage, opened = room.stage, lambda: room.state.study

    def cine() -> bool:
        return bool((study := room.state.study) and study.phases > 1)

    def ends() -> dict[str, int]:
        return stage.ends(room.state.study) if room.state.study else {}

    def step_phase(by: int) -> Callable[[], object]:
        return _with_study(room, lambda study: room.go_to(study.phase + by))

    def step_slice(by: int) -> None:
        room.show_layout(stage.shown if not stage.shown.is_grid else Layout.ONE)
        stage.step_slice(by)

    def reset_views() -> None:
        for pane in stage.panes:
            pane.reset_view()

    def is_shown(layout: Layout) -> bool:
        return stage.shown is layout

    def is_visible(name: str) -> bool:
        return name not in stage.hidden

    def toggle(name: str) -> None:
        stage.hidden ^= {name}
        room.session.changed()

    return {
        **{
            layout.value: command(layout, partial(room.show_layout, layout), opened, checked=partial(is_shown, layout))
            for layout in Layout
        },
        "play": command("play", room.toggle_play, cine),
        "next_frame": command("next_frame", step_phase(1), cine),
        "previous_frame": command("previous_frame", step_phase(-1), cine),
        "go_to_ed": command("go_to_ed", lambda: room.go_to(ends()["ED"]), ends),
        "go_to_es": command("go_to_es", lambda: room.go_to(ends()["ES"]), ends),
        "next_slice": command("next_slice", partial(step_slice, 1), opened),
        "previous_slice": command("previous_slice", partial(step_slice, -1), opened),
        "doubtful_slice": command("doubtful_slice", room.next_doubtful, lambda: room.doubtful),
        "next": command("next", lambda: room.list.step(1)),
        "previous": command("previous", lambda: room.list.step(-1)),
        "next_to_read": command("next_to_read", lambda: room.list.step(1, studies=True, to_read=True)),
        "search": command("search", lambda: room.list.search.setFocus()),
        "reset_view": command("reset_view", reset_views, opened),
        **{
            f"show_{name}": Command(
                "View",
                f"Show the {TITLES[name]}" if name != "epicardium" else "Show the epicardium",
                f"Alt+{number}",
                "In every pane, and in 3D",
                partial(toggle, name),
                checked=partial(is_visible, name),
            )
            for number, name in enumerate(STRUCTURES, 1)
        },
    }


def _reviewing(room: "MrWorkspace") -> dict[str, Command]:
    state, editing, editable = room.state, room.state.editing, partial(_editable, room)

    def has_cycle() -> bool:
        return bool(editable() and state.study and state.study.main and state.study.main.is_cycle)

    def set_end(end: str) -> Callable[[], object]:
        def run(study: OpenStudy) -> None:
            if room.stage.shown.is_grid and not room.stage.follows_phase:
                raise InputError("Go to the phase first, with the arrow keys or the slider.")
            room.pause()
            editing.set_ends(study, room.stage.ventricle, **{end: study.phase})

        return _with_study(room, run)

    def conclude(study: OpenStudy) -> None:
        text, save = study.entry.stored.notes.conclusion, partial(room.list.set_notes, study.id)
        ask_for_text(room, "Conclusion", "In your own words, for the report.", text, lambda new: save(conclusion=new))

    reference = partial(
        with_file, room, "Reference labels", "Labels (*.nii *.nii.gz *.mhd *.mha *.nrrd)", state.selection.use_reference
    )
    return {
        "set_ed": command("set_ed", set_end("ed"), has_cycle),
        "set_es": command("set_es", set_end("es"), has_cycle),
        "auto_ends": Command(
            "Edit",
            "Find ED and ES again",
            "",
            "Drop your choice of phases",
            _with_study(room, editing.find_ends_again),
            lambda: has_cycle() and state.study and state.study.entry.stored.ends,
        ),
        "conclusion": command("conclusion", _with_study(room, conclude), editable),
        "approve": command("approve", _with_study(room, room.offer), editable),
        "withdraw": command(
            "withdraw",
            _with_study(room, lambda study: room.list.ask_to_withdraw(study.entry)),
            lambda: state.study and state.study.entry.approval,
        ),
        "reference": Command(
            "File",
            "Load reference labels…",
            "",
            "Score each fit against a label volume",
            reference,
            lambda: state.study,
        ),
    }


def _modelling(room: "MrWorkspace") -> dict[str, Command]:
    state, training = room.state, room.state.training

    def idle() -> bool:
        return not room.session.busy or state.fitting.is_previewing

    def ready() -> bool:
        return bool(idle() and state.study and state.fitting.model)

    def fit(*, whole: bool, settings: FitSettings | None = None) -> Callable[[], object]:
        return _with_study(room, partial(room.fit, whole=whole, settings=settings))

    def place(study: OpenStudy) -> None:
        room.show_phase()
        state.placing.toggle(study)

    return {
        "fit": Command(
            "Model",
            "Fit again",
            "Ctrl+Shift+F",
            "With the usual settings",
            fit(whole=True, settings=FitSettings()),
            ready,
        ),
        "fit_all": Command(
            "Model", "Fit with the research settings", "", "Every phase, as the study's result", fit(whole=True), ready
        ),
        "fit_phase": Command(
            "Model", "Try them on this phase", "Ctrl+Shift+P", "As a trial, beside the result", fit(whole=False), ready
        ),
        "stop": Command("", "Cancel", "", "Stop fitting or training", state.fitting.cancel),
        "place": Command(
            "Model", "Place by hand", "", "Move and turn the model yourself", _with_study(room, place), ready
        ),
        "mirror": Command(
            "Model",
            "Mirror the model",
            "",
            "For images that are mirrored against the model",
            _with_study(room, state.placing.mirror),
            ready,
        ),
        "train": command("train", training.train, idle),
        "self_train": Command(
            "Model",
            "Learn from untraced studies",
            "",
            "While you are not waiting, the model learns from its own best fits",
            lambda: training.set_self_training(not training.self_trains),
            checked=lambda: training.self_trains,
        ),
        "build": Command(
            "Model",
            "Build a model…",
            "",
            "From labelled volumes",
            partial(ask_to_build, room, training),
            idle,
            browses=True,
        ),
        "models": Command("Model", "Models of this project…", "", "Go back to any of them", room.show_models),
        **model_file_commands(room, room.session, state.models, training.import_model),
    }


def _research(room: "MrWorkspace") -> dict[str, Command]:
    sets = room.state.contour_sets

    def freeze(study: OpenStudy) -> None:
        parent = QApplication.activeWindow() or room
        ask(parent, "Freeze this fit", "A name for the set of contours", "Freeze", partial(sets.freeze, study))

    def blind() -> None:
        question = "The reader's name. Their contours go into a set of that name, and they see no others."
        ask(room, "Trace blind", question, "Start", sets.set_blind, room.session.reader)

    return {
        "inspector": Command("Research", "Inspector", "Ctrl+I", "The criterion, and comparisons", room.show_inspector),
        "freeze": Command(
            "Research",
            "Freeze this fit…",
            "",
            "Keep the contours on screen as a named set",
            _with_study(room, freeze),
            lambda: room.state.study and room.state.study.main,
        ),
        "blind": Command(
            "Research",
            "Trace blind…",
            "",
            "Trace into a set of your own, with no other contour shown",
            blind,
            lambda: room.state.study,
        ),
    }
