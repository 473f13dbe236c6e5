"""One fit of a study together with its pictures and a person's corrections: all that is shown, measured or exported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from echoapp.caching import cached_property
from echoapp.clinical.calipers import Caliper
from echoapp.clinical.notes import StudyNotes
from echoapp.clinical.quantities import Quantity
from echoapp.clinical.result import Result
from echoapp.errors import InputError
from echoapp.formats.study import Study
from echoapp.geometry.stack import Stack
from echoapp.mr.measuring.corrections import Place
from echoapp.mr.measuring.delineation import Delineation
from echoapp.mr.measuring.function import Ends, Function, function
from echoapp.mr.measuring.papillary import Papillary
from echoapp.services.mr import figures
from echoapp.services.mr.images import Known, LoadedStudy, anonymous
from echoapp.services.mr.studies import MrStudy
from echoapp.storage.database import Database
from echoapp.storage.mr_outlines import OutlineKey, Tracing, tracings_of
from echoapp.storage.mr_runs import MrRunStore, Run
from echoapp.storage.mr_studies import ValvesByPhase


class PlacedCaliper(NamedTuple):
    key: int
    """Its index among the study's."""
    stack: int
    plane: int
    caliper: Caliper


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    study: Study
    run: Run
    chosen: tuple[int, ...]
    """The stacks that were fitted."""
    tracings: Mapping[int, Mapping[Place, Tracing]] = field(default_factory=dict)
    """By phase."""
    valves: ValvesByPhase = field(default_factory=dict)
    ends: Mapping[str, Ends] = field(default_factory=dict)
    papillary: Papillary = Papillary.CAVITY
    unpainted: tuple[Stack, ...] = ()
    """See `Delineation`."""
    calipers: Sequence[PlacedCaliper] = ()
    notes: StudyNotes = field(default_factory=StudyNotes)
    is_outdated: bool = False
    """Whether the project's model or the choice of series have changed since the fit."""
    approved: Result | None = None
    _delineations: dict[int, Delineation] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, entry: MrStudy, study: Study, number: int, run: Run, tracings: Mapping[OutlineKey, Tracing]) -> Self:
        """Of one of a project's study's `runs`."""
        stored, approval = entry.stored, entry.approval if number == entry.main_run else None
        places = {
            key: (stack, plane)
            for stack, series in enumerate(stored.header.series)
            for plane, key in enumerate(series.planes)
        }
        by_phase: dict[int, dict[Place, Tracing]] = {}
        for key, tracing in tracings.items():
            if key.plane in places and key.structure in run.anatomy.faces:
                by_phase.setdefault(key.phase, {})[Place(*places[key.plane], key.structure)] = tracing
        return cls(
            study=study,
            run=run,
            chosen=stored.header.indices_of(run.facts.series) or (),
            tracings=by_phase,
            valves=stored.valves,
            ends=entry.approved_run(approval).ends if approval else stored.ends,
            papillary=Papillary(approval.result.papillary) if approval else entry.configuration.papillary,
            calipers=[
                PlacedCaliper(index, *places[one.plane], one)
                for index, one in enumerate(stored.calipers)
                if one.plane in places
            ],
            notes=stored.notes,
            is_outdated=len(run.fits) >= stored.header.phases and entry.is_outdated,
            approved=approval.result if approval else None,
        )

    @property
    def is_cycle(self) -> bool:
        return len(self.run.fits) > 1

    @property
    def phases(self) -> int:
        return max(len(self.study.stacks[index].pixels) for index in self.chosen)

    def delineation(self, phase: int) -> Delineation:
        if phase not in self._delineations:
            self._delineations[phase] = Delineation(
                anatomy=self.run.anatomy,
                fit=self.run.fits[phase],
                stacks=self.study.stacks,
                chosen=self.chosen,
                drawn={place: tracing.segments_px for place, tracing in self.tracings.get(phase, {}).items()},
                moved_valves=self.valves.get(phase, {}),
                papillary=self.papillary,
                unpainted=self.unpainted,
            )
        return self._delineations[phase]

    def keep_from(self, earlier: "Reading") -> None:
        """Take over what was worked out for the phases that have not changed."""
        if (earlier.run, earlier.study, earlier.papillary) == (self.run, self.study, self.papillary):
            for phase, old in list(earlier._delineations.items()):
                new = self.delineation(phase)
                same = old.drawn.keys() == new.drawn.keys() and old.moved_valves == new.moved_valves
                if same and all(np.array_equal(old.drawn[place], new.drawn[place]) for place in new.drawn):
                    self._delineations[phase] = old

    @property
    def cycle(self) -> list[Delineation]:
        """Every phase that was fitted."""
        return [self.delineation(phase) for phase in sorted(self.run.fits)]

    @cached_property
    def function(self) -> Function | None:
        """For a fit of the whole cycle. Its figures are the approved ones, whatever this release would compute."""
        if not self.is_cycle:
            return None
        whole = function(self.cycle, self.ends, phases_missing=self.study.lacks_systole(self.chosen))
        return figures.as_approved(whole, self.approved) if self.approved else whole

    @property
    def key_phases(self) -> dict[str, int]:
        """Those that the figures come from, by title: ED and ES, and the RV's where they are others."""
        if not (whole := self.function):
            return {f"phase {phase + 1}": phase for phase in self.run.fits}
        phases = {"ED": whole.ed_phase, "ES": whole.es_phase}
        if right := whole.ventricles.get("rv"):
            own = {"ED": right.ed_phase, "ES": right.es_phase}
            phases |= {f"RV {end}": phase for end, phase in own.items() if phase != phases[end]}
        return phases

    @cached_property
    def result(self) -> Result:
        if self.approved:
            return self.approved
        whole, facts, settings = self.function, self.run.facts, self.run.facts.settings
        ends = [self.delineation(phase) for phase in dict.fromkeys(self.key_phases.values())]
        by_hand = sum(map(len, self.tracings.values())) + sum(map(len, self.valves.values()))
        warnings = [*figures.left_out(self.study, self.chosen), *figures.warnings_of(whole, ends)]
        if self.is_outdated:
            warnings.append(figures.OUTDATED)
        found = Result(
            modality="mr",
            quantities=figures.of_cycle(whole, self.study.heart_rate_bpm) if whole else figures.of_phase(ends[0]),
            method=(
                f"Surfaces of {facts.model_description}, fitted with {settings.modes} {settings.basis} modes under "
                f"the {settings.criterion} criterion; outlines and valve planes set by hand: {by_hand}. "
                f"{self.papillary.sentence}"
            ),
            warnings=tuple(warnings),
            confidence=figures.confidence(ends),
            model=facts.model,
            papillary=self.papillary.value,
        )
        return found.as_reviewed([self.quantity_of(one) for one in self.calipers], self.notes)

    def quantity_of(self, placed: PlacedCaliper) -> Quantity:
        width, height = self.study.stacks[placed.stack].spacing_mm[:2].tolist()
        return placed.caliper.quantity((width, height))


def reopened(database: Database, entry: MrStudy, *, without_names: bool = False) -> Reading:
    """A study's main run with its images, whose header `importing.refresh` is to have taken first."""
    if entry.main_run is None:
        raise InputError(f"{entry.stored.name}: {entry.failure or 'it has not been fitted'}")
    loaded = LoadedStudy.of(Known.of(database, entry.stored))
    if not loaded.files.has_series_of(entry.stored.header):
        raise InputError(f"{entry.stored.path}: its images changed while they were being read; try again")
    run, tracings = MrRunStore(database).run(entry.main_run), tracings_of(database, entry.id)
    study = anonymous(loaded.study, entry.stored.chosen) if without_names else loaded.study
    reading = Reading.of(entry, study, entry.main_run, run, tracings)
    if without_names:
        approved = reading.approved and figures.without_names(reading.approved)
        return replace(
            reading, notes=replace(reading.notes, conclusion=""), approved=approved, unpainted=loaded.study.stacks
        )
    return reading
