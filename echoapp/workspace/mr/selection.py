"""Which MR study and phase are on screen. Only the user changes that; no edit and no job does."""

from functools import partial
from pathlib import Path

from echoapp.formats.mr import read_labels
from echoapp.geometry.stack import Stack
from echoapp.services.mr import fitting, importing
from echoapp.services.mr.images import Known, LoadedStudy
from echoapp.services.mr.reading import Reading
from echoapp.storage.mr_studies import MrStudyStore
from echoapp.workspace.mr.open_study import OpenStudy
from echoapp.workspace.mr.worklist import Worklist
from echoapp.workspace.session import Session


class Selection:
    def __init__(self, session: Session, worklist: Worklist) -> None:
        self._session, self._worklist = session, worklist
        self.selected: int | None = None
        self.study: OpenStudy | None = None
        """The selected one, once its images are read."""
        self.problem = ""
        """Why they could not be."""
        self._measuring: Reading | None = None
        self._reference: Stack | None = None
        self._scored: set[Reading] = set()
        worklist.listeners.append(self._follow)

    def restore(self) -> None:
        """Go back to the study that was open last."""
        studies, last = self._worklist.studies, self._session.database.setting("mr.view")
        if studies and self.selected is None:
            self.select(last if last in studies else min(studies))

    def select(self, study: int, loaded: LoadedStudy | None = None) -> None:
        if study == self.selected and not loaded and not self.problem:
            return
        self.selected, self.study, self.problem, self._reference = study, None, "", None
        self._session.attempt(partial(self._session.database.set_setting, "mr.view", study))
        if loaded:
            self._show(study, loaded)
        else:
            known = Known.of(self._session.database, self._worklist.studies[study].stored)
            read = partial(LoadedStudy.for_audience if self._session.anonymous else LoadedStudy.of, known)
            self._session.try_in_thread(read, partial(self._show, study), partial(self._fail, study), urgent=True)

    def read_again(self) -> None:
        """Once its files have changed."""
        study, self.selected = self.selected, None
        if study is not None:
            self.select(study)

    def set_phase(self, phase: int) -> None:
        if study := self.study:
            study.phase = phase % study.phases
            self._session.changed()

    def show_run(self, run: int | None) -> None:
        """`None` goes back to the one that the result comes from."""
        if study := self.study:
            study.trial, study.loose = None if run == study.entry.main_run else run, None
            if run is not None and study.phase not in study.readings[run].run.fits:
                study.phase = study.readings[run].run.lead.phase
            self._session.changed()

    def compare_with(self, run: int | None) -> None:
        if study := self.study:
            study.compared = run
            self._session.changed()

    def use_reference(self, path: Path) -> None:
        """Score this study's fits against a label volume."""
        if study := self.study:
            self._session.in_thread(partial(read_labels, path), partial(self._set_reference, study, path))

    def _show(self, key: int, loaded: LoadedStudy) -> None:
        database = self._session.database
        if key != self.selected or key not in self._worklist.studies or self.study:
            return
        known = Known.of(database, self._worklist.studies[key].stored)
        may_take = known.stored.header.unverified or not self._session.anonymous
        if may_take and importing.take_header(database, known, loaded.files):
            database.found_at(loaded.files.path)
            self._worklist.reload([key])
        study = self.study = OpenStudy(database, self._worklist.studies[key], loaded)
        if study.main:
            study.phase = study.main.run.lead.phase
        if reference := study.entry.stored.reference:
            self.use_reference(reference)
        self._measure()

    def _fail(self, key: int, reason: str) -> None:
        if key == self.selected:
            self.problem = reason

    def _follow(self) -> None:
        studies = self._worklist.studies
        if self.selected is not None and self.selected not in studies:
            gone, self.selected, self.study = self.selected, None, None
            if studies:
                self.select(min(studies, key=lambda other: abs(other - gone)))
        elif study := self.study:
            if studies[study.id].stored.header.series != study.entry.stored.header.series:
                self.read_again()
            else:
                study.take(studies[study.id])
                self._measure()

    def _measure(self) -> None:
        """One reading at a time; whatever changes meanwhile is measured next."""
        if not (study := self.study) or self._measuring:
            return
        if not (reading := study.main):
            study.measured = None
        elif not study.is_measured:
            self._measuring = reading
            done = partial(self._measured, study, reading)
            self._session.try_in_thread(
                lambda: (reading.function, reading.result), done, self._not_measured, urgent=True
            )
        else:
            self._score(study)

    def _not_measured(self, reason: str) -> None:
        self._measuring = None
        self._session.warn(reason)

    def _measured(self, study: OpenStudy, reading: Reading, _: object) -> None:
        self._measuring, study.measured = None, reading
        if study is self.study and study.is_measured and study.entry.result != reading.result:
            fitting.keep_result(self._session.database, study.entry, reading.result)
            self._worklist.reload([study.id])
        self._measure()

    def _set_reference(self, study: OpenStudy, path: Path, reference: Stack) -> None:
        if study is not self.study:
            return
        if not any(stack.matches(reference) for stack in study.images.stacks):
            reference = read_labels(path, study.images.stacks[study.entry.stored.chosen[0]])
        MrStudyStore(self._session.database).update(study.id, reference=path.resolve())
        self._reference, self._scored = reference, set()
        self._worklist.reload([study.id])

    def _score(self, study: OpenStudy) -> None:
        """In the phase that each run started from. A reference with one phase stands for the first."""
        for number, reading in study.readings.items():
            phase = reading.run.lead.phase
            if self._reference and reading not in self._scored and phase < len(self._reference.pixels):
                labelled = self._reference.at_phase(phase, len(self._reference.pixels))
                score = partial(reading.delineation(phase).errors_mm, labelled, reading.run.facts.labels)
                self._session.in_thread(score, partial(study.errors_mm.__setitem__, number))
        self._scored = set(study.readings.values()) if self._reference else set()
