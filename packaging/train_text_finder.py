"""Train resources/text_finder.safetensors on text rendered over simulated scans and textures.

python packaging/train_text_finder.py FONT.ttf ...
"""

import string
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from safetensors import numpy as tensors
from torch import nn

from echoapp.clinical.views import View
from echoapp.formats.text_finder import CELL, LAYERS, WEIGHTS, change_over, channels_of, step_between
from echoapp.learning.devices import best_device
from echoapp.learning.parallel import draws
from echoapp.learning.training import train
from echoapp.phantom.echo import EchoScan
from echoapp.phantom.mr import MrScan
from echoapp.phantom.wall_motion import pixel_grid

STEPS, BATCH, BACKGROUND_DRAWS, LINES = 35_000, 32, 80, 12_000
FRAMES, ROWS, COLUMNS = 4, 56, 144
LEAST_CONTRAST = 5
"""In grey levels. Fainter text counts neither as text nor as tissue."""
ALPHABETS = (
    *[string.ascii_uppercase, string.ascii_lowercase, string.digits + "./-:"] * 4,
    "".join(map(chr, range(0x410, 0x450))),
)
IDEOGRAPHS = "".join(map(chr, range(0x4E00, 0x6000)))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def line_of_text(rng: np.random.Generator, fonts: Sequence[str]) -> np.ndarray:
    """How much of each pixel it covers, from 0 to 1."""
    font, height = str(rng.choice(fonts)), log_uniform(rng, 6, 26 if rng.random() < 0.55 else 10)
    alphabets = [IDEOGRAPHS] if "Fallback" in font else ALPHABETS
    words = ("".join(rng.choice(list(alphabets[rng.integers(len(alphabets))]), rng.integers(3, 9))) for _ in range(3))
    text = str(rng.choice([" ", ", ", "^"])).join(word.title() if rng.random() < 0.3 else word for word in words)
    text, canvas = text[: rng.integers(3, 24)], np.zeros((60, 700), np.uint8)
    if rng.random() < 0.3 and text.isascii():
        cv2.putText(canvas, text, (4, 42), int(rng.integers(5)), height / 22, 255, int(rng.integers(1, 2 + height / 9)))
    else:
        draw = ImageDraw.Draw(picture := Image.fromarray(canvas))
        draw.fontmode = "1" if rng.random() < 0.3 and height > 7 else "L"
        draw.text((4, 4), text, 255, ImageFont.truetype(font, round(height * 1.38)))
        canvas = np.array(picture)
    left, top, width, rows = cv2.boundingRect(canvas)
    cover = np.pad(canvas[top : top + rows, left : left + width], 2).astype(np.float32) / max(canvas.max(), 1)
    return cv2.resize(cover, None, fx=rng.uniform(0.8, 1.25), fy=1) if rng.random() < 0.3 else cover


def noise(rng: np.random.Generator, grain_x: float, grain_y: float) -> np.ndarray:
    coarse = rng.standard_normal((round(256 / grain_y) + 1, round(256 / grain_x) + 1), np.float32)
    return cv2.resize(coarse, (256, 256), interpolation=cv2.INTER_CUBIC)


def texture(rng: np.random.Generator) -> np.ndarray:
    """Finer and more varied than the simulators' tissue: fat and vessels, or speckle of any grain, in motion."""
    picture = np.full((256, 256), rng.uniform(0, 150), np.float32)
    for _ in range(rng.integers(2, 9)):
        grain = log_uniform(rng, 4, 60)
        field = noise(rng, grain, grain * log_uniform(rng, 0.4, 2.5)) + rng.uniform(0, 0.4) * noise(rng, 4, 4)
        shape = np.abs(field) < rng.uniform(0.03, 0.25) if rng.random() < 0.5 else field > rng.uniform(0, 2)
        shape = shape * np.clip(noise(rng, 40, 40) + 0.5, 0, 1)
        picture += shape * (255 * rng.random() ** 1.3 - picture)
    speckled, grain, sharpness = rng.random() < 0.5, log_uniform(rng, 1, 4), rng.uniform(0.4, 1.1)
    across, floor, depth = grain * log_uniform(rng, 1, 6), rng.uniform(0.03, 0.5), rng.uniform(8, 60) * speckled
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(1, 6)) if speckled else picture
    motion = np.dstack([noise(rng, 40, 40), noise(rng, 40, 40)]) * log_uniform(rng, 0.1, 4)
    motion *= np.clip(noise(rng, 70, 70) + rng.uniform(-0.5, 1.5), 0, 1)[..., None]
    scatterers, renewed, frames = np.zeros((2, 256, 256), np.float32), rng.uniform(0.1, 0.8), []
    for index in range(FRAMES):
        fresh = renewed if index else 1.0
        scatterers = (1 - fresh**2) ** 0.5 * scatterers + fresh * np.array([noise(rng, across, grain) for _ in "xy"])
        frame = cv2.GaussianBlur(picture + depth * np.log(np.hypot(*scatterers) + floor), (0, 0), sharpness)
        origins = pixel_grid(frame.shape) + index * motion
        frames.append(cv2.remap(frame, origins, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))
    return np.array(frames)


