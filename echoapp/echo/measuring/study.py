"""A study's figures, from the summaries of its apical views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from echoapp.clinical.quantities import Measure, Method, Quantity
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.clinical.warnings import ResultWarning
from echoapp.echo.measuring.chambers import mass_g
from echoapp.echo.measuring.figures import Figures, LoopSummary
from echoapp.echo.measuring.measurements import NO_VOLUME_VIEW
from echoapp.echo.measuring.segments import LAYOUTS
from echoapp.echo.measuring.trust import interval_around
from echoapp.echo.measuring.volumes import ejection_fraction

_MAX_AXIS_GAP = 0.1
_MAX_ATRIAL_AXIS_GAP_MM = 5.0
"""As the ASE and EACVI advise."""
_SHARED_ERROR = 0.4
"""The correlation between the errors of one heart's two views, which have the same model and the same patient."""
_MAX_POOR_SEGMENTS = 2
"""In one view, for it to count towards global strain."""

FORESHORTENED = ResultWarning("foreshortened", "The long axes differ by over 10%: one view may be foreshortened.")
ATRIUM_FORESHORTENED = ResultWarning(
    "atrium_foreshortened", "The left atrium's lengths differ by over 5 mm: one view may foreshorten it."
)
SAME_KIND = ResultWarning(
    "same_kind", "Both views look like the same kind; check that they are a two- and a four-chamber view."
)
NO_BIPLANE = ResultWarning("no_biplane", "Biplane volumes need an EF and a scale in a four- and a two-chamber loop.")
NO_GLOBAL_STRAIN = ResultWarning(
    "no_global_strain", "Global strain needs all three views, each with at most two poorly tracked segments."
)


@dataclass(frozen=True, kw_only=True)
class BiplaneFigures:
    edv_ml: float | None = None
    esv_ml: float | None = None
    ef_percent: float | None = None
    ef_interval: tuple[float, float] | None = None
    lv_mass_g: float | None = None
    la_volume_ml: float | None = None
    foreshortened: bool | None = None
    """Whether the two long axes at ED differ by over 10%."""
    same_kind: bool | None = None
    """Whether both look like two-chamber views, or both like four-chamber views."""
    reason: str | None = None


def biplane(one: LoopSummary, other: LoopSummary) -> BiplaneFigures:
    """From a four- and a two-chamber loop, in either order. Two that are surely the same view give none."""
    chances = (one.four_chamber_chance, other.four_chamber_chance)
    same_kind = len({chance >= 0.5 for chance in chances if chance is not None}) == 1 and None not in chances
    if not one.plane or not other.plane:
        return BiplaneFigures(same_kind=same_kind, reason=NO_BIPLANE.text)
    if one.view and one.view is other.view:
        return BiplaneFigures(same_kind=True, reason=SAME_KIND.text)
    ours, theirs = one.plane, other.plane
    edv, esv = ours.ed.volume(theirs.ed), ours.es.volume(theirs.es)
    enclosed = ours.epicardium.volume(theirs.epicardium) if ours.epicardium and theirs.epicardium else None
    cavity = (ours.cavity_in_wall or ours.ed).volume(theirs.cavity_in_wall or theirs.ed)
    lengths, ef = (ours.ed.length, theirs.ed.length), ejection_fraction(edv, esv)
    return BiplaneFigures(
        edv_ml=edv / 1000,
        esv_ml=esv / 1000,
        ef_percent=ef,
        ef_interval=interval_around(ef, _biplane_margin(one.figures, other.figures)),
        lv_mass_g=mass_g(enclosed, cavity) if enclosed else None,
        la_volume_ml=ours.atrium.volume(theirs.atrium) / 1000 if ours.atrium and theirs.atrium else None,
        foreshortened=max(lengths) - min(lengths) > _MAX_AXIS_GAP * max(lengths),
        same_kind=same_kind,
    )


def study_figures(
    summaries: Sequence[LoopSummary],
) -> tuple[tuple[Quantity, ...], tuple[ResultWarning, ...], float | None]:
    """Quantities with the most trusted first, warnings, and the lowest confidence of the views that gave figures.

    `summaries` are of the views chosen for the study: at most one of each.
    """
    views = sorted(summaries, key=_place)
    pair = [summary for summary in views if summary.is_biplane_view][:2]
    quantities: list[Quantity] = []
    warnings: list[ResultWarning] = []
    if len(pair) == 2:
        both = biplane(*pair)
        quantities += _biplane_quantities(both, _heart_rate(pair))
        warnings += _biplane_warnings(both, *pair)
    named = {summary.view: summary.figures for summary in views}
    if all(view in named for view in LAYOUTS):
        strain = _global_strain([named[view] for view in LAYOUTS])
        quantities.append(Quantity(Measure.GLOBAL_STRAIN, strain, Method.THREE_VIEWS))
        if strain is None:
            warnings.append(NO_GLOBAL_STRAIN)
    for summary in views:
        quantities += _view_quantities(summary, alone=len(pair) < 2 or both.ef_percent is None)
    warnings += _view_warnings(views)
    if rate := _heart_rate(views):
        quantities.append(Quantity(Measure.HEART_RATE, rate))
    measured = [summary for summary in views if summary.figures.ed_frame is not None] or views
    confidence = min((summary.confidence for summary in measured if summary.confidence is not None), default=None)
    return tuple(quantities), tuple(dict.fromkeys(warnings)), confidence


