"""What an open loop looks like: the records that a frame pane and the timeline draw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from echoapp import palette
from echoapp.clinical.bullseye import SEGMENT_NAMES
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.echo.measuring.beats import Beat
from echoapp.formats.cine import Cine
from echoapp.geometry import contour as contours
from echoapp.geometry.drawing import Outline
from echoapp.gui.drawing.records import Mark, Shape
from echoapp.gui.echo.frame_pane import WHOLE, Scene, segment_lines
from echoapp.gui.echo.timeline import Curve, Track
from echoapp.services.echo.studies import view_of
from echoapp.storage.echo_tracings import Place
from echoapp.workspace.echo.open_loop import OpenLoop

NOT_APICAL = "Contours belong on apical views. If this is one, choose its view above the picture."
_DOUBTFUL_POINT = 0.5
_ORIGINS = {"traced": "Traced", "approved": "Accepted", "imported": "Imported"}
_COLOURS = {Structure.EPICARDIUM: palette.EPICARDIUM, Structure.LA: palette.ATRIUM}


@dataclass(frozen=True, kw_only=True)
class Display:
    """What the reader has chosen to see."""

    structures: tuple[Structure, ...]
    chosen: Structure
    """The one that is being drawn, whose origin or confidence is stated."""
    gamma: float
    ghost: bool = False
    whole_picture: bool = False


def view_name(opened: OpenLoop) -> str:
    view = shown_view(opened)
    return "Other view" if view is View.OTHER else str(view or ("View unsure" if opened.measurement else "View"))


def shown_view(opened: OpenLoop) -> View | None:
    return opened.entry.view or (opened.measurement and opened.measurement.figures.view) or view_of(opened.entry)


def beats_of(opened: OpenLoop) -> list[Beat]:
    return (opened.measurement and opened.measurement.beats) or list(opened.entry.beats or ())


def phase_frames(opened: OpenLoop) -> tuple[int, int] | None:
    """ED and ES of the beat that stands for the loop; while it is measured anew, the last that were known."""
    summary = opened.measurement.summary if opened.measurement else opened.entry.last_summary
    if summary and summary.figures.ed_frame is not None and summary.figures.es_frame is not None:
        return summary.figures.ed_frame, summary.figures.es_frame
    return next(((beat.ed, beat.es) for beat in beats_of(opened)), None)


def whole_box(cine: Cine) -> np.ndarray:
    return np.array([(0, 0), cine.shape[::-1]]) - 0.5


def bare_scene(opened: OpenLoop, frame: int) -> Scene:
    """With nothing that a model or a reader has said."""
    cine = opened.loop.cine
    return Scene(loop=opened.id, frame=frame, cine=cine, box_px=whole_box(cine), framing=WHOLE, title="")


def scene(opened: OpenLoop, frame: int, display: Display, *, margin: float) -> Scene:
    """Zoomed to the heart, with `margin` times the ventricle's length around it."""
    state, colour = _state(opened, Place(display.chosen, frame), display.gamma)
    shapes = [shape for structure in display.structures[::-1] if (shape := _shape(opened, frame, structure))]
    if display.ghost and (ghost := opened.ghost(frame)) is not None:
        shapes.insert(0, Shape("ghost", Outline(contours.smoothed(ghost)), palette.TEXT, editable=False, dotted=True))
    calipers = enumerate(opened.entry.calipers)
    phases = [name for beat in beats_of(opened) for name, at in (("ED", beat.ed), ("ES", beat.es)) if at == frame]
    box = None if display.whole_picture else _heart_box(opened, display.structures, margin)
    return Scene(
        loop=opened.id,
        frame=frame,
        cine=opened.loop.cine,
        box_px=whole_box(opened.loop.cine) if box is None else box,
        framing=WHOLE if box is None else f"heart {len(set(opened.structures) & set(display.structures))}",
        title=" ".join(phases[:1]),
        state=state,
        state_colour=colour,
        shapes=shapes,
        marks=[Mark(index, np.array(one.points_px), one.name) for index, one in calipers if one.frame == frame],
        refusal=NOT_APICAL if shown_view(opened) is View.OTHER else "",
    )


def at_one_scale(several: Sequence[Scene]) -> list[Scene]:
    """So that a heart that has grown looks larger. It needs a scale, and a heart found, in all of them."""
    if not all(one.cine.spacing_mm and one.framing != WHOLE for one in several):
        return list(several)
    extent_mm = np.max([np.ptp(one.box_px, axis=0) * one.cine.pixel_size for one in several], axis=0)
    corners_mm = np.outer((-0.5, 0.5), extent_mm)
    framing = f"at one scale with {[one.loop for one in several]}"
    return [
        replace(one, box_px=one.box_px.mean(axis=0) + corners_mm / one.cine.pixel_size, framing=framing)
        for one in several
    ]


def with_segments(plain: Scene, opened: OpenLoop) -> Scene:
    """Each segment in its curve's colour, with its peak strain. Poorly tracked ones are grey."""
    measurement, outline = opened.measurement, opened.outline(plain.frame)
    if not measurement or measurement.segment_ends_px is None or outline is None:
        return plain
    lines = segment_lines(outline, measurement.segment_ends_px[plain.frame])
    segments = [
        (line, palette.UNSEEN, "poor") if peak is None else (line, colour, f"{round(peak)} %".replace("-", "−"))
        for line, colour, peak in zip(
            lines, palette.SEGMENTS, measurement.figures.segment_strain_percent.values(), strict=False
        )
    ]
    return replace(plain, segments=segments)


