"""Taking patients out of a project's MR tables: for good, or in name only, for an audience."""

from collections.abc import Callable, Collection
from dataclasses import replace

from echoapp.clinical.identity import patient_key
from echoapp.clinical.notes import StudyNotes
from echoapp.services.mr import figures
from echoapp.services.mr.studies import MrStudy, stored_studies
from echoapp.storage.approvals import ApprovalStore
from echoapp.storage.database import Database
from echoapp.storage.models import ModelStore
from echoapp.storage.mr_studies import MrStudyStore, Summary
from echoapp.storage.records import to_json


def erase(database: Database, ids: Collection[int]) -> None:
    """With their fits, outlines, approvals and training examples. Copies of their images are the caller's to delete."""
    with database.transaction():
        ApprovalStore(database, "mr").erase(ids)
        ModelStore(database, "mr").forget(ids)
        MrStudyStore(database).erase(ids)


def anonymise(database: Database, alias: Callable[[str], str]) -> None:
    """Of a copy in memory. `alias` names the patient that an ID stands for. Approvals and results stay in force."""
    store, studies = MrStudyStore(database), stored_studies(database)
    with database.transaction():
        ApprovalStore(database, "mr").erase(removed := store.studies().keys() - studies.keys())
        store.erase(removed)
        for entry in studies.values():
            own = entry.examination
            name = alias((patient_key(own) or ("", f"MR {entry.id}"))[1])
            examination = replace(own.body_alone(), patient_id=name, stage=own.stage and "stress")
            header = entry.stored.header
            series = tuple(replace(one, stage=one.stage and "stress") for one in header.series)
            store.update(
                entry.id,
                name=name,
                header=replace(header, examination=examination, series=series),
                notes=StudyNotes(not_measurable=entry.stored.notes.not_measurable),
                calipers=[replace(caliper, name="") for caliper in entry.stored.calipers],
                reference=None,
                failure=None,
                summary=None,
                thumbnail=entry.stored.thumbnail if entry.stored.stamp else b"",  # earlier releases left text in them
            )
            for lapsed in (one for one in entry.approvals if one is not entry.approval):
                database.execute("DELETE FROM approvals WHERE id = ?", lapsed.id)
            _carry_over(database, entry, stored_studies(database, [entry.id], entry.configuration)[entry.id])
        database.execute("UPDATE mr_outlines SET made_by = ''")
        database.execute("UPDATE mr_contour_sets SET name = 'Set ' || rowid")


def _carry_over(database: Database, before: MrStudy, after: MrStudy) -> None:
    if not (result := before.result) or before.main_run is None:
        return
    result = figures.without_names(result)
    if before.approval:
        case = after.stored.case(before.runs[before.main_run].series)
        update = "UPDATE approvals SET result = ?, inputs = ? WHERE id = ?"
        database.execute(update, to_json(result), case, before.approval.id)
    elif after.result_inputs:
        MrStudyStore(database).update(after.id, summary=Summary(after.result_inputs, result))
