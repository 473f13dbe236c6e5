"""Enlarging the training set by non-rigid movement: equation 2 of Tölli et al.

Inside a sphere of radius r about a surface point c, points move by

    v(x) = (exp(−2 |x − c|² / r²) − exp(−2)) / (1 − exp(−2)) · V

where V points in a random direction and has a uniformly random length.
"""

from dataclasses import dataclass

import numpy as np

from echoapp.errors import InputError
from echoapp.geometry.shape_model import Basis, principal_modes

MAX_MODES = 1000


@dataclass(frozen=True, kw_only=True)
class Enlargement:
    spheres: int = 50
    radius_mm: float = 50.0
    displacement_mm: float = 25.0
    """The longest that V can be."""
    modes: int = 250

    def __post_init__(self) -> None:
        if not (1 <= self.spheres <= 1000 and 1 <= self.modes <= MAX_MODES):
            raise InputError(f"enlargement needs 1 to 1000 spheres and 1 to {MAX_MODES} modes")
        if not (1 <= self.radius_mm <= 500 and 0 < self.displacement_mm <= 500):
            raise InputError("enlargement needs a radius of 1 to 500 mm and a displacement above 0, up to 500 mm")


def falloff(distance_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """The share of V by which a point moves, at some distance from the sphere's centre."""
    return ((np.exp(-2 * (distance_mm / radius_mm) ** 2) - np.exp(-2)) / (1 - np.exp(-2))).clip(min=0)


def deformed(shape_mm: np.ndarray, enlargement: Enlargement, rng: np.random.Generator) -> np.ndarray:
    centres = shape_mm[rng.integers(len(shape_mm), size=enlargement.spheres)]
    directions = rng.normal(size=(enlargement.spheres, 3))
    lengths = rng.uniform(0, enlargement.displacement_mm, (enlargement.spheres, 1))
    moves = directions / np.linalg.norm(directions, axis=1, keepdims=True) * lengths
    squared = (shape_mm**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * shape_mm @ centres.T
    return shape_mm + falloff(np.sqrt(squared.clip(min=0)), enlargement.radius_mm) @ moves


def enlarged_basis(
    shapes_mm: np.ndarray, mean_mm: np.ndarray, enlargement: Enlargement, rng: np.random.Generator
) -> Basis:
    """PCA of aligned shapes together with four deformed copies for each mode that is wanted."""
    copies = [deformed(shapes_mm[index % len(shapes_mm)], enlargement, rng) for index in range(4 * enlargement.modes)]
    return principal_modes(np.concatenate([shapes_mm, copies]) - mean_mm, enlargement.modes)
