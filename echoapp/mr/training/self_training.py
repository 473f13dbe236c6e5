"""Self-training on untraced studies. Their labels are the fitted surfaces, so the shape model keeps them plausible."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from echoapp.errors import InputError
from echoapp.geometry.stack import Stack
from echoapp.learning.rounds import Check, Outcome, Round, round_steps
from echoapp.learning.steps import Steps, finish
from echoapp.learning.unet import UNet
from echoapp.mr.fitting.fit import FitSettings
from echoapp.mr.fitting.fitter import Fitter
from echoapp.mr.measuring.delineation import Delineation
from echoapp.mr.measuring.withholding import MIN_AGREEMENT
from echoapp.mr.shape.model import MrModel
from echoapp.mr.structures import LabelMap
from echoapp.mr.training.batches import Slices, Source
from echoapp.mr.training.network import tissue_areas
from echoapp.mr.training.subjects import Subject
from echoapp.mr.training.tuning import traced_sources, tuning
from echoapp.progress import Progress, part, silent

_MOST_ROUNDS = 2
_STUDIES = 48
"""The most that one round labels. It draws them anew, so a larger archive costs no more time."""
_STEPS = 300
_SYSTOLE = 0.36
"""About where end-systole lies in a cine that starts at the R wave."""
_DROPPED_SHARE = 0.15
"""A fit is not learned from under the agreement at which volumes are withheld, nor among the round's worst."""
_CHECKED, _MAX_DRIFT = 8, 0.1
"""A round has drifted if, in so many studies, a tissue has grown or shrunk by this share in the median."""


@dataclass(frozen=True, kw_only=True, eq=False)
class _Labelled:
    place: int
    """Among the untraced studies."""
    agreement: float
    slices: Slices


@dataclass(frozen=True, kw_only=True, eq=False)
class _Task:
    """See `learning.rounds.Task`. Tracings are too few to hold any out, so a round is checked for drift alone."""

    subjects: Sequence[Subject]
    labels: LabelMap
    untraced: Sequence[Sequence[Stack]]
    index: int
    seed: int
    effort: float

    def label(self, model: MrModel) -> Steps[list[_Labelled]]:
        rng = np.random.default_rng([self.seed, self.index])
        places, found = rng.permutation(len(self.untraced))[:_STUDIES].tolist(), []
        for done, place in enumerate(places):
            yield done / len(places)
            try:
                found.append(_labelled(model, self.untraced[place], place, systole=(done + self.index) % 2 == 1))
            except InputError:  # no heart was found, so there is nothing to learn
                continue
        return found

    def admit(self, labels: list[_Labelled]) -> list[int]:
        return [one.place for one in _admitted(labels)]

    def update(self, model: MrModel, labels: list[_Labelled]) -> Steps[MrModel]:
        seed, slices = self.seed + self.index + 1, Slices.join([one.slices for one in _admitted(labels)])
        sources = [Source(slices=slices, count=4, labels=model.labels)]
        if self.subjects:
            sources += traced_sources(self.subjects, self.labels, count=2 + (len(self.subjects) > 10), seed=seed)
        steps = round(_STEPS * self.effort)
        weights = yield from tuning(model.network, sources, traced=len(self.subjects), steps=steps, seed=seed)
        return MrModel.unpacked(replace(model, network=weights).packed())

    def check(self, before: MrModel, after: MrModel, labels: list[_Labelled]) -> Steps[Check]:
        networks, growth = [UNet.from_arrays(model.network, "network.") for model in (before, after)], []
        for done, one in enumerate(_admitted(labels)[:_CHECKED]):
            yield done / _CHECKED
            old, new = (tissue_areas(network, one.slices.with_neighbours()) for network in networks)
            growth.append([(new[name] + 1) / (old[name] + 1) - 1 for name in ("lv", "myo", "rv")])
        drifted = bool(np.abs(np.median(growth, axis=0)).max() > _MAX_DRIFT)
        none = np.zeros(0)
        return Check(errors_before=none, errors_after=none, drifted=drifted, change=float(np.abs(growth).mean()))

    def settle(self, model: MrModel, outcome: Outcome, learned_from: Sequence[int]) -> tuple[MrModel, bool]:
        return model, outcome is not Outcome.KEPT or self.index + 1 >= _rounds_for(self.untraced)


def self_training_steps(
    model: MrModel,
    subjects: Sequence[Subject],
    untraced: Sequence[Sequence[Stack]],
    *,
    index: int,
    labels: LabelMap | None = None,
    seed: int = 0,
    effort: float = 1.0,
) -> Steps[Round[MrModel]]:
    """Round `index`, from 0. Each untraced study is the stacks that are fitted together, and is read once.

    `subjects` are the traced ones that the model has learned already, and `labels` those that they trace.
    """
    if not model.network:
        raise InputError("this model was built from labels alone, so it cannot learn from images")
    traced = labels or model.labels
    task = _Task(subjects=subjects, labels=traced, untraced=untraced, index=index, seed=seed, effort=effort)
    return round_steps(task, model)


def self_trained(
    model: MrModel,
    subjects: Sequence[Subject],
    untraced: Sequence[Sequence[Stack]],
    *,
    labels: LabelMap | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = silent,
) -> MrModel:
    """After all rounds."""
    for index in range(rounds := _rounds_for(untraced)):
        steps = self_training_steps(model, subjects, untraced, index=index, labels=labels, seed=seed, effort=effort)
        done = finish(steps, part(progress, index / rounds, (index + 1) / rounds))
        if done.outcome is Outcome.NOTHING_TO_LEARN and not index and not subjects:
            raise InputError("nothing is traced, and no untraced study was fitted well enough to learn from")
        model = done.model
        if done.settled:
            break
    return model


def _rounds_for(untraced: Sequence[Sequence[Stack]]) -> int:
    """Labelling the same studies again gains nothing, and compounds the model's own errors."""
    return min(-(-len(untraced) // _STUDIES), _MOST_ROUNDS)


def _labelled(model: MrModel, stacks: Sequence[Stack], place: int, *, systole: bool) -> _Labelled:
    fitter = Fitter(model, stacks)
    fit = fitter.fit(FitSettings(), int(_SYSTOLE * fitter.phases) if systole else 0)
    images = [stack.at_phase(fit.phase, fitter.phases) for stack in stacks]
    found = Delineation(anatomy=model.anatomy, fit=fit, stacks=tuple(images), chosen=tuple(range(len(images))))
    slices = [
        Slices.of(image, replace(image, pixels=found.labels(index, model.labels)[None]), model.labels)
        for index, image in enumerate(images)
    ]
    ventricles = [value for name, value in fit.agreement.items() if name not in ("la", "ra")]
    return _Labelled(place=place, agreement=min(ventricles or fit.agreement.values()), slices=Slices.join(slices))


def _admitted(labelled: Sequence[_Labelled]) -> list[_Labelled]:
    best_first = sorted(labelled, key=lambda one: -one.agreement)
    kept = best_first[: len(labelled) - int(_DROPPED_SHARE * len(labelled))]
    return [one for one in kept if one.agreement >= MIN_AGREEMENT]
