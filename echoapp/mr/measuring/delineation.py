"""One phase's result: the fitted surfaces together with a person's corrections, and their labels and volumes."""

from dataclasses import dataclass, field

import numpy as np

from echoapp.caching import cached_property
from echoapp.geometry import surface
from echoapp.geometry.masks import winding
from echoapp.geometry.stack import Stack
from echoapp.mr.fitting.fit import Fit
from echoapp.mr.measuring import withholding
from echoapp.mr.measuring.amounts import Redrawn, change_ml, pixel_mm2
from echoapp.mr.measuring.corrections import Drawn, Place, following
from echoapp.mr.measuring.papillary import Papillary, dark_as_muscle
from echoapp.mr.measuring.valves import Valve, ValvePlane, Valves, fitted_valves, with_valves
from echoapp.mr.measuring.withholding import Withheld
from echoapp.mr.shape.model import Anatomy
from echoapp.mr.structures import STRUCTURES, TISSUES, LabelMap, mask_of

VENTRICLES, ATRIA = ("lv", "rv"), ("la", "ra")
_MYOCARDIUM_G_PER_ML = 1.05
_ACROSS = 0.6
"""The cosine between a stack's normal and the LV's long axis above which it is a short-axis stack."""
_MIN_PLANE_AGREEMENT = 0.7
"""On real stacks this marks one slice in seven, and among them seven in ten of those that are badly outlined."""
_PRECEDENCE = ("ra", "la", "rv", "epicardium", "lv")


