"""A copy of a project for an audience. It lives in memory alone, so that no kill can leave it behind."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from echoapp.clinical.identity import REST
from echoapp.clinical.notes import StudyNotes
from echoapp.services.echo.studies import EchoStudy, stored_studies
from echoapp.services.mr import erasing as mr_erasing
from echoapp.storage.database import Database
from echoapp.storage.echo_loops import LoopStore, loop_change, signed_case
from echoapp.storage.records import to_json


def anonymous_copy(project: Path) -> Database:
    """Nothing in it names a patient or a reader, but for the paths that its images are read from.

    Those are read with their text painted out, and are never shown; see `read_entry`.
    """
    copy, patients = Database.copy_of(project), dict[str, str]()

    def alias(patient: str) -> str:
        return patients.setdefault(patient.casefold(), f"Patient {len(patients) + 1}")

    with copy.transaction():
        _anonymise_echo(copy, alias)
        mr_erasing.anonymise(copy, alias)
        copy.execute("DELETE FROM settings WHERE key IN ('reader', 'lab', 'echo.blind', 'mr.blind')")
        copy.set_setting("anonymous", True)
    return copy


def _anonymise_echo(copy: Database, alias: Callable[[str], str]) -> None:
    store = LoopStore(copy)
    store.erase([loop.id for loop in store.entries().values() if loop.removed])
    studies = stored_studies(copy)
    for study in studies:
        known = study.provenance.has_header  # files that are merely named alike must not make one patient's trend
        _anonymise_study(copy, study, alias(study.provenance.patient[1] if known else f"echo {study.id}"))
    in_force = to_json([study.approval.id for study in studies if study.approval])
    copy.execute(
        "DELETE FROM approvals WHERE id IN (SELECT approval FROM approved WHERE modality = 'echo') "
        "AND id NOT IN (SELECT value FROM json_each(?))",
        in_force,
    )
    copy.execute("UPDATE echo_tracings SET made_by = NULL")
    copy.execute("UPDATE echo_contour_sets SET name = 'Set ' || rowid")


def _anonymise_study(copy: Database, study: EchoStudy, name: str) -> None:
    own = study.examination
    stage = own.stage if own.stage in ("", REST) else "stress"
    examination = replace(own.body_alone(), patient_id=name, stage=stage)
    for loop in study.loops:
        change = loop_change(
            loop.id,
            name=f"Loop {loop.id}",
            uid=None,
            header=replace(loop.header, examination=examination, study=f"study {study.id}"),
            notes=StudyNotes(not_measurable=study.notes.not_measurable),
            calipers=[replace(caliper, name="") for caliper in loop.calipers],
            thumbnail=loop.thumbnail if loop.stamp else b"",  # earlier releases left text in them
        )
        copy.apply([change])
    if approval := study.approval:
        case = signed_case(approval.subjects, list(LoopStore(copy).entries([loop.id for loop in study.loops]).values()))
        update = "UPDATE approvals SET result = ?, inputs = ? WHERE id = ?"
        copy.execute(update, to_json(approval.result.without_names()), case, approval.id)
