"""Finding the whole beats of a loop in the curve of its ventricle's size."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class _Edge(NamedTuple):
    """When a clip's edge passes for a turning point."""

    speed: float
    """The most by which the size may change there, as a share of its peak speed."""
    lead: float
    """The least time from there to mid-ejection, as a share of half a systole."""
    lead_per_speed: float


MIN_STEPS = 3
"""From ED to ES: a short systole at 15 frames a second."""
_MIN_SWING, _MIN_OPEN_SWING = 0.06, 0.12
"""A size that changes by less than this share shows no beat. More is asked of a stroke at the clip's edge."""
_TURN = 0.4
"""Turning points differ by at least this share of the usual swing."""
_TURNED_BACK = 0.1
"""A turning point is seen to be one if the curve has come back from it by this share of the stroke."""
_SAME_LEVEL = 0.12
"""Two EDs, or two ESs, are alike if they differ by less than this share of the stroke."""
_END_SPAN, _PEAK_SPAN = 0.125, 0.33
"""The shares of a stroke's duration over which its speed at one end, and its peak speed, are measured."""
_AT_ED = _Edge(speed=0.8, lead=0.54, lead_per_speed=0.26)
_AT_ES = _Edge(speed=0.58, lead=0.6, lead_per_speed=0.35)
"""Ejection sets in abruptly and fades out. The leads part whole from cut clips best in 140 simulated hearts."""
_TIMED_ALLOWANCE = 0.1
"""On an edge's speed, where its lead vouches for it too."""
_WEAK_STROKE = 0.2
"""In one that is weaker, the contours' jitter passes for speed at ED, and its lead alone counts."""
_SEEN_SYSTOLE = 0.85
"""ED to ES in the pictures, as a share of the usual systole at a known heart rate."""
_MIN_STROKE_MS = 150
_SHORTEST_SYSTOLE, _SHORTEST_EJECTION = 0.65, 0.3
"""As shares of the usual systole: ED to ES, and the middle four fifths of the stroke."""
_USUAL_KICK, _LARGEST_KICK = 0.2, 0.3
"""What late filling adds, as a share of the size at ED."""
_PAUSE = 0.38
"""A growing stroke that rests for this last share of its time has reached diastasis. Systole starts sooner."""
_EARLY_FILLING = 0.5
"""Its middle four fifths take under this share of the usual systole, and those of a systole take more."""
_BACKWARDS = 0.6
"""Even in a fast heart, filling takes more than this share of the time that emptying does."""
_FASTEST_REST_BPM = 100
_R_WAVE_MS = 60
"""An R wave marks an ED that is this close to it."""


@dataclass(frozen=True)
class Beat:
    ed: int
    es: int
    included: bool = True

    def ends_among(self, frames: Container[int]) -> int:
        return (self.ed in frames) + (self.es in frames)


@dataclass(frozen=True, kw_only=True, eq=False)
class SizeCurve:
    sizes: np.ndarray
    """In proportion to the volume. Area to the power 1.5 serves best: disks add the noise of their axis."""
    times_ms: np.ndarray | None = None
    r_waves_ms: Sequence[float] = ()
    heart_rate_bpm: float | None = None
    traced: Container[int] = ()
    """A person's contour may stand apart from its neighbours without the clip being cut short there."""

    @property
    def clock(self) -> np.ndarray:
        return np.arange(len(self.sizes)) if self.times_ms is None else self.times_ms

    @property
    def usual_systole_ms(self) -> float:
        """From the QRS to the aortic valve's closure, by the regression in Chest 1981;80:613."""
        return max(540 - 2.1 * (self.heart_rate_bpm or _FASTEST_REST_BPM), _MIN_STROKE_MS)

    def has_r_wave_at(self, frame: int) -> bool:
        return self.times_ms is not None and any(abs(self.clock[frame] - r) <= _R_WAVE_MS for r in self.r_waves_ms)