def segment_legend(opened: OpenLoop) -> list[tuple[str, str, str]]:
    """For each segment, its colour, its name, and its peak strain with the time to that."""
    if not opened.measurement:
        return []
    figures, legend = opened.measurement.figures, []
    for colour, (segment, peak) in zip(palette.SEGMENTS, figures.segment_strain_percent.items(), strict=False):
        time_ms = figures.segment_time_to_peak_ms.get(segment)
        value = "left out" if peak is None else f"{round(peak)} %".replace("-", "−")
        if peak is not None and time_ms is not None:
            value += f" at {time_ms:.0f} ms"
        legend.append((palette.UNSEEN if peak is None else colour, SEGMENT_NAMES[int(segment)].capitalize(), value))
    return legend


def bare_track(cine: Cine) -> Track:
    times = np.arange(1.0, len(cine) + 1) if cine.times_ms is None else cine.times_ms
    return Track(times=times, in_ms=cine.times_ms is not None, r_waves_ms=cine.r_waves_ms, ecg=cine.ecg)


def blind_track(cine: Cine, done: Collection[int], assigned: Collection[int]) -> Track:
    """With the reader's own frames alone: those that they traced, and those still to do."""
    states = ["traced" if at in done else "assigned" if at in assigned else "" for at in range(len(cine))]
    return replace(bare_track(cine), confidence=[1.0] * len(cine), states=states)


def track(opened: OpenLoop, gamma: float, *, strain: bool) -> Track:
    measurement, traced, frames = opened.measurement, opened.traced(), range(len(opened.loop.cine))
    curves, unit = [], "%"
    if measurement and strain:
        segments = zip(map(int, measurement.figures.segment_strain_percent), palette.SEGMENTS, strict=False)
        curves = [
            Curve(measurement.strain_curves[one], colour)
            for one, colour in segments
            if one in measurement.strain_curves
        ]
    elif measurement and measurement.curve is not None:
        curves, unit = [Curve(measurement.curve, palette.PROPOSED)], measurement.curve_unit
    shown = replace(bare_track(opened.loop.cine), curves=curves, unit=unit, beats=beats_of(opened))
    shown = replace(shown, caliper_frames=[caliper.frame for caliper in opened.entry.calipers])
    if not opened.proposals or shown_view(opened) is View.OTHER:
        return shown
    proposed = np.nan_to_num(opened.proposals.confidence).tolist()
    confidence = [1.0 if frame in traced else proposed[frame] for frame in frames]
    states = ["traced" if at in traced else "doubtful" if confidence[at] < gamma else "proposed" for at in frames]
    return replace(shown, confidence=confidence, states=states)


def _shape(opened: OpenLoop, frame: int, structure: Structure) -> Shape | None:
    if tracing := opened.tracings.get(Place(structure, frame)):
        controls = () if tracing.controls is None else tuple(tracing.controls.tolist())
        return Shape(structure, Outline(tracing.outline_px, controls=controls), palette.TRACED)
    if (proposal := opened.proposal(frame, structure)) is None or not np.isfinite(proposal).all():
        return None
    assert opened.proposals
    line = contours.smoothed(proposal)
    doubtful = opened.proposals.of(structure).point_confidence[frame] < _DOUBTFUL_POINT
    colour = _COLOURS.get(structure, palette.PROPOSED)
    return Shape(structure, Outline(line), colour, doubtful=doubtful[(np.arange(len(line)) + 2) // 4])


def _state(opened: OpenLoop, place: Place, gamma: float) -> tuple[str, str]:
    (structure, frame), whose = place, "" if place.structure is Structure.LV else f"{place.structure.label}: "
    if tracing := opened.tracings.get(place):
        return whose + " by ".join(filter(None, (_ORIGINS[tracing.origin], tracing.made_by))), palette.TRACED
    if opened.proposals and opened.proposal(frame, structure) is not None:
        confidence = opened.proposals.of(structure).confidence[frame]
        colour = palette.PROPOSED if confidence >= gamma else palette.DOUBTFUL
        return f"{whose}Confidence {100 * confidence:.0f} %", colour
    if opened.proposal(frame) is not None:
        return f"{whose}Not outlined yet", palette.MUTED
    if shown_view(opened) is View.OTHER:
        return "Not an apical view: calipers only", palette.MUTED
    if opened.proposals and not np.isnan(opened.proposals.presence[frame]):
        return "No left ventricle recognised", palette.DOUBTFUL
    return "Finding the ventricle…", palette.MUTED


def _heart_box(opened: OpenLoop, structures: tuple[Structure, ...], margin: float) -> np.ndarray | None:
    cine, outlines = opened.loop.cine, []
    for frame in phase_frames(opened) or ([0] if len(cine) == 1 else []):
        outlines += [outline for structure in structures if (outline := opened.outline(frame, structure)) is not None]
    if not outlines or not np.isfinite(points := np.vstack(outlines)).all():
        return None
    around = margin * np.ptp(outlines[0] * cine.pixel_size, axis=0).max() / np.array(cine.pixel_size)
    return np.array([points.min(axis=0) - around, points.max(axis=0) + around])
