"""The figures of a whole cycle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from echoapp.geometry.surface import signed_volume
from echoapp.mr.measuring import wall
from echoapp.mr.measuring.delineation import ATRIA, VENTRICLES, Delineation, Volumes
from echoapp.mr.measuring.withholding import Withheld

MIN_PHASES = 8
"""Fewer lie over 100 ms apart, and miss end-systole."""
_TRIGGERED = 1.02
"""The first phase follows the R wave, so it is ED unless another is larger by more than this."""
_MAX_LEAP = 0.15
"""Of the end-diastolic volume, off the line between a phase's neighbours."""


class Ends(NamedTuple):
    """A ventricle's ED and ES phases, where a person chose them."""

    ed: int | None = None
    es: int | None = None


@dataclass(frozen=True, kw_only=True)
class Ventricle:
    ed_phase: int
    es_phase: int
    edv_ml: float | None = None
    esv_ml: float | None = None
    stroke_ml: float | None = None
    ef_percent: float | None = None
    reason: Withheld | None = None


@dataclass(frozen=True, kw_only=True)
class Atrium:
    largest_phase: int
    smallest_phase: int
    largest_ml: float | None = None
    smallest_ml: float | None = None
    reason: Withheld | None = None


@dataclass(frozen=True, kw_only=True)
class Function:
    ed_phase: int
    es_phase: int
    """Both are the LV's, if the model has one."""
    ventricles: dict[str, Ventricle]
    """From the surfaces, unless `is_summed`."""
    is_summed: bool
    """Whether those, the mass and the curves are slice sums, as they are where there is no long-axis view."""
    slice_summed: dict[str, Ventricle]
    """From the short-axis slices; empty where there are none."""
    lv_mass_g: float | None
    slice_summed_lv_mass_g: float | None
    atria: dict[str, Atrium]
    ed_wall_mm: wall.BySegment | None
    """By `wall.SEGMENTS`."""
    es_wall_mm: wall.BySegment | None
    wall_thickening_percent: wall.BySegment | None
    wall_reason: str | None
    curves_ml: dict[str, list[float | None]]

    def phases_of(self, structure: str) -> dict[str, int]:
        """Those that a structure's figures come from, by title."""
        if atrium := self.atria.get(structure):
            return {"smallest": atrium.smallest_phase, "largest": atrium.largest_phase}
        ventricle = self.ventricles.get("lv" if structure == "epicardium" else structure)
        return {"ED": ventricle.ed_phase, "ES": ventricle.es_phase} if ventricle else {}


def function(
    cycle: Sequence[Delineation], chosen: Mapping[str, Ends] | None = None, *, phases_missing: bool = False
) -> Function:
    """With `phases_missing`, slices show different moments of the beat in all phases but the first."""
    names = [name for name in cycle[0].anatomy.faces if name != "epicardium"]
    curves = {name: [phase.volumes.ml[name] for phase in cycle] for name in names}
    ventricles, slice_summed = {}, {}
    for name in (name for name in names if name in VENTRICLES):
        own = (chosen or {}).get(name, Ends())
        ed, es = end_phases(cycle, name, own)
        why: Withheld | None
        if phases_missing:
            ed, why = 0, Withheld.PHASES_MISSING
        elif len(cycle) < MIN_PHASES and own.es is None and len(cycle) != 2:
            why = Withheld.FEW_PHASES
        else:
            why = Withheld.LEAPS if _leaps(cycle, name, (ed, es)) else None
        ventricles[name] = _ventricle(name, {ed: cycle[ed].volumes, es: cycle[es].volumes}, (ed, es), why)
        if all(name in cycle[at].slice_volumes.ml for at in (ed, es)):
            slice_summed[name] = _ventricle(name, {at: cycle[at].slice_volumes for at in (ed, es)}, (ed, es), why)
        if not why and _is_partly_covered(name, cycle[ed], cycle[es]):
            ventricles[name] = slice_summed[name] = _with_ef_alone(name, cycle, (ed, es))
    first = next(iter(ventricles.values()), None)
    ed, es = (first.ed_phase, first.es_phase) if first else end_phases(cycle, names[0], Ends())[::-1]
    ed_wall = wall.thickness_mm(cycle[ed])
    es_wall = wall.thickness_mm(cycle[es]) if first and first.esv_ml else None
    return Function(
        ed_phase=ed,
        es_phase=es,
        ventricles=ventricles,
        is_summed=cycle[0].is_summed,
        slice_summed=slice_summed,
        lv_mass_g=cycle[ed].volumes.lv_mass_g,
        slice_summed_lv_mass_g=cycle[ed].slice_volumes.lv_mass_g,
        atria={name: _atrium(name, cycle, phases_missing) for name in names if name in ATRIA},
        ed_wall_mm=ed_wall,
        es_wall_mm=es_wall,
        wall_thickening_percent=wall.thickening_percent(ed_wall, es_wall),
        wall_reason=wall.why_missing(cycle[ed]) or wall.why_missing(cycle[es]),
        curves_ml={name: [None] * len(cycle) for name in names} if phases_missing else curves,
    )


