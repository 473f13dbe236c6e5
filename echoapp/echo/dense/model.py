"""The dense model: detection over several pose hypotheses, and fine-tuning."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch

from echoapp.echo.dense import stage
from echoapp.echo.dense import views as viewing
from echoapp.echo.dense.lessons import lesson
from echoapp.echo.dense.stage import LOCATOR, REFINER
from echoapp.echo.model import Detections, Examples
from echoapp.geometry import contour as contours
from echoapp.learning.training import Adam, train
from echoapp.learning.unet import UNet
from echoapp.progress import Progress, part

# A pose hypothesis departs from the best pose so far by: shift x, shift y, turn, zoom x (negative mirrors), zoom y.
_MIRRORED = np.array([[0, 0, 0, 1, 1], [0, 0, 0, -1, 1]], float)
_JITTERED = np.array(
    [
        [0.04, 0.02, 0.05, 0.96, 0.96],
        [-0.04, 0.02, -0.05, -1.04, 1.04],
        [-0.04, -0.02, -0.05, 1.04, 1.04],
        [0.04, -0.02, 0.05, -0.96, 0.96],
    ]
)
_BATCH = 8
CFG = dict(loc_steps=40, steps=300, rate=5e-4, loc_rate=5e-4, self_rate=1e-4, prior=8)


@dataclass
class DenseModel:
    """Implements `EchoModel`."""

    locator: UNet
    refiner: UNet
    traced: Examples
    method: str = "dense"

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], traced: Examples) -> Self:
        locator, refiner = (design.network().load_arrays(arrays, f"{design.name}.") for design in (LOCATOR, REFINER))
        return cls(locator, refiner, traced)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.locator.to_arrays(f"{LOCATOR.name}.") | self.refiner.to_arrays(f"{REFINER.name}.")

    def copy(self) -> Self:
        return replace(self, locator=deepcopy(self.locator), refiner=deepcopy(self.refiner))

    def detect(self, scans: np.ndarray, near: np.ndarray | None = None) -> Detections:
        if near is None:
            rough = _averaged(self.locator, LOCATOR, scans, viewing.whole_views(len(scans)), _MIRRORED)
            near = _averaged(self.refiner, REFINER, scans, viewing.aligned_views(rough.contours), _MIRRORED).contours
        return _averaged(self.refiner, REFINER, scans, viewing.widened(viewing.aligned_views(near), near), _JITTERED)

    def trained_on(self, traced: Examples, *, seed: int, progress: Progress) -> Self:
        model, rng = replace(self.copy(), traced=traced), np.random.default_rng(seed)

        def batch_loss(network: UNet, design: stage.Design) -> torch.Tensor:
            batch = traced[np.resize(rng.permutation(len(traced)), _BATCH)]
            return stage.loss(network, lesson(design, batch, rng))

        locator_loss, refiner_loss = (
            partial(batch_loss, model.locator, LOCATOR),
            partial(batch_loss, model.refiner, REFINER),
        )
        train(
            model.locator, locator_loss, steps=CFG["loc_steps"], rate=CFG["loc_rate"], progress=part(progress, 0, 0.15)
        )
        train(model.refiner, refiner_loss, steps=CFG["steps"], rate=CFG["rate"], progress=part(progress, 0.15, 1))
        trust = len(traced) / (len(traced) + CFG["prior"])
        with torch.no_grad():
            for tuned, start in ((model.locator, self.locator), (model.refiner, self.refiner)):
                torch._foreach_lerp_(list(tuned.parameters()), list(start.parameters()), 1 - trust)
        return model

    def learner(self, seed: int) -> "_Learner":
        return _Learner(self.refiner, np.random.default_rng(seed))


class _Learner:
    """One gradient step of the refiner for each update."""

    def __init__(self, network: UNet, rng: np.random.Generator) -> None:
        self._network, self._rng, self._optimizer = network, rng, Adam(network)

    def update(self, examples: Examples, *, rate: float) -> float:
        before = self._weights()
        batch = examples[np.resize(self._rng.permutation(len(examples)), _BATCH)]
        self._optimizer.step(stage.loss(self._network, lesson(REFINER, batch, self._rng)), CFG["self_rate"] * rate)
        return float((self._weights() - before).norm() / before.norm())

    def _weights(self) -> torch.Tensor:
        return torch.cat([weight.detach().flatten() for weight in self._network.parameters()])


def _averaged(
    network: UNet, design: stage.Design, scans: np.ndarray, views: np.ndarray, poses: np.ndarray
) -> Detections:
    """The mean of the contours from several poses around each view, weighted by their confidence."""
    count = len(poses)
    moved = viewing.moved(views[:, None], shift=poses[:, :2], turn=poses[:, 2], zoom=poses[:, 3:]).reshape(-1, 2, 3)
    found = stage.read(network, design.raster, np.repeat(scans, count, axis=0), moved)
    outlines = found.contours.reshape(len(scans), count, contours.POINTS, 2)
    doubt, presence = found.doubt.reshape(len(scans), count, -1), found.presence.reshape(-1, count)
    weights = (presence + 0.01 if design is REFINER else 1) / (doubt.mean(axis=-1) + 1e-3) ** 4
    weights /= weights.sum(axis=1, keepdims=True)
    mean = np.einsum("sp,spkc->skc", weights, outlines)
    apart = ((outlines - mean[:, None]) * contours.normals(mean)[:, None]).sum(axis=-1)
    apart /= contours.length_of(mean).clip(min=1)[:, None, None]
    return Detections(mean, np.sqrt(np.einsum("sp,spk->sk", weights, doubt**2 + apart**2)), presence.mean(axis=1))
