"""The figures of one loop, and the reason whenever one is withheld."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from echoapp.clinical.structures import ECHO_STRUCTURES, Structure
from echoapp.clinical.views import View
from echoapp.clinical.warnings import ResultWarning
from echoapp.echo.contouring.proposals import Proposals, Tracings, is_upside_down
from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.echo.measuring import chambers, rhythm, strain, trust
from echoapp.echo.measuring.beats import Beat
from echoapp.echo.measuring.figures import BeatFigures, Figures, LoopSummary, Measurement, Plane
from echoapp.echo.measuring.outlines import Outlines
from echoapp.echo.measuring.segments import LAYOUTS, Layout
from echoapp.echo.measuring.volumes import ejection_fraction, longitudinal_strain
from echoapp.echo.views.estimate import SURE, ViewEstimate

NO_SCALE = ResultWarning(
    "no_scale",
    "The file gives no reliable scale, so there are no millilitres until it is calibrated. EF and strain need none.",
)
NOT_APICAL = ResultWarning(
    "not_apical",
    "No left ventricle in an apical view was recognised. Other views, M-mode and contrast are not supported.",
)
COLOUR_FLOW = ResultWarning(
    "colour_flow", "Colour Doppler hides the wall. Use a grey-scale loop, or trace ED and ES yourself."
)
NO_VOLUME_VIEW = ResultWarning(
    "no_volume_view", "Volumes and EF need a four- or two-chamber view. If this is one, set its view."
)
UNSURE_VIEW = ResultWarning("unsure_view", "The view is unsure, so walls and segments are named for the likeliest.")
SINGLE_FRAME = ResultWarning("single_frame", "A single frame has no ejection fraction.")
NO_WHOLE_SYSTOLE = ResultWarning(
    "no_whole_systole", "The clip does not span end-diastole to end-systole. If it does, set ED and ES yourself."
)
ALL_EXCLUDED = ResultWarning("all_beats_excluded", "Every beat is excluded.")
POOR_TRACKING = ResultWarning("poor_tracking", "Segments that were tracked poorly have no strain.")

_EITHER_VIEW = ViewEstimate(tuple(0.5 * view.gives_volumes for view in View))
"""For proposals that hold no estimate: the first project format knew no other views."""


@dataclass(frozen=True, kw_only=True, eq=False)
class _Loop:
    """A loop's outlines with square pixels, and what is known of its view."""

    loop: LoadedLoop
    proposals: Proposals
    outlines: dict[Structure, Outlines]
    estimate: ViewEstimate

    @property
    def cavity(self) -> Outlines:
        return self.outlines[Structure.LV]

    @property
    def sector(self) -> np.ndarray:
        return self.loop.sector.hull_px * self.loop.cine.pixel_size

    @property
    def has_scale(self) -> bool:
        return self.loop.cine.spacing_mm is not None

    @property
    def layout(self) -> Layout | None:
        """Of the likeliest view, if it is surely one that has segments."""
        if sum(map(self.estimate.chance, LAYOUTS)) < SURE:
            return None
        return LAYOUTS[max(LAYOUTS, key=self.estimate.chance)]

    @property
    def usual_order(self) -> slice:
        """Turns values along a contour on the screen into the order of its `layout`."""
        mirrored = self.proposals.view is not None and self.proposals.view.is_mirrored
        return slice(None, None, -1 if is_upside_down(self.loop.sector) != mirrored else 1)


