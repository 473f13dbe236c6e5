"""Adding MR studies to a project, and keeping what it knows of their files up to date."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from echoapp.errors import InputError
from echoapp.formats.files import name_of
from echoapp.formats.folders import labels_of
from echoapp.formats.survey import MrSource
from echoapp.services.locating import exists, stamp_of
from echoapp.services.mr.images import Known, LoadedStudy, StudyFiles
from echoapp.storage.approvals import ApprovalStore
from echoapp.storage.database import Database
from echoapp.storage.inputs import digest_of
from echoapp.storage.migrations.format_2_mr_images import FORMER_PATIENT, former_series, is_same_patient
from echoapp.storage.mr_studies import Header, MrStudyStore, Plane, Series, StoredStudy


def add(database: Database, source: MrSource) -> int:
    """Read a study and add it; see `add_files`."""
    unverified = unverified_digests(MrStudyStore(database).studies().values(), source)
    return add_files(database, LoadedStudy.read(source.path, source.uid, source.only, unverified=unverified).files)


def unverified_digests(studies: Iterable[StoredStudy], source: MrSource) -> list[str]:
    """Of the migrated studies that a source may be: by its examination, or else by its name."""
    name = name_of(source.path)
    alike = (study for study in studies if (study.uid == source.uid if study.uid else study.name == name))
    return [study.header.unverified for study in alike if study.header.unverified]


def known_as(database: Database, files: StudyFiles) -> Known | None:
    store = MrStudyStore(database)
    alike = store.studies(store.alike(files.path, [plane.content for plane in files.planes[0]])).values()
    return next((known for stored in alike if files.shows(known := Known.of(database, stored))), None)


def is_duplicate(known: Known, files: StudyFiles) -> bool:
    """Whether the project has all of these pictures at another place that still exists, which then stands."""
    stored, contents = known.stored, {plane.content for plane in known.planes.values()}
    nothing_new = not contents or all(plane.content in contents for own in files.planes for plane in own)
    return nothing_new and not stored.removed and stored.path != files.path and exists(stored.path)


def add_files(database: Database, files: StudyFiles) -> int:
    """Add a study or, if the project has it, take its present place, header and any new images.

    New images are refused where they would take the place of some that a person has corrected or approved.
    """
    store = MrStudyStore(database)
    with database.transaction():
        database.found_at(files.path)
        if not (known := known_as(database, files)):
            name = name_of(files.path).encode(errors="replace").decode()
            study = store.add(name, files.path, Header(examination=files.examination, patient="", series=(), phases=0))
            take_header(database, Known.of(database, store.study(study)), files)
            store.update(study, reference=labels_of(files.path) if files.path.is_file() else None)
            return study
        stored = known.stored
        if not is_duplicate(known, files):
            worked_on = stored.is_corrected or ApprovalStore(database, "mr").by_subject([stored.id])
            if worked_on and not known.images.issuperset(files.images) and _displaces(known, files):
                raise InputError(
                    f"{files.path}: its new images would take the place of some that were corrected or approved, so "
                    "they are left out. To use them, erase the study and open it again."
                )
            take_header(database, known, files, choose_again=not worked_on and set(files.images) != known.images)
            store.update(stored.id, removed=False)
        return stored.id


def header_of(known: Known, files: StudyFiles) -> Header:
    """A known study's header as its files have it now, with its planes under their earlier keys."""
    before, patient = known.stored.header, digest_of(files.examination, files.heart_rate_bpm)
    names, phases = dict(before.former_digests), _phases(known, files)
    keys = _keys(known.planes, files.planes)
    if before.unverified:
        found = files.former[before.unverified]
        keys = [[f"{key}+" for key in own] for own in keys]
        for number, index in enumerate(found.order):
            counted = len(before.series[number].planes) if number < len(before.series) else 1
            if found.exact or counted in (1, len(keys[index])):
                names[files.digests[index]] = former_series(number)
                keys[index] = [f"{number}.{plane}" for plane in range(len(keys[index]))]
        if found.exact and is_same_patient(before.examination, files.examination):
            names[patient] = FORMER_PATIENT
    return Header(
        examination=files.examination,
        patient=names.get(patient, patient),
        series=tuple(
            Series(names.get(digest, digest), tuple(own), stage)
            for digest, own, stage in zip(files.digests, keys, files.stages, strict=True)
        ),
        phases=phases,
        heart_rate_bpm=files.heart_rate_bpm,
        former_digests=names,
        as_stored=files.as_stored,
    )


