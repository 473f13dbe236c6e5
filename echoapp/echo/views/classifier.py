"""Naming the view of a loop or a still from its pictures."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import torch

from echoapp.clinical.views import View
from echoapp.echo.loops.sampling import sampled_frames
from echoapp.echo.views.adaptation import ViewAdaptation
from echoapp.echo.views.estimate import ViewEstimate
from echoapp.echo.views.network import MIRRORED, ViewNetwork, channels_of, picture_of
from echoapp.formats.model_file import ModelFile

MODEL = Path(str(files("echoapp.resources") / "echo_views.safetensors"))
_OTHER = list(View).index(View.OTHER)
# These three were chosen on the development stills and clips (see docs/methods/simulator-and-views.md).
_PRIOR = np.array([1, 0.5, 0.35, 0.35, 0.5])
"""By `View`. Real four-chamber views look poorer than simulated ones, and are taken for the others too readily."""
_MIRRORED_PRIOR = 0.7
"""A little under 1, since a mirrored five-chamber view is much like a three-chamber view, and rarer."""
_SHARPNESS = 2.5
"""The network learned on pictures that were spoilt on purpose, and is too unsure of ordinary ones."""
_FRAMINGS = ((1.1, 0), (0.9, 6), (0.9, -6))
"""Zoom and turn about the probe."""


@torch.inference_mode()
def estimate_view(scans: np.ndarray, adaptation: ViewAdaptation | None = None, *, quick: bool = False) -> ViewEstimate:
    """For a loop or a still, from up to eight of its scans `(frames, rows, columns)`.

    Unless `quick`, a still is also seen in other framings, which steady the answer as a loop's frames do.
    """
    seen = list(scans[sampled_frames(scans)])
    if len(seen) == 1 and not quick:
        seen += [_reframed(seen[0], zoom, degrees) for zoom, degrees in _FRAMINGS]
    network, pictures = _network(), np.array([picture_of(scan) for scan in seen])
    deepest = network(np.array([channels_of(picture) for picture in (*pictures, *pictures[..., ::-1])]))[-1]
    features = deepest.mean(dim=(2, 3)).unflatten(0, (2, -1)).mean(dim=1)
    estimate = _weighed(network.scores(features).double().softmax(dim=1).numpy(), features.numpy())
    return adaptation.adapted(estimate) if adaptation else estimate


def _reframed(scan: np.ndarray, zoom: float, degrees: float) -> np.ndarray:
    rows, columns = scan.shape
    return cv2.warpAffine(scan, cv2.getRotationMatrix2D(((columns - 1) / 2, 0), degrees, zoom), (columns, rows))


def _weighed(chances: np.ndarray, features: np.ndarray) -> ViewEstimate:
    """From the network's two answers: for the pictures as they are, and in a mirror.

    An apical view is the usual way round in one of the two. Any other view must look like one in both.
    """
    odds = chances[:, :MIRRORED] * _PRIOR * [[1], [_MIRRORED_PRIOR]]
    odds[:, _OTHER] = np.sqrt(chances[:, _OTHER].prod()) * _PRIOR[_OTHER], 0
    odds = odds**_SHARPNESS / (odds**_SHARPNESS).sum()
    mirrored = float(odds[1].sum())
    return ViewEstimate(tuple(odds.sum(axis=0).tolist()), mirrored, tuple(features[int(mirrored > 0.5)].tolist()))


@cache
def _network() -> ViewNetwork:
    return ViewNetwork.from_arrays(ModelFile.read(MODEL, kind="echo views").arrays)
