"""A loop's beats, heart rate and regularity, from its volume curve, its ECG and what a person set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from echoapp.clinical.warnings import ResultWarning
from echoapp.echo.contouring.proposals import Proposals
from echoapp.echo.measuring.beats import MIN_STEPS, Beat, SizeCurve, find_beats
from echoapp.echo.measuring.outlines import Outlines
from echoapp.echo.measuring.trust import is_sure
from echoapp.formats.cine import Cine
from echoapp.geometry.contour import signed_area

_IRREGULAR = 0.2
"""A cycle that differs from the usual one by this share is irregular."""
_LOW_FRAME_RATE = 39.5
"""Speckle tracking is usually done at 40 frames a second or more."""
_HEART_RATES_BPM = (25, 240)
"""Outside these, the file's timing is not real time."""
_SAME_PHASE = 0.12
"""A traced frame stands for ED or ES if the model's volume there is within this share of the stroke of it."""

IRREGULAR_RHYTHM = ResultWarning("irregular_rhythm", "The rhythm is irregular, so the figures vary from beat to beat.")
LOW_FRAME_RATE = ResultWarning(
    "low_frame_rate", "The frame rate is under 40 a second, which is low for strain: peaks may be missed."
)


@dataclass(frozen=True, kw_only=True)
class Rhythm:
    beats: list[Beat]
    irregular: list[bool]
    heart_rate_bpm: float | None
    warnings: tuple[ResultWarning, ...]


def of(cine: Cine, proposals: Proposals, cavity: Outlines, *, chosen: Sequence[Beat] | None) -> Rhythm:
    """`chosen` beats are a person's, and are kept as they are."""
    frames = np.arange(len(cine)) if proposals.distinct is None else np.flatnonzero(proposals.distinct)
    frames = frames[np.isin(frames, cine.trim or frames)]
    traced = cavity.manual.keys()
    beats = _found(cine, proposals, frames, traced) if chosen is None else list(chosen)
    if chosen is None and not any(beat.ends_among(traced) == 2 for beat in beats):
        beats = _from_tracings_alone(cavity) or beats
    odd, warnings = irregular(beats, cine.times_ms), []
    if any(odd) or _unusual(np.diff(cine.r_waves_ms)).any():
        warnings.append(IRREGULAR_RHYTHM)
    elif chosen is None:
        beats = _preferring_traced(beats, traced)
    if (
        beats
        and len(frames) > 1
        and cine.times_ms is not None
        and 1000 / np.median(np.diff(cine.times_ms[frames])) < _LOW_FRAME_RATE
    ):
        warnings.append(LOW_FRAME_RATE)
    return Rhythm(beats=beats, irregular=odd, heart_rate_bpm=_heart_rate(cine, beats), warnings=tuple(warnings))


def irregular(beats: list[Beat], times_ms: np.ndarray | None) -> list[bool]:
    """Whether the cycle before each beat differs from the median by over a fifth."""
    return [False, *_unusual(_cycles(beats, times_ms)).tolist()] if beats else []


def _unusual(cycles: np.ndarray) -> np.ndarray:
    if len(cycles) < 2:
        return np.zeros(len(cycles), bool)
    usual = np.median(cycles) if len(cycles) > 2 else cycles.max()
    return np.abs(cycles - usual) > _IRREGULAR * usual


def _cycles(beats: list[Beat], times_ms: np.ndarray | None) -> np.ndarray:
    """Timed at mid-ejection, which is sharper in a volume curve than end-diastole."""
    return np.diff(
        [np.mean([beat.ed, beat.es] if times_ms is None else times_ms[[beat.ed, beat.es]]) for beat in beats]
    )


def _heart_rate(cine: Cine, beats: list[Beat]) -> float | None:
    if cine.heart_rate_bpm:
        return cine.heart_rate_bpm
    if len(cine.r_waves_ms) > 1:
        cycles = np.diff(cine.r_waves_ms)
    elif cine.times_ms is not None and len(beats) > 1:
        cycles = _cycles(beats, cine.times_ms)
    else:
        return None
    rate = 60_000 / max(float(np.median(cycles)), 1)
    return rate if _HEART_RATES_BPM[0] <= rate <= _HEART_RATES_BPM[1] else None


def _found(cine: Cine, proposals: Proposals, frames: np.ndarray, traced: Collection[int]) -> list[Beat]:
    """In the model's own curve, which a correction does not change; failing that, in the one that follows tracings."""
    within = [frame for frame in traced if frame in (cine.trim or traced)]
    for shapes in (proposals.unaided, proposals.contours):
        if shapes is None:
            continue
        sizes = np.abs(signed_area(shapes)) ** 1.5
        curve = SizeCurve(
            sizes=sizes[frames],
            times_ms=None if cine.times_ms is None else cine.times_ms[frames],
            r_waves_ms=cine.r_waves_ms,
            heart_rate_bpm=_heart_rate(cine, []),
            traced=(np.searchsorted(frames, within, side="right") - 1).tolist(),  # a repeated frame counts too
        )
        if beats := find_beats(curve):
            return [_onto_traced(Beat(int(frames[beat.ed]), int(frames[beat.es])), sizes, traced) for beat in beats]
    return []


def _from_tracings_alone(cavity: Outlines) -> list[Beat]:
    """Where the model cannot follow the wall its beats mean nothing, so the largest and smallest tracing are one."""
    proposed = [frame for frame in range(len(cavity.contours)) if frame not in cavity.manual]
    if len(cavity.manual) < 2 or not proposed or is_sure(cavity, proposed):
        return []
    es, *_, ed = sorted(cavity.manual, key=lambda frame: signed_area(cavity.contours[frame]))
    return [Beat(ed, es)] if abs(es - ed) >= MIN_STEPS else []


def _onto_traced(beat: Beat, volumes: np.ndarray, traced: Collection[int]) -> Beat:
    """Each end moved to the nearest traced frame that shows the same phase."""
    reach, stroke = abs(beat.es - beat.ed) / 2, volumes[beat.ed] - volumes[beat.es]

    def moved(end: int) -> int:
        near = [frame for frame in traced if abs(frame - end) < reach]
        alike = [one for one in near if abs(one - end) <= 1 or abs(volumes[one] - volumes[end]) <= _SAME_PHASE * stroke]
        return min(alike, key=lambda frame: (abs(frame - end), frame), default=end)

    return Beat(moved(beat.ed), moved(beat.es))


def _preferring_traced(beats: list[Beat], traced: Collection[int]) -> list[Beat]:
    """In a regular rhythm one beat is enough, so those that a person worked on are not diluted with the others."""
    most = max((beat.ends_among(traced) for beat in beats), default=0)
    return [replace(beat, included=beat.ends_among(traced) == most) for beat in beats]
