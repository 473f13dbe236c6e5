"""The open MR study's named contour sets, and tracing blind into one."""

from collections.abc import Iterable

import numpy as np

from echoapp.errors import InputError
from echoapp.geometry.surface import segments_of
from echoapp.mr.structures import TITLES
from echoapp.services.contour_sets import Place, check_is_reader, checked_name, reader_details
from echoapp.services.mr.contour_sets import main_stack, set_of
from echoapp.storage.contour_sets import removal
from echoapp.storage.mr_contour_sets import MrContourSet, contour_set_change, contour_sets_of
from echoapp.workspace.blind import BlindTracing
from echoapp.workspace.mr.open_study import OpenStudy
from echoapp.workspace.mr.selection import Selection
from echoapp.workspace.mr.worklist import Worklist
from echoapp.workspace.session import Session


class ContourSets(BlindTracing):
    def __init__(self, session: Session, worklist: Worklist, selection: Selection) -> None:
        super().__init__(session, "mr")
        self._worklist, self._selection = worklist, selection
        self._read: dict[int, dict[str, MrContourSet]] = {}
        self._wanted: Place | None = None
        session.pollers.append(self._show_wanted_phase)

    def read_again(self) -> None:
        super().read_again()
        self._read = {}

    def stored(self, study: int) -> dict[str, MrContourSet]:
        if study not in self._read:
            self._read = {study: contour_sets_of(self._session.database, study)}
        return self._read[study]

    def go_to(self, place: Place) -> None:
        if place.subject in self._worklist.studies:
            self._selection.select(place.subject)
            self._wanted = place
            self._show_wanted_phase()
            self._session.changed()

    def freeze(self, study: OpenStudy, name: str) -> None:
        """Keep the fit on screen, with any corrections, its model and its settings."""
        if (run := study.run_at(study.phase)) is None:
            raise InputError("There is no finished fit here to freeze.")
        if (name := checked_name(name)) in self.stored(study.id):
            raise InputError(f"This study already has a set called {name}.")
        reading, header = study.readings[run], study.entry.stored.header
        self._session.in_thread(
            lambda: set_of(reading, header, reading.run.fits),
            lambda new: self._worklist.edit("Add contour set", study.id, contour_set_change(study.id, name, new)),
        )

    def remove(self, study: int, name: str) -> None:
        if name in self.stored(study):
            self._worklist.edit("Remove contour set", study, removal("mr", study, name))

    def own(self, study: int) -> MrContourSet:
        """The blind reader's."""
        return self.stored(study).get(self.blind or "") or MrContourSet({}, reader_details())

    def traced_stack(self, study: OpenStudy) -> int:
        return main_stack(study.entry.stored.header, study.entry.stored.chosen)

    def planes(self, study: OpenStudy) -> tuple[str, ...]:
        """The keys of those that a blind reader traces."""
        return study.entry.stored.header.series[self.traced_stack(study)].planes

    def trace_blind(self, study: OpenStudy, plane: int, structure: str, rings_px: Iterable[np.ndarray]) -> None:
        """In the phase on screen. No ring clears the outline. A finished phase is so no longer if that leaves a gap."""
        own, place, segments = self.own(study.id), (self.planes(study)[plane], structure), segments_of(rings_px)
        outlines = {key: line for key, line in own.phases.get(study.phase, {}).items() if key != place}
        new = MrContourSet(
            own.phases | {study.phase: outlines | ({place: segments} if len(segments) else {})}, own.details
        )
        unfinished = {study.phase} if self._lacking(study, new) else set()
        self._set("Trace" if len(segments) else "Delete outline", study, new, own.finished - unfinished)

    def finish(self, study: OpenStudy) -> None:
        """Say that the phase on screen is complete, and go on. Only then is it compared."""
        if lacking := self._lacking(study, own := self.own(study.id)):
            raise InputError(lacking)
        self._set("Finish this phase", study, own, own.finished | {study.phase})
        self.go_on(Place(study.id, study.phase))

    def _lacking(self, study: OpenStudy, own: MrContourSet) -> str | None:
        if not (outlines := own.phases.get(study.phase)):
            return "Nothing is traced in this phase yet."
        for name, title in TITLES.items():
            traced = [index for index, key in enumerate(self.planes(study)) if (key, name) in outlines]
            if traced and (gaps := set(range(traced[0], traced[-1])) - set(traced)):
                return f"{title} is missing in slice {min(gaps) + 1}, between slices that have it."
        return None

    def _set(self, label: str, study: OpenStudy, own: MrContourSet, finished: set[int]) -> None:
        assert self.blind
        check_is_reader(self.blind, own.details)
        new = MrContourSet(own.phases, own.details | {"finished": sorted(finished)})
        self._worklist.edit(label, study.id, contour_set_change(study.id, self.blind, new))

    def _show_wanted_phase(self) -> None:
        if self._wanted and self._wanted.subject != self._selection.selected:
            self._wanted = None
        elif self._wanted and self._selection.study:
            (_, phase), self._wanted = self._wanted, None
            self._selection.set_phase(phase)
