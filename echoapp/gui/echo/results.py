"""The open loop's figures: EF and volumes, each beat, and the second view."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from echoapp.echo.measurements import BeatFigures, BiplaneFigures, Figures
from echoapp.gui.actions import Commands
from echoapp.gui.inputs import CheckList, combo_box
from echoapp.gui.widgets import Fold, action_button, column, counted, label, row, say
from echoapp.project.echo_session import EchoSession


def _volumes(figures: Figures | BiplaneFigures) -> str:
    return "" if figures.edv_ml is None else f"EDV {figures.edv_ml:.0f} ml     ESV {figures.esv_ml:.0f} ml"


def _beat_text(beat: BeatFigures) -> str:
    ef = "no EF" if beat.ef_percent is None else f"EF {beat.ef_percent:.0f} %"
    return f"{beat.ed_frame + 1} to {beat.es_frame + 1}: {ef}{', irregular' * beat.irregular}"


class Results(QWidget):
    def __init__(self, echo: EchoSession, commands: Commands) -> None:
        super().__init__()
        self._echo = echo
        self.ef, self.volumes, self.details = label(style="figure"), label(), label(style="muted")
        self.reason, self.biplane, self._biplane_note = label(style="warning"), label(), label(style="warning")
        self.beat_list = CheckList("Include this beat in the mean", self._include)
        self.partner = combo_box("Pair this loop with the other apical view of the same examination", self._pair)
        self._choices: list[tuple[str, int | None]] = []
        phases = row(
            *(
                action_button(commands[name], text)
                for name, text in (("ed", "ED here"), ("es", "ES here"), ("find_beats", "Auto"))
            )
        )
        self.beats = Fold("Beats", "Exclude beats, or set ED and ES yourself", column(self.beat_list, phases))
        self.pairing = Fold("Biplane", "Volumes from a two- and a four-chamber loop", column(self.partner))
        self.setLayout(
            column(
                self.ef,
                self.volumes,
                self.details,
                self.reason,
                self.beats,
                self.pairing,
                self.biplane,
                self._biplane_note,
            )
        )

    def refresh(self) -> None:
        review = self._echo.review
        figures = review.measurement.figures if review and review.measurement else Figures()
        self.ef.setText("EF –" if figures.ef_percent is None else f"EF {figures.ef_percent:.0f} %")
        say(self.volumes, _volumes(figures))
        details = []
        if figures.ef_interval:
            used = sum(beat.included and beat.ef_percent is not None for beat in figures.beats)
            details.append("Likely {:.0f} to {:.0f} %".format(*figures.ef_interval))
            details.append(f"Single plane, {counted(used, 'beat')}")
            details.append(
                f"Longitudinal strain, this view: {figures.longitudinal_strain_percent:.0f} %".replace("-", "−")
            )
        say(self.details, "\n".join(details))
        odd = any(beat.irregular and beat.included for beat in figures.beats)
        say(self.reason, " ".join(filter(None, [figures.reason, "The rhythm is irregular: see Beats." * odd])))
        self.beat_list.show_items([(_beat_text(beat), beat.included) for beat in figures.beats])
        self._show_biplane()

    def _include(self, included: list[bool]) -> None:
        if review := self._echo.review:
            beats = [replace(beat, included=flag) for beat, flag in zip(review.beats(), included, strict=False)]
            self._echo.session.attempt(lambda: self._echo.set_beats(beats))

    def _pair(self, other: int | None) -> None:
        self._echo.session.attempt(lambda: self._echo.pair_with(other))
        self._echo.session.changed()

    def _show_biplane(self) -> None:
        echo = self._echo
        others = [(entry.name, entry.id) for entry in echo.loops.values() if entry.id != echo.selected]
        with QSignalBlocker(self.partner):
            if (choices := [("No second view", None), *others]) != self._choices:
                self._choices = choices
                self.partner.clear()
                for text, key in choices:
                    self.partner.addItem(text, key)
            entry = echo.loops.get(echo.selected or -1)
            self.partner.setCurrentIndex(max(self.partner.findData(entry.partner), 0) if entry else 0)
        both = echo.biplane() or BiplaneFigures()
        say(self.biplane, None if both.ef_percent is None else f"Biplane EF {both.ef_percent:.0f} %\n{_volumes(both)}")
        foreshortened = "The long axes differ by over 10%: one view may be foreshortened."
        say(self._biplane_note, foreshortened if both.foreshortened else both.reason)