def end_phases(cycle: Sequence[Delineation], name: str, chosen: Ends) -> tuple[int, int]:
    """Unless a person chose them, ED and ES are where a chamber was fitted largest and smallest.

    Corrections do not count in that, or correcting a phase would make its neighbour take its place.
    """
    sizes = _fitted_ml(cycle, name)
    sizes[0] *= _TRIGGERED
    ed, es = (at if at is not None and at < len(cycle) else None for at in chosen)
    return int(sizes.argmax()) if ed is None else ed, int(sizes.argmin()) if es is None else es


def _fitted_ml(cycle: Sequence[Delineation], name: str) -> np.ndarray:
    part, faces = cycle[0].anatomy.parts[name], cycle[0].anatomy.faces[name]
    return np.array([abs(signed_volume(phase.fit.shape_mm[part], faces)) / 1000 for phase in cycle])


def _leaps(cycle: Sequence[Delineation], name: str, ends: tuple[int, int]) -> bool:
    """At an end in which nobody drew this ventricle."""
    if len(cycle) < 2 * MIN_PHASES:
        return False
    sizes = _fitted_ml(cycle, name)
    off = np.abs(sizes - (np.roll(sizes, 1) + np.roll(sizes, -1)) / 2)
    undrawn = [at for at in ends if all(place.structure != name for place in cycle[at].drawn)]
    return any(off[at] > _MAX_LEAP * sizes[ends[0]] for at in undrawn)


def _ventricle(name: str, volumes: Mapping[int, Volumes], ends: tuple[int, int], why: Withheld | None) -> Ventricle:
    (ed, es), (edv, esv) = ends, (volumes[at].ml[name] for at in ends)
    if edv is None or esv is None:
        reason = volumes[ed if edv is None else es].withheld[name]
        return Ventricle(ed_phase=ed, es_phase=es, edv_ml=edv, esv_ml=None if why else esv, reason=reason)
    if why or esv >= edv:
        return Ventricle(ed_phase=ed, es_phase=es, edv_ml=edv, reason=why or Withheld.NO_EJECTION)
    stroke = edv - esv
    return Ventricle(ed_phase=ed, es_phase=es, edv_ml=edv, esv_ml=esv, stroke_ml=stroke, ef_percent=100 * stroke / edv)


def _is_partly_covered(name: str, ed: Delineation, es: Delineation) -> bool:
    return {end.volumes.withheld.get(name) for end in (ed, es)} - {None} == {Withheld.PARTLY_COVERED}


def _with_ef_alone(name: str, cycle: Sequence[Delineation], ends: tuple[int, int]) -> Ventricle:
    """The slices that are there empty much as the whole ventricle does."""
    within = _ventricle(name, {at: Volumes({name: cycle[at].in_slices_ml[name]}, {}) for at in ends}, ends, None)
    return replace(within, edv_ml=None, esv_ml=None, stroke_ml=None, reason=within.reason or Withheld.PARTLY_COVERED)


def _atrium(name: str, cycle: Sequence[Delineation], phases_missing: bool) -> Atrium:
    """Each extreme is given only if its own phase can be trusted, and unless a person drew it, most others too."""
    sizes = _fitted_ml(cycle, name)
    atrium = Atrium(largest_phase=int(sizes.argmax()), smallest_phase=int(sizes.argmin()))
    if phases_missing:
        return replace(atrium, reason=Withheld.PHASES_MISSING)
    reasons, extremes = [why for phase in cycle if (why := phase.volumes.withheld.get(name))], []
    for phase in (cycle[atrium.largest_phase], cycle[atrium.smallest_phase]):
        by_hand = any(place.structure == name for place in phase.drawn)
        extremes.append(phase.volumes.ml[name] if by_hand or len(reasons) <= len(cycle) / 2 else None)
    reason = reasons[0] if None in extremes else None
    return replace(atrium, largest_ml=extremes[0], smallest_ml=extremes[1], reason=reason)
