"""Erasing a patient: from the project file, and from the copies of images that lie beside it."""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from echoapp.clinical.identity import Examination, is_same_patient
from echoapp.clinical.result import Modality
from echoapp.errors import InputError
from echoapp.formats import folders
from echoapp.formats.dicom.dataset import dicom_file
from echoapp.formats.dicom.examination import examination_of
from echoapp.formats.files import as_input_error, files_of
from echoapp.formats.view_names import view_in_name, without_view
from echoapp.services.echo.pairing import Provenance
from echoapp.services.keeping import COPIES_SUFFIX, copies_folder
from echoapp.services.locating import parts_of
from echoapp.services.mr import erasing as mr_erasing
from echoapp.storage.database import Database
from echoapp.storage.echo_loops import LoopEntry, LoopStore
from echoapp.storage.models import ModelEntry, ModelStore
from echoapp.storage.mr_studies import MrStudyStore

_PHASE_ENDING = re.compile(r"(^|_)(ed|es|frame\d+|(half_)?sequence)$")


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """All that the project has of one patient, in both modalities and whether listed or removed."""

    title: str
    examination: Examination
    loops: frozenset[int]
    mr_studies: frozenset[int]
    paths: frozenset[Path]
    models: tuple[ModelEntry, ...]
    """Those that learned from the patient. They hold no pictures, and are kept."""

    @property
    def about_models(self) -> str:
        if not self.models:
            return "No model has learned from this patient."
        names = ", ".join(model.name for model in self.models)
        return f"These learned from this patient: {names}. They hold no pictures. Train again for one that did not."


def plan_erasure(database: Database, modality: Modality, key: int) -> Erasure:
    """For the patient of an echo loop or of an MR study."""
    loops, studies = LoopStore(database).entries(), MrStudyStore(database).studies()
    if modality == "echo":
        joined = _joined(loops[key], loops.values())
        examination = max(
            (loop.examination for loop in joined), key=lambda one: bool(one.patient_id or one.patient_name)
        )
        name, own_loops, own_studies = loops[key].name, joined, []
    else:
        examination, name, own_loops, own_studies = (
            studies[key].header.examination,
            studies[key].name,
            [],
            [studies[key]],
        )
    for loop in loops.values():
        own_loops += _joined(loop, loops.values()) if is_same_patient(loop.examination, examination) else []
    own_studies += [study for study in studies.values() if is_same_patient(study.header.examination, examination)]
    loop_ids, study_ids = frozenset(loop.id for loop in own_loops), frozenset(study.id for study in own_studies)
    return Erasure(
        title=examination.patient_name or examination.patient_id or name,
        examination=examination,
        loops=loop_ids,
        mr_studies=study_ids,
        paths=frozenset([*(loop.path for loop in own_loops), *(study.path for study in own_studies)]),
        models=(
            *ModelStore(database, "echo").learned_from(loop_ids),
            *ModelStore(database, "mr").learned_from(study_ids),
        ),
    )


def plan_erasure_of(database: Database, patient_id: str) -> Erasure:
    """Refused where two patients have that ID, as those of two hospitals may."""
    named: list[tuple[Modality, int, Examination]] = [
        *(("echo", key, loop.examination) for key, loop in LoopStore(database).entries().items()),
        *(("mr", key, study.header.examination) for key, study in MrStudyStore(database).studies().items()),
    ]
    if not (own := [one for one in named if patient_id and one[2].patient_id == patient_id]):
        raise InputError(f"{database.path}: no patient in it has this ID")
    plan = plan_erasure(database, *own[0][:2])
    if any(key not in (plan.loops if modality == "echo" else plan.mr_studies) for modality, key, _ in own):
        raise InputError(f"{database.path}: several patients have this ID; erase the right one in the window")
    return plan


def erase(database: Database, erasure: Erasure) -> None:
    """The user's own image files stay. Copies go first, so that an erasure which fails can be done again."""
    others = [loop.path for loop in LoopStore(database).entries().values() if loop.id not in erasure.loops]
    others += [study.path for study in MrStudyStore(database).studies().values() if study.id not in erasure.mr_studies]
    _delete_copies(copies_folder(database.path).resolve(), erasure, others)
    with database.transaction():
        ModelStore(database, "echo").forget(erasure.loops)
        LoopStore(database).erase(erasure.loops)
        mr_erasing.erase(database, erasure.mr_studies)
        database.execute("DELETE FROM settings WHERE key = 'places'")
    database.compact()


def _joined(loop: LoopEntry, loops: Collection[LoopEntry]) -> list[LoopEntry]:
    """The loops that are surely the same patient's, even if none names anyone. Names that are merely alike are not."""
    own, lead = Provenance.of_entry(loop), loop.joined_to or loop.id

    def is_tied(other: LoopEntry) -> bool:
        theirs = Provenance.of_entry(other)
        if own.examination.contradicts(theirs.examination):
            return False
        if lead in (other.id, other.joined_to) or (own.study and own.study == theirs.study):
            return True
        named = not (own.has_header or theirs.has_header) and view_in_name(loop.name) and view_in_name(other.name)
        return bool(named and loop.path.parent == other.path.parent and _stem(loop) == _stem(other))

    return [other for other in loops if is_tied(other)]


def _stem(loop: LoopEntry) -> str:
    """Its file's whole name, but for the view and the phase."""
    return _PHASE_ENDING.sub("", without_view(loop.name))


def _delete_copies(copies: Path, erasure: Erasure, others: Collection[Path]) -> None:
    paths, others = (_among(copies, own) for own in (erasure.paths, others))
    for home in [home for home in copies.glob("*") if home.is_dir()]:  # an archive may hold them a second time
        with as_input_error(home, "its copies could not be deleted"):
            ours, theirs = (any(path.is_relative_to(home) for path in own) for own in (paths, others))
            if ours and not theirs:
                _delete(home)
                continue
            for path in (path for path in paths if path.is_relative_to(home)):
                if not any(other.is_relative_to(path) for other in others):
                    for own in (*files_of(path), *_namesakes(path)):
                        _delete(own)
            files = list(folders.files_in(home))
            named = [file for file in files if _names(file, erasure.examination)]
            for file in {*named, *filter(folders.is_index, files)} if ours or named else ():
                file.unlink()
            for folder in sorted((path for path in home.rglob("*") if path.is_dir()), reverse=True):
                if not any(folder.iterdir()):
                    folder.rmdir()


def _among(copies: Path, paths: Collection[Path]) -> list[Path]:
    """Where those of the paths that are copies lie now. The project may have moved since they were last read."""
    homes = {home.name for home in copies.glob("*")}
    found = []
    for parts in map(parts_of, paths):
        if starts := [at for at, part in enumerate(parts) if part in homes and parts[at - 1].endswith(COPIES_SUFFIX)]:
            found.append(copies.joinpath(*parts[starts[0] :]))
    return found


def _namesakes(path: Path) -> list[Path]:
    """An image's masks, and the files that go with it."""
    beside = list(path.parent.iterdir()) if path.parent.is_dir() else []
    others = [file for file in beside if folders.is_labels(file) or folders.is_companion(file)]
    return [file for file in others if folders.image_name(path) in (folders.image_name(file), file.stem)]


def _names(file: Path, examination: Examination) -> bool:
    """Whether it is DICOM of this patient's, such as a report that was never imported."""
    with suppress(InputError), dicom_file(file) as dataset:
        return is_same_patient(examination_of(dataset), examination)
    return False


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
