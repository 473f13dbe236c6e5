"""Adding images to a project, exporting its results, and erasing a patient."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from echoapp.errors import InputError
from echoapp.formats.files import as_paths
from echoapp.progress import Progress, silent
from echoapp.services import adding, erasing
from echoapp.services.erasing import Erasure
from echoapp.services.export.plan import ExportPlan
from echoapp.storage.database import SUFFIX, Database, is_project
from echoapp.storage.lock import locked

__all__ = ["ExportPlan", "add", "erase", "export"]


def add(project: Path | str, paths: Sequence[Path | str] | Path, progress: Progress = silent) -> list[str]:
    """Add files, folders and archives to a project, which is made if need be. Returns what was skipped, and why."""
    with opened(Path(project)) as database:
        return adding.add(database, as_paths(paths), progress)


def export(
    project: Path | str, out: Path | str, plan: ExportPlan | None = None, progress: Progress = silent
) -> tuple[list[str], list[str]]:
    """Write a folder for each study, and `results.csv`. Returns what failed, and what was left out for a reason."""
    from echoapp.services.export import exporting

    return exporting.export(Path(project), Path(out), plan or ExportPlan(), progress)


def erase(project: Path | str, patient_id: str) -> Erasure:
    """Erase for good all that a project has of the patient with this ID. Returns what that was."""
    if not Path(project).is_file():
        raise InputError(f"{project}: there is no such project")
    with opened(Path(project)) as database:
        erasing.erase(database, erasure := erasing.plan_erasure_of(database, patient_id))
    return erasure


@contextmanager
def opened(project: Path) -> Iterator[Database]:
    if not is_project(project):
        raise InputError(f"{project}: a project's name ends in {SUFFIX}")
    lock = locked(project)
    try:
        with closing(Database.open(project)) as database:
            yield database
    finally:
        lock.release()
