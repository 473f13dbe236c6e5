"""The echo workspace's commands. Those that MR has too get their words and keys from `keys.TABLE`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from echoapp.clinical.structures import ECHO_STRUCTURES, Structure
from echoapp.gui.actions import Command, model_file_commands, with_file
from echoapp.gui.dialogs import ask, ask_for_text, ask_to_sign
from echoapp.gui.echo.stage import Layout
from echoapp.gui.echo.view_commands import view_commands
from echoapp.gui.keys import command
from echoapp.services.contour_sets import Place
from echoapp.workspace.echo.editing import Phase
from echoapp.workspace.echo.open_loop import OpenLoop

if TYPE_CHECKING:
    from echoapp.gui.echo.room import EchoRoom

_MASKS = "Masks and contours (*.nii *.nii.gz *.mhd *.mha *.nrrd *.png *.json)"


def command_table(room: "EchoRoom") -> dict[str, Command]:
    return _EchoCommands(room).table() | view_commands(room)


class _EchoCommands:
    def __init__(self, room: "EchoRoom") -> None:
        self._room, self._state, self._session = room, room.state, room.session
        self._selection, self._editing, self._sets = room.state.selection, room.state.editing, room.state.contour_sets

    def table(self) -> dict[str, Command]:
        return self._drawing() | self._study() | self._model() | self._research()

    def _on_loop(self, act: Callable[[OpenLoop], object]) -> Callable[[], object]:
        return lambda: (opened := self._selection.current) and act(opened)

    def _editable(self) -> bool:
        """An approved study changes only once its approval is withdrawn."""
        study = self._selection.study
        return bool(self._selection.current and study and (self._room.blind or not study.approval))

    def _unblinded(self) -> bool:
        return self._editable() and not self._room.blind

    def _drawing(self) -> dict[str, Command]:
        room, pen, current = self._room, self._room.pen, self._on_loop

        def editable_here(opened: OpenLoop) -> bool:
            return self._editable() and room.viewer.shows_current_frame(opened)

        def is_proposed(opened: OpenLoop) -> bool:
            structure, frame = pen.place(opened)
            return not room.blind and not pen.is_traced(opened) and opened.proposal(frame, structure) is not None

        def cancel() -> None:
            if not room.toolbox.cancel():
                self._selection.show_beside(None)
            self._session.changed()

        accept = current(lambda opened: self._editing.accept(opened.id, pen.place(opened)))
        import_mask = current(
            lambda opened: with_file(room, "Import mask", _MASKS, partial(self._state.importing.import_mask, opened.id))
        )
        return {
            **room.toolbox.commands(self._editable, shown=lambda: self._selection.current),
            "three_clicks": command("three_clicks", pen.ask_landmarks, self._editable),
            "copy_outline": command("copy_outline", current(pen.copy_from_last_frame), current(editable_here)),
            "accept": command("accept", accept, current(lambda one: editable_here(one) and is_proposed(one))),
            "clear": command(
                "clear", current(pen.clear), current(lambda one: editable_here(one) and pen.is_traced(one))
            ),
            "cancel": command("cancel", cancel),
            **{str(structure): self._choosing(structure) for structure in ECHO_STRUCTURES},
            **{f"show_{structure}": self._showing(structure) for structure in ECHO_STRUCTURES[1:]},
            "import_mask": Command(
                "File", "Import mask…", "", "Take this loop's contours from a mask", import_mask, self._unblinded
            ),
        }

    def _structures(self) -> tuple[Structure, ...]:
        return Structure.LV, *self._state.worklist.configuration.settings.structures

    def _set_shown(self, structure: Structure, shown: bool) -> None:
        wanted = tuple(one for one in ECHO_STRUCTURES if (shown if one is structure else one in self._structures()))
        self._state.worklist.change_settings(structures=wanted)

    def _choosing(self, structure: Structure) -> Command:
        toolbox = self._room.toolbox

        def choose() -> None:
            toolbox.cancel()
            if structure not in self._structures():
                self._set_shown(structure, True)
            toolbox.choose_structure(structure)

        return command(structure, choose, self._unblinded, checked=lambda: toolbox.structure == structure)

    def _showing(self, structure: Structure) -> Command:
        def is_shown() -> bool:
            return structure in self._structures()

        name = "epicardium" if structure is Structure.EPICARDIUM else "left atrium"
        tip = "In every study of this project"
        return Command(
            "View", f"Contour the {name}", "", tip, lambda: self._set_shown(structure, not is_shown()), checked=is_shown
        )

    def _study(self) -> dict[str, Command]:
        room, selection, editing, current = self._room, self._selection, self._editing, self._on_loop

        def approve() -> None:
            selection.show_beside(None)
            room.banner.finish_typing()
            room.toolbox.hidden = False
            room.show_layout(Layout.OVERVIEW)
            offer = self._state.approving.offer()
            sign = partial(self._state.approving.approve, offer)
            ask_to_sign(room, offer.study.name, offer.result, offer.study.examination, self._session.reader, sign)

        def conclude() -> None:
            if study := selection.study:
                question = f"Your conclusion on {study.name}. It goes into the report."
                ask_for_text(
                    room,
                    "Conclusion",
                    question,
                    study.notes.conclusion,
                    lambda text: editing.set_notes(study.id, conclusion=text),
                )

        def toggle_measurable() -> None:
            if study := selection.study:
                editing.set_notes(study.id, not_measurable=not study.notes.not_measurable)

        def withdraw() -> None:
            if study := selection.study:
                room.list.ask_to_withdraw(study)

        def calibrate() -> None:
            room.viewer.whole_picture = True
            room.show_loop()
            room.viewer.refresh(reframe=True)
            room.pen.calibrate(room.viewer.main.picture)

        def setting(phase: Phase) -> Command:
            run = current(lambda opened: editing.set_phase(opened.id, phase, opened.frame))
            return command(f"set_{phase}", run, lambda: self._unblinded() and room.viewer.shown is not Layout.OVERVIEW)

        def is_open() -> bool:
            return bool(selection.study and not selection.study.approval and not room.blind)

        return {
            "set_ed": setting(Phase.ED),
            "set_es": setting(Phase.ES),
            "find_beats": Command(
                "Edit",
                "Find beats again",
                "",
                "Drop your changes to the beats",
                current(lambda opened: editing.set_beats(opened.id, None)),
                current(lambda opened: self._unblinded() and opened.entry.beats),
            ),
            "calibrate": Command(
                "Edit", "Calibrate…", "", "Set the scale on the depth ticks", calibrate, self._unblinded
            ),
            "own_scale": Command(
                "Edit",
                "Use the file's scale",
                "",
                "Drop your calibration",
                current(lambda opened: editing.calibrate(opened.id, None)),
                current(lambda opened: self._unblinded() and opened.entry.scale),
            ),
            "conclusion": command("conclusion", conclude, is_open),
            "not_measurable": command(
                "not_measurable",
                toggle_measurable,
                is_open,
                checked=lambda: selection.study and selection.study.notes.not_measurable,
            ),
            "approve": command("approve", approve, lambda: self._state.approving.ready and not room.blind),
            "withdraw": command(
                "withdraw",
                withdraw,
                lambda: selection.study and selection.study.approval and not room.blind,
            ),
        }

    def _model(self) -> dict[str, Command]:
        state, session, learning = self._state, self._session, self._state.self_training

        def can_train() -> bool:
            return not session.busy and any(loop.tracings for loop in state.worklist.loops.values())

        return {
            "train": command("train", state.training.train, can_train),
            "cancel_job": Command(
                "Model",
                "Cancel the running job",
                "",
                "The project stays as it was",
                session.cancel_job,
                lambda: session.busy,
            ),
            "learn": Command(
                "Model",
                "Keep learning in the background",
                "",
                "Learn from every untraced study of the project while the computer is idle",
                lambda: learning.set_enabled(not learning.enabled),
                checked=lambda: learning.enabled,
            ),
            "use_new_model": Command(
                "Model",
                "Use the new model now",
                "",
                "It waits, since you have edited this study",
                learning.use_now,
                lambda: learning.waiting,
            ),
            "models": Command(
                "Model", "Models of this project…", "", "Compare them, and go back to any", self._room.show_models
            ),
            **model_file_commands(self._room, session, state.worklist.models, state.training.import_model),
        }

    def _research(self) -> dict[str, Command]:
        room, sets = self._room, self._sets

        def blind() -> None:
            if sets.blind:
                sets.set_blind(None)
            else:
                question = "The reader's name. Their contours go into a set of that name, and they see no others."
                ask(room, "Trace blind", question, "Start", sets.set_blind, self._session.reader)

        def freeze(opened: OpenLoop) -> None:
            model, settings = self._state.worklist.models.current, self._state.worklist.configuration.settings
            name = f"{model.name.capitalize()}, γ {settings.gamma:g}, seed {settings.seed}"
            parent = QApplication.activeWindow() or room
            ask(
                parent,
                "Freeze this run",
                "A name for the set of contours",
                "Freeze",
                partial(sets.freeze, opened),
                name,
            )

        def reference(opened: OpenLoop) -> None:
            with_file(room, "Reference contours", _MASKS, partial(sets.load_reference, opened))

        def is_open() -> bool:
            return self._selection.current is not None and not sets.blind

        return {
            "inspector": Command(
                "Research", "Inspector", "Ctrl+I", "Hypotheses, confidences and comparisons", room.show_inspector
            ),
            "freeze": Command(
                "Research",
                "Freeze this run…",
                "",
                "Keep the present proposals as a named set",
                self._on_loop(freeze),
                is_open,
            ),
            "reference": Command(
                "Research",
                "Load reference…",
                "",
                "Take a mask as a named set, to compare with",
                self._on_loop(reference),
                is_open,
                browses=True,
            ),
            "next_assigned": command(
                "next_assigned",
                lambda: sets.go_on(Place(self._selection.selected or 0, getattr(self._selection.current, "frame", 0))),
                lambda: sets.progress,
            ),
            "blind": Command(
                "Research",
                "Trace blind, or stop…",
                "",
                "Trace into a set of your own, with no other contour shown",
                blind,
            ),
        }
