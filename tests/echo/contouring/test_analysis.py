from dataclasses import replace

import cv2
import numpy as np
import pytest

from echoapp.clinical.structures import ECHO_STRUCTURES, Structure
from echoapp.echo.contouring.analysis import LoopAnalysis
from echoapp.echo.contouring.proposals import AnalysisRequest, Proposals, Settings, Use
from echoapp.echo.contouring.source import AnalysisSource
from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.echo.loops.sector import Sector
from echoapp.echo.measuring.measurements import measure
from echoapp.echo.models import methods
from echoapp.formats.cine import Cine
from echoapp.geometry import contour as contours


@pytest.fixture(scope="module")
def model():
    return methods.load(None)


@pytest.fixture(scope="module")
def scanned(loop):
    sector = Sector.find(loop[0])
    return sector.scans(loop[0]), sector.contour_to_scan(loop[1])


NO_LEARNING = Settings(self_train=False)


def analysed(model, scans, settings=NO_LEARNING, **request):
    return LoopAnalysis(model, AnalysisSource(scans), AnalysisRequest(settings=settings, **request)).run()


@pytest.fixture(scope="module")
def plain(model, scanned):
    return analysed(model, scanned[0])


def on_a_screen(frame):
    """With a banner, a name, a grey scale and an ECG trace."""
    screen = np.zeros((600, 800), np.uint8)
    screen[:50], screen[100:300, 760:775] = 70, np.linspace(255, 0, 200)[:, None]
    cv2.putText(screen, "DOE, JANE 1961-02-03", (10, 35), 0, 0.9, 255, 2)
    cv2.putText(screen, "S5-1 56Hz", (10, 130), 0, 0.6, 255, 1)
    cv2.polylines(
        screen,
        [np.column_stack([np.arange(100, 700), 520 + 20 * np.sin(np.arange(600) / 9)]).astype("i4")],
        False,
        200,
        2,
    )
    screen[120 : 120 + frame.shape[0], 200 : 200 + frame.shape[1]] = frame
    return screen


@pytest.mark.parametrize("flip", [(), (1,), (0,), (0, 1)])
def test_the_ventricle_is_found_on_a_screen_mirrored_or_apex_down(model, loop, flip):
    cine, truth = loop
    screen = Cine(frames=np.flip(on_a_screen(cine.frames[2]), flip)[None].copy())
    expected = truth[2] + (200, 120)
    for axis in flip:
        expected[:, 1 - axis] = screen.shape[axis] - 1 - expected[:, 1 - axis]
    sector = Sector.find(screen)
    found = sector.contour_to_screen(model.detect(sector.scans(screen)).contours[0])
    assert contours.mean_distance(found, expected) * cine.spacing_mm[0] < 2.5
    assert contours.signed_area(found) > 0


def test_a_scan_holds_nothing_from_outside_the_sector(loop):
    screen = Cine(frames=on_a_screen(loop[0].frames[2])[None])
    bare = np.zeros(screen.shape, np.uint8)
    bare[110:430, 190:700] = screen.frames[0, 110:430, 190:700]
    sector = Sector.find(screen)
    np.testing.assert_array_equal(sector.scan(screen.frames[0]), sector.scan(bare))


def test_the_frame_in_focus_is_contoured_first(model, scanned):
    first = LoopAnalysis(model, AnalysisSource(scanned[0]), AnalysisRequest(focus=9)).step()
    assert np.flatnonzero(np.isfinite(first.confidence)).tolist() == [9]
    assert not first.complete


def test_the_settled_contours_depend_on_neither_focus_nor_earlier_requests(model, scanned, plain, monkeypatch):
    monkeypatch.setattr("echoapp.echo.models.self_training.LOOP_ROUNDS", 1)
    scans, truth = scanned
    request = AnalysisRequest(settings=Settings(gamma=0.05))
    at_once = LoopAnalysis(model, AnalysisSource(scans), request).run()
    wandering = LoopAnalysis(model, AnalysisSource(scans), replace(request, manual={Structure.LV: {3: truth[9]}}))
    for focus in reversed(range(len(scans))):
        wandering.change(replace(request, focus=focus, manual={Structure.LV: {3: truth[focus]}}))
        wandering.step()
    wandering.change(request)
    np.testing.assert_array_equal(wandering.run().contours, at_once.contours)
    assert (at_once.iterations, set(at_once.use)) == (1, {Use.LEARNED})
    np.testing.assert_array_equal(at_once.supervised, plain.contours)
    wandering.change(replace(request, focus=3))
    assert wandering.settled


