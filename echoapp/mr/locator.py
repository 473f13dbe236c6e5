"""Finding the heart: where each structure probably is, and the pose of the model that agrees best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from echoapp.errors import InputError
from echoapp.geometry import surface
from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr import network
from echoapp.mr.alignment import Cloud, candidate_poses
from echoapp.mr.criteria import Learned
from echoapp.mr.descent import descend
from echoapp.mr.model import MrModel
from echoapp.mr.optimizers import conjugate_gradient
from echoapp.mr.placing import upright_in
from echoapp.mr.structures import mask_of

NO_HEART = "no heart was found in these images"
MIN_AGREEMENT = 0.6
_MAX_LABEL_VALUES = 20
_TRIAL_MODES = 6


def is_label_volume(stack: Stack) -> bool:
    values = np.unique(stack.pixels[0, :, ::2, ::2])
    return 1 < len(values) <= _MAX_LABEL_VALUES and bool(np.isin(values, np.arange(256)).all())


def evidence(model: MrModel, stacks: Sequence[Stack]) -> list[Stack]:
    """For each stack, the log odds of being inside each of the model's structures. Only one heart is kept."""
    structures = list(model.anatomy.faces)
    reader = network.tissue_network().load_arrays(model.network, "network.") if model.network else None
    found = []
    for stack in stacks:
        if is_label_volume(stack):
            small = stack.thinned(np.maximum(1.5 // stack.spacing_mm, 1))
            masks = np.array([mask_of(name, small.pixels[0], model.labels) for name in structures], np.float32)
            found.append(
                replace(small, pixels=ndimage.gaussian_filter(8 * masks - 4, (0, 0.7 * stack.is_volume, 0.7, 0.7)))
            )
        elif reader:
            found.append(network.log_odds(reader, stack, structures))
        else:
            raise InputError("this model was built from labels alone, so it fits label volumes and not images")
    return [_one_heart(stack) for stack in found]


def agreement(model: MrModel, shape_mm: np.ndarray, found: Sequence[Stack]) -> float:
    """The overlap (Dice) of the surfaces with the evidence, over all structures and stacks."""
    both = either = 0.0
    for stack in found:
        for odds, (_, vertices, faces) in zip(stack.pixels, model.anatomy.meshes(shape_mm), strict=True):
            inside, likely = surface.voxelise(vertices, faces, stack), 1 / (1 + np.exp(-odds))
            both += likely[inside].sum()
            either += inside.sum() + likely[odds > 0].sum()
    return 2 * both / max(either, 1)


def locate(model: MrModel, found: Sequence[Stack]) -> tuple[Pose, np.ndarray]:
    """The pose, and a rough shape as weights of the first standard modes. Raises `InputError` if there is no heart."""
    cloud = {
        name: np.vstack(
            [surface.boundary_mm(s.pixels[layer] > 0, s, axes=(0, 1, 2) if s.shape[0] > 1 else (1, 2)) for s in found]
        )
        for layer, name in enumerate(model.anatomy.faces)
    }
    cloud = {name: points for name, points in cloud.items() if len(points) >= 20}
    if not cloud:
        raise InputError(NO_HEART)
    distinct = _promising(model, cloud, found[0])
    criterion, start = Learned(model, found), np.zeros(min(_TRIAL_MODES, len(model.bases["standard"])))
    trials = [
        list(descend(criterion, conjugate_gradient, basis="standard", pose=pose, weights=start, blurs=[1] * 4))[-1][:2]
        for pose in distinct
    ]
    scores = [agreement(model, model.shape("standard", *trial), found) for trial in trials]
    pose, weights = trials[int(np.argmax(scores))]
    if max(scores) < MIN_AGREEMENT or not 0.25 < pose.scale < 3:
        raise InputError(NO_HEART)
    return pose, weights


def _promising(model: MrModel, cloud: Cloud, stack: Stack) -> list[Pose]:
    """A few poses that differ. Thick slices are usually short-axis, so the heart is also tried upright in them."""
    shape, poses = model.anatomy.split(model.mean_mm), list[Pose]()

    def add(candidates: list[tuple[float, Pose]], count: int) -> None:
        limit = len(poses) + count
        for _, pose in candidates:
            if len(poses) < limit and all(
                np.abs(pose.matrix - other.matrix).max() > 0.5 * pose.scale for other in poses
            ):
                poses.append(pose)

    if stack.shape[0] > 2 and not stack.is_volume:
        spins = Rotation.from_rotvec(np.outer(np.arange(16) * np.pi / 8, stack.normal))
        for way in (1, -1):
            upright = Rotation.from_matrix(upright_in(model, stack, way).matrix)
            add(candidate_poses(shape, cloud, spins * upright, refined_count=2), 2)
    add(candidate_poses(shape, cloud), 2 if poses else 4)
    return poses


def _one_heart(stack: Stack) -> Stack:
    """Rule out all but the connected region with the most evidence, counting the first structure fourfold."""
    regions, count = ndimage.label(ndimage.binary_dilation((stack.pixels > 0).any(axis=0), np.ones((1, 3, 3), bool)))
    if count < 2:
        return stack
    mass = np.bincount(
        regions.ravel(), (stack.pixels.clip(min=0).sum(axis=0) + 3 * stack.pixels[0].clip(min=0)).ravel()
    )
    elsewhere = (regions > 0) & (regions != 1 + mass[1:].argmax())
    return replace(stack, pixels=np.where(elsewhere, -np.abs(stack.pixels), stack.pixels))
