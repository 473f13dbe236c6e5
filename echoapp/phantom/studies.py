"""The simulated studies of the demonstration."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from echoapp.formats.volumes import write_cine, write_stack
from echoapp.phantom.echo import EchoScan, View
from echoapp.phantom.heart import Heart
from echoapp.phantom.mr import MrScan

_BEAT_FRAMES, _PHASES = 24, 12

DEMO_LOOPS: dict[str, tuple[int, View]] = {
    "Simulated A, 4CH": (12, "4CH"),
    "Simulated A, 2CH": (12, "2CH"),
    "Simulated B, 4CH": (22, "4CH"),
    "Simulated C, 4CH": (17, "4CH"),
}
"""By name: the seed and the view."""


def demo_scan(name: str) -> EchoScan:
    seed, view = DEMO_LOOPS[name]
    heart = Heart.random(np.random.default_rng(seed))
    scan = EchoScan.random(np.random.default_rng(seed), view=view, heart=heart)
    return replace(scan, clutter_db=-7, half_angle=0.7, depth_mm=scan.apex_mm[1] + heart.length_mm + 60)


def write_demo_study(folder: Path) -> Path:
    """A folder of cine MR with breath-hold shifts: a short-axis stack, and four- and two-chamber views."""
    scan, study = MrScan.random(np.random.default_rng(103)), folder / "Simulated MR"
    views = {
        "Short axis": scan.short_axis(),
        "Four-chamber": scan.long_axis(0),
        "Two-chamber": scan.long_axis(np.pi / 2),
    }
    for name, planes in views.items():
        write_stack(study / f"{name}.nii", scan.image(planes, np.arange(_PHASES) / _PHASES, breathing_mm=1)[0])
    return study


def write_demo_loop(name: str, folder: Path) -> Path:
    """One beat, as a NIfTI file."""
    path = folder / f"{name}.nii"
    write_cine(path, demo_scan(name).loop(np.arange(-2, _BEAT_FRAMES - 2) / _BEAT_FRAMES, frame_time_ms=36)[0])
    return path