def backgrounds(rng: np.random.Generator) -> list[np.ndarray]:
    """A few scans of each kind, as `(rows, columns, FRAMES)`."""

    def phases() -> np.ndarray:
        return rng.random() + np.arange(FRAMES) * log_uniform(rng, 0.01, 0.12)

    scans = [texture(rng) for _ in range(30)]
    for _ in range(4):
        scan = EchoScan.random(rng, view=View.OTHER if rng.random() < 0.3 else None)
        scans += [scan.loop(phases(), rows=int(rng.integers(160, 520)))[0].frames] * 4
    mr = MrScan.random(rng)
    for stack in (mr.short_axis(gap_mm=35), mr.long_axis(rng.uniform(0, 3))):
        scans += [255.0 * plane / plane.max() for plane in mr.image(stack, phases() % 1)[0].pixels.swapaxes(0, 1)] * 5
    return [np.dstack(list(scan.clip(0, 255).astype(np.uint8))) for scan in scans]


def crop(rng: np.random.Generator, scan: np.ndarray) -> np.ndarray:
    """As `(FRAMES, ROWS, COLUMNS)`."""
    centre = rng.uniform(0.2, 0.8, 2) * scan.shape[1::-1]
    warp = cv2.getRotationMatrix2D(centre, rng.normal(0, 40) * (rng.random() < 0.6), log_uniform(rng, 0.55, 1.7))
    warp[:, 2] += np.array([COLUMNS, ROWS]) / 2 - centre
    greys = np.arange(256.0) if rng.random() < 0.6 else 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.5, 1.6)
    greys = ((greys - rng.uniform(0, 70) * (rng.random() < 0.4)) * log_uniform(rng, 0.5, 2)).clip(0, 255)
    cut = cv2.warpAffine(scan, warp, (COLUMNS, ROWS), borderMode=cv2.BORDER_REFLECT)
    frames = np.array(cv2.split(cv2.LUT(cut, greys.astype(np.float32))))
    if rng.random() < 0.4:
        frames += rng.uniform(0, 6) * rng.standard_normal(frames.shape, np.float32)
    if rng.random() < 0.25:
        across, down = np.meshgrid(np.arange(COLUMNS) - COLUMNS / 2, np.arange(ROWS) - ROWS / 2, sparse=True)
        frames[:, across * rng.normal() + down * rng.normal() > rng.uniform(0, 30)] = 0
    if rng.random() < 0.15:
        frames += mark(rng) * (rng.uniform(0, 255) - frames)
    return frames.clip(0, 255)


def mark(rng: np.random.Generator) -> np.ndarray:
    """What else a screen draws: a line, a dotted one, an ECG or a patch."""
    canvas, kind = np.zeros((ROWS, COLUMNS), np.float32), rng.integers(4)
    start, end = rng.integers(0, (COLUMNS, ROWS), (2, 2)).tolist()
    if kind == 0:
        cv2.line(canvas, start, end, 1, int(rng.integers(1, 3)))
    elif kind == 1:
        for dot in np.linspace(start, end, rng.integers(4, 20)).astype(int).tolist():
            cv2.circle(canvas, dot, 1, 1, -1)
    elif kind == 2:
        across = np.arange(0, COLUMNS, 3)
        trace = start[1] + rng.normal(0, 0.7, len(across)) + rng.normal(0, 14) * (rng.random(len(across)) < 0.05)
        cv2.polylines(canvas, [np.column_stack([across, trace]).astype(np.int32)], False, 1, int(rng.integers(1, 3)))
    else:
        cv2.rectangle(canvas, start, end, 1, -1)
    return canvas


def first_frame(frames: np.ndarray) -> np.ndarray:
    return frames[0]


def mean_frame(frames: np.ndarray) -> np.ndarray:
    return frames.mean(axis=0)


def text_comes(frames: np.ndarray) -> np.ndarray:
    return step_between(frames[1], frames[0])


def text_goes(frames: np.ndarray) -> np.ndarray:
    return step_between(frames[0], frames[1])


SIGHTS = (
    *[(first_frame, 1, 1)] * 5,
    *[(text_comes, 2, 1), (text_goes, 2, 1)] * 2,
    (mean_frame, FRAMES, FRAMES),
    (change_over, FRAMES, FRAMES),
)
"""Each picture that is searched, how many frames it is made of, and in how many of those the text stands."""


