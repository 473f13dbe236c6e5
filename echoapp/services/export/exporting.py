"""Exporting a project's results, a folder for each study. It works from a copy, so that no edit can mix into it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import count
from pathlib import Path

from echoapp import NOTICE
from echoapp.clinical.result import Modality
from echoapp.errors import Cancelled, InputError
from echoapp.failures import reported
from echoapp.formats.files import file_name, unused_path
from echoapp.formats.tables import write_csv
from echoapp.progress import Progress, part, silent
from echoapp.services.echo import importing as echo_importing
from echoapp.services.echo.studies import stored_studies as echo_studies
from echoapp.services.export.echo import EchoExport
from echoapp.services.export.folder import Statement, StudyFolder
from echoapp.services.export.mr import MrExport
from echoapp.services.export.plan import ExportPlan
from echoapp.services.mr import importing as mr_importing
from echoapp.services.mr.studies import stored_studies as mr_studies
from echoapp.storage.database import Database

_LATER_COLUMNS = ("issuer", "birth_date")
"""They follow those of the first releases, so that those keep their places."""


def export(project: Path, out: Path, plan: ExportPlan, progress: Progress = silent) -> tuple[list[str], list[str]]:
    """Returns what failed, and what was left out for a reason. One study's failure does not stop the others."""
    failures, left_out, rows = list[str](), list[str](), []
    with closing(Database.copy_of(project)) as database:
        if not (studies := list(_studies(database, plan))):
            raise InputError(f"{project}: there is no study to export")
        total = len(studies)
        for done in range(total):
            study, unreadable = studies.pop(0)  # so that its pictures are let go before the next are read
            try:
                if unreadable:
                    raise InputError(unreadable)
                statement = study.statement(part(progress, done / total, done / total))
                progress((done + 0.5) / total)
                rows.append(_row(statement))
                if plan.kinds != ("table",):
                    path = unused_path(out, study.key if plan.anonymous else f"{study.key}-{file_name(study.name)}")
                    study.write(StudyFolder(path=path, statement=statement, plan=plan))
            except Cancelled:
                raise
            except Exception as error:
                failures.append(f"{study.name}: {reported(error)}")
            left_out += [f"{study.name}: {line}" for line in study.left_out]
    try:
        if plan.wants("table") and rows:
            write_csv(unused_path(out, "results", ".csv"), rows)
    except InputError as error:
        failures.append(str(error))
    return failures, left_out


def report_of(project: Path, study: tuple[Modality, int], progress: Progress = silent) -> bytes:
    """The very PDF that an export of this study would write."""
    from echoapp.formats.report.pdf import pdf_bytes

    with closing(Database.copy_of(project)) as database:
        for found, unreadable in _studies(database, ExportPlan(only=study)):
            if unreadable:
                raise InputError(unreadable)
            return pdf_bytes(found.statement(progress).report, found.illustrations())
    raise InputError("This study is no longer in the project.")


def _studies(database: Database, plan: ExportPlan) -> Iterator[tuple[EchoExport | MrExport, str | None]]:
    """Each as its files say now, with why those cannot be believed, if so."""

    def is_wanted(modality: Modality, subjects: list[int]) -> bool:
        return plan.only is None or plan.only in [(modality, key) for key in subjects]

    unreadable = echo_importing.refresh(database) if plan.only is None or plan.only[0] == "echo" else {}
    for echo in echo_studies(database):
        if is_wanted("echo", [loop.id for loop in echo.loops]):
            why = next((unreadable[view.id] for view in echo.views if view.id in unreadable), None)
            yield EchoExport(echo, database, plan), why
    unreadable = (
        mr_importing.refresh(database, plan.only and [plan.only[1]])
        if plan.only is None or plan.only[0] == "mr"
        else {}
    )
    for mr in mr_studies(database).values():
        if is_wanted("mr", [mr.id]):
            yield MrExport(mr, database, anonymous=plan.anonymous), unreadable.get(mr.id)


def _row(statement: Statement) -> dict[str, object]:
    report = statement.report
    result, area, facts = report.result, report.examination.body_surface_m2, asdict(report.examination)
    later = {name: facts.pop(name) for name in _LATER_COLUMNS}
    row: dict[str, object] = {"study": report.name, "modality": result.modality, "state": statement.state}
    row |= {"approval": result.status} | facts
    row |= {"body_surface_m2": _rounded(area, 2), "confidence": _rounded(result.confidence, 2)}
    row |= {"method": result.method, "notes": " ".join(map(str, result.warnings)), "notice": NOTICE}
    row |= later | {"conclusion": result.conclusion, "model": result.model}
    for one in result.quantities:
        titles = (one.title if number == 1 else f"{one.title} {number}" for number in count(1))
        title = next(title for title in titles if f"{title} ({one.unit})" not in row)
        row[f"{title} ({one.unit})"] = _rounded(one.value, 1)
        if (indexed := one.indexed(area)) is not None:
            row[f"{title} ({one.unit}/m2)"] = round(indexed, 1)
    return row


def _rounded(value: float | None, decimals: int) -> float | None:
    return None if value is None else round(value, decimals)
