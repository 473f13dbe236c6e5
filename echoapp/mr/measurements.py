"""From fitted surfaces to labels, volumes and errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echoapp.geometry import surface
from echoapp.geometry.stack import Stack
from echoapp.mr.fit import Fit
from echoapp.mr.model import Anatomy
from echoapp.mr.structures import STRUCTURES, LabelMap, mask_of

_MYOCARDIUM_G_PER_ML = 1.05
_NEAR_MM, _MIN_COVERED = 10.0, 0.6
_MIN_AGREEMENT = 0.65


def label_volume(anatomy: Anatomy, shape_mm: np.ndarray, stack: Stack, labels: LabelMap) -> np.ndarray:
    """The label of each voxel. Where surfaces overlap, the LV comes before its wall and the wall before the rest."""
    volume, parts = np.zeros(stack.shape, np.uint8), anatomy.split(shape_mm)
    for name in ("ra", "la", "rv", "epicardium", "lv"):
        if name in parts:
            volume[surface.voxelise(parts[name], anatomy.faces[name], stack)] = labels[STRUCTURES[name][0]]
    return volume


@dataclass(frozen=True)
class Volumes:
    ml: dict[str, float | None]
    """What each surface encloses."""
    withheld: dict[str, str]
    """Why, for each that is `None`."""

    @property
    def lv_mass_g(self) -> float | None:
        """Papillary muscles count as the training labels counted them; in the starting model, as cavity."""
        outer, inner = self.ml.get("epicardium"), self.ml.get("lv")
        return _MYOCARDIUM_G_PER_ML * (outer - inner) if outer and inner and outer > inner else None


def volumes(anatomy: Anatomy, fit: Fit, stacks: Sequence[Stack]) -> Volumes:
    """A structure needs three fifths of its surface within 10 mm of an image, and the network's agreement."""
    near = np.zeros(len(fit.shape_mm), bool)
    for stack in stacks:
        voxels = stack.to_voxels(fit.shape_mm)
        outside = (voxels - voxels.clip(0, np.array(stack.shape[::-1]) - 1)) * stack.spacing_mm
        near |= np.linalg.norm(outside, axis=1) < _NEAR_MM
    found = Volumes({}, {})
    for name, vertices, faces in anatomy.meshes(fit.shape_mm):
        if near[anatomy.parts[name]].mean() < _MIN_COVERED:
            found.withheld[name] = "not covered by the images"
        elif fit.agreement[name] < _MIN_AGREEMENT:
            found.withheld[name] = "not recognised clearly enough"
        found.ml[name] = None if name in found.withheld else abs(surface.signed_volume(vertices, faces)) / 1000
    return found


def errors_mm(anatomy: Anatomy, shape_mm: np.ndarray, reference: Stack, labels: LabelMap) -> dict[str, float]:
    """The symmetric mean distance from each structure that a reference labels, with both on the reference's grid.

    In thick slices only the outlines within slices count, so a missed slice costs the gap between slices.
    """
    from scipy.spatial import KDTree

    found, errors = label_volume(anatomy, shape_mm, reference, labels), {}
    axes = (0, 1, 2) if reference.is_volume else (1, 2)
    for name in anatomy.faces:
        ours, theirs = (
            surface.boundary_mm(mask_of(name, volume, labels), reference, axes=axes)
            for volume in (found, reference.pixels[0])
        )
        if len(ours) and len(theirs):
            errors[name] = float(KDTree(ours).query(theirs)[0].mean() + KDTree(theirs).query(ours)[0].mean()) / 2
    return errors
