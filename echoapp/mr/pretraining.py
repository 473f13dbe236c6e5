"""Learning the starting MR network, from simulated slices alone."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from echoapp.learning.unet import UNet
from echoapp.mr.network import PIXEL_MM, Slice, slices_of, teach, tissue_network
from echoapp.phantom.mr import LABELS, MrScan
from echoapp.progress import Progress, part, silent

_SLICES, _STEPS = 5000, 9000


def simulated_slices(count: int, rng: np.random.Generator, progress: Progress = silent) -> list[Slice]:
    """A slice each of `count` hearts: half short-axis, a third long-axis, the rest in any plane."""
    slices = []
    for index in range(count):
        progress(index / count)
        scan, kind = MrScan.random(rng), rng.choice(3, p=(0.5, 0.33, 0.17))
        azimuth = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        upright = Rotation.from_euler("xz", (np.pi / 2, azimuth))
        turn = [Rotation.identity(), upright, Rotation.random(rng=rng)][kind]
        across, down, _ = (Rotation.from_rotvec(rng.normal(0, 0.1, 3)) * turn).as_matrix().T
        stack = scan.plane(across, down, planes=1, gap_mm=8, size=128, pixel_mm=PIXEL_MM)
        offset = [rng.uniform(-45, scan.heart.length_mm - 5), rng.normal(0, 9), rng.normal(0, 30)][kind]
        aside = rng.normal(0, 70, 2) if rng.random() < 0.15 else np.zeros(2)
        stack.affine[:, 3] += offset * stack.normal + stack.affine[:, :2] @ aside
        phase = rng.choice([0, scan.heart.systole, rng.random()])
        slices += slices_of(*scan.image(stack, np.array([phase])), LABELS)
    return slices


def pretrained_network(*, effort: float, seed: int, progress: Progress) -> UNet:
    slices = simulated_slices(round(_SLICES * effort) + 1, np.random.default_rng(seed), part(progress, 0, 0.25))
    torch.manual_seed(seed)
    network = tissue_network(normalised=True).placed()
    teach(network, [(slices, 12)], steps=round(_STEPS * effort), rate=4e-3, seed=seed, progress=part(progress, 0.25, 1))
    network.fold()
    return network
