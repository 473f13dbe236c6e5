"""A heart of half ellipsoids with known volumes, its pictures, and fits that are exact. It takes milliseconds."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from echoapp.geometry import surface
from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr.fitting.fit import Fit, FitSettings
from echoapp.mr.measuring.delineation import Delineation
from echoapp.mr.shape.model import Anatomy

PHASES, LV_ES, RV_ES = 10, 4, 5
LABELS = {"rv": 1, "myo": 2, "lv": 3, "la": 4, "ra": 5}
TURN = Rotation.from_rotvec([-0.5, -0.4, 0.3]).as_matrix()
"""From the heart, whose valves lie at z = 0 and whose apex is below, to the patient."""
PAPILLARY_RADIUS_MM = 5
_VERTICES = 400


@cache
def _half_ball():
    steps = np.arange(_VERTICES) + 0.5
    height, angle = 1 - 2 * steps / _VERTICES, np.pi * (1 + 5**0.5) * steps
    ball = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    faces = ConvexHull(ball).simplices
    inward = np.linalg.det(ball[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    ball[:, 2] = np.minimum(ball[:, 2], 0.005 * ball[:, 2])
    return ball, faces


def anatomy():
    return Anatomy(dict.fromkeys(("lv", "rv", "la", "ra", "epicardium"), _half_ball()[1]))


def _contraction(phase, es):
    return float(np.interp(phase, (0, es, PHASES), (0, 1, 0)))


def shape_mm(phase, rv_shortening=0.3):
    lv, rv = 1 - 0.3 * _contraction(phase, LV_ES), 1 - rv_shortening * _contraction(phase, RV_ES)
    ball, wall = _half_ball()[0], 8 + 10 * (1 - lv)
    parts = [
        ball * (26 * lv, 26 * lv, 85),
        ball * (20 * rv, 34 * rv, 80) - (55, 0, 0),
        ball * (-20, 20, -50 + 15 * lv) + (0, 0, 1),
        ball * (-18, 18, -50 + 15 * rv) + (-55, 0, 1),
        ball * (26 * lv + wall, 26 * lv + wall, 92) + (0, 0, 0.6),
    ]
    return np.vstack(parts) @ TURN.T


def fit(phase, stacks, *, settings=None, **shape):
    vertices = shape_mm(phase, **shape)
    return Fit(
        settings=settings or FitSettings(modes=3),
        phase=phase,
        pose=Pose(TURN, vertices.mean(axis=0)),
        weights=np.zeros(3),
        shape_mm=vertices,
        drifts_mm=tuple(np.zeros((stack.shape[0], 3)) for stack in stacks),
        energy=(3.0, 2.0, 1.0) if phase == 0 else (2.0, 1.0),
        energy_seconds=(0.0, 0.1, 0.2) if phase == 0 else (0.0, 0.1),
        agreement=dict.fromkeys([*anatomy().faces, "myo"], 0.95),
        plane_agreement=tuple(np.where(np.arange(stack.shape[0]) == 9, 0.5, 0.9) for stack in stacks),
        confidence=np.full(len(vertices), 0.95),
    )


def _stack(name, axes, corner_mm, shape):
    """Blood is bright, and muscle dark. One papillary muscle runs along the LV."""
    empty = Stack(name=name, pixels=np.zeros((1, *shape), np.uint8), affine=TURN @ np.column_stack([axes, corner_mm]))
    points = empty.to_mm(np.moveaxis(np.indices(shape)[::-1], 0, -1)) @ TURN
    papillary = (np.hypot(points[..., 0] - 8, points[..., 1] - 6) < PAPILLARY_RADIUS_MM) & (
        abs(points[..., 2] + 30) < 20
    )
    pixels = np.full((PHASES, *shape), 20, np.uint8)
    for phase, picture in enumerate(pixels):
        for part, vertices, faces in reversed(list(anatomy().meshes(shape_mm(phase)))):
            picture[surface.voxelise(vertices, faces, empty)] = 60 if part == "epicardium" else 200
        picture[papillary] = 60
    return replace(empty, pixels=pixels)


@cache
def stacks():
    """Twelve short-axis slices from the apex up, of which the tenth is the basal one, and a four-chamber view."""
    short = _stack("short", np.diag([1.5, 1.5, 10]), (-90, -60, -95), (12, 80, 96))
    four = _stack("four", np.array([[1.5, 0, 0], [0, 0, -8], [0, 1.5, 0]]), (-90, 0.1, -105), (1, 104, 96))
    return short, four


def slices(start, stop):
    """Some of the short-axis slices, as the only view."""
    short = stacks()[0]
    affine = np.column_stack([short.affine[:, :3], short.to_mm(np.array([0, 0, start]))])
    return [replace(short, pixels=short.pixels[:, start:stop], affine=affine)]


def delineation(phase=0, views=None, **changes):
    views = views or stacks()
    usual = {"fit": fit(phase, views), "chosen": tuple(range(len(views)))}
    return Delineation(anatomy=anatomy(), stacks=tuple(views), **usual | changes)


def scaled(segments, factor):
    centre = segments[:, 0].mean(axis=0)
    return centre + factor * (segments - centre)
