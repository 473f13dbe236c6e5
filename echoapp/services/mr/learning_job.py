"""Building, training and self-training MR models: the one way for the window, the API and the command line."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from echoapp.errors import InputError
from echoapp.formats.label_map import LabelMap, check_label_map
from echoapp.geometry.stack import Stack
from echoapp.learning.steps import finish
from echoapp.mr.shape.enlargement import Enlargement
from echoapp.mr.shape.model import MrModel
from echoapp.mr.training import building
from echoapp.mr.training.extension import extended
from echoapp.mr.training.self_training import self_training_steps
from echoapp.mr.training.subjects import Subject, read_subjects, read_untraced
from echoapp.progress import Progress, part, silent
from echoapp.services.mr.examples import subjects_of
from echoapp.services.mr.images import Known, LoadedStudy
from echoapp.services.mr.learning import Built, RoundDone, RoundRequest, TrainingSet, learnable
from echoapp.services.mr.studies import stored_studies
from echoapp.storage.database import Database, is_project
from echoapp.storage.learning_rounds import RoundRecord


class _Untraced(Sequence[Sequence[Stack]]):
    """Each study is read when it is asked for, so that an archive never lies in memory at once."""

    def __init__(self, reads: Sequence[Callable[[], Sequence[Stack]]]) -> None:
        self._reads = reads

    def __len__(self) -> int:
        return len(self._reads)

    def __getitem__(self, index: Any) -> Any:
        return self._reads[index]()


def build(
    source: Path,
    labels: LabelMap,
    *,
    enlargement: Enlargement,
    skipped: list[str],
    seed: int = 0,
    effort: float = 1.0,
    subjects_only: bool = False,
    untraced: Path | None = None,
    progress: Progress = silent,
) -> tuple[MrModel, int]:
    """The model, and how many traced phases it learned from. Both paths are folders or projects."""
    check_label_map(labels)
    if is_project(source):
        with closing(Database.copy_of(source)) as database:
            examples = TrainingSet.of(database, stored_studies(database).values()).examples
        subjects = [one for one in _subjects(list(examples.values()), labels) if one.labelled.shape[0] > 2]
    else:
        reading = part(progress, 0, 0.01)
        subjects = read_subjects(source, reading, labels=labels, skipped=skipped, may_be_empty=bool(untraced))
    others = _untraced_in(untraced, skipped, part(progress, 0.01, 0.02)) if untraced else ()
    with threadpool_limits(1, "blas"):
        model = building.build(
            subjects,
            labels,
            enlargement=enlargement,
            seed=seed,
            effort=effort,
            subjects_only=subjects_only,
            untraced=others,
            progress=part(progress, 0.02, 1),
        )
    return model, len(subjects)


def build_file(
    source: Path, labels: LabelMap, enlargement: Enlargement, subjects_only: bool, progress: Progress
) -> Built:
    skipped: list[str] = []
    model, traced = build(
        source, labels, enlargement=enlargement, skipped=skipped, subjects_only=subjects_only, progress=progress
    )
    return Built(content=model.packed().to_bytes(), traced=traced, skipped=skipped)


def train(base: bytes, examples: Sequence[bytes], progress: Progress) -> bytes:
    """A model with approved studies added."""
    model = MrModel.from_bytes(base)
    subjects = _subjects(examples, model.labels)
    with threadpool_limits(1, "blas"):
        return extended(model, subjects, labels=_traced(model, subjects), progress=progress).packed().to_bytes()


def self_train(request: RoundRequest, progress: Progress) -> RoundDone:
    model = MrModel.from_bytes(request.content)
    subjects = _subjects(request.examples, model.labels)
    untraced = _Untraced([partial(_chosen_of, known) for known in request.untraced])
    steps = self_training_steps(
        model, subjects, untraced, index=request.state.rounds_done, labels=_traced(model, subjects)
    )
    with threadpool_limits(1, "blas"):
        done = finish(steps, progress)
    learned = tuple(sorted(request.untraced[place].stored.id for place in done.learned_from))
    record = RoundRecord(base=request.state.parent, outcome=done.outcome.value, offered=len(untraced), subjects=learned)
    return RoundDone(content=done.model.packed().to_bytes(), kept=done.kept, settled=done.settled, record=record)


def _subjects(examples: Sequence[bytes], labels: LabelMap) -> list[Subject]:
    return [subject for blob in examples for subject in subjects_of(blob, labels)]


def _traced(model: MrModel, subjects: Sequence[Subject]) -> LabelMap:
    """Studies that were approved under a model with no atria say nothing of them."""
    stacks = [one.labelled.pixels for one in subjects]
    return {name: number for name, number in model.labels.items() if any(number in pixels for pixels in stacks)}


def _untraced_in(path: Path, skipped: list[str], progress: Progress) -> Sequence[Sequence[Stack]]:
    if not is_project(path):
        return read_untraced(path, skipped, progress)
    with closing(Database.copy_of(path)) as database:
        studies = [one for one in learnable(database, stored_studies(database).values()) if not one.approval]
        if not studies:
            raise InputError(f"{path}: this project has no untraced MR studies")
        return _Untraced([partial(_chosen_of, Known.of(database, one.stored)) for one in studies])


def _chosen_of(known: Known) -> list[Stack]:
    stacks = LoadedStudy.of(known).study.stacks
    return [stacks[index] for index in known.stored.chosen if index < len(stacks)]
