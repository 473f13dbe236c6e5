"""Where triangle meshes pass through each other, or through themselves."""

import numpy as np
from scipy.spatial import KDTree


def crossing_faces(vertices: np.ndarray, faces: np.ndarray, suspects: np.ndarray | None = None) -> np.ndarray:
    """The pairs `(count, 2)` of faces that share no vertex and yet meet. One of each is among the `suspects`."""
    corners = vertices[faces].astype(np.float32)
    low, high = corners.min(axis=1), corners.max(axis=1)
    centres, reach = (low + high) / 2, float((high - low).max())
    tree = KDTree(centres)
    if suspects is None:
        one, other = tree.query_pairs(reach, p=np.inf, output_type="ndarray").T
    else:
        near = KDTree(centres[suspects]).sparse_distance_matrix(tree, reach, p=np.inf, output_type="ndarray")
        one, other = suspects[near["i"]], near["j"]
    for starts, ends in zip(low.T, high.T, strict=True):
        overlapping = (starts[one] <= ends[other]) & (starts[other] <= ends[one])
        one, other = one[overlapping], other[overlapping]
    apart = ~(faces[one][:, :, None] == faces[other][:, None]).any(axis=(1, 2))
    one, other = one[apart], other[apart]
    meet = _pierces(corners[one], corners[other]) | _pierces(corners[other], corners[one])
    return np.column_stack([one[meet], other[meet]])


def _pierces(triangles: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Whether an edge of each triangle passes through its target."""
    sides = np.roll(targets, -1, axis=1) - targets
    normals = np.cross(sides[:, 0], sides[:, 1])
    heights = np.einsum("pkc,pc->pk", triangles - targets[:, :1], normals)
    pair, edge = np.nonzero(heights * np.roll(heights, -1, axis=1) < 0)
    start, end = heights[pair, edge], heights[pair, (edge + 1) % 3]
    share = (start / (start - end))[:, None]
    points = (1 - share) * triangles[pair, edge] + share * triangles[pair, (edge + 1) % 3]
    inside = np.einsum("pkc,pc->pk", np.cross(sides[pair], points[:, None] - targets[pair]), normals[pair]) >= 0
    return np.bincount(pair[inside.all(axis=1)], minlength=len(triangles)) > 0
