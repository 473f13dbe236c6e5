"""Loops grouped into studies, each with the views that its result comes from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec

from echoapp.clinical.identity import Examination
from echoapp.clinical.notes import StudyNotes
from echoapp.clinical.quantities import Measure
from echoapp.clinical.result import Result
from echoapp.clinical.views import View
from echoapp.echo.contouring.proposals import Settings
from echoapp.echo.measuring.figures import LoopSummary
from echoapp.echo.measuring.study import study_figures
from echoapp.services.echo.pairing import Provenance, why_not_paired
from echoapp.services.states import State
from echoapp.storage.approvals import StoredApproval
from echoapp.storage.database import Database
from echoapp.storage.echo_loops import LoopEntry, LoopStore, notes_of, signed_case
from echoapp.storage.echo_results import approved_summary
from echoapp.storage.inputs import Inputs, is_current
from echoapp.storage.models import ModelEntry, ModelStore

_KINDS = (View.A4C, View.A2C, View.A3C)
_METHODS = {
    Measure.EF: "Volumes are of 20 disks on the endocardium from hinge to hinge, with papillary muscles in the cavity, "
    "averaged over the included beats.",
    Measure.MASS: "Mass is the epicardium's disks less the cavity's at ED, at 1.05 g/ml.",
    Measure.WALL_THICKNESS: "Wall thickness is the mean over the basal and mid segments at ED.",
    Measure.MAX_VOLUME: "The atrium's volume is of 20 disks at ES.",
    Measure.RESERVOIR_STRAIN: "Its reservoir strain is how much its wall lengthens from ED to ES.",
    Measure.LONGITUDINAL_STRAIN: "Longitudinal strain is the endocardium's systolic peak, against its length at ED.",
    Measure.ANNULAR_EXCURSION: "Annular excursion is each hinge's, towards the apex from ED to ES.",
}


@dataclass(frozen=True)
class Configuration:
    """The model and the settings that contours are proposed with."""

    model: ModelEntry
    settings: Settings

    @classmethod
    def stored(cls, database: Database) -> Self:
        settings = msgspec.convert(database.setting("echo.settings", {}), Settings)
        return cls(ModelStore(database, "echo").current(), settings)

    @cached_property
    def digest(self) -> str | None:
        return Inputs.of("", model=self.model.digest, settings=self.settings).method

    def inputs(self, case: str) -> Inputs:
        return Inputs(case, self.digest)


def result_of(summaries: Sequence[LoopSummary], model: ModelEntry) -> Result:
    """Of one view or of several."""
    quantities, warnings, confidence = study_figures(summaries)
    given = {one.measure for one in quantities if one.value is not None}
    sentences = [sentence for measure, sentence in _METHODS.items() if measure in given]
    method = " ".join([*sentences, f"Contours that no person set are by {model.description}."])
    return Result(
        modality="echo",
        quantities=quantities,
        warnings=warnings,
        confidence=confidence,
        method=method,
        model=model.digest,
    )


def view_of(loop: LoopEntry) -> View | None:
    """As it is named, or else as it looks. `None` where that is unsure."""
    return loop.named_view or (loop.last_summary.view if loop.last_summary else None)


@dataclass(frozen=True, eq=False)
class EchoStudy:
    """The loops of one patient, examination and stress stage."""

    loops: tuple[LoopEntry, ...]
    configuration: Configuration

    @property
    def id(self) -> int:
        return self.loops[0].id

    @property
    def name(self) -> str:
        return self.examination.title or self.views[0].name

    @cached_property
    def provenance(self) -> Provenance:
        each = [Provenance.of_entry(loop) for loop in self.loops]
        return next((one for one in each if one.has_header), each[0])

    @cached_property
    def notes(self) -> StudyNotes:
        return notes_of(self.loops)

    @cached_property
    def examination(self) -> Examination:
        """With what a person typed."""
        return self.notes.applied_to(self.provenance.examination)

    @cached_property
    def approvals(self) -> list[StoredApproval]:
        """All that any of its loops has had, oldest first."""
        each = {approval.id: approval for loop in self.loops for approval in loop.approvals}
        return [each[key] for key in sorted(each)]

    @cached_property
    def approval(self) -> StoredApproval | None:
        """The one that is in force."""
        return next((one for one in reversed(self.approvals) if self.is_in_force(one)), None)

    def is_in_force(self, approval: StoredApproval) -> bool:
        present = self.configuration.inputs(signed_case(approval.subjects, self.loops))
        return not approval.withdrawn and is_current(approval.inputs, present)

    def is_frozen(self, loop: int) -> bool:
        """Whether a loop is part of the approved result, in which case no model touches its contours."""
        return self.approval is not None and loop in self.approval.subjects

    def summary_of(self, loop: LoopEntry) -> LoopSummary | None:
        """Unless it is out of date."""
        if self.approval and self.is_frozen(loop.id):
            return approved_summary(self.approval, loop.id)
        return loop.last_summary if is_current(loop.measured_from, self.configuration.inputs(loop.case)) else None

    @cached_property
    def unmeasured(self) -> tuple[LoopEntry, ...]:
        return tuple(loop for loop in self.loops if not self.summary_of(loop))

    @cached_property
    def views(self) -> tuple[LoopEntry, ...]:
        """Four-, two- and three-chamber, as far as it has them: as approved, as a person chose, or else the best."""
        if len(self.loops) == 1:
            return self.loops
        if self.approval:
            by_id = {loop.id: loop for loop in self.loops}
            return tuple(by_id[key] for key in self.approval.subjects)
        views = [loop for loop in self.loops if loop.chosen]
        free = [loop for loop in self.loops if loop.chosen is None]
        for kind in _KINDS:
            kinds = [kind_of(loop) for loop in views]
            full = kind in kinds or (kind.gives_volumes and len(kinds) - kinds.count(View.A3C) >= 2)
            if not full and (candidates := [loop for loop in free if kind_of(loop) is kind]):
                views.append(max(candidates, key=_rating))
        order: dict[View | None, int] = {kind: index for index, kind in enumerate(_KINDS)}
        views.sort(key=lambda loop: order.get(kind_of(loop), len(order)))
        return tuple(views) or (max(free or self.loops, key=_rating),)

    @property
    def state(self) -> State:
        """Another model or setting changes no state, though the figures wait until they are measured again."""
        if self.approval:
            return State.APPROVED
        if self.notes.not_measurable:
            return State.NOT_MEASURABLE
        if any(loop.tracings or loop.beats or loop.calipers for loop in self.loops):
            return State.CORRECTED
        return State.PROPOSED if all(loop.last_summary for loop in self.views) else State.NEW

    @cached_property
    def result(self) -> Result | None:
        """`None` until its views have been measured with the present model and settings."""
        return self.result_from({loop.id: self.summary_of(loop) for loop in self.views})

    def result_from(self, summaries: Mapping[int, LoopSummary | None]) -> Result | None:
        if self.approval:
            return self.approval.result
        if len(own := [one for loop in self.views if (one := summaries.get(loop.id))]) < len(self.views):
            return None
        calipers = [caliper.quantity(loop.spacing_mm) for loop in self.loops for caliper in loop.calipers]
        return result_of(own, self.configuration.model).as_reviewed(calipers, self.notes)


def grouped(
    loops: Iterable[LoopEntry], configuration: Configuration, known: Sequence[EchoStudy] = ()
) -> list[EchoStudy]:
    """Those of the studies `known` that have not changed are kept, with what they have worked out."""
    listed = {loop.id: loop for loop in loops if not loop.removed}
    groups: dict[object, list[LoopEntry]] = {}
    for loop in listed.values():
        lead = listed.get(loop.joined_to or 0, loop)
        if lead is not loop and why_not_paired(Provenance.of_entry(loop), Provenance.of_entry(lead)):
            lead = loop
        groups.setdefault(Provenance.of_entry(lead).study_key or lead.id, []).append(loop)
    kept = {study.loops: study for study in known if study.configuration is configuration}
    return [kept.get(tuple(own)) or EchoStudy(tuple(own), configuration) for own in groups.values()]


def stored_studies(database: Database) -> list[EchoStudy]:
    return grouped(LoopStore(database).entries().values(), Configuration.stored(database))


def kind_of(loop: LoopEntry) -> View | None:
    """Its view or, where it is surely a four- or a two-chamber one, the likelier."""
    summary = loop.last_summary
    if view_of(loop) or not summary or not summary.is_biplane_view:
        return view_of(loop)
    return View.A4C if (summary.four_chamber_chance or 0) >= 0.5 else View.A2C


def _rating(loop: LoopEntry) -> tuple[bool, bool, float]:
    """One that a person has worked on, or else the clearest that has a beat."""
    summary = loop.last_summary
    has_beat = summary is not None and summary.figures.ed_frame is not None
    return bool(loop.tracings or loop.beats), has_beat, (summary and summary.confidence) or 0