def find_beats(curve: SizeCurve) -> list[Beat]:
    """Each end-diastole with the end-systole after it or, in a clip that runs backwards, with the one before it."""
    sizes = curve.sizes
    if len(sizes) <= MIN_STEPS or not np.ptp(sizes) > _MIN_SWING * sizes.max():
        return []
    turns = _turning_points(sizes)
    strokes = [Beat(one, other) if sizes[one] > sizes[other] else Beat(other, one) for one, other in pairwise(turns)]
    whole = [beat for beat in strokes if _is_whole(curve, beat, turns)]
    if _runs_backwards(curve, whole):
        return [beat for beat in whole if beat.es < beat.ed]
    return [_at_r_wave(curve, beat) for beat in whole if beat.ed < beat.es]


def _runs_backwards(curve: SizeCurve, whole: list[Beat]) -> bool:
    """Whether the strokes in which the ventricle grows are the only ones, or so much briefer that they are systoles."""
    durations = np.array([curve.clock[beat.es] - curve.clock[beat.ed] for beat in whole])
    emptying, growing = durations[durations > 0], -durations[durations < 0]
    if not len(emptying) or not len(growing) or curve.r_waves_ms:
        return not len(emptying)
    return bool(np.median(growing) < _BACKWARDS * np.median(emptying))


def _turning_points(sizes: np.ndarray) -> list[int]:
    """Alternating maxima and minima."""
    threshold = _TURN * np.subtract(*np.percentile(sizes, [97, 3]))
    turns: list[int] = []
    low = high = direction = 0
    for index, size in enumerate(sizes):
        low, high = index if size < sizes[low] else low, index if size > sizes[high] else high
        if direction <= 0 and size - sizes[low] > threshold:
            turns.append(low)
            direction, high = 1, index
        elif direction >= 0 and sizes[high] - size > threshold:
            turns.append(high)
            direction, low = -1, index
    return [*turns, high if direction > 0 else low]


def _is_whole(curve: SizeCurve, beat: Beat, turns: list[int]) -> bool:
    """Whether the stroke between two turning points was not cut short by the clip's start or end."""
    sizes, duration = curve.sizes, abs(curve.clock[beat.es] - curve.clock[beat.ed])
    if abs(beat.es - beat.ed) < MIN_STEPS or (curve.times_ms is not None and duration < _MIN_STROKE_MS):
        return False
    swing, open_ends = sizes[beat.ed] - sizes[beat.es], []
    for end, other in ((beat.ed, beat.es), (beat.es, beat.ed)):
        if end not in (turns[0], turns[-1]):
            continue
        alike = turns[2:-1:2] if end == turns[0] else turns[-3:0:-2]
        if alike:  # The clip shows this phase again, and there surely whole.
            if np.sign(sizes[end] - sizes[other]) * (np.median(sizes[alike]) - sizes[end]) > _SAME_LEVEL * swing:
                return False
        elif not _is_vouched_for(curve, beat, end):
            open_ends.append(end)
    if not open_ends:
        return True
    if swing < max(_MIN_OPEN_SWING * sizes[beat.ed], (1 - _SAME_LEVEL) * np.ptp(sizes)) or _is_too_brief(curve, beat):
        return False
    if beat.es < beat.ed and _is_part_of_filling(curve, beat, open_ends):
        return False
    return not any(_is_still_moving(curve, beat, end) for end in open_ends if not _turns_back(curve, beat, end))


def _is_vouched_for(curve: SizeCurve, beat: Beat, end: int) -> bool:
    """By a person's tracing or by the ECG."""
    if end in curve.traced:
        return True
    if beat.es < beat.ed or not curve.has_r_wave_at(beat.ed):
        return False
    return end == beat.ed or bool(
        curve.heart_rate_bpm and curve.clock[-1] - curve.clock[beat.ed] >= curve.usual_systole_ms
    )


def _is_too_brief(curve: SizeCurve, beat: Beat) -> bool:
    """As the start of a systole is, or the atrial kick alone."""
    if curve.times_ms is None:
        return False
    times = curve.times_ms[min(beat.ed, beat.es) : max(beat.ed, beat.es) + 1]
    lasts, ejects = np.ptp(times) + np.median(np.diff(times)), np.ptp(_times_when_done(curve, beat, [0.1, 0.9]))
    return bool(
        lasts < _SHORTEST_SYSTOLE * curve.usual_systole_ms or ejects < _SHORTEST_EJECTION * curve.usual_systole_ms
    )


