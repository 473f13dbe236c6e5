"""The recipe for the shipped view network, which sees simulated echo alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from echoapp.clinical.views import View
from echoapp.echo.views.augmentation import augmented
from echoapp.echo.views.network import MIRRORED, WIDTHS, ViewNetwork, channels_of
from echoapp.echo.views.simulated import PARTS, UNKNOWN_PART, ViewExample, view_example
from echoapp.formats.model_file import ModelFile
from echoapp.learning.devices import best_device
from echoapp.learning.parallel import draws
from echoapp.learning.training import train
from echoapp.progress import Progress, part

_SCANS, _STEPS, _BATCH = 12_000, 17_000, 40
_MIRRORED_SHARE = 0.14
_STRONGEST_GHOST = 0.3
_PART_STEP = 4
"""Parts are predicted at every so many pixels of the picture."""


def pretrained(*, effort: float, seed: int, progress: Progress) -> ModelFile:
    examples = list(draws(view_example, round(_SCANS * effort) + 1, seed=seed, progress=part(progress, 0, 0.4)))
    return trained_on(examples, steps=round(_STEPS * effort), seed=seed, progress=part(progress, 0.4, 1))


def trained_on(examples: Sequence[ViewExample], *, steps: int, seed: int, progress: Progress) -> ModelFile:
    """The network also learns where each chamber lies, which makes it name a view by its anatomy."""
    torch.manual_seed(seed)
    network, rng, device = ViewNetwork(normalised=True), np.random.default_rng(seed), best_device()
    part_heads = nn.ModuleList([nn.Conv2d(WIDTHS[2], PARTS * 2**2, 1), nn.Conv2d(WIDTHS[3], PARTS * 4**2, 1)])
    both = nn.ModuleList([network, part_heads]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def batch_loss() -> torch.Tensor:
        drawn = [_drawn(examples[index], rng) for index in rng.integers(len(examples), size=_BATCH)]
        pictures, parts, classes = (np.array(column) for column in zip(*drawn, strict=True))
        *_, fine, coarse = network(_with_ghosts(np.array([channels_of(picture) for picture in pictures]), rng))
        scores = network.scores(coarse.mean(dim=(2, 3)))
        maps = functional.pixel_shuffle(part_heads[0](fine), 2) + functional.pixel_shuffle(part_heads[1](coarse), 4)
        parts_loss = functional.cross_entropy(maps, torch.tensor(parts).long().to(device), ignore_index=UNKNOWN_PART)
        return functional.cross_entropy(scores, torch.tensor(classes).to(device), label_smoothing=0.02) + 2 * parts_loss

    train(both, batch_loss, steps=steps, rate=4e-3, decay=0.05, progress=progress)
    network.fold()
    return ModelFile("echo views", {}, network.to_arrays())


def _with_ghosts(channels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each picture with a trace of the one before it in its sector, as clutter that has the look of anatomy."""
    share = rng.random((len(channels), 1, 1, 1), np.float32) * _STRONGEST_GHOST
    ghosts = np.roll(channels, 1, axis=0) * (channels[..., :1] != 0)
    return ((1 - share) * channels + share * ghosts) / np.hypot(share, 1 - share)


def _drawn(example: ViewExample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
    """A picture, its parts and its class (see `MIRRORED`)."""
    picture, parts = augmented(example.scan, example.parts, rng)
    number = list(View).index(example.view)
    if rng.random() < (0.4 if example.view is View.OTHER else _MIRRORED_SHARE):
        picture, parts = picture[:, ::-1], parts[:, ::-1]
        number = number if example.view is View.OTHER else MIRRORED
    return picture, parts[_PART_STEP // 2 :: _PART_STEP, _PART_STEP // 2 :: _PART_STEP], number
