"""Training the tissue network, on augmented crops of labelled slices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch

from echoapp.geometry.stack import Stack
from echoapp.learning.devices import best_device
from echoapp.learning.unet import UNet
from echoapp.mr.structures import TISSUES, LabelMap
from echoapp.mr.training import pictures as picturing
from echoapp.mr.training.augmentation import augment_intensity, cropped
from echoapp.mr.training.network import tissue_scores
from echoapp.phantom.heart import Tissue

FIELD = 144
"""The side, in pixels, of what is kept of a slice."""
_ALONE = 0.15
"""How often a slice is shown without a neighbour that it has."""


@dataclass(frozen=True, eq=False)
class Slices:
    pictures: np.ndarray
    """`(count, FIELD, FIELD)`."""
    tissue: np.ndarray
    neighbours: np.ndarray
    """As from `pictures.neighbours`, but counted from each slice itself; 0 where there is none."""

    @classmethod
    def of(cls, image: Stack, labelled: Stack, labels: LabelMap, *, aside_px: np.ndarray | float = 0.0) -> Self:
        """The slices of one labelled image, around the heart or `aside_px` from it."""
        lookup = np.zeros(256, np.uint8)
        lookup[list(labels.values())] = [TISSUES[name] for name in labels]
        pictures, warp = picturing.resampled(image)
        planes, size = lookup[labelled.pixels[0, :: picturing.plane_step(image)]], np.array(pictures.shape[:0:-1])
        centre = (np.argwhere(planes).mean(axis=0)[:0:-1] - warp[:, 2]) / warp.diagonal() if planes.any() else size / 2
        corner = (centre + aside_px - FIELD / 2).round().clip(np.minimum(size - FIELD, 0), np.maximum(size - FIELD, 0))

        def cut(plane: np.ndarray, axes: np.ndarray) -> np.ndarray:
            moved = np.column_stack([axes[:, :2], axes @ (*corner, 1)])
            return cv2.warpAffine(plane, moved, (FIELD, FIELD), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

        tissue = [np.argmax([cut((plane == one) * np.uint8(255), warp) for one in Tissue], axis=0) for plane in planes]
        around = picturing.neighbours(pictures)
        return cls(
            np.array([cut(plane, np.eye(2, 3)) for plane in pictures.pixels[0]], np.float16),
            np.array(tissue, np.uint8),
            np.where(around < 0, 0, around - around[:, :1]),
        )

    def with_neighbours(self) -> np.ndarray:
        """`(count, 3, FIELD, FIELD)`, as the network takes them."""
        pictures = self.pictures[np.arange(len(self.pictures))[:, None] + self.neighbours].astype(np.float32)
        pictures[:, 1:] *= self.neighbours[:, 1:, None, None] != 0
        return pictures

    @classmethod
    def join(cls, parts: Sequence["Slices"]) -> Self:
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Slices, how many of them go into each batch, and which tissues were labelled in them."""

    slices: Slices
    count: int
    labels: LabelMap


def random_batch_loss(
    network: UNet, sources: Sequence[Source], *, crop: int, seed: int, contraction: float = 0.0
) -> Callable[[], torch.Tensor]:
    """Each call draws a batch, and gives cross-entropy plus Dice loss. Tissues that a source lacks are background."""
    rng, device = torch.Generator(best_device()).manual_seed(seed), best_device()
    stored = [[torch.from_numpy(array).to(device) for array in vars(source.slices).values()] for source in sources]
    rows = [
        [one in map(TISSUES.get, source.labels) for one in Tissue] for source in sources for _ in range(source.count)
    ]
    known = torch.tensor(rows, device=device)[..., None, None]
    kinds = torch.arange(len(Tissue), device=device)[:, None, None]

    def batch_loss() -> torch.Tensor:
        drawn = [_drawn(tensors, source.count, rng) for tensors, source in zip(stored, sources, strict=True)]
        pictures, tissue, shown = (torch.cat(part) for part in zip(*drawn, strict=True))
        pictures, tissue = cropped(pictures, tissue, crop, contraction, rng)
        found = tissue_scores(network, augment_intensity(pictures, rng) * shown).softmax(dim=1)
        found = torch.cat([(found * ~known).sum(dim=1, keepdim=True), (found * known)[:, 1:]], dim=1)
        truth = (tissue == kinds).float()
        overlap = (2 * (found * truth).sum(dim=(0, 2, 3)) + 1) / ((found * found + truth).sum(dim=(0, 2, 3)) + 1)
        return -3 * (found.gather(1, tissue.long()) + 1e-6).log().mean() + (1 - overlap[1:]).mean()

    return batch_loss


def _drawn(
    stored: Sequence[torch.Tensor], count: int, rng: torch.Generator
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Slices with their neighbours in either order, their labels, and which of each three are to be shown."""
    pictures, tissue, neighbours = stored
    picked = torch.randint(len(pictures), (count, 1), generator=rng, device=rng.device)
    chance = torch.rand((count, 3), generator=rng, device=rng.device)
    steps = neighbours[picked[:, 0]]
    steps = torch.cat([steps[:, :1], torch.where(chance[:, :1] < 0.5, steps[:, 1:], steps[:, 1:].flip(1))], dim=1)
    shown = (steps != 0) & (chance > _ALONE)
    shown[:, 0] = True
    return pictures[picked + steps].float(), tissue[picked].float(), shown[..., None, None]
