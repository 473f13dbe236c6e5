"""The rigid detection: from a thousand coarse hypotheses to ten fine ones."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from echoapp.echo.patch.features import SCALES, Scale
from echoapp.echo.patch.poses import Prior

COARSE, FINE = 1000, 10
_CLUSTERED, _CLUSTERS = 150, 20
_TRIES, _ROUNDS = 20, 3


@torch.inference_mode()
def log_odds(classifier: nn.Module, scale: Scale, blurred: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """For poses `(scans, any, 5)`."""
    return classifier(scale.patches(blurred, poses))[..., 0].cpu().numpy().astype(float)


def stages(
    classifiers: nn.ModuleList, prior: Prior, scans: np.ndarray, near: np.ndarray | None, rng: np.random.Generator
) -> Iterator[tuple[Scale, np.ndarray, np.ndarray]]:
    """After each step: its scale, each scan's hypotheses and their log odds. From poses `near`, only the finest runs.

    Every scan gets the same random draws, so its result does not depend on the others.
    """
    if near is None:
        poses = np.tile(prior.drawn(COARSE, rng), (len(scans), 1, 1))
        odds = log_odds(classifiers[0], SCALES[0], SCALES[0].blurred(scans), poses)
        yield SCALES[0], poses, odds
        best = np.array([_best_of_clusters(own, score) for own, score in zip(poses, odds, strict=True)])
        poses = np.take_along_axis(poses, best[..., None], axis=1)
        yield SCALES[0], poses, np.take_along_axis(odds, best, axis=1)
    else:
        poses = near[:, None] + rng.normal(0, 0.4, (FINE, 5)) * SCALES[-1].margin
    for classifier, scale in list(zip(classifiers, SCALES, strict=True))[1 if near is None else 2 :]:
        blurred = scale.blurred(scans)
        for _ in range(_ROUNDS):
            tries = poses[:, :, None] + rng.normal(0, 0.45, (FINE, _TRIES, 5)) * scale.margin
            odds = log_odds(classifier, scale, blurred, tries.reshape(len(scans), -1, 5)).reshape(tries.shape[:3])
            weights = softmax(odds, axis=-1)
            poses = (weights[..., None] * tries).sum(axis=2)
        yield scale, poses, log_odds(classifier, scale, blurred, poses)


def _best_of_clusters(poses: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The best hypothesis of each of the ten clusters whose best is best."""
    from scipy.cluster.vq import kmeans2

    ranked = np.argsort(-scores)[:_CLUSTERED]
    points = poses[ranked] / SCALES[0].margin
    with warnings.catch_warnings(action="ignore"):  # of a cluster left empty, which does no harm
        cluster = kmeans2(points, points[:: _CLUSTERED // _CLUSTERS][:_CLUSTERS], iter=5, minit="matrix")[1]
    return ranked[np.resize(np.sort(np.unique(cluster, return_index=True)[1]), FINE)]