def test_without_motion_a_frame_is_contoured_as_a_still(model, scanned):
    alone = Settings(self_train=False, motion=False)
    in_loop, still = analysed(model, scanned[0][:6], alone), analysed(model, scanned[0][4:5], alone)
    assert contours.mean_distance(in_loop.contours[4], still.contours[0]) < 0.01
    assert in_loop.tissue is not None


def test_tracing_the_epicardium_leaves_the_curve_that_beats_are_found_in(model, scanned, plain):
    scans, truth = scanned
    after = analysed(model, scans, manual={Structure.EPICARDIUM: {3: truth[3] + 2}})
    np.testing.assert_array_equal(after.unaided, plain.contours)


def test_a_correction_stays_exact_and_improves_its_neighbours(model, scanned, plain):
    scans, truth = scanned
    wanted = np.array([contours.evened(contours.dragged(one, 30, np.array([6.0, 0]), reach=5)) for one in truth])
    after = analysed(model, scans, manual={Structure.LV: {6: wanted[6]}})
    np.testing.assert_array_equal(after.contours[6], wanted[6])
    np.testing.assert_array_equal(after.unaided, plain.contours)
    for frame in (4, 5, 7, 8):
        before = contours.mean_distance(plain.contours[frame], wanted[frame])
        assert contours.mean_distance(after.contours[frame], wanted[frame]) < 0.6 * before


def test_black_doubled_and_frozen_frames_change_nothing(model, scanned, plain, loop_file):
    order = np.array([0, 0, 0, *np.arange(16).repeat(2), 15, 15, 15])
    scans = scanned[0][order]
    scans[:3], scans[14] = np.minimum(scans[0], 1), np.minimum(scans[0], 1)
    found = analysed(model, scans)
    np.testing.assert_array_equal(found.contours, plain.contours[order])
    assert np.flatnonzero(found.confidence == 0).tolist() == [0, 1, 2, 14]

    clean = LoadedLoop.read(loop_file)
    cine = replace(clean.cine, frames=clean.cine.frames[order], times_ms=np.arange(len(order)) * 18.0)
    expected = measure(clean, plain.on_screen(clean.sector)).figures
    figures = measure(replace(clean, cine=cine), found.on_screen(clean.sector)).figures
    assert figures.ef_percent == pytest.approx(expected.ef_percent)
    assert figures.segment_strain_percent == pytest.approx(expected.segment_strain_percent)
    assert order[figures.es_frame] == expected.es_frame


def test_other_structures_share_the_hinges_leave_the_cavity_alone_and_survive_storage(model, scanned, plain):
    found = analysed(model, scanned[0], replace(NO_LEARNING, structures=ECHO_STRUCTURES))
    np.testing.assert_array_equal(found.contours, plain.contours)
    np.testing.assert_allclose(found.of(Structure.EPICARDIUM).contours[:, [0, -1]], found.contours[:, [0, -1]])
    np.testing.assert_allclose(found.of(Structure.LA).contours[:, [-1, 0]], found.contours[:, [0, -1]])
    assert plain.structures == (Structure.LV,)
    again = Proposals.from_arrays(found.to_arrays())
    assert (again.structures, again.view) == (ECHO_STRUCTURES, found.view)
    np.testing.assert_equal(again.to_arrays(), found.to_arrays())


def test_proposals_of_older_projects_are_read(plain):
    stored = {name: getattr(plain, name) for name in ("contours", "confidence", "point_confidence", "presence", "use")}
    old = Proposals.from_arrays(
        stored | {"iterations": np.array(7), "four_chamber": np.array(0.9), "seen": np.arange(3)}
    )
    assert (old.iterations, old.four_chamber, old.tissue, old.view.view) == (7, pytest.approx(0.9), None, "A4C")
    assert Proposals.from_arrays(stored).view is None


@pytest.mark.parametrize("kind", ["black", "noise", "two frames"])
def test_any_loop_gets_finite_contours_and_a_reason(model, loop_file, kind):
    loop = LoadedLoop.read(loop_file)
    noise = np.random.default_rng(0).integers(1, 255, loop.scans[:5].shape, np.uint8)
    scans = {"black": 0 * noise, "noise": noise, "two frames": loop.scans[[2, 9]]}[kind]
    cine = replace(loop.cine, frames=loop.cine.frames[: len(scans)], times_ms=None)
    found = analysed(model, scans, replace(NO_LEARNING, structures=ECHO_STRUCTURES))
    assert all(np.isfinite(array).all() for array in found.to_arrays().values())
    figures = measure(replace(loop, cine=cine), found.on_screen(loop.sector)).figures
    assert (figures.ef_percent, bool(figures.reason)) == (None, True)