def take_header(database: Database, known: Known, files: StudyFiles, *, choose_again: bool = False) -> bool:
    """Note what a study's files say now, and return whether that is news.

    Another patient, scale or picture changes the header's digests, and so no result or approval is current any more.
    """
    stored, header = known.stored, header_of(known, files)
    if (stored.path, stored.stamp, stored.header, known.images) == (files.path, files.stamp, header, set(files.images)):
        return False
    columns: dict[str, object] = {"path": files.path, "uid": files.uid, "stamp": files.stamp}
    if choose_again:
        header = replace(header, phases=_cine_phases(files))
    if choose_again or not header.holding(stored.chosen_planes):
        columns["chosen"] = [key for index in files.chosen for key in header.series[index].planes]
    if stored.header.examination.contradicts(header.examination):
        columns["notes"] = stored.notes.for_another_patient()
    planes = {
        key: plane
        for series, own in zip(header.series, files.planes, strict=True)
        for key, plane in zip(series.planes, own, strict=True)
    }
    with database.transaction():
        MrStudyStore(database).set_images(stored.id, files.images, planes)
        MrStudyStore(database).update(stored.id, header=header, thumbnail=files.thumbnail, **columns)
    return True


def with_changed_files(studies: Iterable[StoredStudy]) -> list[StoredStudy]:
    """Those that were never read, or whose files were written since. One that is out of reach keeps its header."""
    listed = (study for study in studies if not study.removed)
    return [study for study in listed if study.stamp is None or stamp_of(study.path) not in (study.stamp, None)]


def refresh(database: Database, ids: Collection[int] | None = None) -> dict[int, str]:
    """Read again the headers of these or all studies, where changed or moved. Returns why any could not be read."""
    failures, studies = {}, MrStudyStore(database).studies(ids).values()
    moved = [one for one in studies if one.stamp and not one.removed and not exists(one.path)]
    for stored in (*with_changed_files(studies), *moved):
        known = Known.of(database, stored)
        try:
            take_header(database, known, LoadedStudy.of(known).files)
        except InputError as error:
            if exists(stored.path):
                failures[stored.id] = str(error)
    return failures


def _displaces(known: Known, files: StudyFiles) -> bool:
    """Whether a series that was worked on loses a plane, has one retaken, or gets another number of phases."""
    if known.stored.header.unverified:
        return False
    contents, header = {plane.content for own in files.planes for plane in own}, known.stored.header
    used = [key for index in known.stored.chosen for key in header.series[index].planes]
    return any(known.planes[key].content not in contents for key in used)


def _keys(known: Mapping[str, Plane], present: Sequence[Sequence[Plane]]) -> list[list[str]]:
    """A plane is known by its pixels or, if those were decoded otherwise, by its series and position."""
    planes = {(stack, index): plane for stack, own in enumerate(present) for index, plane in enumerate(own)}
    keys, free = dict[tuple[int, int], str](), dict(known)
    for aspects in (("content", "place"), ("content",), ("place",)):
        earlier = {tuple(getattr(plane, name) for name in aspects): key for key, plane in reversed(free.items())}
        for at, plane in planes.items():
            if at not in keys and (key := earlier.pop(tuple(getattr(plane, name) for name in aspects), None)):
                keys[at] = key
                del free[key]
    suffix = f"+{len(known)}" if known else ""
    return [
        [keys.get((stack, index), f"{stack}.{index}{suffix}") for index in range(len(own))]
        for stack, own in enumerate(present)
    ]


def _phases(known: Known, files: StudyFiles) -> int:
    """Outlines are kept by phase, so their number stays. Up to 0.2.0, it could be that of a series that is no cine."""
    header = known.stored.header
    return max(header.phases, _cine_phases(files)) if header.unverified or not header.phases else header.phases


def _cine_phases(files: StudyFiles) -> int:
    return max(files.phases[index] for index in files.chosen)
