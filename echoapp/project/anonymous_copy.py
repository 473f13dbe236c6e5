"""A throwaway copy of a project for an audience. Its entries are read without text or headers; see `read_entry`."""

import json
from contextlib import closing
from pathlib import Path

from echoapp.project.echo_store import EchoStore, LoopEntry
from echoapp.project.mr_store import MrStore
from echoapp.project.store import Store

_RECOGNISED = 0.2


def write(project: Path, path: Path) -> int:
    """Return how many loops were left out."""
    with closing(Store(project, create=False)) as original, closing(original.copy(path)) as copy:
        loops, studies = EchoStore(copy).loops().values(), MrStore(copy).studies().values()
        patients: dict[str, str] = {}

        def alias(patient: str) -> str:
            return patients.setdefault(patient, f"Patient {len(patients) + 1}")

        shown = [loop for loop in loops if _shows_a_ventricle(loop)]
        with copy.transaction() as connection:
            for loop in {loop.id for loop in loops} - {loop.id for loop in shown}:
                connection.execute("UPDATE loops SET removed = 1 WHERE id = ?", (loop,))
            for number, entry in enumerate(shown, 1):
                header = json.dumps({"patient_id": alias(entry.patient), "stage": _stage(entry, shown)})
                values = (f"Loop {number}", header, entry.id)
                connection.execute("UPDATE loops SET name = ?, examination = ? WHERE id = ?", values)
            for study in studies:
                name = alias(study.examination.patient_id or study.digest)
                update = "UPDATE mr_studies SET name = ?, examination = NULL, reference = NULL WHERE id = ?"
                connection.execute(update, (name, study.id))
            connection.execute("UPDATE contour_sets SET name = json_extract(details, '$.kind') || ' ' || rowid")
        copy.set_setting("anonymous", True)
        copy.set_setting("echo.blind", None)
    return len(loops) - len(shown)


def _shows_a_ventricle(loop: LoopEntry) -> bool:
    """Anything else may be a page of text, in which there is no sector to keep."""
    found = loop.summary
    return bool(loop.traced or (found and (found.ef_percent or (found.confidence or 0) > _RECOGNISED)))


def _stage(loop: LoopEntry, loops: list[LoopEntry]) -> str:
    """Its name is free text, so it is given a number."""
    if not loop.examination.stage:
        return ""
    stages = dict.fromkeys(other.examination.stage for other in loops if other.study == loop.study)
    return f"Stage {[*stages].index(loop.examination.stage) + 1}"
