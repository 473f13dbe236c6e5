"""The echo worklist: a row for each study, beneath the open one its loops, and what their context menus do."""

from collections.abc import Callable
from functools import partial

from echoapp.clinical.views import View
from echoapp.gui.dialogs import ask_to_withdraw
from echoapp.gui.echo.viewer import view_choice
from echoapp.gui.open_study import NamedStudy
from echoapp.gui.study_menu import ask_to_erase, notes_items
from echoapp.gui.widgets import MenuItems, counted
from echoapp.gui.worklist import Finding, Row, Worklist
from echoapp.services.echo.studies import EchoStudy, view_of
from echoapp.services.states import State
from echoapp.storage.echo_loops import LoopEntry
from echoapp.workspace.echo.workspace import EchoWorkspace


def named(study: EchoStudy) -> NamedStudy:
    return NamedStudy(("echo", study.views[0].id), study.name)


class StudyList(Worklist):
    """Each row's key is a loop: for a study, its first view."""

    def __init__(self, state: EchoWorkspace, select: Callable[[int], object]) -> None:
        super().__init__(select, self._menu)
        self._state = state
        self._made: dict[tuple[EchoStudy, bool, bool], Row] = {}

    def refresh(self) -> None:
        """Studies that have not changed keep their rows."""
        state, blind = self._state, bool(self._state.contour_sets.blind)
        keys = [(study, study is state.selection.study, blind) for study in state.worklist.studies]
        self._made = {key: self._made.get(key) or _study_row(*key) for key in keys}
        self.show_rows(list(self._made.values()), state.selection.selected)

    def ask_to_withdraw(self, study: EchoStudy) -> None:
        if study.approval:
            ask_to_withdraw(self, study.name, study.approval.result, partial(self._state.approving.withdraw, study))

    def _menu(self, loop: int, is_nested: bool) -> MenuItems:
        study = self._state.worklist.study_of(loop)
        if not study or self._state.contour_sets.blind:
            return []
        if is_nested:
            return self._loop_items(study, self._state.worklist.loops[loop])
        session, editing = self._state.session, self._state.editing
        locked, open_study = loop in self._state.worklist.locked_out, self._state.selection.study
        comparable = open_study is not None and study in self._state.worklist.earlier_studies(open_study)
        set_notes = partial(editing.set_notes, loop)
        return [
            *([("Open beside this study", partial(self._state.selection.show_beside, study))] if comparable else []),
            *notes_items(self, study.name, study.notes, set_notes, approved=bool(study.approval)),
            ("Withdraw approval…", partial(self.ask_to_withdraw, study) if study.approval else None),
            None,
            (
                "Let the model learn from this patient" if locked else "Keep this patient out of training",
                partial(editing.set_locked, loop, not locked),
            ),
            None,
            ("Remove from the list", partial(editing.remove, [one.id for one in study.loops])),
            ("Erase this patient…", None if session.private else partial(ask_to_erase, self, session, named(study))),
        ]

    def _loop_items(self, study: EchoStudy, entry: LoopEntry) -> MenuItems:
        editing, is_view = self._state.editing, entry in study.views
        items = [
            ("Leave out of the result", partial(editing.leave_out, entry.id))
            if is_view
            else ("Use for the result", partial(editing.use_as_view, entry.id)),
            None,
            *((f"This is: {view_choice(view)}", partial(editing.set_view, entry.id, view)) for view in View),
            None,
            ("Remove this loop", partial(editing.remove, [entry.id])),
        ]
        return [item and (item[0], None) for item in items] if study.approval else items


def _study_row(study: EchoStudy, is_open: bool, blind: bool) -> Row:
    examination, lead, state = study.examination, study.views[0], study.state
    views = "" if blind else " ".join(_view_label(view) for view in study.views if view_of(view))
    others = [entry for entry in study.loops if entry not in study.views]
    loops = (*study.views, *others) if is_open and len(study.loops) > 1 else ()
    return Row(
        key=lead.id,
        name=examination.patient_name or examination.patient_id or study.name,
        detail=" · ".join(filter(None, (examination.date, examination.stage, views))),
        state=state.capitalize(),
        find=Finding if blind else partial(_study_finding, study),
        thumbnail=lead.thumbnail,
        patient_id=examination.patient_id,
        date=examination.date,
        comment="" if blind else study.notes.comment,
        approved=state is State.APPROVED,
        not_measurable=state is State.NOT_MEASURABLE,
        children=tuple(_loop_row(study, entry, blind) for entry in loops),
    )


def _study_finding(study: EchoStudy) -> Finding:
    if not (result := study.result):
        return Finding()
    if ef := result.ef_percent:
        return Finding(figure=f"EF {ef:.0f} %", confidence=result.confidence, warned=bool(result.warnings))
    return Finding(figure="" if study.notes.not_measurable else "no EF", warned=bool(result.warnings))


def _loop_row(study: EchoStudy, entry: LoopEntry, blind: bool) -> Row:
    summary = None if blind else study.summary_of(entry)
    ef = summary and summary.figures.ef_percent
    return Row(
        key=entry.id,
        name=entry.name if blind else _view_label(entry),
        detail="" if blind else entry.name,
        state=counted(entry.header.frames, "frame"),
        find=partial(Finding, figure=f"EF {ef:.0f} %" if ef else ""),
        badge="✓" if entry in study.views and not blind else "",
        thumbnail=entry.thumbnail,
    )


def _view_label(entry: LoopEntry) -> str:
    view = view_of(entry)
    return "Other view" if view is View.OTHER else str(view or ("View unsure" if entry.last_summary else "Loop"))