@dataclass(frozen=True)
class Volumes:
    ml: dict[str, float | None]
    """By structure; the epicardium's is all that it encloses."""
    withheld: dict[str, Withheld]
    """Why, for each that is `None`."""

    @property
    def lv_mass_g(self) -> float | None:
        outer, inner = self.ml.get("epicardium"), self.ml.get("lv")
        return _MYOCARDIUM_G_PER_ML * (outer - inner) if outer and inner and outer > inner else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Delineation:
    anatomy: Anatomy
    fit: Fit
    stacks: tuple[Stack, ...]
    """All of the study's."""
    chosen: tuple[int, ...]
    """Those that were fitted."""
    drawn: Drawn = field(default_factory=dict)
    moved_valves: Valves = field(default_factory=dict)
    papillary: Papillary = Papillary.CAVITY
    unpainted: tuple[Stack, ...] = ()
    """Where text is painted out of `stacks`, the pictures that papillary muscles are measured in."""
    _sections: dict[Place, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _rings: dict[Place, list[np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def proposed_mm(self) -> np.ndarray:
        """The vertices as fitted, up to the valves. Drawing in one plane leaves the outlines in all others alone."""
        if not self.moved_valves:
            return self.fit.shape_mm
        return with_valves(self.anatomy, self.fit.shape_mm, self._fitted_valves, self.moved_valves)

    @cached_property
    def shape_mm(self) -> np.ndarray:
        """The vertices, bent to follow what was drawn: for the 3D view, exported surfaces and the wall's thickness."""
        if not self.drawn:
            return self.proposed_mm
        drifts = [self.drifts_mm(index) for index in range(len(self.stacks))]
        return following(self.anatomy, self.proposed_mm, self.drawn, self.stacks, drifts)

    @cached_property
    def short_axis(self) -> int | None:
        """The fitted stack whose slices cut across the LV, if there is one."""
        sliced = [index for index in self.chosen if self.stacks[index].shape[0] > 2]
        return next((index for index in sliced if abs(self.stacks[index].normal @ self._long_axis) > _ACROSS), None)

    @cached_property
    def to_base(self) -> np.ndarray:
        """The unit direction from the apex to the valves; across the slices where there is a short-axis stack."""
        stack = None if self.short_axis is None else self.stacks[self.short_axis]
        axis = stack.normal if stack and not stack.is_volume else self._long_axis
        parts = self.anatomy.split(self.fit.shape_mm)
        ventricles = np.vstack([part for name, part in parts.items() if name not in ATRIA] or list(parts.values()))
        atria = [part.mean(axis=0) for name, part in parts.items() if name in ATRIA]
        if 0 < len(atria) < len(parts):
            return axis * np.sign((np.mean(atria, axis=0) - ventricles.mean(axis=0)) @ axis)
        return axis * surface.widening_way(ventricles, axis)

    @property
    def valves(self) -> dict[Valve, ValvePlane]:
        return {valve: self.moved_valves.get(valve, plane) for valve, plane in self._fitted_valves.items()}

    def drifts_mm(self, stack: int) -> np.ndarray:
        known = dict(zip(self.chosen, self.fit.drifts_mm, strict=False))
        return known.get(stack, np.zeros((self.stacks[stack].shape[0], 3)))

    def outline(self, place: Place) -> np.ndarray:
        """A structure's segments in one plane, in pixels: as a person drew them, or else where its surface cuts it."""
        return self.drawn[place] if place in self.drawn else self._section(place)

    def rings(self, place: Place) -> list[np.ndarray]:
        """The same as closed polygons."""
        if place not in self._rings:
            self._rings[place] = [ring for ring in surface.rings(self.outline(place)) if len(ring) > 2]
        return self._rings[place]

    def is_doubtful(self, stack: int, plane: int) -> bool:
        """Whether a plane's outlines agree too little with the images, and nobody has corrected or accepted any."""
        agreement = dict(zip(self.chosen, self.fit.plane_agreement, strict=False)).get(stack)
        untouched = all(place[:2] != (stack, plane) for place in self.drawn)
        return agreement is not None and untouched and bool(agreement[plane] < _MIN_PLANE_AGREEMENT)

    def papillary_mask(self, stack: int, plane: int) -> np.ndarray | None:
        """The pixels inside the LV's outline that count as mass, if any do."""
        if stack != self.short_axis or self._muscle is None:
            return None
        return self._mask(Place(stack, plane, "lv"), drawn=True) & self._muscle[plane]

    def labels(self, stack: int, numbers: LabelMap) -> np.ndarray:
        """The label of each voxel of one of the stacks."""
        labels = self._labels(self.proposed_mm, self.stacks[stack], numbers, stack)
        if stack == self.short_axis and self._muscle is not None:
            labels[(labels == numbers["lv"]) & self._muscle] = numbers["myo"]
        return labels

    def labels_on(self, grid: Stack, numbers: LabelMap) -> np.ndarray:
        """The same on any grid."""
        own = next((index for index, stack in enumerate(self.stacks) if stack.matches(grid)), None)
        return self._labels(self.shape_mm, grid, numbers, None) if own is None else self.labels(own, numbers)

    @property
    def is_summed(self) -> bool:
        """Whether the ventricles' volumes are slice sums: with no long axis, a surface only guesses where they end."""
        return self.short_axis is not None and self._lone_stack is not None and not self._lone_stack.is_volume

    @cached_property
    def volumes(self) -> Volumes:
        """The most trusted of each structure."""
        own, summed = self._surface_volumes, self.slice_volumes if self.is_summed else Volumes({}, {})
        return Volumes(own.ml | summed.ml, own.withheld | summed.withheld)

    @cached_property
    def _surface_volumes(self) -> Volumes:
        withheld = {name: why for name in self.anatomy.faces if (why := self._why_withheld(name))}
        meshes = self.anatomy.meshes(self.proposed_mm)
        return Volumes(
            {name: None if name in withheld else self._enclosed_ml(name, *mesh) for name, *mesh in meshes}, withheld
        )

    @cached_property
    def slice_volumes(self) -> Volumes:
        """The ventricles' areas in the short-axis slices, summed and multiplied by the gap, as clinics do."""
        found = Volumes({}, {})
        if self.short_axis is None:
            return found
        stack = self.stacks[self.short_axis]
        for name, vertices, _ in self.anatomy.meshes(self.proposed_mm):
            if name in ATRIA:
                continue
            why = self._surface_volumes.withheld.get(name)
            if why or withholding.reaches_beyond(vertices, stack):
                found.ml[name], found.withheld[name] = None, why or Withheld.NOT_COVERED
            else:
                found.ml[name] = self.in_slices_ml[name]
        return found

    @cached_property
    def in_slices_ml(self) -> dict[str, float]:
        """What the short-axis slices hold of each structure, whether or not that is all of it."""
        if self.short_axis is None:
            return {}
        stack, labels = self.stacks[self.short_axis], self.labels(self.short_axis, TISSUES)
        voxel_ml = pixel_mm2(stack) * stack.gap_mm / 1000
        return {name: float(mask_of(name, labels, TISSUES).sum() * voxel_ml) for name in self.anatomy.faces}

    def may_go_on_unseen(self, name: str) -> bool:
        """Whether a ventricle fills the last slice of a stack, and no other view shows where it ends."""
        if not self._lone_stack or name not in self.anatomy.faces or name in self.volumes.withheld:
            return False
        vertices = self.proposed_mm[self.anatomy.parts[name]]
        return withholding.fills_end_slice(vertices, self.anatomy.faces[name], self._lone_stack)

    def errors_mm(self, reference: Stack, numbers: LabelMap) -> dict[str, float]:
        """The symmetric mean distance from each structure that a reference labels, with both on its grid.

        In thick slices only the outlines within slices count, so a missed slice costs the gap between slices.
        """
        found, errors = self.labels_on(reference, numbers), {}
        axes = (0, 1, 2) if reference.is_volume else (1, 2)
        for name in self.anatomy.faces:
            ours, theirs = (
                surface.boundary_mm(mask_of(name, volume, numbers), reference, axes=axes)
                for volume in (found, reference.pixels[0])
            )
            if len(ours) and len(theirs):
                errors[name] = surface.mean_distance(ours, theirs)
        return errors

    @cached_property
    def _long_axis(self) -> np.ndarray:
        return surface.long_axis(next(iter(self.anatomy.split(self.fit.shape_mm).values())))

    @cached_property
    def _fitted_valves(self) -> dict[Valve, ValvePlane]:
        return fitted_valves(self.anatomy, self.fit.shape_mm, self.to_base)

    @property
    def _lone_stack(self) -> Stack | None:
        """The stack that was fitted, if no other view was."""
        first, *others = (self.stacks[index] for index in self.chosen or (0,))
        return None if others else first

    @cached_property
    def _muscle(self) -> np.ndarray | None:
        """The short-axis voxels that are as dark as muscle, where papillary muscles count as mass and can be seen."""
        if self.papillary is Papillary.CAVITY or self.short_axis is None or "epicardium" not in self.anatomy.faces:
            return None
        phases = max(len(self.stacks[index].pixels) for index in self.chosen)
        stack = (self.unpainted or self.stacks)[self.short_axis].at_phase(self.fit.phase, phases)
        parts, drifts = self.anatomy.split(self.fit.shape_mm), self.drifts_mm(self.short_axis)
        inner, outer = (surface.voxelise(parts[n], self.anatomy.faces[n], stack, drifts) for n in ("lv", "epicardium"))
        return dark_as_muscle(stack.pixels[0], inner, outer & ~inner)

    def _beyond_base(self, stack: int | None, name: str) -> list[int]:
        """A valve that a person placed says where the base is, on its own side of the heart."""
        placed = any(name in valve.structures for valve in self.moved_valves)
        return list(self.fit.beyond_base.get(name, ())) if (stack,) == self.chosen and not placed else []

    def _section(self, place: Place) -> np.ndarray:
        if place.plane in self._beyond_base(place.stack, place.structure):
            return np.zeros((0, 2, 2))
        if place not in self._sections:
            vertices = self.proposed_mm[self.anatomy.parts[place.structure]] + self.drifts_mm(place.stack)[place.plane]
            faces = self.anatomy.faces[place.structure]
            self._sections[place] = surface.outline(vertices, faces, self.stacks[place.stack], place.plane)
        return self._sections[place]

    def _mask(self, place: Place, *, drawn: bool) -> np.ndarray:
        """As it was fitted or `drawn`. The epicardium holds a drawn LV; a fitted LV yields to a drawn epicardium."""
        lv, outer = (place._replace(structure=name) for name in ("lv", "epicardium"))

        def inside(at: Place) -> np.ndarray:
            return winding(self.outline(at) if drawn else self._section(at), self.stacks[at.stack].shape[1:]) != 0

        if drawn and place in (lv, outer) and lv not in self.drawn and len(self.drawn.get(outer, ())):
            return inside(place) & inside(outer)
        return inside(place) | inside(lv) if place == outer else inside(place)

    def _enclosed_ml(self, name: str, vertices: np.ndarray, faces: np.ndarray) -> float:
        ml = abs(surface.signed_volume(vertices, faces)) / 1000
        short_axis = None if self.short_axis is None else self.stacks[self.short_axis]
        muscle = self._muscle if name == "lv" else None
        if short_axis and muscle is not None:
            inside = surface.voxelise(vertices, faces, short_axis, self.drifts_mm(self.short_axis or 0))
            ml -= (inside & muscle).sum() * pixel_mm2(short_axis) * short_axis.gap_mm / 1000
        shaping = ("lv", "epicardium") if name in ("lv", "epicardium") else (name,)
        redrawn = []
        for stack, plane in {place[:2] for place in self.drawn if place.structure in shaping}:
            masks = [self._mask(Place(stack, plane, name), drawn=drawn) for drawn in (False, True)]
            if muscle is not None and stack == self.short_axis:
                masks = [mask & ~muscle[plane] for mask in masks]
            redrawn.append(Redrawn(self.stacks[stack], plane, *masks))
        others = [self.stacks[index] for index in self.chosen if index != self.short_axis]
        return max(float(ml) + change_ml(vertices, faces, redrawn, short_axis=short_axis, others=others), 0.0)

    def _labels(self, shape_mm: np.ndarray, grid: Stack, numbers: LabelMap, stack: int | None) -> np.ndarray:
        """The LV comes before its wall and the wall before the rest; but what was drawn comes before what was not."""
        drifts_mm = None if stack is None else self.drifts_mm(stack)
        masks = {name: surface.voxelise(v, f, grid, drifts_mm) for name, v, f in self.anatomy.meshes(shape_mm)}
        for name, mask in masks.items():
            mask[self._beyond_base(stack, name)] = False
        drawn = {place: segments for place, segments in self.drawn.items() if place.stack == stack}
        for place in sorted(drawn, key=lambda place: place.structure != "lv"):
            if place.structure in masks:
                masks[place.structure][place.plane] = inside = winding(drawn[place], grid.shape[1:]) != 0
                for other in masks.keys() - {one.structure for one in drawn if one.plane == place.plane}:
                    if {place.structure, other} != {"lv", "epicardium"}:
                        masks[other][place.plane] &= ~inside
                    elif other == "lv" and inside.any():
                        masks[other][place.plane] &= inside
        volume = np.zeros(grid.shape, np.uint8)
        for name in sorted(masks, key=_PRECEDENCE.index):
            volume[masks[name]] = numbers[STRUCTURES[name][0]]
        return volume

    def _why_withheld(self, name: str) -> Withheld | None:
        vertices, stacks = self.proposed_mm[self.anatomy.parts[name]], [self.stacks[index] for index in self.chosen]
        faces = self.anatomy.faces[name]
        if not withholding.is_near_images(vertices, stacks):
            return Withheld.NOT_COVERED
        cut = self._lone_stack is not None and withholding.reaches_beyond(vertices, self._lone_stack)
        if cut and not (
            name in VENTRICLES and self.is_summed and withholding.is_mostly_within(vertices, faces, stacks[0])
        ):
            return Withheld.NOT_COVERED
        if name == "lv" and self.papillary is Papillary.MASS and self._muscle is None:
            return Withheld.NO_CONTRAST
        if name in self.fit.tangled and not self._is_mostly_drawn(name):
            return Withheld.FOLDED
        agreement = self.fit.agreement.get(name, 0)
        if name == "epicardium":
            agreement = min(agreement, self.fit.agreement.get("myo", 1))
        if agreement < withholding.MIN_AGREEMENT and not self._is_mostly_drawn(name):
            return Withheld.NOT_RECOGNISED
        return Withheld.PARTLY_COVERED if cut else None

    def _is_mostly_drawn(self, name: str) -> bool:
        """In at least half of the short-axis slices that show it, or of the other planes that do."""
        across = [index for index in self.chosen if index == self.short_axis]
        along = [index for index in self.chosen if index != self.short_axis]
        for stacks in (across, along) if name in ATRIA or not across else (across,):
            places = [Place(index, plane, name) for index in stacks for plane in range(self.stacks[index].shape[0])]
            by_hand = [place in self.drawn for place in places if len(self.outline(place))]
            if by_hand and np.mean(by_hand) >= 0.5:
                return True
        return False
