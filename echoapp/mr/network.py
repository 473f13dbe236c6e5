"""The network that tells tissues apart in single MR slices. It finds the heart, and is the learned criterion."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from echoapp.geometry.stack import Stack
from echoapp.learning.devices import best_device
from echoapp.learning.training import train
from echoapp.learning.unet import UNet
from echoapp.mr.structures import STRUCTURES, TISSUES, LabelMap
from echoapp.phantom.heart import Tissue
from echoapp.progress import Progress

PIXEL_MM = 1.5
_WIDTHS = (16, 32, 64, 80)
_CROP = 96
_MAX_FIELD_MM = 480
_VOLUME_GAP_MM = 5


def tissue_network(*, normalised: bool = False) -> UNet:
    return UNet(_WIDTHS, outputs=len(Tissue), whole=False, normalised=normalised)


@dataclass(frozen=True, eq=False)
class Slice:
    """A picture scaled to about 0 to 1 with its `Tissue` labels, at `PIXEL_MM`. Only `known` tissues were labelled."""

    picture: np.ndarray
    tissue: np.ndarray
    known: tuple[int, ...]
    centre_px: np.ndarray
    """Where the heart is."""


def slices_of(image: Stack, labelled: Stack, labels: LabelMap) -> list[Slice]:
    """The slices of one labelled image."""
    lookup = np.zeros(256, np.uint8)
    lookup[list(labels.values())] = [TISSUES[name] for name in labels]
    pictures, warp = _resampled(image)
    size, step = pictures.shape[:0:-1], _plane_step(image)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    tissue = np.array([cv2.warpAffine(plane, warp, size, flags=flags) for plane in lookup[labelled.pixels[0, ::step]]])
    centre = np.argwhere(tissue).mean(axis=0)[:0:-1] if tissue.any() else np.array(size) / 2
    known = tuple(TISSUES[name] for name in labels)
    return [Slice(*pair, known, centre) for pair in zip(pictures.pixels[0].astype(np.float16), tissue, strict=True)]


def teach(
    network: UNet,
    groups: Sequence[tuple[Sequence[Slice], int]],
    *,
    steps: int,
    rate: float,
    seed: int,
    progress: Progress,
) -> None:
    """Train on batches that hold the given number of crops from each group of slices."""
    rng, device = np.random.default_rng(seed), best_device()

    def batch_loss() -> torch.Tensor:
        batch = [slices[index] for slices, count in groups for index in rng.integers(len(slices), size=count)]
        pictures, tissue = (
            torch.from_numpy(np.array(part)).to(device)
            for part in zip(*(_crop(one, rng) for one in batch), strict=True)
        )
        known = torch.tensor([[value in one.known for value in Tissue] for one in batch], device=device)[
            ..., None, None
        ]
        found = network(2 * pictures[:, None] - 1)[0].softmax(dim=1)
        found = torch.cat([(found * ~known).sum(dim=1, keepdim=True), (found * known)[:, 1:]], dim=1)
        truth = functional.avg_pool2d(
            (tissue[:, None] == torch.arange(len(Tissue), device=device)[:, None, None]).float(), 2
        )
        overlap = (2 * (found * truth).sum(dim=(0, 2, 3)) + 1) / ((found**2 + truth**2).sum(dim=(0, 2, 3)) + 1)
        return -3 * (truth * (found + 1e-6).log()).sum(dim=1).mean() + (1 - overlap[1:]).mean()

    train(network, batch_loss, steps=steps, rate=rate, decay=0.05, progress=progress)


@torch.inference_mode()
def log_odds(network: UNet, image: Stack, structures: Sequence[str]) -> Stack:
    """A layer for each structure: the log odds that a place lies inside it, averaged with the picture turned over."""
    pictures, _ = _resampled(image)
    parts = []
    for batch in torch.from_numpy(pictures.pixels[0]).to(best_device())[:, None].split(4):
        straight, turned = (network(2 * view - 1)[0].softmax(dim=1) for view in (batch, batch.transpose(2, 3)))
        parts.append((straight + turned.transpose(2, 3)).cpu() / 2)
    found = torch.cat(parts)
    inside = torch.stack([found[:, [TISSUES[part] for part in STRUCTURES[name]]].sum(dim=1) for name in structures])
    affine = pictures.affine * (2, 2, 1, 1)
    affine[:, 3] = pictures.to_mm(np.array([0.5, 0.5, 0]))
    return Stack(name=image.name, pixels=inside.logit(eps=0.01).numpy(), affine=affine)


def _plane_step(image: Stack) -> int:
    return max(int(_VOLUME_GAP_MM / image.gap_mm), 1) if image.is_volume else 1


def _resampled(image: Stack) -> tuple[Stack, np.ndarray]:
    """The first layer at `PIXEL_MM` with its brightness evened out, and the map from its pixels to the image's."""
    step, scale = _plane_step(image), PIXEL_MM / image.spacing_mm[:2]
    extent = np.array(image.shape[:0:-1])
    size = (np.ceil(np.minimum(extent / scale, _MAX_FIELD_MM / PIXEL_MM) / 16 - 0.01) * 16).astype(int)
    corner = (extent - 1 - (size - 1) * scale) / 2
    warp = np.column_stack([np.diag(scale), corner])
    planes = image.pixels[0, ::step].astype(np.float32)
    planes = (planes / max(float(np.percentile(planes[:, ::2, ::2], 99)), 1e-9)).clip(0, 2)
    blur = 0.45 * np.sqrt(max(scale.min() ** 2 - 1, 1e-4))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = [
        cv2.warpAffine(cv2.GaussianBlur(plane, (0, 0), blur), warp, size.tolist(), flags=flags) for plane in planes
    ]
    pixels = [_evened(picture) for picture in pixels]
    affine = image.affine * (*scale, step, 1)
    affine[:, 3] = image.to_mm(np.append(corner, 0))
    return Stack(pixels=np.array(pixels)[None], affine=affine), warp


