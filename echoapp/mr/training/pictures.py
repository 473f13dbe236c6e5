"""MR slices as the network sees them: at one pixel size, and evenly bright."""

import cv2
import numpy as np

from echoapp.geometry.stack import Stack

PIXEL_MM = 1.5
MULTIPLE = 16
"""The network needs sides that are multiples of this."""
_MAX_FIELD_MM = 480
_READ_EVERY_MM = 5
_NEIGHBOUR_MM, _FARTHEST_NEIGHBOUR_MM = 9.0, 21.0


def plane_step(image: Stack) -> int:
    """Every so many planes of a 3D volume are read."""
    return max(int(_READ_EVERY_MM / image.gap_mm), 1) if image.is_volume else 1


def resampled(image: Stack) -> tuple[Stack, np.ndarray]:
    """The first layer at `PIXEL_MM` with its brightness evened out, and the map from its pixels to the image's."""
    step, scale = plane_step(image), PIXEL_MM / image.spacing_mm[:2]
    extent = np.array(image.shape[:0:-1])
    size = (np.ceil(np.minimum(extent / scale, _MAX_FIELD_MM / PIXEL_MM) / MULTIPLE - 0.01) * MULTIPLE).astype(int)
    corner = (extent - 1 - (size - 1) * scale) / 2
    warp = np.column_stack([np.diag(scale), corner])
    planes = image.pixels[0, ::step].astype(np.float32)
    planes = (planes / max(float(np.percentile(planes[:, ::2, ::2], 99)), 1e-9)).clip(0, 2)
    blur = 0.45 * np.sqrt(max(scale.min() ** 2 - 1, 1e-4))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = [
        _evened(cv2.warpAffine(cv2.GaussianBlur(plane, (0, 0), blur), warp, size.tolist(), flags=flags))
        for plane in planes
    ]
    affine = image.affine * (*scale, step, 1)
    affine[:, 3] = image.to_mm(np.append(corner, 0))
    return Stack(name=image.name, pixels=np.array(pixels)[None], affine=affine), warp


def neighbours(pictures: Stack) -> np.ndarray:
    """For each plane: its own index, and those of the planes about 9 mm before and after it, or -1."""
    planes = pictures.shape[0]
    step = max(round(_NEIGHBOUR_MM / pictures.gap_mm), 1) if pictures.gap_mm < _FARTHEST_NEIGHBOUR_MM else planes
    indices = np.arange(planes)[:, None] + (0, -step, step)
    return np.where((indices >= 0) & (indices < planes), indices, -1)


def _evened(picture: np.ndarray) -> np.ndarray:
    """Divided by the brightness within about 35 mm, since that varies widely with the distance from the coil."""
    power = cv2.resize(picture**2, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    around = np.sqrt(cv2.resize(cv2.GaussianBlur(power, (0, 0), 35 / 8 / PIXEL_MM), picture.shape[::-1]))
    return (picture / (1.9 * around + 0.1)).clip(0, 1.5)