def bulls_eye(quantities: Sequence[Quantity]) -> dict[int, float]:
    """Peak systolic strain by AHA segment, for those that were tracked. One that two views show has their mean."""
    values: dict[int, list[float]] = {}
    for one in quantities:
        if one.measure is Measure.LONGITUDINAL_STRAIN and one.segment and one.value is not None:
            values.setdefault(one.segment, []).append(one.value)
    return {segment: float(np.mean(values[segment])) for segment in sorted(values)}


def _view_warnings(views: Sequence[LoopSummary]) -> Iterator[ResultWarning]:
    """One that all views have is about the study. Nobody asks a three-chamber view for volumes beside the others."""
    for summary in views:
        for warning in summary.warnings:
            if all(warning in other.warnings for other in views):
                yield warning
            elif warning != NO_VOLUME_VIEW or summary.view is not View.A3C:
                yield warning.about(summary.view.label if summary.view else "unsure view")


def _place(summary: LoopSummary) -> tuple[bool, float]:
    """Four-chamber first, then two-chamber, then the rest."""
    return not summary.is_biplane_view, -(summary.four_chamber_chance or 0)


def _biplane_margin(*views: Figures) -> float:
    """Biplane EF is close to the mean of both views', and so is its error."""
    one, other = (
        max(view.ef_interval[1] - view.ef_percent, view.ef_percent - view.ef_interval[0])
        for view in views
        if view.ef_interval and view.ef_percent is not None
    )
    return float(np.sqrt(one**2 + other**2 + 2 * _SHARED_ERROR * one * other) / 2)


def _heart_rate(summaries: Sequence[LoopSummary]) -> float | None:
    rates = [summary.heart_rate_bpm for summary in summaries if summary.heart_rate_bpm]
    return float(np.mean(rates)) if rates else None


def _global_strain(views: list[Figures]) -> float | None:
    """The mean of the three views' strain from hinge to hinge."""
    strains = [view.longitudinal_strain_percent for view in views if view.longitudinal_strain_percent is not None]
    poorest = max(list(view.segment_strain_percent.values()).count(None) for view in views)
    return float(np.mean(strains)) if len(strains) == len(views) and poorest <= _MAX_POOR_SEGMENTS else None


def _biplane_warnings(both: BiplaneFigures, one: LoopSummary, other: LoopSummary) -> Iterator[ResultWarning]:
    if not one.plane or not other.plane:
        yield NO_BIPLANE
        return
    if both.same_kind:
        yield SAME_KIND
    if both.foreshortened:
        yield FORESHORTENED
    ours, theirs = one.plane.atrium, other.plane.atrium
    if both.la_volume_ml and ours and theirs and abs(ours.length - theirs.length) > _MAX_ATRIAL_AXIS_GAP_MM:
        yield ATRIUM_FORESHORTENED


def _biplane_quantities(both: BiplaneFigures, heart_rate_bpm: float | None) -> list[Quantity]:
    return [*_volumes(both, Method.BIPLANE), *_derived(both, Method.BIPLANE, heart_rate_bpm)]


def _volumes(figures: Figures | BiplaneFigures, method: Method) -> Iterator[Quantity]:
    """Listed even where they are withheld."""
    yield Quantity(Measure.EDV, figures.edv_ml, method)
    yield Quantity(Measure.ESV, figures.esv_ml, method)
    yield Quantity(Measure.EF, figures.ef_percent, method, interval=figures.ef_interval)


def _derived(figures: Figures | BiplaneFigures, method: Method, heart_rate_bpm: float | None) -> Iterator[Quantity]:
    if figures.edv_ml is not None and figures.esv_ml is not None:
        stroke_ml = figures.edv_ml - figures.esv_ml
        yield Quantity(Measure.STROKE_VOLUME, stroke_ml, method)
        if heart_rate_bpm:
            yield Quantity(Measure.CARDIAC_OUTPUT, stroke_ml * heart_rate_bpm / 1000, method)
    if figures.lv_mass_g is not None:
        yield Quantity(Measure.MASS, figures.lv_mass_g, method)
    if figures.la_volume_ml is not None:
        yield Quantity(Measure.MAX_VOLUME, figures.la_volume_ml, method, Structure.LA)


def _view_quantities(summary: LoopSummary, *, alone: bool) -> Iterator[Quantity]:
    """Stroke volume and cardiac output come from one view only where it is `alone` in giving volumes."""
    figures, method = summary.figures, Method.of_view(summary.view)
    if summary.view is not View.A3C:
        yield from _volumes(figures, method)
    derived = _derived(figures, method, figures.heart_rate_bpm)
    yield from (one for one in derived if alone or one.measure in (Measure.MASS, Measure.MAX_VOLUME))
    yield Quantity(Measure.LONGITUDINAL_STRAIN, figures.longitudinal_strain_percent, method)
    if figures.la_reservoir_strain_percent is not None:
        yield Quantity(Measure.RESERVOIR_STRAIN, figures.la_reservoir_strain_percent, method, Structure.LA)
    for wall, excursion in figures.annular_excursion_mm.items():
        yield Quantity(Measure.ANNULAR_EXCURSION, excursion, method, name=wall)
    for wall, thickness in figures.wall_thickness_mm.items():
        yield Quantity(Measure.WALL_THICKNESS, thickness, method, name=wall)
    for segment in figures.segment_tracking_quality:
        strain = Quantity(
            Measure.LONGITUDINAL_STRAIN, figures.segment_strain_percent[segment], method, segment=int(segment)
        )
        yield strain
        if (time_ms := figures.segment_time_to_peak_ms[segment]) is not None:
            yield replace(strain, measure=Measure.TIME_TO_PEAK, value=time_ms)