def example(rng: np.random.Generator, scan: np.ndarray, lines: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """A crop's channels, the cells that hold text, and those that count: not the rims, nor what cannot be seen."""
    sight, count, shown = SIGHTS[rng.integers(len(SIGHTS))]
    frames, (text, unclear) = crop(rng, scan)[:count], np.zeros((2, ROWS, COLUMNS), np.float32)
    for _ in range(rng.choice(3, p=(0.4, 0.45, 0.15))):
        line, written = lines[rng.integers(len(lines))], frames[:shown]
        left, top = rng.integers(24 - line.shape[1], COLUMNS - 24), rng.integers(-3, ROWS + 3 - len(line))
        shift = np.array([[1.0, 0, left], [0, 1, top]])
        cover, box = (cv2.warpAffine(one, shift, (COLUMNS, ROWS)) for one in (line, np.ones_like(line)))
        if rng.random() < 0.1:
            written *= 1 - (box if rng.random() < 0.4 else np.roll(cover, (1, 1), (0, 1)))
        before = sight(frames).copy()
        faint = np.clip((written[0] * cover).sum() / (cover.sum() + 1e-3) + rng.uniform(-45, 45), 0, 255)
        shade = float(rng.choice([255, 0, rng.uniform(0, 255), faint], p=(0.08, 0.06, 0.2, 0.66)))
        written += cover * (shade - written) * (1 if rng.random() < 0.85 else rng.uniform(0.3, 1))
        contrast = cv2.blur(np.abs(sight(frames) - before) * cover, (31, 15)) / (cv2.blur(cover, (31, 15)) + 1e-3)
        text = np.maximum(text, box * (contrast > LEAST_CONTRAST))
        unclear = np.maximum(unclear, cv2.dilate(box, np.ones((5, 9), np.uint8)))
    flips = np.s_[:: rng.choice((1, 1, 1, -1)), :: rng.choice((1, 1, 1, -1))]
    text, unclear = (one[flips].reshape(ROWS // CELL, CELL, -1, CELL).mean(axis=(1, 3)) for one in (text, unclear))
    return channels_of(sight(as_saved(rng, frames))[flips]), text > 0.7, (text > 0.7) | (unclear == 0)


def as_saved(rng: np.random.Generator, frames: np.ndarray) -> np.ndarray:
    """Perhaps blurred, and perhaps compressed."""
    saved, blur, quality = list(frames.round().astype(np.uint8)), rng.uniform(0.3, 0.7), int(rng.integers(30, 95))
    if rng.random() < 0.3:
        saved = [cv2.GaussianBlur(frame, (3, 3), blur) for frame in saved]
    if rng.random() < 0.35:
        saved = [cv2.imdecode(cv2.imencode(".jpg", one, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], 0) for one in saved]
    return np.array(saved, np.float32)


def batch(scans: Sequence[np.ndarray], lines: Sequence[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    examples = [example(rng, scans[index], lines) for index in rng.integers(len(scans), size=BATCH)]
    return [np.array(part, np.float16) for part in zip(*examples, strict=True)]


def odds_of(convolutions: nn.ModuleList, norms: nn.ModuleList, features: torch.Tensor) -> torch.Tensor:
    for convolution, norm in zip(convolutions, norms, strict=False):
        rectified = norm(convolution(features)).relu()
        features = rectified + features if rectified.shape == features.shape else rectified
    return convolutions[-1](features)[:, 0]


def main(fonts: Sequence[str]) -> None:
    rng = np.random.default_rng(torch.manual_seed(0).initial_seed())
    scans = [scan for drawn in draws(backgrounds, BACKGROUND_DRAWS, seed=1) for scan in drawn]
    lines = [line_of_text(rng, fonts) for _ in range(LINES)]
    convolutions = nn.ModuleList(
        nn.Conv2d(inputs, outputs, kernel, stride, np.multiply(dilation, (kernel - 1) // 2).tolist(), dilation)
        for inputs, outputs, kernel, stride, dilation in LAYERS
    )
    norms = nn.ModuleList(nn.BatchNorm2d(layer[1]) for layer in LAYERS[:-1])
    both = nn.ModuleList([convolutions, norms]).to(best_device(), memory_format=torch.channels_last)
    batches = draws(partial(batch, scans, lines), STEPS, seed=2, holds_data=True)

    def batch_loss() -> torch.Tensor:
        channels, text, counts = (torch.from_numpy(part).to(best_device()).float() for part in next(batches))
        odds = odds_of(convolutions, norms, channels.permute(0, 3, 1, 2))
        return nn.functional.binary_cross_entropy_with_logits(odds, text, counts)

    train(both, batch_loss, steps=STEPS, rate=6e-3, decay=0.02)
    both.cpu()
    fused = [*map(nn.utils.fuse_conv_bn_eval, convolutions, norms), convolutions[-1]]
    arrays = {}
    for index, layer in enumerate(fused):
        arrays[f"weight{index}"] = layer.weight.detach().permute(2, 3, 1, 0).flatten(0, 2).contiguous().numpy()
        arrays[f"bias{index}"] = layer.bias.detach().numpy()
    Path(str(WEIGHTS)).write_bytes(tensors.save(arrays))


if __name__ == "__main__":
    main(sys.argv[1:])
