"""From a model's doubt to the probability that a contour, or a point of it, needs no correction."""

import numpy as np

from echoapp.echo.model import Detections
from echoapp.geometry import contour as contours

_FRAME_MIDPOINT, _FRAME_STEEPNESS = 0.11, 3.0
_POINT_MIDPOINT, _POINT_STEEPNESS = 0.03, 2.5


def expected_loss(found: Detections) -> np.ndarray:
    """The share of overlap that each contour is expected to lack: its doubt, swept along the wall, over its area."""
    wall = np.linalg.norm(np.diff(found.contours, axis=1), axis=-1).sum(axis=1)
    swept = found.doubt.mean(axis=1) * contours.length_of(found.contours) * wall
    return swept / np.abs(contours.signed_area(found.contours)).clip(min=1)


def of_frames(found: Detections) -> np.ndarray:
    return found.presence / (1 + (expected_loss(found) / _FRAME_MIDPOINT) ** _FRAME_STEEPNESS)


def of_points(found: Detections) -> np.ndarray:
    return found.presence[:, None] / (1 + (found.doubt / _POINT_MIDPOINT) ** _POINT_STEEPNESS)
