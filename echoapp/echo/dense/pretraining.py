"""Learning the starting model, from simulated echo alone."""

import cv2
import numpy as np
import torch

from echoapp.echo.dense import stage
from echoapp.echo.dense.lessons import lesson
from echoapp.echo.dense.model import DenseModel
from echoapp.echo.model import Examples
from echoapp.echo.sector import SCAN_SHAPE, Sector
from echoapp.learning.training import train
from echoapp.learning.unet import UNet
from echoapp.phantom.echo import EchoScan
from echoapp.phantom.echogenicity import smooth_noise
from echoapp.progress import Progress, part, silent

_HEARTS, _KEPT = 13000, 96
_BATCH, _DECOYS, _STRANGERS = 16, 1, 1


def starting_model(*, effort: float = 1.0, seed: int = 0, progress: Progress = silent) -> DenseModel:
    """The model that ships, at an `effort` of 1. Some of its simulated frames stand in for traced ones."""
    rng = np.random.default_rng(seed)
    examples = simulated_examples(round(_HEARTS * effort), rng, part(progress, 0, 0.25))
    strangers = simulated_strangers(len(examples) // 12 + 1, rng)
    locator, refiner = (
        pretrain(design, examples, strangers, steps=round(steps * effort), seed=seed, progress=part(progress, *span))
        for design, steps, span in ((stage.LOCATOR, 7000, (0.25, 0.4)), (stage.REFINER, 18000, (0.4, 1)))
    )
    return DenseModel(locator, refiner, examples[:_KEPT])


def simulated_examples(count: int, rng: np.random.Generator, progress: Progress = silent) -> Examples:
    """Frames of `count` different hearts, most of them near end-diastole or end-systole."""
    parts = []
    for index in range(count):
        progress(index / count)
        scan = EchoScan.random(rng)
        parts.append(_example(scan, rng.choice([0, scan.heart.systole, rng.random()]) + rng.normal(0, 0.015)))
    return Examples.join(parts)


def simulated_strangers(count: int, rng: np.random.Generator) -> np.ndarray:
    """Scans with no apical ventricle: parasternal views, bright cavities as with contrast, and blobs and stripes."""
    scans = []
    for _ in range(count):
        scan = _example(EchoScan.random_parasternal(rng), rng.random()).scans[0]
        if (kind := rng.random()) < 0.12:
            scan = simulated_examples(1, rng).scans[0]
            scan = np.where(scan > 0, np.maximum(scan.max() - scan, 1), 0)
        elif kind < 0.45:
            layers = (smooth_noise(rng, SCAN_SHAPE, tuple(np.exp(rng.uniform(0, 4.5, 2)))) for _ in range(3))
            texture = sum(rng.uniform(0, 40) * layer for layer in layers) + rng.uniform(0, 120)
            noise = cv2.blur(rng.normal(0, rng.uniform(0, 40), SCAN_SHAPE), (int(rng.integers(1, 4)), 1))
            scan = (np.clip(texture + noise, 0, 255) * ((scan > 0) | (rng.random() < 0.3))).astype(np.uint8)
        scans.append(scan)
    return np.array(scans)


def pretrain(
    design: stage.Design, examples: Examples, strangers: np.ndarray, *, steps: int, seed: int, progress: Progress
) -> UNet:
    """One stage's network, from scratch."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = design.network(normalised=True).placed()

    def batch_loss() -> torch.Tensor:
        batch = examples[rng.integers(len(examples), size=_BATCH)]
        if design is stage.LOCATOR:
            return stage.loss(network, lesson(design, batch, rng))
        batch.scans[-_STRANGERS:] = strangers[rng.integers(len(strangers), size=_STRANGERS)]
        return stage.loss(network, lesson(design, batch, rng, decoys=_DECOYS, strangers=_STRANGERS))

    train(network, batch_loss, steps=steps, rate=4e-3, decay=0.05, progress=progress)
    network.fold()
    return network


def _example(scan: EchoScan, phase: float) -> Examples:
    cine, contours = scan.loop(np.array([phase]), rows=320)
    sector = Sector.find(cine)
    return Examples(sector.scan(cine.grey(0))[None], sector.contour_to_scan(contours))
