import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echoapp.echo.measuring.beats import Beat, SizeCurve, find_beats
from echoapp.echo.measuring.rhythm import irregular


def sizes_at(scan, phases):
    return 1 - 0.6 * np.array([scan.heart.contraction(phase) for phase in phases])


def test_each_beat_is_found_and_an_early_one_is_flagged(scan):
    lengths = (30, 30, 16, 30, 30)
    phases = np.concatenate([[-0.1, -0.05], *(np.arange(length) / length for length in lengths)])
    beats = find_beats(SizeCurve(sizes=sizes_at(scan, phases)))
    assert [beat.ed for beat in beats] == [2, 32, 62, 78, 108]
    assert [beat.es - beat.ed for beat in beats] == [round(scan.heart.systole * length) for length in lengths]
    assert irregular(beats, None) == [False, False, False, True, False]


def test_a_loop_played_backwards_has_the_same_systoles():
    sizes = np.interp(np.arange(-3, 80) % 30, [0, 10, 17, 26, 30], [1, 0.4, 0.85, 0.88, 1])
    assert find_beats(SizeCurve(sizes=sizes)) == [Beat(3, 13), Beat(33, 43), Beat(63, 73)]
    assert find_beats(SizeCurve(sizes=sizes[::-1])) == [Beat(19, 9), Beat(49, 39), Beat(79, 69)]


@pytest.mark.parametrize("frames", [5, 9, 20])
def test_a_whole_systole_is_enough_in_either_direction(scan, frames):
    sizes, times = sizes_at(scan, np.linspace(0, scan.heart.systole, frames)), np.linspace(0, 300, frames)
    assert find_beats(SizeCurve(sizes=sizes, times_ms=times)) == [Beat(0, frames - 1)]
    assert find_beats(SizeCurve(sizes=sizes[::-1], times_ms=times)) == [Beat(frames - 1, 0)]


@given(st.floats(-0.3, 0), st.floats(0.03, 1), st.floats(15, 45), st.booleans())
def test_a_clip_cut_in_systole_gives_no_beat_or_nearly_the_whole_stroke(scan, lead, cut, step_ms, at_start):
    es = scan.heart.systole
    start, end = (cut * es, es - lead / 3) if at_start else (lead, cut * es)
    phases = np.arange(start, end, step_ms / 850)
    sizes = sizes_at(scan, phases)
    for beat in find_beats(SizeCurve(sizes=sizes, times_ms=850 * (phases - start))):
        assert 100 * (1 - sizes[beat.es] / sizes[beat.ed]) == pytest.approx(60, abs=5)


@pytest.mark.parametrize("at_start", [False, True])
def test_contours_that_linger_at_a_cut_do_not_pass_for_a_turning_point(at_start):
    sizes = 0.7 + 0.3 * np.cos(np.linspace(0, np.pi, 18))
    sizes = np.r_[sizes[7], sizes[7:], 0.4, 0.4, 0.41] if at_start else np.r_[0.99, 1, 1, sizes[:11], sizes[10]]
    assert find_beats(SizeCurve(sizes=sizes, times_ms=20.0 * np.arange(len(sizes)))) == []


def test_jitter_at_the_start_of_a_weak_systole_is_no_cut():
    sizes = np.array([1, 0.97, 0.97, 0.96, 0.93, 0.93, 0.9, 0.87, 0.86, 0.85])
    assert find_beats(SizeCurve(sizes=sizes, times_ms=37.0 * np.arange(10))) == [Beat(0, 9)]


@pytest.mark.parametrize(
    ("start", "end", "whole"), [(0.3, 0.84, False), (0.36, 0.7, False), (0.72, 1.1, False), (0.3, 1.15, True)]
)
def test_filling_stands_for_a_systole_only_when_it_is_whole(scan, start, end, whole):
    phases = np.arange(start, end, 0.02)
    assert bool(find_beats(SizeCurve(sizes=sizes_at(scan, phases), times_ms=850 * (phases - start)))) is whole


def test_a_beat_that_the_clip_cuts_short_is_left_out_beside_a_whole_one(scan):
    beats = find_beats(SizeCurve(sizes=sizes_at(scan, np.arange(5, 70) / 30)))
    assert [beat.ed for beat in beats] == [25]


def test_an_r_wave_vouches_for_an_abrupt_start_and_places_ed_on_a_plateau():
    ejection = 1 - 0.6 * np.sin(np.linspace(0, np.pi / 2, 12))
    times = np.arange(22) * 30.0
    assert find_beats(SizeCurve(sizes=ejection, times_ms=times[:12])) == []
    assert find_beats(SizeCurve(sizes=ejection, times_ms=times[:12], r_waves_ms=(0,))) == [Beat(0, 11)]
    plateau = np.concatenate([np.linspace(1.03, 0.99, 10), ejection])
    assert find_beats(SizeCurve(sizes=plateau, times_ms=times)) == [Beat(0, 21)]
    assert find_beats(SizeCurve(sizes=plateau, times_ms=times, r_waves_ms=(300,))) == [Beat(10, 21)]
