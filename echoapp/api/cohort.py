"""Evidence over a project: references, comparisons, reader studies, and what its models have learned from.

>>> cohort.load_references("study.echoproj", "masks/")
>>> found = cohort.compare("study.echoproj", "model", "Reference")
>>> found.agreement["LV EF"].icc

`modality` is `echo` or `mr`. It may be left out where the project has only one. Whatever adds sets returns the files
and studies that it passed over, each with the reason.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from echoapp.api.project import opened
from echoapp.clinical.result import Modality
from echoapp.errors import InputError
from echoapp.formats.files import as_paths
from echoapp.formats.label_map import LabelMap
from echoapp.progress import Progress, silent
from echoapp.services.cohort import evidence, handing_out, readers, subjects
from echoapp.services.cohort.history import LearningHistory
from echoapp.services.cohort.readers import ReaderProgress
from echoapp.services.cohort.records import Comparison, NewSets
from echoapp.services.cohort.subjects import IN_USE, Source
from echoapp.storage.database import Database

__all__ = [
    "Comparison",
    "assign",
    "compare",
    "freeze",
    "hand_out",
    "history",
    "load_references",
    "merge",
    "progress_of_readers",
    "sources",
    "write",
]


def sources(project: Path | str, *, modality: str | None = None) -> list[Source]:
    """All that `compare` can be given."""
    return _read(project, modality, subjects.sources_of)


def load_references(
    project: Path | str,
    folder: Path | str,
    *,
    name: str = "Reference",
    labels: LabelMap | None = None,
    modality: str | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Keep each mask in a folder as the set `name` of the study that it is named for. MR needs `labels`."""
    return _stored(project, modality, "load_references", Path(folder), name, labels, progress)


def freeze(
    project: Path | str,
    name: str,
    *,
    model: Path | str = IN_USE,
    settings: Mapping[str, Any] | None = None,
    modality: str | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Keep a model's contours in every study. `settings` are as `{"gamma": 0.8}` or `{"modes": 24}`."""
    return _stored(project, modality, "freeze", name, str(model), settings or {}, progress)


def compare(
    project: Path | str,
    first: Path | str,
    second: Path | str,
    *,
    with_trained: bool = False,
    modality: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Two `sources`, by name; or `"model"` for the one in use, a digest's start, or a model's file. It changes nothing.

    Patients whose contours a compared model was trained on are left out, unless `with_trained`.
    """
    from echoapp.services.cohort import jobs

    return jobs.compare(Path(project), _modality(project, modality), str(first), str(second), with_trained, progress)


def history(project: Path | str, *, modality: str | None = None) -> LearningHistory:
    """Its `rounds` of self-training, and its `models`, each with the subjects that it learned from."""
    return _read(project, modality, LearningHistory.of)


def write(found: Comparison | LearningHistory, out: Path | str, *, with_names: bool = False) -> Path:
    """Write tables and plots into a new folder under `out`, and return that."""
    return evidence.write(Path(out), found, with_names)


def assign(
    project: Path | str,
    names: Sequence[str],
    *,
    seed: int = 0,
    patients: int | None = None,
    modality: str | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Give each reader ED and ES of every patient, or of so many drawn at random, in a random order of their own."""
    return _stored(project, modality, "assign", [names] if isinstance(names, str) else names, seed, patients, progress)


def progress_of_readers(project: Path | str, *, modality: str | None = None) -> dict[str, ReaderProgress]:
    return _read(project, modality, readers.progress_of)


def hand_out(project: Path | str, reader: str, out: Path | str, *, modality: str | None = None) -> None:
    """Write a copy of the project that opens with this reader tracing blind."""
    handing_out.hand_out(Path(project), _modality(project, modality), reader, Path(out))


def merge(
    project: Path | str, others: Sequence[Path | str], *, modality: str | None = None, progress: Progress = silent
) -> list[str]:
    """Take in what readers traced blind in other projects."""
    return _stored(project, modality, "merge", as_paths(others), progress)


def _read(project: Path | str, modality: str | None, read: Callable[[Database, Modality], Any]) -> Any:
    with closing(Database.copy_of(Path(project))) as database:
        return read(database, subjects.modality_of(database, modality))


_modality: Callable[[Path | str, str | None], Modality] = partial(_read, read=lambda _, modality: modality)


def _stored(project: Path | str, modality: str | None, job: str, *arguments: object) -> list[str]:
    from echoapp.services.cohort import jobs

    own = _modality(project, modality)
    with opened(Path(project)) as database:
        new: NewSets = getattr(jobs, job)(Path(project), own, *arguments)
        if not new.changes:
            raise InputError("\n".join([f"{project}: nothing was added to it", *new.skipped]))
        database.apply(new.changes)
    return new.skipped
