"""Finding the heart: the pose of the model that agrees best with the evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from echoapp.errors import InputError
from echoapp.geometry import surface
from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr.alignment import Cloud, candidate_poses
from echoapp.mr.criteria import Learned
from echoapp.mr.descent import descend
from echoapp.mr.evidence import overlaps, without_oversights
from echoapp.mr.model import MrModel
from echoapp.mr.optimizers import conjugate_gradient
from echoapp.mr.placing import upright_in

NO_HEART = "no heart was found in these images"
_AGREEMENT_BY_SCALE = ((0.6, 0.8), (0.72, 0.55))
"""The overlap that a heart needs. One far smaller than the model's needs more, as other organs can pass for it."""
_MAX_SCALE = 2.5
_TRIAL_MODES = 6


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
    start, trials = np.zeros(min(_TRIAL_MODES, len(model.bases["standard"]))), []
    for pose in _promising(model, cloud, found[0]):
        criterion = Learned(model, without_oversights(model.anatomy, pose(model.mean_mm), found))
        *_, last = descend(criterion, conjugate_gradient, basis="standard", pose=pose, weights=start, blurs=[1] * 3)
        trials.append(last[:2])
    totals = [overlaps(model.anatomy, model.shape("standard", *trial), found).sum(axis=0) for trial in trials]
    scores = [shared / max(both, 1) for shared, both in totals]
    pose, weights = trials[int(np.argmax(scores))]
    if model.network and (max(scores) < np.interp(pose.scale, *_AGREEMENT_BY_SCALE) or pose.scale > _MAX_SCALE):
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
