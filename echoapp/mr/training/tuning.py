"""Fine-tuning the tissue network on a clinic's own images."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from echoapp.learning.steps import Steps
from echoapp.learning.training import averaged_steps
from echoapp.learning.unet import UNet
from echoapp.mr.structures import LabelMap
from echoapp.mr.training.batches import Slices, Source, random_batch_loss
from echoapp.mr.training.pretraining import simulated_slices
from echoapp.mr.training.subjects import Subject
from echoapp.phantom.mr import LABELS

_RATE, _CROP = 4e-4, 96
_CONTRACTION_BY_TRACED_PHASES = ((6, 50), (0.3, 0.0))
"""A few patients must stand for dilated and for hypertrophic hearts, or the EF is drawn towards theirs."""
_STEPS_FOR_EACH_HEART = 10
_ASIDE_PX = 70


def traced_sources(subjects: Sequence[Subject], labels: LabelMap, *, count: int, seed: int) -> list[Source]:
    """`count` slices of the heart for each batch, and one crop from away from it."""
    rng = np.random.default_rng(seed)
    near = [Slices.of(one.images[0], one.labelled, labels) for one in subjects]
    far = [Slices.of(one.images[0], one.labelled, labels, aside_px=rng.normal(0, _ASIDE_PX, 2)) for one in subjects]
    return [
        Source(slices=Slices.join(near), count=count, labels=labels),
        Source(slices=Slices.join(far), count=1, labels=labels),
    ]


def tuning(
    start: Mapping[str, np.ndarray], sources: Sequence[Source], *, traced: int, steps: int, seed: int
) -> Steps[dict[str, np.ndarray]]:
    """The new weights. Each batch also holds a simulated slice, so that other planes and chambers are not forgotten."""
    hearts = []
    for index in range(steps // _STEPS_FOR_EACH_HEART + 1):
        yield 0
        hearts.append(_simulated_heart(index))
    simulated = Source(slices=Slices.join(hearts), count=1, labels=LABELS)
    network = UNet.from_arrays(start, "network.")
    contraction = float(np.interp(traced, *_CONTRACTION_BY_TRACED_PHASES))
    loss = random_batch_loss(network, [*sources, simulated], crop=_CROP, seed=seed, contraction=contraction)
    yield from averaged_steps(network, loss, steps=steps, rate=_RATE)
    return network.to_arrays("network.")


@lru_cache(maxsize=256)
def _simulated_heart(index: int) -> Slices:
    return simulated_slices(np.random.default_rng(index))
