"""A small U-Net, shaped for seconds of training on a CPU."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from echoapp.learning.devices import best_device


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, *, halve: bool = False, normalised: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 4 if halve else 3, stride=1 + halve, padding=1, bias=not normalised)
        self.norm: nn.Module = nn.BatchNorm2d(outputs) if normalised else nn.Identity()

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.norm(self.conv(features)).relu_()


class UNet(nn.Module):
    """Maps pictures to `outputs` maps at half their resolution. Sides must be multiples of `2 ** len(widths)`.

    A `whole` network always sees the same framing: it is told where each pixel is, shares a summary of the picture
    among them all, and gives the picture a score. Any other can be trained on crops and run on pictures of any size.

    Batch normalisation, which training from scratch needs, is `normalised`. `fold` then merges it into the
    convolutions, which are faster without it and can be fine-tuned on a handful of pictures.
    """

    def __init__(
        self, widths: Sequence[int], *, inputs: int = 1, outputs: int, whole: bool = True, normalised: bool = False
    ) -> None:
        super().__init__()
        self.inputs, self.whole = inputs, whole
        self.down = nn.ModuleList(
            nn.Sequential(
                _Block(before, width, halve=True, normalised=normalised), _Block(width, width, normalised=normalised)
            )
            for before, width in pairwise([inputs + 2 * whole, *widths])
        )
        self.context = (
            nn.Linear(widths[-1], widths[-1]) if whole else _Block(widths[-1], widths[-1], normalised=normalised)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(wide, width, 1) for width, wide in pairwise(widths))
        self.up = nn.ModuleList(_Block(width, width, normalised=normalised) for width in widths[:-1])
        self.maps = nn.Conv2d(widths[0], outputs, 1)
        self.scores = nn.Linear(widths[-1], 1) if whole else nn.Identity()

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if self.whole:
            axes = [torch.linspace(-1, 1, size, device=pictures.device) for size in pictures.shape[2:]]
            coordinates = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(pictures), -1, -1, -1)
            pictures = torch.cat([pictures, coordinates], dim=1)
        features, skips = pictures.contiguous(memory_format=torch.channels_last), []
        for level in self.down:
            features = level(features)
            skips.append(features)
        summary = skips.pop().mean(dim=(2, 3))
        features = features + (self.context(summary)[..., None, None] if self.whole else self.context(features))
        for narrow, block in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = block(functional.interpolate(narrow(features), scale_factor=2) + skips.pop())
        return self.maps(features).contiguous(), self.scores(summary)

    def fold(self) -> None:
        """Merge batch normalisation into the convolutions."""
        for block in self.eval().modules():
            if isinstance(block, _Block) and isinstance(block.norm, nn.BatchNorm2d):
                block.conv, block.norm = fuse_conv_bn_eval(block.conv, block.norm).requires_grad_(), nn.Identity()

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """The weights, for a model file."""
        return {prefix + name: value.cpu().contiguous().numpy() for name, value in self.state_dict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        """The network, of whatever size, whose weights `to_arrays` gave, ready to run."""
        weights = {
            name[len(prefix) :]: torch.tensor(arrays[name]).float() for name in arrays if name.startswith(prefix)
        }
        levels = [
            weights[f"down.{level}.0.conv.weight"] for level in range(sum("narrow" in n for n in weights) // 2 + 1)
        ]
        whole = "scores.weight" in weights
        with torch.device("meta"):
            network = cls(
                [len(level) for level in levels],
                inputs=levels[0].shape[1] - 2 * whole,
                outputs=len(weights["maps.bias"]),
                whole=whole,
            )
        network.load_state_dict(weights, assign=True)
        return network.placed().eval()

    def placed(self) -> Self:
        """Move to the best device, in the memory layout that is fastest there."""
        return self.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