def measure(
    loop: LoadedLoop,
    proposals: Proposals,
    *,
    manual: Tracings | None = None,
    beats: Sequence[Beat] | None = None,
    view: View | None = None,
) -> Measurement:
    """Measure complete proposals in screen pixels. A person's outlines, beats and view take the place of the model's.

    `manual` outlines run from hinge to hinge in screen pixels, have any number of points and are measured as drawn.
    """
    cine, named = loop.cine, view or loop.cine.view
    outlines = {
        structure: Outlines.of(
            proposals.of(structure) if structure in proposals.structures else None,
            (manual or {}).get(structure, {}),
            frames=len(cine),
            pixel_size=cine.pixel_size,
        )
        for structure in ECHO_STRUCTURES
    }
    estimate = ViewEstimate.certain(named) if named else proposals.view or _EITHER_VIEW
    seen = _Loop(loop=loop, proposals=proposals, outlines=outlines, estimate=estimate)
    recognised = bool(seen.cavity.manual) or bool(np.median(proposals.presence) >= trust.MIN_PRESENCE)
    summary = LoopSummary(
        figures=Figures(view=estimate.view, segment_strain_percent=_by_segment(seen.layout, [None] * strain.SEGMENTS)),
        warnings=cine.warnings,
        confidence=float(seen.cavity.confidence.mean()),
        is_biplane_view=estimate.is_biplane_view and (recognised or named is not None),
        four_chamber_chance=replace(proposals, view=estimate).four_chamber,
    )
    if not recognised:
        if not (named or loop.colour_flow or estimate.view is View.OTHER):
            summary = _with(summary, view=None)  # The classifier and the detector disagree.
        return Measurement(summary=_withheld(summary, COLOUR_FLOW if loop.colour_flow else NOT_APICAL))
    if not seen.layout:
        return Measurement(summary=_withheld(summary, NO_VOLUME_VIEW))
    return _over_beats(seen, summary, beats)


def _over_beats(seen: _Loop, summary: LoopSummary, chosen: Sequence[Beat] | None) -> Measurement:
    cavity, volumes = seen.cavity, seen.cavity.volumes()
    in_ml = seen.has_scale and summary.is_biplane_view
    measurement = Measurement(
        summary=summary, curve=volumes if in_ml else 100 * volumes / volumes.max(), curve_unit="ml" if in_ml else "%"
    )
    found = rhythm.of(seen.loop.cine, seen.proposals, cavity, chosen=chosen)
    objections = trust.objections(found.beats, cavity, volumes, seen.sector)
    listed = tuple(
        BeatFigures(
            ed_frame=beat.ed,
            es_frame=beat.es,
            included=beat.included,
            irregular=irregular,
            ef_percent=_ef(volumes, [beat]) if summary.is_biplane_view and not objection else None,
        )
        for beat, irregular, objection in zip(found.beats, found.irregular, objections, strict=True)
    )
    summary = _with(summary, *found.warnings, beats=listed, heart_rate_bpm=found.heart_rate_bpm)
    included = [(beat, objection) for beat, objection in zip(found.beats, objections, strict=True) if beat.included]
    counted = [beat for beat, objection in included if not objection]
    if not counted:
        reasons = [objection for _, objection in included if objection]
        otherwise = SINGLE_FRAME if len(volumes) == 1 else ALL_EXCLUDED if found.beats else NO_WHOLE_SYSTOLE
        return replace(measurement, summary=_withheld(summary, reasons[0] if reasons else otherwise))

    ef = _ef(volumes, counted)
    shown = min(counted, key=lambda beat: (-beat.ends_among(cavity.manual), abs(_ef(volumes, [beat]) - ef)))
    summary = _with(
        replace(summary, confidence=float(np.mean([cavity.confidence[[beat.ed, beat.es]] for beat in counted]))),
        ed_frame=shown.ed,
        es_frame=shown.es,
        longitudinal_strain_percent=float(np.mean([longitudinal_strain(cavity[b.ed], cavity[b.es]) for b in counted])),
    )
    summary = _with_chambers(_with_volumes(summary, seen, volumes, counted), seen, counted)
    return _with_segments(replace(measurement, summary=summary), seen, found.beats, counted)


def _with_volumes(summary: LoopSummary, seen: _Loop, volumes: np.ndarray, counted: list[Beat]) -> LoopSummary:
    if not summary.is_biplane_view:
        return _withheld(summary, NO_VOLUME_VIEW)
    ef = _ef(volumes, counted)
    interval = trust.ef_interval(ef, counted, [_ef(volumes, [beat]) for beat in counted], seen.cavity)
    summary = _with(summary, ef_percent=ef, ef_interval=interval)
    if not seen.has_scale:
        return _withheld(summary, NO_SCALE)
    ed, es = [beat.ed for beat in counted], [beat.es for beat in counted]
    summary = replace(summary, plane=Plane(ed=seen.cavity.disks(ed), es=seen.cavity.disks(es)))
    return _with(summary, edv_ml=float(volumes[ed].mean()), esv_ml=float(volumes[es].mean()))


