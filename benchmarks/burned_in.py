"""How often a faint name survives painting out: `python benchmarks/burned_in.py SEED LOOP ... --mr STUDY`.

Each trial writes it on one, eight or all of twelve frames of a real scan, 2 to 3.5% of the picture high, in a grey 15
to 40 levels from that of the tissue beneath. A miss leaves over 15% of the ink in the middle frame.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.errors import InputError
from echoapp.formats.burned_in import without_text
from echoapp.formats.mr import read_study

TRIALS, FRAMES, JUDGED = 8, 12, 6
NAMES = ("BRAMBLEWORT 9265", "Quillfeather, Ottoline", "ID 4471-0938")
Scan = tuple[np.ndarray, np.ndarray]


def echo_scan(path: Path) -> Scan:
    loop = LoadedLoop.read(path)
    return np.array([loop.cine.grey(index) for index in range(FRAMES)]), loop.sector.inside(loop.cine.shape)


def name_at(rng: np.random.Generator, corner: tuple[int, int], height: float, shape: tuple[int, ...]) -> np.ndarray:
    """How much of each pixel it covers. Half are in Pillow's own font, which the network has never seen."""
    text, blank = str(rng.choice(NAMES)), np.zeros(shape, np.uint8)
    if rng.random() < 0.5:
        return cv2.putText(blank, text, corner, 0, height / 22, 255, 1) / 255
    ImageDraw.Draw(picture := Image.fromarray(blank)).text(corner, text, 255, anchor="ls", font_size=1.4 * height)
    return np.array(picture) / 255


def trial(rng: np.random.Generator, frames: np.ndarray, inside: np.ndarray, shown: slice) -> str:
    rows, columns = inside.shape
    corner = int(columns * rng.uniform(0.3, 0.4)), int(rows * rng.uniform(0.4, 0.7))
    cover = name_at(rng, corner, max(rows * rng.uniform(0.02, 0.035), 7), inside.shape) * inside
    white = 255 if frames.dtype == np.uint8 else 1.3 * np.quantile(frames, 0.98)
    shade = np.clip(np.average(frames[JUDGED], weights=cover) + rng.choice([-25, 15, 25, 40]) * white / 255, 0, white)
    written = frames.copy()
    written[shown] = frames[shown] * (1 - cover) + shade * cover
    ink = (cover > 0.5) & (np.abs(written[JUDGED] - frames[JUDGED].astype(float)) > white / 100)
    if ink.sum() < 0.2 * (cover > 0.5).sum():
        return "invisible"
    try:
        left = (without_text(written, inside)[JUDGED] == written[JUDGED])[ink].mean()
    except InputError:
        return "left out"
    return "painted" if left <= 0.15 else f"missed, {left:.0%} left"


def painted_share(frames: np.ndarray, inside: np.ndarray) -> float:
    try:
        return float((without_text(frames, inside) != frames)[:, inside].mean())
    except InputError:
        return 1.0


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("seed", type=int)
    parser.add_argument("loops", type=Path, nargs="+")
    parser.add_argument("--mr", type=Path, required=True)
    given = parser.parse_args()
    echo, random = list(map(echo_scan, given.loops)), np.random.default_rng(given.seed)
    planes = [stack.pixels[:FRAMES, stack.shape[0] // 2] for stack in read_study(given.mr).stacks]
    mr = [(plane, np.ones(plane.shape[1:], bool)) for plane in planes]
    for name, scans in (("echo", echo), ("MR", mr)):
        print(name, "with no text added:", *(f"{painted_share(*scan):.1%}" for scan in scans))
        for kind, frames_shown in (("one frame", slice(6, 7)), ("eight frames", slice(2, 10)), ("steady", slice(None))):
            outcomes = Counter(trial(random, *scan, frames_shown) for scan in scans for _ in range(TRIALS))
            print(f"{name}, {kind}: {dict(outcomes)}", flush=True)
