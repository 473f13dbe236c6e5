"""The echo worklist's rows: a row for each study, and under the open one its loops."""

from echoapp.gui.study_list import Row, StudyList, study_row
from echoapp.gui.widgets import counted
from echoapp.project.echo_session import EchoSession
from echoapp.project.echo_store import LoopEntry
from echoapp.project.echo_studies import EchoStudy

_SHORT = {
    "four-chamber": "4CH",
    "two-chamber": "2CH",
    "single plane": "Chosen",
    "first view": "View 1",
    "second view": "View 2",
}


class Worklist(StudyList):
    def __init__(self, echo: EchoSession) -> None:
        super().__init__(lambda loop: echo.session.attempt(lambda: echo.select(loop)), echo.session.changed)
        self._echo = echo
        self._inputs: tuple = ()

    def refresh(self, *, blind: bool) -> None:
        echo = self._echo
        if (inputs := (echo.studies, echo.selected, self.order.currentData(), blind)) == self._inputs:
            return
        self._inputs, rows = inputs, []
        for study in self.sorted(echo.studies, lambda one: (one.state, one.result)):
            lead = study.views[0]
            rows.append(study_row(lead.id, study.name, study.state, None if blind else study.result, lead.thumbnail))
            if study is echo.study and len(study.loops) > 1:
                others = [entry for entry in study.loops if entry not in study.views]
                rows += [_loop_row(study, entry, blind) for entry in (*study.views, *others)]
        self.show_rows(rows, echo.selected)


def _loop_row(study: EchoStudy, entry: LoopEntry, blind: bool) -> Row:
    role = dict(zip((view.id for view in study.views), study.view_names, strict=True)).get(entry.id, "")
    summary = None if blind else study.summary_of(entry)
    ef = f"EF {summary.ef_percent:.0f} %" if summary and summary.ef_percent else counted(entry.frames, "frame")
    return Row(entry.id, entry.name, " · ".join(filter(None, (_SHORT.get(role), ef))), entry.thumbnail, nested=True)