def _with_chambers(summary: LoopSummary, seen: _Loop, counted: list[Beat]) -> LoopSummary:
    assert seen.layout
    wall = chambers.wall(seen.cavity, seen.outlines[Structure.EPICARDIUM], counted, seen.sector)
    atrium = chambers.atrium(seen.outlines[Structure.LA], counted, seen.sector)
    summary = _with(summary, *wall.warnings, *atrium.warnings)
    if summary.is_biplane_view:
        summary = _with(summary, la_reservoir_strain_percent=atrium.reservoir_strain_percent)
    if seen.has_scale:
        excursion = chambers.annular_excursion(seen.cavity, counted)
        summary = _with(
            summary,
            annular_excursion_mm=dict(zip(seen.layout.walls, excursion[seen.usual_order], strict=True)),
            wall_thickness_mm=dict(zip(seen.layout.walls, wall.thickness[seen.usual_order], strict=False)),
        )
    if not summary.plane:
        return summary
    plane = replace(summary.plane, epicardium=wall.epicardium, cavity_in_wall=wall.cavity, atrium=atrium.disks)
    return _with(
        replace(summary, plane=plane),
        lv_mass_g=wall.epicardium and wall.cavity and chambers.mass_g(wall.epicardium.volume(), wall.cavity.volume()),
        la_volume_ml=atrium.disks and atrium.disks.volume() / 1000,
    )


def _with_segments(measurement: Measurement, seen: _Loop, beats: list[Beat], counted: list[Beat]) -> Measurement:
    layout, order, cine = seen.layout, seen.usual_order, seen.loop.cine
    if not layout or not seen.proposals.tissue:
        return measurement
    found = strain.segment_strain(seen.cavity.contours, seen.proposals.tissue, beats, counted, cine.times_ms)
    good = found.quality[order] >= strain.MIN_QUALITY

    def where_good(values: np.ndarray | None) -> dict[str, float | None]:
        listed = [None] * strain.SEGMENTS if values is None else values[order].tolist()
        return _by_segment(layout, [value if tracked else None for value, tracked in zip(listed, good, strict=True)])

    summary = _with(
        measurement.summary,
        segment_strain_percent=where_good(found.peak),
        segment_time_to_peak_ms=where_good(found.time_to_peak_ms),
        segment_tracking_quality=_by_segment(layout, found.quality[order].tolist()),
    )
    if not good.all():
        summary = _with(summary, POOR_TRACKING)
    if summary.view is None:
        summary = _with(summary, UNSURE_VIEW)
    curves = zip(layout.segments, found.curves.T[order], good, strict=True)
    return replace(
        measurement,
        summary=summary,
        strain_curves={segment: curve for segment, curve, tracked in curves if tracked},
        segment_ends_px=found.ends[:, order] / cine.pixel_size,
    )


def _ef(volumes: np.ndarray, beats: list[Beat]) -> float:
    return ejection_fraction(*volumes[[(beat.ed, beat.es) for beat in beats],].mean(axis=0).tolist())


def _by_segment(layout: Layout | None, values: Sequence[float | None]) -> dict[str, float | None]:
    return dict(zip(map(str, layout.segments), values, strict=True)) if layout else {}


def _with(summary: LoopSummary, *warnings: ResultWarning, **figures: object) -> LoopSummary:
    """The summary with more warnings and figures."""
    changed = replace(summary.figures, **figures)  # type: ignore[arg-type]
    return replace(summary, figures=changed, warnings=(*summary.warnings, *warnings))


def _withheld(summary: LoopSummary, reason: ResultWarning) -> LoopSummary:
    return _with(summary, reason, reason=reason.text)
