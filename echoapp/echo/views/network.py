"""The network that recognises views. It sees the whole scan, so it needs no contour."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Self, cast

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from echoapp.clinical.views import View

PICTURE_SHAPE = (80, 96)
WIDTHS = (24, 40, 72, 128)
_DEPTHS = (1, 2, 2)
"""How many layers follow the one that halves the resolution, in each level but the first."""
MIRRORED = len(View)
"""The classes are the views in their usual orientation, and then this one: any apical view in a mirror."""
_PREFIX = "views."


class ViewNetwork(nn.Module):
    """Four levels, each at half the resolution of the last. Batch normalisation is for training, until `fold`."""

    def __init__(self, *, normalised: bool = False) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
            convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=not normalised)
            return nn.Sequential(convolution, nn.BatchNorm2d(outputs) if normalised else nn.Identity(), nn.ReLU(True))

        deeper = [
            nn.Sequential(layer(less, more, 3, 2), *(layer(more, more, 3, 1) for _ in range(depth)))
            for (less, more), depth in zip(pairwise(WIDTHS), _DEPTHS, strict=True)
        ]
        self.levels = nn.ModuleList([layer(2, WIDTHS[0], 4, 2), *deeper])
        self.scores = nn.Linear(WIDTHS[-1], MIRRORED + 1)

    def forward(self, channels: np.ndarray) -> list[torch.Tensor]:
        """Each level's features, for what `channels_of` gives of each picture."""
        features = [torch.from_numpy(channels).to(self.scores.weight.device).permute(0, 3, 1, 2)]
        for level in self.levels:
            features.append(level(features[-1]))
        return features[1:]

    def fold(self) -> None:
        """Merge batch normalisation into the convolutions."""
        for layer in self.eval().modules():
            if isinstance(layer, nn.Sequential) and isinstance(layer[1], nn.BatchNorm2d):
                layer[0], layer[1] = fuse_conv_bn_eval(cast(nn.Conv2d, layer[0]), layer[1]), nn.Identity()

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {_PREFIX + name: value.cpu().half().numpy() for name, value in self.state_dict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        with torch.device("meta"):
            network = cls()
        weights = {name.removeprefix(_PREFIX): torch.tensor(array).float() for name, array in arrays.items()}
        network.load_state_dict(weights, assign=True)
        return network.eval()


def picture_of(scan: np.ndarray) -> np.ndarray:
    """A scan as the network sees it."""
    return cv2.resize(scan.astype(np.float32) / 255, PICTURE_SHAPE[::-1], interpolation=cv2.INTER_AREA)


def channels_of(picture: np.ndarray) -> np.ndarray:
    """Brightness against that of the whole sector, and against that of the neighbourhood: neither depends on gain.

    The picture runs from 0 to 1, and is 0 outside the sector.
    """
    inside = (picture > 0).astype(np.float32)
    area = inside.sum() + 1
    root = np.sqrt(picture)
    centred = (root - root.sum() / area) * inside
    overall = centred / (np.sqrt(np.square(centred).sum() / area) + 0.01)

    def nearby(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (13, 13)) / coverage

    coverage = cv2.blur(inside, (13, 13)) + 1e-3
    detail = (overall - nearby(overall)) * inside
    return np.dstack([overall, detail / (np.sqrt(np.abs(nearby(detail**2))) + 0.15)])
