"""Solids as signed distances in millimetres, negative inside, at points `(3, ...)`, and painting with them."""

from collections.abc import Sequence

import numpy as np

Vector = Sequence[float] | np.ndarray


def waves(rng: np.random.Generator, points_mm: np.ndarray, wavelength_mm: float) -> np.ndarray:
    """A random field in 3D of about unit variance, so that every plane through it shows the same anatomy."""
    frequencies = rng.normal(0, 2 * np.pi / wavelength_mm / 1.6, (8, 3)).astype(np.float32)
    angles = frequencies @ points_mm.reshape(3, -1) + rng.uniform(0, 7, (8, 1)).astype(np.float32)
    return (np.full(8, 0.5, np.float32) @ np.sin(angles)).reshape(points_mm.shape[1:])


def tube(
    points_mm: np.ndarray, start: Vector, end: Vector, radius: float, end_radius: float | None = None
) -> np.ndarray:
    """With round ends, and tapering to `end_radius`."""
    offset, axis = _from(points_mm, start), np.subtract(end, start).astype(np.float32)
    ahead = (axis @ offset.reshape(3, -1)).reshape(offset.shape[1:])
    share = (ahead / (axis @ axis)).clip(0, 1)
    squared = np.einsum("i...,i...", offset, offset) + share * (share * (axis @ axis) - 2 * ahead)
    return np.sqrt(np.abs(squared)) - (float(radius) + share * float((end_radius or radius) - radius))


def ellipsoid(points_mm: np.ndarray, centre: Vector, radii: Vector) -> np.ndarray:
    offset = _from(points_mm, centre)
    scaled = np.einsum("i...,i...,i", offset, offset, np.float32(1) / np.square(radii, dtype=np.float32))
    return (np.sqrt(scaled) - 1) * float(np.min(radii))


def merged(solids: Sequence[np.ndarray], fillet_mm: float) -> np.ndarray:
    """Their union, with the creases between them filled."""
    union = solids[0]
    for solid in solids[1:]:
        near = np.maximum(fillet_mm - np.abs(union - solid), 0)
        union = np.minimum(union, solid) - near * near / (4 * fillet_mm)
    return union


def paint(picture: np.ndarray, solid: np.ndarray, signal: np.ndarray | complex, *, edge_mm: float = 1.5) -> None:
    picture += (0.5 - solid / edge_mm).clip(0, 1) * (signal - picture)


def _from(points_mm: np.ndarray, origin: Vector) -> np.ndarray:
    return points_mm - np.asarray(origin, np.float32).reshape(3, *[1] * (points_mm.ndim - 1))
