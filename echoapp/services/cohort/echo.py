"""Echo's `Side`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from echoapp.clinical.result import Modality
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.echo.contouring.proposals import Settings
from echoapp.echo.measuring.volumes import Disks
from echoapp.errors import InputError
from echoapp.formats.echo_masks import read_labels
from echoapp.formats.label_map import CAVITY_ONLY, LabelMap
from echoapp.progress import Progress
from echoapp.services.cohort import side
from echoapp.services.cohort.records import ContourPair
from echoapp.services.contour_sets import TRACINGS, Place, changed_settings
from echoapp.services.echo import importing, research_tables
from echoapp.services.echo.contour_sets import cavities_of, run_of
from echoapp.services.echo.contoured import ContouredLoop
from echoapp.services.echo.measuring import measured, model_from, proposals_for
from echoapp.services.echo.reading import read_entry
from echoapp.services.echo.studies import Configuration, stored_studies, view_of
from echoapp.storage.changes import RowChange
from echoapp.storage.database import Database
from echoapp.storage.echo_contour_sets import ContourSet, contour_set_change, contour_sets_of
from echoapp.storage.echo_loops import LoopStore
from echoapp.storage.echo_results import approved_proposals, current_proposals
from echoapp.storage.echo_tracings import tracings_of
from echoapp.storage.inputs import digest_of
from echoapp.storage.models import ModelEntry, ModelStore


class EchoSide:
    modality: Modality = "echo"

    def __init__(self, database: Database) -> None:
        self.database, self.unreadable = database, importing.refresh(database)
        self._studies = {loop.id: study for study in stored_studies(database) for loop in study.loops}
        self._loops = {loop.id: loop for study in self._studies.values() for loop in study.loops}

    def stored(self, subject: int) -> dict[str, ContourSet]:
        return contour_sets_of(self.database, subject)

    def change(self, subject: int, name: str, new: ContourSet) -> RowChange:
        return contour_set_change(subject, name, new)

    def empty(self, details: dict[str, Any]) -> ContourSet:
        return ContourSet({}, details)

    def by_people(self, subject: int, name: str) -> ContourSet | None:
        study, tracings = self._studies[subject], tracings_of(self.database, subject).items()
        traced = {place.frame: one.contour_px for place, one in tracings if place.structure is Structure.LV}
        if name == TRACINGS:
            return ContourSet(traced, {}) if traced else None
        if not study.approval or not study.is_frozen(subject):
            return None
        proposed = enumerate(approved_proposals(self.database, study.approval, subject).contours)
        return ContourSet({frame: one for frame, one in proposed if np.isfinite(one).all()} | traced, {})

    def settings(self, changes: side.Settings | None) -> Settings:
        settings = changed_settings(Configuration.stored(self.database).settings, changes or {})
        if not 0 <= settings.gamma <= 1 or settings.seed < 0:
            raise InputError("gamma is a confidence from 0 to 1, and a seed is 0 or more")
        return settings

    def run_inputs(self, subject: int, model: ModelEntry, settings: Settings) -> str:
        loop = self._loops[subject]
        return digest_of(Configuration(model, settings).inputs(loop.source), loop.named_view)

    def run(self, subject: int, model: ModelEntry, settings: Settings, progress: Progress) -> ContourSet:
        entry = self._loops[subject]
        contoured = ContouredLoop(loop=read_entry(entry, self.database.places).loop, model=model.digest)
        untraced = Configuration(model, settings).inputs(entry.contour_case)
        contoured.proposals = None if entry.tracings else current_proposals(self.database, subject, untraced)
        if not contoured.proposals:
            network = model_from(ModelStore(self.database, "echo").content(model.digest))
            contoured.proposals = proposals_for(contoured, network, settings, progress)
        contoured.remeasure_as(entry)
        return run_of(contoured, asdict(settings))

    def reference(self, subject: int, mask: Path, labels: LabelMap | None, details: dict[str, Any]) -> ContourSet:
        cine = read_entry(self._loops[subject], self.database.places).loop.cine
        if not (cavities := cavities_of(read_labels(mask, cine, labels or CAVITY_ONLY))):
            raise InputError(f"{mask}: it has no left ventricular cavity")
        return ContourSet(cavities, details)

    def pairs(self, subject: int, first: ContourSet, second: ContourSet) -> Iterator[ContourPair]:
        entry = self._loops[subject]
        size = entry.spacing_mm or (1.0, entry.header.aspect)
        for row in research_tables.compared(size, first, second):
            ours, theirs = (Disks.of(one.contours_px[row["frame"]] * size) for one in (first, second))
            yield ContourPair(
                place=Place(subject, row["frame"]),
                structure="lv",
                scaled=entry.spacing_mm is not None,
                dice=row["dice"],
                mean_mm=float(row["average"]),
                hausdorff_mm=row["hausdorff"],
                first_ml=row["first_volume"],
                second_ml=row["second_volume"],
                confidence=first.confidence.get(row["frame"]),
                disks=(ours, theirs),
            )

    def end_frames(self, subject: int, progress: Progress) -> list[int]:
        entry, study = self._loops[subject], self._studies[subject]
        if entry.header.frames == 1 and view_of(entry) is not View.OTHER:
            return [0]
        study = measured(study, self.database, progress)
        self._studies |= {loop.id: study for loop in study.loops}
        if not (view := next((view for view in study.views if view.id == subject), None)):
            raise InputError("it is not one of the views that its study's result comes from")
        if (
            not (summary := study.summary_of(view))
            or summary.figures.ed_frame is None
            or summary.figures.es_frame is None
        ):
            raise InputError("no ED and ES were found in it; set them, and assign again")
        return sorted({summary.figures.ed_frame, summary.figures.es_frame})

    def readers_in(self, other: Database) -> Iterator[tuple[int | None, str, ContourSet]]:
        known: dict[object, int] = {loop.digest: key for key, loop in self._loops.items()}
        known |= {(loop.uid, loop.header): key for key, loop in self._loops.items() if loop.uid}
        for loop in LoopStore(other).entries().values():
            for name, own in contour_sets_of(other, loop.id).items():
                if own.details.get("kind") == "reader":
                    yield known.get(loop.digest) or known.get((loop.uid, loop.header)), name, own

    def joined(self, ours: ContourSet, theirs: ContourSet) -> tuple[ContourSet, list[int]]:
        both = theirs.contours_px | ours.contours_px
        differing = [at for at, contour in theirs.contours_px.items() if not np.array_equal(contour, both[at])]
        return ContourSet(both, theirs.details | ours.details | {"finished": sorted(both)}), differing
