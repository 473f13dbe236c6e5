"""Building a model from labelled subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from echoapp.errors import InputError
from echoapp.geometry.shape_model import principal_modes
from echoapp.geometry.stack import Stack
from echoapp.mr import network
from echoapp.mr.correspondence import aligned_mean, corresponding_shapes
from echoapp.mr.criteria import learn_appearance, scaled
from echoapp.mr.enlargement import MAX_MODES, Enlargement, enlarged_basis
from echoapp.mr.model import MrModel
from echoapp.mr.pretraining import simulated_slices
from echoapp.mr.structures import LabelMap, check_label_map
from echoapp.progress import Progress, part, silent

MAX_SUBJECTS = 500
_MIN_VOXELS = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    name: str
    labelled: Stack
    images: Sequence[Stack] = ()
    """In the same patient coordinates. To teach the network, the first lies on the grid of `labelled`."""


def shape_model(
    subjects: Sequence[Subject],
    labels: LabelMap,
    *,
    weights: Mapping[str, np.ndarray],
    enlargement: Enlargement,
    seed: int,
    progress: Progress = silent,
) -> MrModel:
    """The shapes and their appearance, around a network with these `weights`. With none, labels stand in for images."""
    anatomy, shapes, mirrored = corresponding_shapes([one.labelled for one in subjects], labels, part(progress, 0, 0.9))
    mean, poses = aligned_mean(shapes, mirrored, shapes[mirrored.index(False) if False in mirrored else 0])
    aligned = np.array([pose.inverse()(shape) for pose, shape in zip(poses, shapes, strict=True)])
    seen = (
        (scaled(stack, of_labels=not weights), shape, pose.scale)
        for one, shape, pose in zip(subjects, shapes, poses, strict=True)
        for stack in (one.images if weights else [one.labelled])
    )
    model = MrModel(
        labels=dict(labels),
        anatomy=anatomy,
        mean_mm=mean,
        bases={
            "standard": principal_modes(aligned - aligned.mean(axis=0), MAX_MODES),
            "enlarged": enlarged_basis(aligned, mean, enlargement, np.random.default_rng(seed)),
        },
        appearance=learn_appearance(anatomy, mean, seen),
        network=weights,
        subjects=len(subjects),
    )
    return MrModel.unpacked(model.packed())


def build(
    subjects: Sequence[Subject],
    labels: LabelMap,
    *,
    enlargement: Enlargement,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = silent,
) -> MrModel:
    """A whole model. Where there are images, the starting network is fine-tuned on them for a time set by `effort`."""
    _check(subjects, labels)
    weights = _tuned_network(subjects, labels, seed, effort, part(progress, 0, 0.75)) if subjects[0].images else {}
    rest = part(progress, 0.75 if weights else 0, 1)
    return shape_model(subjects, labels, weights=weights, enlargement=enlargement, seed=seed, progress=rest)


def _check(subjects: Sequence[Subject], labels: LabelMap) -> None:
    check_label_map(labels)
    if not 2 <= len(subjects) <= MAX_SUBJECTS:
        raise InputError(f"a shape model needs 2 to {MAX_SUBJECTS} label volumes, not {len(subjects)}")
    for one in subjects:
        counts = np.bincount(one.labelled.pixels.ravel(), minlength=256)
        if missing := [f"{name}={number}" for name, number in labels.items() if counts[number] < _MIN_VOXELS]:
            held = ", ".join(map(str, np.flatnonzero(counts[1:]) + 1)) or "none"
            raise InputError(f"{one.name}: nothing is labelled {', '.join(missing)}; its label numbers are {held}")
        if one.labelled.shape[0] < 3:
            raise InputError(f"{one.name}: a surface needs at least three slices")
        if not one.images and any(other.images for other in subjects):
            raise InputError(f"{one.name}: there is no image beside these labels, though other labels have one")


def _tuned_network(
    subjects: Sequence[Subject], labels: LabelMap, seed: int, effort: float, progress: Progress
) -> dict[str, np.ndarray]:
    """Simulated slices join each batch, so that planes which the subjects lack are not forgotten."""
    real = [slice_ for one in subjects for slice_ in network.slices_of(one.images[0], one.labelled, labels)]
    simulated = simulated_slices(round(200 * effort) + 1, np.random.default_rng(seed), part(progress, 0, 0.07))
    tuned = network.tissue_network().load_arrays(MrModel.load(None).network, "network.")
    steps = round(min(50 * len(subjects) + 500, 3000) * effort)
    network.teach(
        tuned, [(real, 10), (simulated, 2)], steps=steps, rate=1e-3, seed=seed, progress=part(progress, 0.07, 1)
    )
    return tuned.to_arrays("network.")
