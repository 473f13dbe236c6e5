"""The LV wall's thickness in the 17 segments of the American Heart Association's model."""

import numpy as np

from echoapp.mr.measuring.delineation import Delineation

_SIXTHS = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
SEGMENTS = (
    *(f"{level} {side}" for level in ("basal", "mid") for side in _SIXTHS),
    *(f"apical {side}" for side in ("anterior", "septal", "inferior", "lateral")),
    "apex",
)
_RIM = 0.12
"""The share of the cavity's length, next to the valves, that has no whole wall."""
_MIN_WALL_MM = 2.0
"""A wall of little more than a pixel gives no ratio that means anything."""

BySegment = list[float | None]


def thickness_mm(found: Delineation) -> BySegment | None:
    """Each segment's median; the apex's only where an image cuts along it. For `None`, see `why_missing`."""
    from scipy.spatial import KDTree

    if why_missing(found):
        return None
    parts, normals = found.anatomy.split(found.shape_mm), found.anatomy.split(found.anatomy.normals(found.shape_mm))
    inner, outer = parts["lv"], parts["epicardium"]
    lateral, anterior, apical = axes(found)
    nearest = KDTree(outer).query(inner)[1]
    thickness = ((outer[nearest] - inner) * normals["epicardium"][nearest]).sum(axis=1)
    level = (inner @ apical - np.quantile(inner @ apical, 0.05)) / np.ptp(np.quantile(inner @ apical, (0.05, 1)))
    facing = normals["lv"] @ apical
    turn = np.arctan2(-normals["lv"] @ lateral, normals["lv"] @ anterior) / (2 * np.pi)
    third = np.digitize(level, (1 / 3, 2 / 3))
    segment = np.where(third < 2, 6 * third + np.round(6 * turn) % 6, 12 + np.round(4 * turn) % 4)
    segment[(level < _RIM) | (facing < -0.7)] = -1
    segment[(level > 0.9) & (facing > 0.7)] = 16
    along = any(found.stacks[i].is_volume or abs(found.stacks[i].normal @ apical) < 0.5 for i in found.chosen)
    return [
        float(np.median(thickness[segment == index])) if (segment == index).any() and (along or index < 16) else None
        for index in range(len(SEGMENTS))
    ]


def thickening_percent(ed_mm: BySegment | None, es_mm: BySegment | None) -> BySegment | None:
    if ed_mm is None or es_mm is None:
        return None
    return [
        100 * (es / ed - 1) if ed and es and ed > _MIN_WALL_MM else None for ed, es in zip(ed_mm, es_mm, strict=True)
    ]


def why_missing(found: Delineation) -> str | None:
    if any(found.volumes.ml.get(name) is None for name in ("lv", "epicardium", "rv")):
        return "Wall segments need the LV, its epicardium and the RV, which tells where the septum is."
    if np.abs(found.stacks[found.chosen[0]].normal).max() > 0.9999:
        return "The file seems to have no patient orientation, so the anterior wall cannot be told from the inferior."
    return None


def axes(found: Delineation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit directions to the lateral wall, the anterior wall and the apex. Anterior is on the side of the head."""
    parts = found.anatomy.split(found.proposed_mm)
    right = parts["rv"] - parts["epicardium"].mean(axis=0)
    apical = -found.to_base
    middle = right[np.abs(right @ apical) <= np.quantile(np.abs(right @ apical), 0.4)]
    flat = middle - np.outer(middle @ apical, apical)
    lateral = -(flat / np.linalg.norm(flat, axis=1, keepdims=True)).mean(axis=0)
    lateral /= np.linalg.norm(lateral)
    anterior = np.cross(apical, lateral)
    return lateral, anterior if anterior[2] >= 0 else -anterior, apical
