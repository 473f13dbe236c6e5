"""Finding writing in a grey picture, with a small network that learned from rendered text on simulated scans.

It is run by NumPy, since the window paints text out and never loads torch. `packaging/train_text_finder.py` makes it.
"""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from safetensors import numpy as tensors

WEIGHTS = files("echoapp.resources") / "text_finder.safetensors"
CELL = 4
"""The side, in pixels, of the squares that it judges."""
LAYERS = (
    (2, 16, 4, 2, (1, 1)),
    (16, 24, 3, 2, (1, 1)),
    (24, 24, 3, 1, (1, 1)),
    (24, 24, 3, 1, (2, 2)),
    (24, 24, 3, 1, (2, 4)),
    (24, 24, 3, 1, (1, 8)),
    (24, 1, 1, 1, (1, 1)),
)
"""Of each convolution: channels in and out, kernel, stride, and dilation down and across. Those that keep their shape
are residual."""
_LEAST_CONTRAST = 4
_STEP_GAIN = 2


def step_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """A picture in which text that comes or goes stands out, since the tissue behind it fades."""
    return (_STEP_GAIN * (after - before) + 100).clip(0, 255)


def change_over(greys: np.ndarray) -> np.ndarray:
    """A picture of how much each pixel changes, in which steady text is dark, even in the tissue's own grey."""
    change = greys.std(axis=0)
    return (change * (150 / max(float(np.quantile(change, 0.9)), 10))).clip(0, 255)


def channels_of(grey: np.ndarray) -> np.ndarray:
    """The brightness, and the detail over its local contrast, in which faint and bold text look alike."""
    picture = grey.astype(np.float32)
    detail = picture - cv2.blur(picture, (11, 11))
    return cv2.merge([picture / 128 - 0.5, detail / (cv2.blur(np.abs(detail), (15, 15)) + _LEAST_CONTRAST)])


def text_odds(grey: np.ndarray) -> np.ndarray:
    """The log odds that each cell is part of a line of text, for capitals 6 to 26 pixels high.

    The picture's sides are whole numbers of cells.
    """
    features, weights = channels_of(grey), _weights()
    for index, (inputs, outputs, kernel, stride, (down, across)) in enumerate(LAYERS):
        padded = np.pad(features, [(step * ((kernel - 1) // 2),) * 2 for step in (down, across, 0)])
        reach = down * (kernel - 1) + 1, across * (kernel - 1) + 1
        windows = np.lib.stride_tricks.sliding_window_view(padded, reach, axis=(0, 1))
        patches = windows[::stride, ::stride, :, ::down, ::across].transpose(0, 1, 3, 4, 2)
        summed = (patches.reshape(-1, kernel**2 * inputs) @ weights[f"weight{index}"]).reshape(*patches.shape[:2], -1)
        summed += weights[f"bias{index}"]
        if outputs > 1:
            np.maximum(summed, 0, out=summed)
        features = np.add(summed, features, out=summed) if inputs == outputs else summed
    return features[..., 0]


@cache
def _weights() -> dict[str, np.ndarray]:
    return tensors.load(WEIGHTS.read_bytes())
