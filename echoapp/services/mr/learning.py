"""What a project's MR model is to learn from, and when. `learning_job` does the work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from echoapp.clinical.identity import patient_key
from echoapp.services.mr.images import Known
from echoapp.services.mr.studies import MrStudy
from echoapp.storage.approvals import ApprovalStore
from echoapp.storage.database import Database
from echoapp.storage.learning_rounds import RoundRecord, add_round
from echoapp.storage.models import ModelEntry, ModelFacts, ModelStore, Origin
from echoapp.storage.mr_studies import MrStudyStore, StoredStudy

MIN_UNTRACED = 5
"""With fewer, the least confident cannot be told from the rest and dropped."""
_GROWTH = 1.5
"""Self-training starts again once there are this many times the studies that it last had."""
_MAX_UNTRACED = 60
"""The latest. A round reads each of them, and gains little from more."""
_DONE = "mr.self_trained"


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingSet:
    examples: dict[int, bytes]
    """By study; see `examples`."""

    @classmethod
    def of(cls, database: Database, studies: Iterable[MrStudy]) -> Self:
        store = ApprovalStore(database, "mr")
        blobs = {one.id: store.arrays(one.approval.id, one.id) for one in learnable(database, studies) if one.approval}
        return cls(examples={study: blob for study, blob in blobs.items() if blob})


@dataclass(frozen=True, kw_only=True, eq=False)
class Built:
    content: bytes
    traced: int
    skipped: list[str]
    """The files that were passed over, and why."""


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """How far it has come. With the model so far, this is its checkpoint."""

    parent: str
    untraced: tuple[int, ...]
    traced: tuple[int, ...]
    available: int
    """How many untraced studies the project had."""
    rounds_done: int = 0
    improved: bool = False

    @property
    def facts(self) -> ModelFacts:
        return ModelFacts(
            origin="self-trained", traced=len(self.traced), untraced=len(self.untraced), parent=self.parent
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class RoundRequest:
    state: SelfTraining
    content: bytes
    examples: Sequence[bytes]
    untraced: Sequence[Known]


@dataclass(frozen=True, kw_only=True, eq=False)
class RoundDone:
    content: bytes
    kept: bool
    settled: bool
    record: RoundRecord


def learnable(database: Database, studies: Iterable[MrStudy]) -> list[MrStudy]:
    """A lock keeps all of a patient's studies out, even if the study that has it was removed since."""
    store = MrStudyStore(database)
    locked = set(map(_patient, store.studies(store.locked()).values()))
    return [one for one in studies if _patient(one.stored) not in locked and not one.stored.notes.not_measurable]


def with_examples(database: Database, studies: Iterable[MrStudy]) -> list[int]:
    """The studies that training would learn from."""
    filled = {
        row[0] for row in database.query("SELECT approval FROM approved WHERE modality = 'mr' AND arrays NOT NULL")
    }
    return [one.id for one in learnable(database, studies) if one.approval and one.approval.id in filled]


def ancestor(models: ModelStore, *skipped: Origin) -> ModelEntry:
    """The model in use or, if that has one of the origins `skipped`, the nearest that it went on from which has not."""
    history, entry = {one.digest: one for one in models.history()}, models.current()
    while entry.facts.origin in skipped:
        entry = history.get(entry.facts.parent or "", next(iter(history.values())))
    return entry


def next_round(database: Database, studies: Sequence[MrStudy]) -> RoundRequest | None:
    """Of self-training that is under way or due, on the studies in which a heart was found."""
    models = ModelStore(database, "mr")
    parent = ancestor(models, "self-trained").digest
    found = {one.id: one for one in learnable(database, studies) if not one.approval and one.main_run is not None}
    checkpoint, traced = models.checkpoint(), tuple(with_examples(database, studies))
    state = checkpoint and msgspec.json.decode(checkpoint[0], type=SelfTraining)
    allowed = {one.id for one in learnable(database, studies)}
    if checkpoint and state and state.parent == parent and allowed.issuperset((*state.untraced, *state.traced)):
        content = checkpoint[1]
    elif len(found) >= max(MIN_UNTRACED, _GROWTH * database.setting(_DONE, {}).get(parent, 0)):
        state = SelfTraining(parent=parent, untraced=tuple(found)[-_MAX_UNTRACED:], traced=traced, available=len(found))
        content = models.content(parent)
    else:
        return None
    examples = TrainingSet.of(database, (one for one in studies if one.id in state.traced)).examples
    untraced = [Known.of(database, one.stored) for one in studies if one.id in state.untraced]
    return RoundRequest(state=state, content=content, examples=list(examples.values()), untraced=untraced)


def keep_round(database: Database, state: SelfTraining, done: RoundDone) -> str | None:
    """After the last round, returns the digest of the new model, if any round was kept."""
    models = ModelStore(database, "mr")
    state = replace(state, rounds_done=state.rounds_done + 1, improved=state.improved or done.kept)
    with database.transaction():
        add_round(database, "mr", done.record)
        if not done.settled:
            models.set_checkpoint(state, done.content)
            return None
        end_self_training(database, state)
        return models.add(done.content, state.facts, (*state.traced, *state.untraced)) if state.improved else None


def end_self_training(database: Database, state: SelfTraining) -> None:
    """It does not start again from that model until the project has grown."""
    with database.transaction():
        database.execute("DELETE FROM checkpoints WHERE modality = 'mr'")
        database.set_setting(_DONE, database.setting(_DONE, {}) | {state.parent: state.available})


def _patient(study: StoredStudy) -> object:
    return patient_key(study.header.examination) or study.id
