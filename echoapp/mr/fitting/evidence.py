"""Where each structure probably is, as log odds with a layer for each."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from echoapp.errors import InputError
from echoapp.geometry import surface
from echoapp.geometry.stack import Stack
from echoapp.learning.unet import UNet
from echoapp.mr.shape.model import Anatomy, MrModel
from echoapp.mr.structures import mask_of, structures_in
from echoapp.mr.training import network

_MAX_LABEL_VALUES = 20
_OVERLOOKED, _SEEN = 0.15, 0.5
_UNDECIDED = 0.01
_LEAST_SECTION_MM2 = 500
_MOST_BORDER_ON_RV = 0.25


class Reader:
    """Gives the evidence in a study's stacks, phase after phase. It looks for the heart only in the first.

    Where a person has placed a shape on the heart, it looks there.
    """

    def __init__(self, model: MrModel, placed_mm: np.ndarray | None = None) -> None:
        self._model, self._placed_mm, self._boxes = model, placed_mm, dict[int, tuple[slice, slice]]()
        self._network = UNet.from_arrays(model.network, "network.") if model.network else None

    def __call__(self, stacks: Sequence[Stack], looks: Sequence[network.Look] = network.BOTH_LOOKS) -> list[Stack]:
        """From the model's network or, for a label volume, from its labels. Only one heart is kept in each stack."""
        return [_one_heart(self._read(index, stack, looks), self._placed_mm) for index, stack in enumerate(stacks)]

    def _read(self, index: int, stack: Stack, looks: Sequence[network.Look]) -> Stack:
        structures = list(self._model.anatomy.faces)
        if _is_label_volume(stack):
            small = stack.thinned(np.maximum(1.5 // stack.spacing_mm, 1))
            volume, labels = small.pixels[0], self._model.labels
            absent, labelled = np.zeros(volume.shape), structures_in(labels)
            masks = np.array([mask_of(n, volume, labels) if n in labelled else absent for n in structures], np.float32)
            blur = (0, 0.7 * stack.is_volume, 0.7, 0.7)
            return replace(small, pixels=ndimage.gaussian_filter(8 * masks - 4, blur))
        if not self._network:
            raise InputError("this model was built from labels alone, so it fits label volumes and not images")
        if index not in self._boxes:
            self._boxes[index] = network.around_heart(self._network, stack, self._placed_mm)
        odds = network.log_odds(self._network, stack, structures, self._boxes[index], looks)
        return _bridged(with_septum(odds, structures))


def without_oversights(
    anatomy: Anatomy, shape_mm: np.ndarray, found: Sequence[Stack], *, held: Container[str] = ()
) -> list[Stack]:
    """Where a view shows little of a structure that a rough shape puts there, the network has overlooked it.

    That view then says nothing against the structure, which would otherwise be squeezed out of it. But the view that
    shows most of a `held` one always counts: a sliver of RV would else be free to swell into the fat around it.
    """
    recalls = np.array(
        [
            [(odds[inside] > 0).mean() if inside.any() else np.nan for odds, inside in layers(anatomy, shape_mm, stack)]
            for stack in found
        ]
    )
    trusts = np.nan_to_num(np.interp(recalls, (_OVERLOOKED, _SEEN), (0, 1)), nan=1).astype(np.float32)
    layer_is_held = np.array([name in held for name in anatomy.faces])
    trusts[np.nan_to_num(recalls, nan=-1).argmax(axis=0)[layer_is_held], layer_is_held] = 1
    return [
        replace(stack, pixels=np.maximum(stack.pixels, stack.pixels * trust[:, None, None, None]))
        for stack, trust in zip(found, trusts, strict=True)
    ]


def layers(anatomy: Anatomy, shape_mm: np.ndarray, stack: Stack) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each structure's log odds, with the voxels inside its surface."""
    for odds, (_, vertices, faces) in zip(stack.pixels, anatomy.meshes(shape_mm), strict=True):
        yield odds, surface.voxelise(vertices, faces, stack)


def with_septum(found: Stack, structures: Sequence[str]) -> Stack:
    """What is taken for LV but borders on the RV with no septum between is RV, as in a dilated and thick-walled one."""
    if not {"lv", "rv"} <= set(structures):
        return found
    odds = dict(zip(structures, found.pixels.copy(), strict=True))
    regions, count = ndimage.label(odds["lv"] > 0, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    borders = ndimage.maximum_filter(regions, (1, 3, 3)) * (regions == 0)
    on_rv, whole = (np.bincount(part, minlength=count + 1) for part in (borders[odds["rv"] > 0], borders.ravel()))
    mistaken = (on_rv > _MOST_BORDER_ON_RV * whole)[regions] & (regions > 0)
    odds["rv"][mistaken] = odds["lv"][mistaken]
    for name in odds.keys() & {"lv", "epicardium"}:
        odds[name][mistaken] *= -1
    return replace(found, pixels=np.array(list(odds.values())))


def _is_label_volume(stack: Stack) -> bool:
    values = np.unique(stack.pixels[0, :, ::2, ::2])
    return 1 < len(values) <= _MAX_LABEL_VALUES and bool(np.isin(values, np.arange(256)).all())


def _bridged(found: Stack) -> Stack:
    """A plane that shows no heart where both its neighbours do is spoiled, and must not cut the heart in two.

    It is made undecided about whatever they share.
    """
    heart, pixels = found.pixels.max(axis=0) > 0, found.pixels.copy()
    for plane in range(1, found.shape[0] - 1):
        expected = heart[plane - 1] & heart[plane + 1]
        large = expected.sum() * found.spacing_mm[:2].prod() > _LEAST_SECTION_MM2
        if large and heart[plane][expected].mean() < _SEEN:
            between = found.pixels[:, [plane - 1, plane + 1]].mean(axis=1)
            pixels[:, plane] = np.maximum(pixels[:, plane], between.clip(max=_UNDECIDED))
    return replace(found, pixels=pixels)


def _one_heart(stack: Stack, placed_mm: np.ndarray | None) -> Stack:
    """Rule out all that lies away from the connected region with the most evidence; the first structure counts most."""
    flat = np.ones((1, 3, 3), bool)
    regions, count = ndimage.label(ndimage.binary_dilation((stack.pixels > 0).any(axis=0), flat))
    if not count:
        return stack
    sure = stack.pixels.clip(min=0)
    if placed_mm is not None:
        away_mm = stack.to_mm(np.moveaxis(np.indices(stack.shape)[::-1], 0, -1)) - placed_mm.mean(axis=0)
        sure = sure * np.exp(-(away_mm**2).sum(axis=-1) / (2 * placed_mm.var(axis=0).mean()))
    heart = regions == 1 + np.bincount(regions.ravel(), (sure.sum(axis=0) + 3 * sure[0]).ravel())[1:].argmax()
    near = ndimage.maximum_filter(heart, np.minimum(2 * (12 // stack.spacing_mm[::-1]) + 1, 17).astype(int))
    return replace(stack, pixels=np.where(near, stack.pixels, np.minimum(stack.pixels, -3)))
