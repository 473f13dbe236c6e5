"""The MR paper's modified set: one subject's grey values in every other's shape, which takes tracing error out."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from echoapp.geometry.stack import Stack

_LANDMARKS, _NODE_MM, _LOW_PASS_MM = 400, 4.0, 2.0


def warped(image: Stack, shape_mm: np.ndarray, grid: Stack, target_mm: np.ndarray) -> Stack:
    """The image on another grid, bent by the thin-plate spline that takes its shape to the target."""
    picked = np.random.default_rng(0).permutation(len(shape_mm))[:_LANDMARKS]
    back = RBFInterpolator(target_mm[picked], shape_mm[picked], kernel="linear", degree=1, smoothing=1)
    size = np.array(grid.shape)
    nodes = np.minimum(np.ceil(size * grid.spacing_mm[::-1] / _NODE_MM).astype(int) + 1, size)
    voxels = np.stack(np.meshgrid(*map(np.linspace, 0 * size, size - 1, nodes), indexing="ij")[::-1], axis=-1)
    source = image.to_voxels(back(grid.to_mm(voxels.reshape(-1, 3)))).T[::-1].reshape(3, *nodes)
    where = [ndimage.zoom(axis, size / nodes, order=1) for axis in source]
    pixels = ndimage.map_coordinates(image.pixels[0].astype(np.float32), where, order=1, mode="nearest")
    return replace(grid, pixels=pixels[None])


def low_passed(image: Stack) -> Stack:
    return replace(image, pixels=ndimage.gaussian_filter(image.pixels, (0, *_LOW_PASS_MM / image.spacing_mm[::-1])))
