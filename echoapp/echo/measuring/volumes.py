"""Volumes by the method of disks, and the length of a wall. Outlines must have square pixels.

An outline runs from hinge to hinge. It is a contour of 41 points, or a person's drawing of any number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from echoapp.geometry import contour as contours

DISKS = 20
_APEX_REACH = 0.96
"""A contour's middle point is its apex if it is this share as far from the base as the farthest: see `from_wall`."""


@dataclass(frozen=True)
class Disks:
    """A chamber in one view: its long axis, and its width at the middle of each disk from the base on."""

    length: float
    diameters: tuple[float, ...]

    @classmethod
    def of(cls, outline: np.ndarray) -> Self:
        apex = apex_of(outline)
        return cls(float(np.linalg.norm(apex - contours.base_of(outline))), tuple(diameters(outline, apex).tolist()))

    @classmethod
    def mean(cls, several: Sequence["Disks"]) -> Self:
        widths = np.mean([one.diameters for one in several], axis=0)
        return cls(float(np.mean([one.length for one in several])), tuple(widths.tolist()))

    def volume(self, other_view: "Disks | None" = None) -> float:
        """As `disk_volume`."""
        other = other_view or self
        return float(np.pi / 4 * np.dot(self.diameters, other.diameters) * max(self.length, other.length) / DISKS)


def apex_of(outline: np.ndarray) -> np.ndarray:
    reach = np.linalg.norm(outline - contours.base_of(outline), axis=1)
    if len(outline) == contours.POINTS and reach[contours.APEX] >= _APEX_REACH * reach.max():
        return outline[contours.APEX]
    return contours.from_wall(outline)[contours.APEX]


def diameters(outline: np.ndarray, apex: np.ndarray) -> np.ndarray:
    """The width of outlines `(..., points, 2)` across the axis from base to `apex`, at the middle of each disk."""
    base = contours.base_of(outline)
    points, axis = (outline - base[..., None, :]) @ [1, 1j], ((apex - base) @ [1, 1j])[..., None]
    upright = points * np.conj(axis) / np.maximum(np.abs(axis), 1e-9)
    start = upright.reshape(-1, upright.shape[-1])
    end, heights = np.roll(start, -1, axis=1), np.abs(axis).reshape(-1, 1) * (np.arange(DISKS) + 0.5) / DISKS
    below = start.real[:, None] <= heights[..., None]
    which, disk, side = np.nonzero(below != np.roll(below, -1, axis=-1))
    start, step = start[which, side], end[which, side] - start[which, side]
    across = start.imag + (heights[which, disk] - start.real) * step.imag / step.real
    widths = np.bincount(which * DISKS + disk, across * np.sign(step.real), heights.size)
    return np.abs(widths).reshape(*upright.shape[:-1], DISKS)


def disk_volume(contour: np.ndarray, other_view: np.ndarray | None = None) -> np.ndarray:
    """V = π/4 · Σ aᵢ bᵢ · L / 20 for contours `(..., 41, 2)`, in the cube of their unit.

    From one view the disks are circles. With `other_view` they are ellipses, and L is the longer of the two long axes.
    """
    ours = theirs = diameters(contour, contour[..., contours.APEX, :])
    length = contours.length_of(contour)
    if other_view is not None:
        theirs = diameters(other_view, other_view[..., contours.APEX, :])
        length = np.maximum(length, contours.length_of(other_view))
    return np.pi / 4 * (ours * theirs).sum(axis=-1) * length / DISKS


def ejection_fraction(edv: float, esv: float) -> float:
    return 100 * (1 - esv / edv)


def longitudinal_strain(ed_outline: np.ndarray, es_outline: np.ndarray) -> float:
    """The change in a wall's length from hinge to hinge, in percent: negative for shortening."""
    return 100 * float(contours.arc_length(es_outline)[-1] / contours.arc_length(ed_outline)[-1] - 1)
