"""A cine MR scanner for the simulated heart: bright-blood slices in any plane, with their true labels."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.phantom.heart import Heart, Tissue
from echoapp.phantom.thorax import signal, surroundings, waves

_USUAL_AXES = np.array([[0.74, 0.66, 0.13], [0.16, -0.35, 0.92], [0.65, -0.66, -0.37]]).T
"""Where the heart's x, y and z point in a patient's LPS, roughly."""
LABELS = {"rv": 1, "myo": 2, "lv": 3, "la": 4, "ra": 5}
"""The numbers in simulated label volumes."""
_NUMBERS = np.array([0, *(LABELS[name] for name in ("lv", "myo", "la", "rv", "ra"))], np.uint8)
"""Each `Tissue`'s number."""
_THICKNESS_MM = (-2.5, 2.5, 0)


@dataclass(frozen=True, kw_only=True)
class MrScan:
    """One heart in one patient."""

    heart: Heart
    pose: Pose
    """From heart to patient coordinates."""
    seed: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        heart = Heart.random(rng)
        wall = rng.uniform(5, 10) if rng.random() < 0.8 else rng.uniform(10, 19)
        rv = (rng.uniform(28, 58), heart.length_mm * rng.uniform(0.88, 1.12))
        if rng.random() < 0.12:
            rv = (rng.uniform(55, 85), heart.length_mm * rng.uniform(1, 1.25))
            heart = replace(
                heart, radius_mm=heart.radius_mm * rng.uniform(0.7, 1), rv_shortening=rng.uniform(0.05, 0.3)
            )
        left, _, right = np.linalg.svd(_USUAL_AXES)
        pose = Pose(left @ right, np.zeros(3)).moved(shift_mm=rng.normal(0, 15, 3), turn=rng.normal(0, 0.2, 3))
        heart = replace(heart, wall_mm=wall, rv_mm=rv, bulge=(0.4 * heart.bulge[0], *heart.bulge[1:]))
        return cls(heart=heart, pose=pose, seed=int(rng.integers(2**31)))

    def plane(
        self, across: np.ndarray, down: np.ndarray, *, planes: int, gap_mm: float, size: int, pixel_mm: float
    ) -> Stack:
        """An empty stack centred on the heart, with its rows and columns along directions in heart coordinates."""
        axes = self.pose.matrix @ np.column_stack([across * pixel_mm, down * pixel_mm, np.cross(across, down) * gap_mm])
        centre = self.pose(np.array([-12, 0, 0.42 * self.heart.length_mm if planes > 1 and gap_mm > 3 else 18]))
        origin = centre - axes @ (np.array([size, size, planes]) - 1) / 2
        return Stack(pixels=np.zeros((1, planes, size, size), np.uint8), affine=np.column_stack([axes, origin]))

    def short_axis(self, *, gap_mm: float = 9.0, size: int = 128, pixel_mm: float = 1.6) -> Stack:
        """Planes from just behind the base to beyond the apex."""
        planes = round((self.heart.length_mm + 32) / gap_mm)
        x, y, _ = np.eye(3)
        return replace(self.plane(x, -y, planes=planes, gap_mm=gap_mm, size=size, pixel_mm=pixel_mm), name="short axis")

    def long_axis(self, azimuth: float, *, size: int = 128, pixel_mm: float = 1.6) -> Stack:
        """One plane through the long axis; an `azimuth` of 0 gives four chambers, and a right angle two."""
        across = np.array([np.cos(azimuth), np.sin(azimuth), 0])
        stack = self.plane(across, np.array([0, 0, -1.0]), planes=1, gap_mm=8, size=size, pixel_mm=pixel_mm)
        stack.affine[:, 3] += stack.normal * (stack.normal @ (self.pose.shift_mm - stack.centre_mm))
        return replace(stack, name=f"long axis {np.degrees(azimuth):.0f}°")

    def volume(self, *, voxel_mm: float = 2.2) -> Stack:
        """A 3D volume around the whole heart."""
        x, y, _ = np.eye(3)
        size = round(200 / voxel_mm)
        return replace(self.plane(x, y, planes=size, gap_mm=voxel_mm, size=size, pixel_mm=voxel_mm), name="volume")

    def labels(self, stack: Stack, phase: float) -> Stack:
        """The true label of each voxel."""
        planes = [self._tissue(self._points(stack, plane), phase)[0] for plane in range(stack.shape[0])]
        return replace(stack, pixels=_NUMBERS[np.array(planes)][None])

    def image(self, stack: Stack, phases: np.ndarray, *, breathing_mm: float = 0.0) -> tuple[Stack, Stack]:
        """The pictures and their labels. Each plane is a breath-hold, shifted by about `breathing_mm`."""
        rng = np.random.default_rng([self.seed, *np.abs(stack.affine[:, 3]).astype(int)])
        shifts = rng.normal(0, breathing_mm, (stack.shape[0], 3)) * (0.4, 0.6, 1)
        slices = [
            [self._slice(stack, plane, phase, shift, rng) for plane, shift in enumerate(shifts)] for phase in phases
        ]
        pictures, labels = np.moveaxis(np.array(slices), 2, 0)
        return replace(stack, pixels=pictures), replace(stack, pixels=labels)

    def _points(self, stack: Stack, plane: int, shift_mm: np.ndarray | float = 0.0) -> np.ndarray:
        """A plane's pixels in heart coordinates, bent so that no heart is as regular as its formulas."""
        row, column = np.indices(stack.shape[1:])
        voxels = np.stack([column, row, np.full_like(row, plane)], axis=-1)
        points = self.pose.inverse()(stack.to_mm(voxels) + shift_mm).astype(np.float32)
        rng = np.random.default_rng([self.seed, 0])
        bent = points + np.stack([1.6 * waves(rng, points, 110) for _ in range(3)], axis=-1)
        beyond_septum = np.maximum(-bent[..., 0] - self.heart.radius_mm, 0)
        bent[..., 1] += rng.uniform(0, 0.55) * beyond_septum
        bent[..., 1] /= 1 + beyond_septum.clip(max=30) * self.heart.rv_mm[0] * rng.uniform(0, 2e-4)
        return bent

    def _tissue(self, points: np.ndarray, phase: float) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = np.moveaxis(points, -1, 0)
        near = (x > -135) & (x < 75) & (np.abs(y) < 80) & (z > -85) & (z < self.heart.length_mm + 35)
        tissue, material = np.full(near.shape, Tissue.OUTSIDE, np.uint8), points.copy()
        tissue[near], material[near] = self.heart.sample(points[near], self.heart.contraction(phase))
        return tissue, material

    def _slice(
        self, stack: Stack, plane: int, phase: float, shift: np.ndarray, noise: np.random.Generator
    ) -> np.ndarray:
        layers, middle = [], self._points(stack, plane, shift)
        around = surroundings(self.heart, middle, seed=self.seed)
        normal = (stack.normal @ self.pose.matrix).astype(np.float32)
        for depth in (0,) if stack.is_volume else _THICKNESS_MM:
            points = middle + depth * normal
            tissue, material = self._tissue(points, phase)
            layers.append(
                signal(self.heart, tissue, material, around, pixel_mm=float(stack.spacing_mm[0]), seed=self.seed)
            )
        rng = np.random.default_rng([self.seed, 2])
        picture = cv2.GaussianBlur(np.mean(layers, axis=0), (0, 0), rng.uniform(0.5, 1.6) / stack.spacing_mm[0])
        picture *= np.exp(rng.uniform(0.03, 0.3) * waves(rng, points, 330))
        picture = np.abs(picture + noise.normal(0, rng.uniform(0.004, 0.035), picture.shape))
        return np.array([(190 * picture).clip(0, 255), _NUMBERS[tissue]], np.uint8)
