"""The MR worklist: a row for each study, and what its context menu does."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from echoapp.gui.dialogs import ask_to_withdraw
from echoapp.gui.open_study import NamedStudy
from echoapp.gui.study_menu import ask_to_erase, notes_items
from echoapp.gui.widgets import MenuItems
from echoapp.gui.worklist import Finding, Row, Worklist
from echoapp.services.mr.studies import MrStudy
from echoapp.services.states import State
from echoapp.workspace.mr.state import MrState


def named(study: MrStudy) -> NamedStudy:
    return NamedStudy(("mr", study.id), study.name)


class StudyList(Worklist):
    def __init__(self, state: MrState, select: Callable[[int], object]) -> None:
        super().__init__(select, self._menu)
        self._state = state
        self._made: dict[tuple[MrStudy, bool], Row] = {}

    def refresh(self) -> None:
        """Studies that have not changed keep their rows."""
        state = self._state
        keys = [(study, study.id in state.upkeep.set_aside) for study in state.worklist.studies.values()]
        self._made = {key: self._made.get(key) or _row(*key) for key in keys}
        self.show_rows(list(self._made.values()), state.selection.selected)

    def set_notes(self, study: int, **fields: object) -> None:
        notes = replace(self._state.worklist.studies[study].stored.notes, **fields)  # type: ignore[arg-type]
        self._state.worklist.set_notes(study, notes)

    def ask_to_withdraw(self, study: MrStudy) -> None:
        if study.approval:
            ask_to_withdraw(self, study.name, study.approval.result, partial(self._state.approving.withdraw, study.id))

    def _menu(self, key: int, is_nested: bool) -> MenuItems:
        worklist, session = self._state.worklist, self._state.session
        study, set_notes = worklist.studies[key], partial(self.set_notes, key)
        locked = study.stored.locked
        return [
            *notes_items(self, study.name, study.stored.notes, set_notes, approved=bool(study.approval)),
            ("Withdraw approval…", partial(self.ask_to_withdraw, study) if study.approval else None),
            None,
            (
                "Let the model learn from this patient" if locked else "Keep this patient out of training",
                partial(worklist.set_locked, key, not locked),
            ),
            None,
            ("Remove from the list", partial(worklist.remove, key)),
            ("Erase this patient…", None if session.private else partial(ask_to_erase, self, session, named(study))),
        ]


def _row(study: MrStudy, is_set_aside: bool) -> Row:
    examination = study.examination
    return Row(
        key=study.id,
        name=study.name,
        detail=" · ".join(filter(None, (examination.date, examination.stage))),
        state="Cannot be read"
        if is_set_aside
        else "No heart found"
        if study.failure and not study.result
        else study.state.capitalize(),
        find=partial(_finding, study, is_set_aside),
        thumbnail=study.stored.thumbnail,
        patient_id=examination.patient_id,
        date=examination.date,
        comment=study.stored.notes.comment,
        approved=study.state is State.APPROVED,
        not_measurable=study.state is State.NOT_MEASURABLE,
    )


def _finding(study: MrStudy, is_set_aside: bool) -> Finding:
    result = study.result
    ef = result and result.ef_percent
    return Finding(
        figure=f"EF {ef:.0f} %" if ef else "",
        confidence=result.confidence if result else None,
        warned=is_set_aside or bool(study.failure) or bool(result and result.warnings),
    )
