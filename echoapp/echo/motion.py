"""Wall motion between frames, and the contours that agree best with both it and each frame's own detection.

A detector errs much the same way on a whole loop but is poor at how far the wall moves, whereas optical flow knows
how the wall moves and not where it is. For each contour point, `fused` minimises

    Σ_t w_t |x_t − detected_t|² + λ Σ_t |x_t+1 − x_t − flow_t|²

with w falling as the detection's doubt rises, and with x_t fixed where a person set the contour.
"""

from collections.abc import Mapping

import cv2
import numpy as np
from scipy.linalg import solveh_banded

from echoapp.echo.model import Detections
from echoapp.geometry import contour as contours

_STIFFNESS = 200.0
_BAND = np.array([-0.024, 0, 0.024])
"""Where across the wall the flow is read, in ventricle lengths."""


def flow_between(scan: np.ndarray, following: np.ndarray) -> np.ndarray:
    """Each pixel's displacement. Variational smoothing is off, as it drags the wall towards the stillness around it."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0)
    solver.setVariationalRefinementIterations(0)
    return solver.calc(scan, following, None).astype(np.float16)  # type: ignore[call-overload]


def carried(contour: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """A contour moved on by one frame's flow."""
    band = contour[:, None] + contours.normals(contour)[:, None] * _BAND[:, None] * contours.length_of(contour)
    shifts = cv2.remap(
        flow.astype(np.float32), band.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )  # type: ignore[call-overload]
    return contours.from_wall(contour + shifts.mean(axis=1))


def fused(found: Detections, flows: list[np.ndarray], pinned: Mapping[int, np.ndarray]) -> Detections:
    """The loop's contours. A point's doubt grows by how far it had to leave its own detection."""
    if not flows:
        return found
    typical = (found.doubt + found.doubt.mean(axis=1, keepdims=True)).clip(min=1e-3)
    weights = (np.median(typical) / typical) ** 3 * (found.presence[:, None] + 0.01) / (found.presence.mean() + 0.01)
    targets = found.contours.copy()
    for frame, contour in pinned.items():
        targets[frame], weights[frame] = contour, 1e6
    track = _solved(targets, weights, _steps(targets, flows))
    if pinned:
        track = _solved(targets, weights, _steps(track, flows))
    apart = ((track - found.contours) * contours.normals(track)).sum(axis=-1)
    apart /= contours.length_of(track).clip(min=1)[:, None]
    return Detections(track, np.hypot(found.doubt, 0.5 * apart), found.presence)


def _steps(track: np.ndarray, flows: list[np.ndarray]) -> np.ndarray:
    return np.array(
        [carried(contour, flow) - contours.from_wall(contour) for contour, flow in zip(track, flows, strict=False)]
    )


def _solved(targets: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> np.ndarray:
    diagonal, right = weights + 2 * _STIFFNESS, weights[..., None] * targets
    diagonal[[0, -1]] -= _STIFFNESS
    right[1:] += _STIFFNESS * steps
    right[:-1] -= _STIFFNESS * steps
    coupling = np.full(len(targets), -_STIFFNESS)
    return np.stack([solveh_banded([coupling, diagonal[:, k]], right[:, k]) for k in range(contours.POINTS)], axis=1)
