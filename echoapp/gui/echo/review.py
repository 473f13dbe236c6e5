"""The third step: the study's result, and what a reader may change about how it was reached."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from echoapp.echo.measuring.figures import BeatFigures
from echoapp.gui.actions import Commands
from echoapp.gui.inputs import CheckList, combo_box, offer
from echoapp.gui.result_panel import ResultPanel
from echoapp.gui.trend import Trend, TrendPoint
from echoapp.gui.widgets import Fold, action_button, button, column, counted, holding, label, row, say
from echoapp.services.echo.studies import EchoStudy, view_of
from echoapp.workspace.echo.workspace import EchoWorkspace


class Review(QWidget):
    def __init__(self, state: EchoWorkspace, commands: Commands) -> None:
        super().__init__()
        self._state, self._selection = state, state.selection
        self.results, self.conclusion = ResultPanel(), label()
        self.calibrate = action_button(commands["calibrate"], "Calibrate on the depth ticks", "link")
        self.not_measurable = action_button(commands["not_measurable"], style="link")
        self.conclude = action_button(commands["conclusion"], "Conclusion…", "link")
        self.pending = label(style="small")
        self.trend = Trend()
        self.trend.chosen.connect(lambda loop: self._selection.show_beside(state.worklist.study_of(loop)))
        self.close_beside = button(
            "Close the comparison", "Or press Esc", partial(self._selection.show_beside, None), "link"
        )
        self._earlier = holding(column(label("Earlier studies", "muted"), self.trend, self.close_beside))
        self.beat_list = CheckList("Include this beat in the mean", self._include)
        phases = (("set_ed", "ED here"), ("set_es", "ES here"), ("find_beats", "Auto"))
        buttons = row(*(action_button(commands[name], text) for name, text in phases))
        self.beats = Fold("Beats", "Exclude beats, or set ED and ES yourself", column(self.beat_list, buttons))
        self.partner = combo_box("The other apical view, for biplane volumes", self._pair)
        self.pairing = Fold("Second view", "Choose the loop that this one is paired with", column(self.partner))
        for fold in (self.beats, self.pairing):
            fold.toggle.clicked.connect(state.session.changed)
        parts = (
            self.results,
            self.pending,
            self.calibrate,
            self.not_measurable,
            self.conclude,
            self.conclusion,
            self._earlier,
        )
        self.setLayout(column(*parts, self.beats, self.pairing))

    def refresh(self) -> None:
        study, opened = self._selection.study, self._selection.current
        for part in (self.conclude, self.beats, self.pairing):
            part.setVisible(study is not None and not study.approval)
        result = self._state.result_of(study) if study else None
        placeholder = "" if not study else self._state.worklist.set_aside.get(study.views[0].id, "Measuring…")
        self.results.show_result(result, study.examination if study else None, placeholder)
        no_ef = bool(study and not study.approval and (result or study.views[0].id in self._state.worklist.set_aside))
        self.not_measurable.setVisible(no_ef and not (result and result.ef_percent))
        self.not_measurable.setText(
            "Reopen for measuring" if study and study.notes.not_measurable else "Close as not measurable"
        )
        self.calibrate.setVisible(bool(opened and study and not study.approval and not opened.entry.spacing_mm))
        waiting = [one for one in study.unmeasured if one not in study.views] if study and not study.approval else []
        waiting = [one for one in waiting if one.id not in self._state.worklist.set_aside]
        say(self.pending, f"Still looking for better views in {counted(len(waiting), 'loop')}." if waiting else "")
        say(self.conclusion, study.notes.conclusion if study else "")
        self._show_trend(study)
        beats = opened.measurement.figures.beats if opened and opened.measurement else ()
        if self.beats.is_open:
            self.beat_list.show_items([(_beat_text(beat), beat.included) for beat in beats])
        if study and self.pairing.is_open:
            self._offer_partners(study)

    def _show_trend(self, study: EchoStudy | None) -> None:
        points = [
            TrendPoint(one.id, one.examination.date or "undated", result.ef_percent, bool(one.approval), one is study)
            for one in ([*self._state.worklist.earlier_studies(study), study] if study else [])
            if (result := self._state.result_of(one))
            and result.ef_percent is not None
            and study
            and one.examination.stage == study.examination.stage
        ]
        self.trend.show_points(points)
        self.close_beside.setVisible(self._selection.beside is not None)
        self._earlier.setVisible(any(not point.is_open for point in points) or self._selection.beside is not None)

    def _partners(self, study: EchoStudy) -> list[int]:
        return [view.id for view in study.views[:2] if view.id != self._selection.selected]

    def _offer_partners(self, study: EchoStudy) -> None:
        others = self._state.worklist.second_views(self._selection.selected or study.id)
        choices = [(f"{view_of(one) or 'Unsure'}: {one.name}", one.id) for one in others]
        offer(self.partner, [("This loop alone", None), *choices])
        partners = self._partners(study)
        self.partner.setCurrentIndex(max(self.partner.findData(partners[0]), 0) if partners else 0)

    def _pair(self, other: int | None) -> None:
        session, editing = self._state.session, self._state.editing
        if (study := self._selection.study) and (loop := self._selection.selected):
            if other is not None:
                session.attempt(partial(editing.pair, loop, other))
            else:
                for partner in self._partners(study):
                    session.attempt(partial(editing.leave_out, partner))
        session.changed()

    def _include(self, included: list[bool]) -> None:
        if (opened := self._selection.current) and opened.measurement:
            beats = [
                replace(beat, included=flag) for beat, flag in zip(opened.measurement.beats, included, strict=False)
            ]
            self._state.session.attempt(partial(self._state.editing.set_beats, opened.id, beats))


def _beat_text(beat: BeatFigures) -> str:
    ef = "no EF" if beat.ef_percent is None else f"EF {beat.ef_percent:.0f} %"
    return f"Frames {beat.ed_frame + 1} to {beat.es_frame + 1}: {ef}{', irregular' if beat.irregular else ''}"
