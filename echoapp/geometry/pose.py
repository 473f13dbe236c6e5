"""Similarity transforms in 3D, mirror images included."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Pose:
    """Maps x to `matrix @ x + shift_mm`, where `matrix` is a scaled rotation or reflection."""

    matrix: np.ndarray
    shift_mm: np.ndarray

    @property
    def scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self.matrix))))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix) < 0)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix.T + self.shift_mm

    def inverse(self) -> "Pose":
        matrix = np.linalg.inv(self.matrix)
        return Pose(matrix, -matrix @ self.shift_mm)

    def moved(
        self, *, shift_mm: np.ndarray | float = 0.0, turn: np.ndarray | None = None, growth: float = 0.0
    ) -> "Pose":
        """Turned by a rotation vector and scaled by `exp(growth)`, both about its own origin, then shifted."""
        rotation = np.eye(3) if turn is None else cv2.Rodrigues(np.asarray(turn, float))[0]
        return Pose(np.exp(growth) * rotation @ self.matrix, self.shift_mm + shift_mm)


def best_pose(source: np.ndarray, target: np.ndarray) -> Pose:
    """The `procrustes` pose, mirrored if that comes closer."""
    poses = (procrustes(source, target, mirrored=flag) for flag in (False, True))
    return min(poses, key=lambda pose: float(np.square(pose(source) - target).sum()))


def procrustes(source: np.ndarray, target: np.ndarray, *, mirrored: bool, weights: np.ndarray | None = None) -> Pose:
    """The pose that brings `source` closest to `target`. Its scale is the ratio of their sizes."""
    weights = np.ones(len(source)) if weights is None else weights
    source_centre, target_centre = (weights @ points / weights.sum() for points in (source, target))
    source, target = source - source_centre, target - target_centre
    left, _, right = np.linalg.svd((target.T * weights) @ source)
    left[:, -1] *= np.linalg.det(left @ right) * (-1 if mirrored else 1)
    matrix = left @ right * np.sqrt((weights @ target**2).sum() / max((weights @ source**2).sum(), 1e-9))
    return Pose(matrix, target_centre - matrix @ source_centre)
