"""Making the MR model better: from labelled volumes, from approved studies, and by itself from all the others."""

from functools import partial
from pathlib import Path

from echoapp.errors import InputError
from echoapp.mr.shape.enlargement import Enlargement
from echoapp.mr.shape.model import MrModel
from echoapp.mr.structures import LabelMap
from echoapp.services.mr import learning
from echoapp.services.mr.learning import Built, RoundDone, SelfTraining, TrainingSet
from echoapp.storage.models import ModelFacts
from echoapp.workers.jobs import Job
from echoapp.workspace.model_choice import ModelChoice
from echoapp.workspace.mr.upkeep import Upkeep
from echoapp.workspace.mr.worklist import Worklist
from echoapp.workspace.session import Session

_JOBS = "echoapp.services.mr.learning_job"


class Training:
    def __init__(self, session: Session, worklist: Worklist, models: ModelChoice, upkeep: Upkeep) -> None:
        self._session, self._worklist, self._models, self._upkeep = session, worklist, models, upkeep
        self.self_trains: bool = session.database.setting("mr.self_train", True)
        self._round: tuple[SelfTraining, Job] | None = None
        self._considered: object = None
        if not session.anonymous:
            session.idle_work.append(self._offer)
            worklist.listeners.append(self._stop_if_outdated)

    @property
    def approved(self) -> list[int]:
        """The studies that `train` would learn from."""
        return learning.with_examples(self._session.database, self._worklist.studies.values())

    @property
    def self_training(self) -> SelfTraining | None:
        """While a round is running."""
        return self._round[0] if self._round and self._round[1] is self._session.jobs.idle_job else None

    def set_self_training(self, wanted: bool) -> None:
        self._session.database.set_setting("mr.self_train", wanted)
        self.self_trains, self._considered = wanted, None
        if self.self_training and not wanted:
            self._session.jobs.cancel_idle()
        self._session.changed()

    def build(self, folder: Path, labels: LabelMap, enlargement: Enlargement, *, subjects_only: bool = False) -> None:
        def adopt(built: Built) -> None:
            self._models.adopt(built.content, ModelFacts(origin="built", traced=built.traced))
            if built.skipped:
                self._session.warn(f"Files passed over: {len(built.skipped)}. The first is {built.skipped[0]}")

        arguments = (folder, labels, enlargement, subjects_only)
        self._session.start_job(
            Job(name="Building", target=f"{_JOBS}:build_file", arguments=arguments, on_result=adopt)
        )

    def train(self) -> None:
        """The model that was built or imported last, or the starting one, together with all approved studies."""
        examples = TrainingSet.of(self._session.database, self._worklist.studies.values()).examples
        if not examples:
            raise InputError("There is nothing to learn from yet. Correct and approve a study first.")
        base = learning.ancestor(self._models.store, "trained", "self-trained")
        facts = ModelFacts(origin="trained", traced=base.facts.traced + len(examples), parent=base.digest)
        arguments = (self._models.store.content(base.digest), list(examples.values()))
        adopt = partial(self._models.adopt, facts=facts, sources=list(examples))
        self._session.start_job(Job(name="Training", target=f"{_JOBS}:train", arguments=arguments, on_result=adopt))

    def import_model(self, path: Path) -> None:
        adopt = partial(self._models.adopt, facts=ModelFacts(origin="imported"))
        self._session.in_thread(lambda: MrModel.load(path).packed().to_bytes(), adopt)

    def _offer(self) -> Job | None:
        """Only once every study has its fit, since a reader needs those sooner than a better model."""
        studies = self._worklist.studies
        if not self.self_trains or studies is self._considered or self._upkeep.waiting:
            return None
        if not (request := learning.next_round(self._session.database, list(studies.values()))):
            self._considered = studies
            return None
        job = Job(
            name="Learning from MR studies",
            target=f"{_JOBS}:self_train",
            arguments=(request,),
            on_result=partial(self._keep, request.state),
            on_failure=partial(self._give_up, request.state),
        )
        self._round = (request.state, job)
        return job

    def _keep(self, state: SelfTraining, done: RoundDone) -> None:
        if digest := learning.keep_round(self._session.database, state, done):
            self._models.use_when_free(digest)
            self._session.announce(f"The MR model has learned from {len(state.untraced)} untraced studies.")

    def _give_up(self, state: SelfTraining, reason: str) -> None:
        learning.end_self_training(self._session.database, state)
        self._session.warn(f"The MR model could not learn from the untraced studies: {reason}")

    def _stop_if_outdated(self) -> None:
        """Once another model is in use, a study that it reads is locked or gone, or a new one waits for its fit."""
        if state := self.self_training:
            allowed = {
                study.id for study in learning.learnable(self._session.database, self._worklist.studies.values())
            }
            same_model = learning.ancestor(self._models.store, "self-trained").digest == state.parent
            if not same_model or not allowed.issuperset((*state.traced, *state.untraced)) or self._upkeep.waiting:
                self._session.jobs.cancel_idle()
