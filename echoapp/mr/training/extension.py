"""Adding traced subjects to what a model knows: its network, its shapes and its grey profiles."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats.files import as_input_error
from echoapp.learning.steps import finish
from echoapp.mr.fitting.breathing import steadied
from echoapp.mr.fitting.criteria import learn_appearance, scaled
from echoapp.mr.fitting.fit import Fit, FitSettings
from echoapp.mr.fitting.fitter import Fitter
from echoapp.mr.shape.enlargement import bases_of
from echoapp.mr.shape.model import MrModel
from echoapp.mr.structures import LabelMap
from echoapp.mr.training.subjects import Subject
from echoapp.mr.training.tuning import traced_sources, tuning
from echoapp.progress import Progress, part, silent

_FIRST_STEPS, _STEPS_EACH, _MAX_STEPS = 120, 30, 1600
_NETWORK_WORTH = 3
"""In traced phases. The tuned weights are averaged with the model's own accordingly, which curbs overfitting."""


def extended(
    model: MrModel,
    subjects: Sequence[Subject],
    *,
    labels: LabelMap | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = silent,
) -> MrModel:
    """The model with these subjects added. `labels` are those of its own that were traced; by default, all.

    The shapes' mean and covariance become those of all subjects together, with whatever a subject's labels leave out
    filled in by the model. A subject of one or two planes has no shape, and trains the network alone.
    """
    if not subjects:
        raise InputError("the training set is empty; approve a study and add it first")
    labels, solid, fits = labels or model.labels, [one for one in subjects if one.labelled.shape[0] > 2], []
    for done, one in enumerate(solid):
        progress(0.15 * done / len(solid))
        fits.append(_fitted_to_labels(model, one, labels))
    if fits:
        model = _with_shapes(model, solid, fits, seed)
    if model.network:
        steps, share = step_count(len(subjects), effort), len(subjects) / (len(subjects) + _NETWORK_WORTH)
        sources = traced_sources(subjects, labels, count=6, seed=seed)
        tuned = finish(
            tuning(model.network, sources, traced=len(subjects), steps=steps, seed=seed), part(progress, 0.2, 1)
        )
        model = replace(model, network={name: old + share * (tuned[name] - old) for name, old in model.network.items()})
    return MrModel.unpacked(model.packed())


def step_count(subjects: int, effort: float) -> int:
    return round(effort * min(_FIRST_STEPS + _STEPS_EACH * subjects, _MAX_STEPS))


def _fitted_to_labels(model: MrModel, subject: Subject, labels: LabelMap) -> Fit:
    pixels = subject.labelled.pixels
    traced = replace(subject.labelled, pixels=np.where(np.isin(pixels, list(labels.values())), pixels, 0))
    with as_input_error(Path(subject.name), "its labels could not be fitted"):
        return Fitter(replace(model, labels=labels, network={}), [traced]).fit(FitSettings())


def _with_shapes(model: MrModel, subjects: Sequence[Subject], fits: Sequence[Fit], seed: int) -> MrModel:
    aligned = np.concatenate([_stand_ins(model, seed), [fit.pose.inverse()(fit.shape_mm) for fit in fits]])
    mean = aligned.mean(axis=0)
    seen = (
        (scaled(steadied(stack, fit.drifts_mm[0]), of_labels=not model.network), fit.shape_mm)
        for one, fit in zip(subjects, fits, strict=True)
        for stack in [one.images[0] if model.network else one.labelled]
    )
    return replace(
        model,
        mean_mm=mean,
        bases=bases_of(aligned, mean, model.enlargement, seed),
        appearance=learn_appearance(model.anatomy, mean, seen, prior=model.appearance),
        subjects=len(aligned),
    )


def _stand_ins(model: MrModel, seed: int) -> np.ndarray:
    """As many shapes as the model was built from, with their mean and covariance."""
    real, count = model.bases["standard"], model.subjects
    mixtures = np.random.default_rng(seed).normal(size=(count, len(real)))
    turns = np.linalg.qr(np.column_stack([np.ones(count), mixtures]))[0][:, 1:]
    return model.mean_mm + np.tensordot(turns * real.sd * np.sqrt(count - 1), real.modes, 1)
