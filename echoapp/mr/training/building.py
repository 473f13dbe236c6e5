"""Building a model from labelled subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from echoapp.errors import InputError
from echoapp.formats.label_map import check_label_map
from echoapp.geometry.stack import Stack
from echoapp.learning.steps import finish
from echoapp.mr.fitting.criteria import learn_appearance, scaled
from echoapp.mr.shape.correspondence import aligned_mean, corresponding_shapes
from echoapp.mr.shape.enlargement import Enlargement, bases_of
from echoapp.mr.shape.model import MrModel
from echoapp.mr.structures import LabelMap, with_all_tissues
from echoapp.mr.training.extension import extended, step_count
from echoapp.mr.training.self_training import self_trained
from echoapp.mr.training.subjects import Subject
from echoapp.mr.training.tuning import traced_sources, tuning
from echoapp.progress import Progress, part, silent

MAX_SUBJECTS = 500
_MIN_VOXELS = 20


def shape_model(
    subjects: Sequence[Subject],
    labels: LabelMap,
    *,
    weights: Mapping[str, np.ndarray],
    enlargement: Enlargement,
    seed: int,
    progress: Progress = silent,
) -> tuple[MrModel, np.ndarray]:
    """A model around a network's `weights`, and each subject's shape. With none, labels stand in for images."""
    anatomy, shapes, mirrored = corresponding_shapes([one.labelled for one in subjects], labels, part(progress, 0, 0.9))
    mean, poses = aligned_mean(shapes, mirrored, shapes[mirrored.index(False) if False in mirrored else 0])
    aligned = np.array([pose.inverse()(shape) for pose, shape in zip(poses, shapes, strict=True)])
    seen = (
        (scaled(stack, of_labels=not weights), shape)
        for one, shape in zip(subjects, shapes, strict=True)
        for stack in (one.images if weights else [one.labelled])
    )
    model = MrModel(
        labels=dict(labels),
        anatomy=anatomy,
        mean_mm=mean,
        bases=bases_of(aligned, mean, enlargement, seed),
        appearance=learn_appearance(anatomy, mean, seen),
        network=weights,
        subjects=len(subjects),
        enlargement=enlargement,
    )
    return MrModel.unpacked(model.packed()), shapes


def build(
    subjects: Sequence[Subject],
    labels: LabelMap,
    *,
    enlargement: Enlargement,
    seed: int = 0,
    effort: float = 1.0,
    subjects_only: bool = False,
    untraced: Sequence[Sequence[Stack]] = (),
    progress: Progress = silent,
) -> MrModel:
    """The starting model with the subjects added, and then self-trained on `untraced` studies, each a few stacks.

    With `subjects_only`, as in the paper, the shapes and grey profiles are the subjects' alone, and the model holds
    only what they label. So it is too for labels without images. `effort` scales the network's training.
    """
    labels_only = bool(subjects) and not any(one.images for one in subjects)
    if labels_only and untraced:
        raise InputError("self-training needs the images beside the traced labels")
    alone = subjects_only or labels_only
    check(subjects, labels, least=2 if alone else 0 if untraced else 1)
    share = 0.3 if untraced else 1
    if alone:
        weights = network_for(subjects, labels, seed=seed, effort=effort, progress=part(progress, 0, 0.75 * share))
        rest = part(progress, 0.75 * share if weights else 0, share)
        model = shape_model(subjects, labels, weights=weights, enlargement=enlargement, seed=seed, progress=rest)[0]
    else:
        model = replace(MrModel.load(None), labels=with_all_tissues(labels), enlargement=enlargement)
        if subjects:
            model = extended(
                model, subjects, labels=labels, seed=seed, effort=effort, progress=part(progress, 0, share)
            )
    if untraced:
        rest = part(progress, share, 1)
        model = self_trained(model, subjects, untraced, labels=labels, seed=seed, effort=effort, progress=rest)
    return model


def network_for(
    subjects: Sequence[Subject], labels: LabelMap, *, seed: int, effort: float, progress: Progress
) -> dict[str, np.ndarray]:
    """The starting network, fine-tuned; none for labels without images."""
    if not subjects[0].images:
        return {}
    sources, steps = traced_sources(subjects, labels, count=6, seed=seed), step_count(len(subjects), effort)
    return finish(tuning(MrModel.load(None).network, sources, traced=len(subjects), steps=steps, seed=seed), progress)


def check(subjects: Sequence[Subject], labels: LabelMap, *, least: int = 2) -> None:
    """Refuse subjects that no model can be built from."""
    check_label_map(labels)
    if not least <= len(subjects) <= MAX_SUBJECTS:
        raise InputError(f"a shape model needs {least} to {MAX_SUBJECTS} label volumes, not {len(subjects)}")
    for one in subjects:
        counts = np.bincount(one.labelled.pixels.ravel(), minlength=256)
        if missing := [f"{name}={number}" for name, number in labels.items() if counts[number] < _MIN_VOXELS]:
            held = ", ".join(map(str, np.flatnonzero(counts[1:]) + 1)) or "none"
            raise InputError(f"{one.name}: nothing is labelled {', '.join(missing)}; its label numbers are {held}")
        if one.labelled.shape[0] < 3:
            raise InputError(f"{one.name}: a surface needs at least three slices")
        if not one.images and any(other.images for other in subjects):
            raise InputError(f"{one.name}: there is no image beside these labels, though other labels have one")
