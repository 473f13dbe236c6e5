"""Adding loops to a project, and keeping what it knows of their files up to date."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from echoapp.clinical.notes import StudyNotes
from echoapp.errors import InputError
from echoapp.services.echo.pairing import Provenance
from echoapp.services.echo.reading import LoopFile, read_entry
from echoapp.services.echo.samples import keep_sample
from echoapp.services.locating import exists, stamp_of
from echoapp.storage.database import Database
from echoapp.storage.echo_loops import LoopEntry, LoopHeader, LoopStore, loop_change, notes_of
from echoapp.storage.inputs import digest_of

_ROUGH_SCALE = 0.15
"""How far the scale that a migration worked out may be from the file's."""


def known_as(database: Database, file: LoopFile) -> LoopEntry | None:
    """The project's loop with these pictures, if it has one."""
    alike = LoopStore(database).alike(uid=file.loop.cine.uid, digest=file.loop.digest, path=file.path)
    return next((entry for entry in alike if file.shows(entry)), None)


def is_elsewhere(entry: LoopEntry, file: LoopFile) -> bool:
    """Whether the project has these pictures at another place that still exists."""
    return not entry.removed and entry.path != file.path and exists(entry.path)


def prefer_existing(entry: LoopEntry, new: Callable[[], LoopFile]) -> LoopFile:
    """Of two files with the same pictures, the one to keep.

    Their headers may differ in scale or patient, and results rest on the earlier. So it stands, unless it has changed.
    """
    with suppress(InputError):
        return read_entry(entry, near=[])
    return new()


def add_loop(database: Database, file: LoopFile) -> int:
    """Add a loop or, if the project has its pictures, point that one at this file."""
    with database.transaction():
        database.found_at(file.path)
        if entry := known_as(database, file):
            database.apply([loop_change(entry.id, removed=False)])
            take_header(database, entry, file)
            return entry.id
        source = digest_of(file.loop.digest, file.header)
        loop = LoopStore(database).add(
            name=file.loop.name, digest=file.loop.digest, header=file.header, source=source, **_file_facts(file)
        )
        keep_sample(database, loop, file.loop)
        return loop


def take_header(database: Database, entry: LoopEntry, file: LoopFile) -> bool:
    """Note what a loop's file says now, and return whether that is news.

    Another patient, scale or view changes the loop's `source`, and so no result or approval is current any more.
    """
    if (entry.path, entry.stamp) == (file.path, file.stamp):
        return False
    header = file.header if _says_anything(file.header) or entry.path == file.path else entry.header
    values = _file_facts(file) | {"header": header}
    if _contradicts(entry.header, header) if entry.stamp is None else entry.header != header:
        values["source"] = digest_of(entry.digest, header)
    if entry.examination.contradicts(header.examination):
        values["notes"] = _notes_of_study(database, header, file) or entry.notes.for_another_patient()
    with database.transaction():
        database.apply([loop_change(entry.id, **values)])
        if entry.stamp is None:
            keep_sample(database, entry.id, file.loop)
    return True


def with_changed_files(entries: Iterable[LoopEntry]) -> list[LoopEntry]:
    """Those whose header was never read, or whose file was written or moved since."""
    listed = (entry for entry in entries if not entry.removed)
    return [entry for entry in listed if entry.stamp is None or stamp_of(entry.path) != entry.stamp]


def refresh(database: Database) -> dict[int, str]:
    """Read again every header that may have changed. Returns why any could not be; one that is gone keeps its last."""
    failures = {}
    for entry in with_changed_files(LoopStore(database).entries().values()):
        try:
            take_header(database, entry, read_entry(entry, database.places))
        except InputError as error:
            if exists(entry.path):
                failures[entry.id] = str(error)
    return failures


def _notes_of_study(database: Database, header: LoopHeader, file: LoopFile) -> StudyNotes | None:
    """Where a loop joins a study that the project has, that study's notes stand."""
    key, loops = Provenance(header.examination, header.study, file.path).study_key, LoopStore(database).entries()
    joined = [one for one in loops.values() if key and not one.removed and Provenance.of_entry(one).study_key == key]
    return notes_of(joined) if joined else None


def _file_facts(file: LoopFile) -> dict[str, object]:
    facts = {"path": file.path, "stamp": file.stamp, "fingerprint": file.fingerprint}
    return facts | {"uid": file.loop.cine.uid, "thumbnail": file.loop.thumbnail}


def _says_anything(header: LoopHeader) -> bool:
    """A copy that was saved as a video does not take the place of a DICOM header."""
    return bool(header.study or header.examination.title or header.spacing_mm)


def _contradicts(migrated: LoopHeader, header: LoopHeader) -> bool:
    """Earlier formats kept less of a header, so only what both say is compared."""
    if migrated.examination.contradicts(header.examination) or migrated.study not in (None, header.study):
        return True
    if not migrated.spacing_mm or not header.spacing_mm:
        return False
    low, high = np.array(sorted(header.spacing_mm)) * (1 - _ROUGH_SCALE, 1 + _ROUGH_SCALE)
    return not low <= migrated.spacing_mm[0] <= high
