"""The simulated studies of the demonstration."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from echoapp.formats.volumes import write_cine
from echoapp.phantom.echo import EchoScan, View
from echoapp.phantom.heart import Heart

_BEAT_FRAMES = 24

DEMO_LOOPS: dict[str, tuple[int, int, View]] = {
    "Simulated A, four-chamber": (3, 1, "4CH"),
    "Simulated A, two-chamber": (3, 1, "2CH"),
    "Simulated B, four-chamber": (4, 1, "4CH"),
    "Simulated C, four-chamber": (5, 1, "4CH"),
}
"""By name: the heart's seed, the scanner's seed and the view."""


def demo_scan(name: str) -> EchoScan:
    heart_seed, scan_seed, view = DEMO_LOOPS[name]
    heart = Heart.random(np.random.default_rng(heart_seed))
    return replace(EchoScan.random(np.random.default_rng(scan_seed), view=view, heart=heart), clutter_db=-7)


def write_demo_loop(name: str, folder: Path) -> Path:
    """One beat and a little more, as a NIfTI file."""
    path = folder / f"{name}.nii"
    write_cine(path, demo_scan(name).loop(np.arange(-2, _BEAT_FRAMES - 2) / _BEAT_FRAMES, frame_time_ms=36)[0])
    return path
