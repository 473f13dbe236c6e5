"""The work over a cohort. Each job reads a copy of the project, and hands back what is to be stored."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from echoapp.clinical.result import Modality
from echoapp.errors import InputError
from echoapp.formats.files import as_input_error
from echoapp.formats.label_map import ECHO_NAMES, MR_NAMES, LabelMap, check_label_map
from echoapp.progress import Progress, part, silent
from echoapp.services.cohort import comparing, readers, references
from echoapp.services.cohort.echo import EchoSide
from echoapp.services.cohort.mr import MrSide
from echoapp.services.cohort.records import Comparison, NewSets
from echoapp.services.cohort.side import Settings, Side
from echoapp.services.cohort.subjects import Source, Subject, source_named, subjects_of
from echoapp.services.contour_sets import Place, check_is_reader, checked_name, reader_details
from echoapp.storage.contour_sets import details_of_sets
from echoapp.storage.database import Database
from echoapp.storage.models import ModelFacts, ModelStore
from echoapp.storage.records import now


def compare(
    project: Path, modality: Modality, first: str, second: str, with_trained: bool, progress: Progress = silent
) -> Comparison:
    with _side(project, modality) as side:
        sources = _source(side, first), _source(side, second)
        return comparing.compared(side, *sources, with_trained=with_trained, progress=progress)


def load_references(
    project: Path, modality: Modality, folder: Path, name: str, labels: LabelMap | None, progress: Progress = silent
) -> NewSets:
    """A reference of the same name is replaced, in the studies that get a new one."""
    if labels or modality == "mr":
        check_label_map(labels or {}, ECHO_NAMES if modality == "echo" else MR_NAMES)
    with _side(project, modality) as side:
        name, new, listed = _free_name(side, name, "reference"), NewSets(), _listed(side)
        masks = references.matched(folder, listed, new.skipped)
        for subject, _ in _in_turn([one for one in listed if one.id in masks], progress):
            try:
                found = side.reference(subject.id, masks[subject.id], labels, {"kind": "reference", "made_at": now()})
                new.add(subject.id, side.change(subject.id, name, found))
            except InputError as error:
                new.skipped.append(f"{masks[subject.id]}: {str(error).removeprefix(f'{masks[subject.id]}: ')}")
        new.skipped.extend(f"{one.name}: the folder has no mask for it" for one in listed if one.id not in masks)
        return new


def freeze(
    project: Path, modality: Modality, name: str, model: str, settings: Settings, progress: Progress = silent
) -> NewSets:
    """A model's contours in every study, under the researcher's settings with these changes."""
    with _side(project, modality) as side:
        name, new, chosen = _free_name(side, name, None), NewSets(), side.settings(settings)
        if not (entry := _source(side, model).model):
            raise InputError(f"{model} is no model")
        for subject, share in _in_turn(_listed(side), progress):
            with _noting(new, subject):
                new.add(subject.id, side.change(subject.id, name, side.run(subject.id, entry, chosen, share)))
        return new


def assign(
    project: Path,
    modality: Modality,
    names: Sequence[str],
    seed: int,
    patients: int | None,
    progress: Progress = silent,
) -> NewSets:
    """Give each reader ED and ES of all patients, or of so many drawn at random. What they have traced stays."""
    if not names or seed < 0 or (patients is not None and patients < 1):
        raise InputError("A reader study needs a reader, a patient, and a seed of 0 or more.")
    with _side(project, modality) as side:
        names, new, listed = [_free_name(side, name, "reader") for name in names], NewSets(), _listed(side)
        everyone = list(dict.fromkeys(subject.patient for subject in listed))
        drawn = {everyone[index] for index in np.random.default_rng(seed).permutation(len(everyone))[:patients]}
        frames: dict[int, list[int]] = {}
        for subject, share in _in_turn([one for one in listed if one.patient in drawn], progress):
            with _noting(new, subject):
                frames[subject.id] = side.end_frames(subject.id, share)
        places = [Place(key, frame) for key, own in frames.items() for frame in own]
        turns = {name: readers.turns(places, name, seed) for name in names}
        for key in (subject.id for subject in listed):
            stored = side.stored(key)
            for name in (name for name in turns if key in frames or name in stored):
                own = stored.get(name) or side.empty(reader_details())
                given = [(frame, turns[name][Place(key, frame)]) for frame in frames.get(key, ())]
                new.add(
                    key, side.change(key, name, replace(own, details=own.details | {"assigned": given, "seed": seed}))
                )
        return new


def merge(project: Path, modality: Modality, others: Sequence[Path], progress: Progress = silent) -> NewSets:
    """Take in the readers' sets of other projects, wherever the pictures are the same. Nothing here is overwritten."""
    with _side(project, modality) as side:
        new, names = NewSets(), {subject.id: subject.name for subject in _listed(side)}
        for done, path in enumerate(others):
            progress(done / len(others))
            with closing(Database.copy_of(path)) as other, as_input_error(path, "its contour sets are damaged"):
                found = list(side.readers_in(other))
            if strangers := sum(key is None for key, _, _ in found):
                new.skipped.append(f"{path}: {strangers} of its readers' sets are of pictures that this project lacks")
            elif not found:
                new.skipped.append(f"{path}: no reader has traced blind in its {modality} studies")
            for key, name, theirs in ((key, name, own) for key, name, own in found if key is not None):
                try:
                    ours = side.stored(key).get(checked_name(name)) or side.empty(theirs.details | {"finished": []})
                    check_is_reader(name, ours.details)
                except InputError as error:
                    new.skipped.append(f"{path}: {names[key]}: {error}")
                    continue
                both, differing = side.joined(ours, theirs)
                new.add(key, change := side.change(key, checked_name(name), both))
                side.database.apply([change])
                new.skipped.extend(
                    f"{path}: {name} traced frame {frame + 1} of {names[key]} otherwise there; this project's is kept"
                    for frame in differing
                )
        return new


@contextmanager
def _side(project: Path, modality: Modality) -> Iterator[Side]:
    with closing(Database.copy_of(project)) as database:
        side: Side = EchoSide(database) if modality == "echo" else MrSide(database)
        if not _listed(side):
            raise InputError(f"{project}: it has no {modality} study")
        yield side


def _listed(side: Side) -> list[Subject]:
    return [subject for subject in subjects_of(side.database, side.modality).values() if subject.listed]


def _in_turn(subjects: Sequence[Subject], progress: Progress) -> Iterator[tuple[Subject, Progress]]:
    for done, subject in enumerate(subjects):
        progress(done / len(subjects))
        yield subject, part(progress, done / len(subjects), (done + 1) / len(subjects))


@contextmanager
def _noting(new: NewSets, subject: Subject) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        new.skipped.append(f"{subject.name}: {error}")


def _source(side: Side, name: str) -> Source:
    """A model's file joins the copy's history."""
    if name.endswith(".safetensors"):
        with as_input_error(Path(name)):
            name = ModelStore(side.database, side.modality).add(Path(name).read_bytes(), ModelFacts(origin="imported"))
    return source_named(side.database, side.modality, name)


def _free_name(side: Side, name: str, kind: str | None) -> str:
    """One that no set has, but for those of this `kind`."""
    name = checked_name(name)
    if any(one.get("kind") != kind for one in details_of_sets(side.database, side.modality).get(name, {}).values()):
        raise InputError(f"This project already has a set called {name}. Choose another name, or remove that set.")
    return name
