"""Closed triangle meshes, as vertices `(n, 3)` and faces `(m, 3)` that run anticlockwise seen from outside."""

import numpy as np

from echoapp.geometry.masks import winding
from echoapp.geometry.stack import Stack


def signed_volume(vertices: np.ndarray, faces: np.ndarray) -> float:
    """Negative for a mirror image."""
    a, b, c = vertices[faces.T] - vertices[faces[0, 0]]
    return float((a * np.cross(b, c)).sum() / 6)


def normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Outward unit normals at the vertices, also of a mirror image."""
    a, b, c = vertices[faces.T]
    areas = np.repeat(np.cross(b - a, c - a), 3, axis=0) * np.sign(signed_volume(vertices, faces))
    summed = np.column_stack([np.bincount(faces.ravel(), axis, len(vertices)) for axis in areas.T])
    return summed / np.linalg.norm(summed, axis=1, keepdims=True).clip(min=1e-12)


def section(voxels: np.ndarray, faces: np.ndarray, plane: float) -> np.ndarray:
    """Where a mesh in voxel coordinates cuts a plane: segments `(count, 2, 2)` that all turn the same way."""
    above = voxels[faces, 2] > plane
    cut = above.any(axis=1) & ~above.all(axis=1)
    above, start, end = above[cut], voxels[faces[cut]], voxels[np.roll(faces[cut], -1, axis=1)]
    next_above = np.roll(above, -1, axis=1)
    ends = []
    for crossing in (above & ~next_above, ~above & next_above):
        a, b = start[crossing], end[crossing]
        ends.append(a[:, :2] + (b - a)[:, :2] * ((plane - a[:, 2]) / (b - a)[:, 2])[:, None])
    return np.stack(ends, axis=1)


def voxelise(vertices_mm: np.ndarray, faces: np.ndarray, stack: Stack) -> np.ndarray:
    """Which voxels of a stack have their centres inside. Where the surface has turned inside out, none do."""
    voxels, inside = stack.to_voxels(vertices_mm), np.zeros(stack.shape, bool)
    handedness = int(np.sign(signed_volume(voxels, faces)))
    first, last = np.clip([np.ceil(voxels[:, 2].min()), np.floor(voxels[:, 2].max()) + 1], 0, len(inside)).astype(int)
    for plane in range(first, last):
        inside[plane] = winding(section(voxels, faces, plane), stack.shape[1:]) * handedness > 0
    return inside


def boundary_mm(mask: np.ndarray, stack: Stack, *, axes: tuple[int, ...] = (0, 1, 2)) -> np.ndarray:
    """The points midway between a mask's voxels and their neighbours outside it, along some array axes.

    The ends of the stack count as outside. Points across thick slices are thinned, to cover the surface evenly.
    """
    points, padded = [], np.pad(mask, 1)
    for axis in axes:
        found = np.argwhere(np.diff(padded, axis=axis)) - 1.0
        found[:, axis] += 0.5
        step = max(round(stack.gap_mm / stack.spacing_mm[0]), 1) if axis == 0 else 1
        points.append(found[np.random.default_rng(0).permutation(len(found))[::step]] if step > 1 else found)
    return stack.to_mm(np.concatenate(points)[:, ::-1])