def _times_when_done(curve: SizeCurve, beat: Beat, shares: Sequence[float]) -> np.ndarray:
    """When these shares of the stroke from ED are first reached."""
    frames = np.linspace(beat.ed, beat.es, abs(beat.es - beat.ed) + 1).round().astype(int)
    sizes = curve.sizes[frames]
    return np.interp(shares, np.maximum.accumulate((sizes - sizes[0]) / (sizes[-1] - sizes[0])), curve.clock[frames])


def _is_part_of_filling(curve: SizeCurve, beat: Beat, open_ends: list[int]) -> bool:
    """A ventricle that grows may be a systole played backwards. But the pause in filling is neither ED nor ES."""
    sizes, clock = curve.sizes, curve.clock
    swing = sizes[beat.ed] - sizes[beat.es]
    empties_next = _turns_back(curve, beat, beat.ed)
    starts_in_pause = beat.es in open_ends and not _turns_back(curve, beat, beat.es)
    if starts_in_pause and swing < (_LARGEST_KICK if empties_next else _USUAL_KICK) * sizes[beat.ed]:
        return True
    if beat.ed not in open_ends or empties_next:
        return False
    filling = np.ptp(_times_when_done(curve, beat, [0.1, 0.9]))
    if curve.times_ms is not None and filling < _EARLY_FILLING * curve.usual_systole_ms:
        return True
    before_pause = np.interp(clock[-1] - _PAUSE * (clock[-1] - clock[beat.es]), clock, sizes)
    return bool(sizes[beat.ed] - before_pause < _TURNED_BACK * swing)


def _turns_back(curve: SizeCurve, beat: Beat, end: int) -> bool:
    beyond = curve.sizes[end:] if end == max(beat.ed, beat.es) else curve.sizes[: end + 1]
    return bool(np.ptp(beyond) >= _TURNED_BACK * (curve.sizes[beat.ed] - curve.sizes[beat.es]))


def _is_still_moving(curve: SizeCurve, beat: Beat, end: int) -> bool:
    """At the edge of the clip beyond this end."""
    clock, (first, last) = curve.clock, sorted((beat.ed, beat.es))
    duration = clock[last] - clock[first]

    def speed(start: np.ndarray, span: float) -> np.ndarray:
        change = np.interp(start + span, clock, curve.sizes) - np.interp(start, clock, curve.sizes)
        return change / span * np.sign(beat.ed - beat.es)

    span = _END_SPAN * duration
    at_edge = speed(clock[-1] - span if end == last else clock[0], span)
    peak = speed(np.linspace(clock[first], clock[last] - _PEAK_SPAN * duration, 16), _PEAK_SPAN * duration).max()
    coarseness = max(1 / (last - first) - _END_SPAN, 0)  # A long step reaches back into faster motion.
    edge = _AT_ED if end == beat.ed else _AT_ES
    if curve.times_ms is None:
        return bool(at_edge > (edge.speed + coarseness) * peak)
    lead_ms = abs(_times_when_done(curve, beat, [0.5])[0] - clock[-1 if end == last else 0])
    half_ms = curve.usual_systole_ms * (_SEEN_SYSTOLE if curve.heart_rate_bpm else 1) / 2
    limit = (lead_ms / half_ms - edge.lead) / edge.lead_per_speed
    if end == beat.es or curve.sizes[beat.es] < (1 - _WEAK_STROKE) * curve.sizes[beat.ed]:
        limit = min(limit, edge.speed + coarseness + _TIMED_ALLOWANCE)
    return bool(at_edge > limit * peak)


def _at_r_wave(curve: SizeCurve, beat: Beat) -> Beat:
    """With its ED at the last R wave before ES, if the ventricle is about as full there."""
    swing = curve.sizes[beat.ed] - curve.sizes[beat.es]
    emptier = np.flatnonzero(curve.sizes < curve.sizes[beat.ed] - _SAME_LEVEL * swing)
    first = emptier[emptier < beat.ed].max(initial=-1) + 1
    stop = emptier[emptier > beat.ed].min(initial=beat.es - MIN_STEPS + 1)
    near = [frame for frame in range(first, stop) if curve.has_r_wave_at(frame)]
    return Beat(max(near, key=lambda frame: curve.sizes[frame], default=beat.ed), beat.es)