def _evened(picture: np.ndarray) -> np.ndarray:
    """Divided by the brightness within about 35 mm, since that varies widely with the distance from the coil."""
    power = cv2.resize(picture**2, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    around = np.sqrt(cv2.resize(cv2.GaussianBlur(power, (0, 0), 35 / 8 / PIXEL_MM), picture.shape[::-1]))
    return (picture / (1.9 * around + 0.1)).clip(0, 1.5)


def _crop(one: Slice, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A randomly turned, mirrored, scaled, bent and re-lit crop, mostly of the heart."""
    centre = one.centre_px + rng.normal(0, 12 if rng.random() < 0.85 else 50, 2)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), np.exp(rng.normal(0.03, 0.14)))[:, :2]
    axes = turn * np.exp(rng.normal(0, 0.06, 2)) * (rng.choice([-1, 1]), 1)
    bend = cv2.resize(rng.normal(0, rng.uniform(0, 4.5), (5, 5, 2)), (_CROP, _CROP), interpolation=cv2.INTER_CUBIC)
    where = (centre + (np.indices((_CROP, _CROP)).T - (_CROP - 1) / 2 + bend) @ axes.T).astype(np.float32, order="C")
    picture, tissue = (
        cv2.remap(array, where, None, flag)
        for array, flag in ((one.picture.astype(np.float32), cv2.INTER_LINEAR), (one.tissue, cv2.INTER_NEAREST))
    )
    picture += max(rng.normal(0, 0.6), -1) * (picture - cv2.blur(picture, (3, 3)))
    gain = cv2.resize(np.exp(rng.normal(rng.normal(0, 0.2), 0.12, (3, 3))).astype(np.float32), picture.shape)
    picture = (picture * gain).clip(0, rng.uniform(0.9, 1.7)) ** float(np.exp(rng.normal(0, 0.2)))
    return picture + abs(rng.normal(0, 0.02)) * rng.standard_normal(picture.shape, dtype=np.float32), tissue
