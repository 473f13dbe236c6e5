"""A first guess at the pose, for a person or the locator to improve."""

import numpy as np
from numpy.linalg import svd

from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr.model import MrModel


def long_axis(shape_mm: np.ndarray) -> np.ndarray:
    """The unit direction in which some vertices spread most."""
    return svd(shape_mm - shape_mm.mean(axis=0), full_matrices=False)[2][0]


def upright_in(model: MrModel, stack: Stack, way: int = 1) -> Pose:
    """The mean heart in the middle of a stack, with its first structure's long axis across the slices, either `way`."""
    axis = way * long_axis(next(iter(model.anatomy.split(model.mean_mm).values())))
    about = np.cross(axis, stack.normal)
    turn = about / max(np.linalg.norm(about), 1e-9) * np.arccos(np.clip(axis @ stack.normal, -1, 1))
    return Pose(np.eye(3), stack.centre_mm).moved(turn=turn)
