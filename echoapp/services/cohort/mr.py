"""MR's `Side`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from echoapp.clinical.result import Modality
from echoapp.errors import InputError
from echoapp.formats import cavities
from echoapp.formats.files import as_input_error
from echoapp.formats.label_map import LabelMap
from echoapp.formats.mr import read_labels
from echoapp.formats.study import Study
from echoapp.geometry.stack import Stack
from echoapp.mr.fitting.fit import FitSettings
from echoapp.progress import Progress
from echoapp.services.cohort import side
from echoapp.services.cohort.records import ContourPair
from echoapp.services.contour_sets import Place, changed_settings
from echoapp.services.mr import contour_sets, fit_job, importing
from echoapp.services.mr.fitting import FitRequest
from echoapp.services.mr.images import Known, LoadedStudy
from echoapp.services.mr.reading import Reading, reopened
from echoapp.services.mr.studies import fit_inputs, stored_studies
from echoapp.storage.changes import RowChange
from echoapp.storage.database import Database
from echoapp.storage.inputs import digest_of
from echoapp.storage.models import ModelEntry, ModelStore
from echoapp.storage.mr_contour_sets import MrContourSet, Outlines, contour_set_change, contour_sets_of
from echoapp.storage.mr_runs import MrRunStore
from echoapp.storage.mr_studies import MrStudyStore


class MrSide:
    modality: Modality = "mr"

    def __init__(self, database: Database) -> None:
        self.database, self.unreadable = database, importing.refresh(database)
        self._studies = stored_studies(database)
        self._read: dict[int, Study] = {}

    def stored(self, subject: int) -> dict[str, MrContourSet]:
        return contour_sets_of(self.database, subject)

    def change(self, subject: int, name: str, new: MrContourSet) -> RowChange:
        return contour_set_change(subject, name, new)

    def empty(self, details: dict[str, Any]) -> MrContourSet:
        return MrContourSet({}, details)

    def by_people(self, subject: int, name: str) -> MrContourSet | None:
        if not (entry := self._studies[subject]).approval:
            return None
        reading = reopened(self.database, entry)
        return MrContourSet(
            contour_sets.set_of(reading, entry.stored.header, set(reading.key_phases.values())).phases, {}
        )

    def settings(self, changes: side.Settings | None) -> FitSettings:
        if changes is None:
            return FitSettings()
        return changed_settings(FitSettings(**self.database.setting("mr.settings", {})), changes)

    def run_inputs(self, subject: int, model: ModelEntry, settings: FitSettings) -> str:
        entry = self._studies[subject]
        return digest_of(fit_inputs(entry.stored.chosen_series, model.digest, settings), entry.configuration.papillary)

    def run(self, subject: int, model: ModelEntry, settings: FitSettings, progress: Progress) -> MrContourSet:
        entry, study = self._studies[subject], self._images(subject)
        stored, main = entry.stored, entry.main_run
        is_made = (
            settings == FitSettings() and model.digest == entry.configuration.model.digest and entry.has_current_fit
        )
        if main is not None and is_made and entry.runs[main].automatic:
            run = MrRunStore(self.database).run(main)
        else:
            content = ModelStore(self.database, "mr").content(model.digest)
            request = FitRequest(model=model, content=content, settings=settings, series=stored.chosen_series)
            run = fit_job.fit(
                request, [study.stacks[index] for index in stored.chosen], lambda share, _: progress(share)
            )
        reading = Reading(study=study, run=run, chosen=stored.chosen, papillary=entry.configuration.papillary)
        return contour_sets.set_of(reading, stored.header, run.fits)

    def reference(self, subject: int, mask: Path, labels: LabelMap | None, details: dict[str, Any]) -> MrContourSet:
        assert labels
        header, (index, labelled) = self._studies[subject].stored.header, self._placed(subject, mask)
        phases = {}
        with as_input_error(mask):
            if len(labelled.pixels) != header.phases:
                raise InputError(f"it has {len(labelled.pixels)} phases and its study {header.phases}")
            for phase in np.flatnonzero(labelled.pixels.any(axis=(1, 2, 3))).tolist():
                cavities.check_mr(labelled.pixels[phase], labels)
                phases[phase] = contour_sets.outlines_of(labelled.pixels[phase], labels, header.series[index].planes)
            if not any(phases.values()):
                raise InputError(f"it has none of these labels ({cavities.held(labelled.pixels)})")
        return MrContourSet(phases, details)

    def pairs(self, subject: int, first: MrContourSet, second: MrContourSet) -> Iterator[ContourPair]:
        header = self._studies[subject].stored.header
        for phase in sorted(first.finished & second.finished):
            index, other = (contour_sets.stack_of(one.phases[phase], header) for one in (first, second))
            if index is None or index != other or len(header.series[index].planes) < contour_sets.MIN_SLICES:
                raise InputError("the two sets do not lie on one stack of slices")
            stack, planes = self._images(subject).stacks[index], header.series[index].planes
            masks = (contour_sets.masks_of(one.phases[phase], stack, planes) for one in (first, second))
            for name, found in contour_sets.differences(next(masks), next(masks), stack).items():
                sure = first.confidence.get(phase, {}).get(name)
                yield ContourPair(place=Place(subject, phase), structure=name, confidence=sure, **asdict(found))

    def end_frames(self, subject: int, progress: Progress) -> list[int]:
        """The LV's."""
        header = (entry := self._studies[subject]).stored.header
        if len(header.series[contour_sets.main_stack(header, entry.stored.chosen)].planes) < contour_sets.MIN_SLICES:
            raise InputError("it has no stack of slices")
        if header.phases == 1:
            return [0]
        if not (whole := reopened(self.database, fit_job.brought_up_to_date(self.database, entry)).function):
            raise InputError("its cycle has not been fitted")
        return sorted({whole.ed_phase, whole.es_phase})

    def readers_in(self, other: Database) -> Iterator[tuple[int | None, str, MrContourSet]]:
        ours, theirs = MrStudyStore(self.database), MrStudyStore(other)
        known = {plane: (study, key) for study in self._studies for key, plane in ours.planes(study).items()}
        for study in theirs.studies():
            here = {key: known[plane] for key, plane in theirs.planes(study).items() if plane in known}
            for name, own in contour_sets_of(other, study).items():
                if own.details.get("kind") != "reader":
                    continue
                used = {key for outlines in own.phases.values() for key, _ in outlines} or here.keys()
                if len(subjects := {here[key][0] if key in here else None for key in used}) != 1 or None in subjects:
                    yield None, name, own
                    continue
                phases = {
                    phase: {(here[key][1], structure): line for (key, structure), line in outlines.items()}
                    for phase, outlines in own.phases.items()
                }
                yield subjects.pop(), name, replace(own, phases=phases)

    def joined(self, ours: MrContourSet, theirs: MrContourSet) -> tuple[MrContourSet, list[int]]:
        """A phase that was only begun here gives way to one that goes on from it."""
        taken = {
            at: own for at, own in theirs.phases.items() if _goes_on(own, ours.phases.get(at, {}), at in ours.finished)
        }
        finished = sorted(ours.finished | (theirs.finished & taken.keys()))
        both = MrContourSet(ours.phases | taken, theirs.details | ours.details | {"finished": finished})
        return both, sorted(theirs.phases.keys() - taken.keys())

    def _images(self, subject: int) -> Study:
        """The last study alone is kept."""
        if subject not in self._read:
            self._read = {subject: LoadedStudy.of(Known.of(self.database, self._studies[subject].stored)).study}
        return self._read[subject]

    def _placed(self, subject: int, mask: Path) -> tuple[int, Stack]:
        stored, stacks, labelled = self._studies[subject].stored, self._images(subject).stacks, read_labels(mask)
        main = contour_sets.main_stack(stored.header, stored.chosen)
        with suppress(StopIteration):
            return next(index for index in (main, *range(len(stacks))) if labelled.matches(stacks[index])), labelled
        return main, read_labels(mask, stacks[main])


def _goes_on(theirs: Outlines, ours: Outlines, is_finished: bool) -> bool:
    same = all(place in theirs and np.array_equal(line, theirs[place]) for place, line in ours.items())
    return same and not (is_finished and len(theirs) > len(ours))
