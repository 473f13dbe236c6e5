"""Fitting the model to a study."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from echoapp.errors import InputError
from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr import locator
from echoapp.mr.criteria import CRITERIA, scaled
from echoapp.mr.descent import descend
from echoapp.mr.evidence import evidence, overlaps, without_oversights
from echoapp.mr.fit import Fit, FitSettings
from echoapp.mr.model import MrModel
from echoapp.mr.optimizers import OPTIMIZERS

_BLURS = np.geomspace(2.0, 0.5, 10).tolist()

Watcher = Callable[[float, Fit], None]
"""Called after each round with the share done and the fit so far. It cancels by raising `errors.Cancelled`."""


def fit(
    model: MrModel,
    stacks: Sequence[Stack],
    settings: FitSettings,
    *,
    start: Pose | None = None,
    watcher: Watcher | None = None,
) -> Fit:
    """Fit the first layer of all stacks together. Without a `start` that a person chose, the heart is searched for."""
    began, basis = time.perf_counter(), model.bases[settings.basis]
    settings = replace(settings, modes=(modes := settings.mode_count(len(basis))))
    if not stacks:
        raise InputError("no series is chosen")
    found = evidence(model, stacks)
    if start:
        pose, weights = start, np.zeros(modes)
    else:
        pose, rough = locator.locate(model, found)
        weights = basis.limited(basis.project(model.bases["standard"].displacement(rough))[:modes].astype(float))
    if settings.criterion == "learned":
        read = without_oversights(model.anatomy, model.shape(settings.basis, pose, weights), found)
    else:
        read = [scaled(stack, of_labels=not model.network) for stack in stacks]
    criterion, energy = CRITERIA[settings.criterion](model, read), []
    rounds = descend(
        criterion, OPTIMIZERS[settings.optimizer], basis=settings.basis, pose=pose, weights=weights, blurs=_BLURS
    )
    for done, (pose, weights, value) in enumerate(rounds):
        energy.append(value)
        shape, seconds = model.shape(settings.basis, pose, weights), time.perf_counter() - began
        result = Fit(
            settings=settings, pose=pose, weights=weights, shape_mm=shape, energy=tuple(energy), seconds=seconds
        )
        if watcher:
            watcher(done / len(_BLURS), result)
    if len(energy) <= len(_BLURS):
        raise InputError("the model lies outside the images; place it on the heart")
    shared, both = overlaps(model.anatomy, shape, found).T
    return replace(result, agreement=dict(zip(model.anatomy.faces, (shared / both.clip(min=1)).tolist(), strict=True)))
