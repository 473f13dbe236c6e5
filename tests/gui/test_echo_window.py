import multiprocessing
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from echoapp.api import echo as api
from echoapp.formats import volumes
from echoapp.geometry import contour as contours
from echoapp.gui.echo.timeline import frame_state
from echoapp.gui.player import frame_at


def go_to(user, frame):
    timeline = user.window.echo.timeline
    user.click(timeline, (timeline.x_of(frame), 50))


def test_tracing_undo_and_reopening(user, loop, loop_file):
    user.start()
    user.drop(loop_file)
    review, space = user.settled(), user.window.echo
    viewer = space.viewer

    go_to(user, 2)
    proposal = user.settled().proposal(2).copy()
    user.press("Return")
    np.testing.assert_array_equal(review.tracings[2].contour_px, proposal)

    go_to(user, 11)
    user.click(space.steps.trace)
    for point in viewer.to_screen(loop[1][11][[40, 20, 0]]):
        user.click(viewer, point)
    fitted = user.settled().tracings[11].contour_px
    assert contours.mean_distance(fitted, loop[1][11]) * loop[0].spacing_mm[0] < 1.5
    np.testing.assert_allclose(fitted[[0, 40]], loop[1][11][[0, 40]], atol=0.6)

    grabbed = viewer.to_screen(fitted[30])
    user.drag(viewer, grabbed, grabbed + np.array([25, 0]))
    dragged = review.tracings[11].contour_px
    assert contours.nearest_on(viewer.to_screen(dragged), grabbed[None] + (25, 0))[0][0] < 2
    assert contours.nearest_on(dragged, fitted[:12])[0].max() < 0.2
    user.press("Z", control=True)
    np.testing.assert_array_equal(review.tracings[11].contour_px, fitted)
    user.press("Z", control=True, shift=True)
    user.press("Delete")
    user.press("Delete", control=True)
    assert 11 not in review.tracings
    user.press("Z", control=True)

    before = user.settled()
    assert [frame_state(before, frame) for frame in (2, 11, 7)] == ["approved", "traced", "proposed"]
    ef = space.steps.results.ef.text()
    user.start()
    after = user.settled()
    assert (after.frame, after.seen, user.window.echo.steps.results.ef.text()) == (11, before.seen, ef)
    np.testing.assert_array_equal(after.tracings[2].contour_px, proposal)
    np.testing.assert_array_equal(after.tracings[11].contour_px, dragged)
    np.testing.assert_array_equal(after.proposals.contours, before.proposals.contours)


def test_scrubbing_self_trains_as_the_api_does_and_can_be_reset_and_switched_off(user, loop_file, largest_gap):
    user.start(loop_file)
    space = user.window.echo
    supervised = user.settled().proposals.contours
    user.drag(space.timeline, (space.timeline.x_of(15), 50), (space.timeline.x_of(0), 50))
    multiprocessing.active_children()[0].kill()
    review, expected = user.settled(), api.segment(loop_file)
    assert review.seen == set(range(16))
    assert "learned from" in {frame_state(review, frame) for frame in range(16)}
    assert largest_gap(review.proposals.contours, expected.contours_px) < 0.1
    assert largest_gap(review.proposals.contours, supervised) > 0.15
    assert space.steps.results.ef.text() == f"EF {review.measurement.figures.ef_percent:.0f} %"

    user.click(space.steps.reset)
    assert largest_gap(user.settled().proposals.contours, supervised) < 0.03
    user.tick(space.steps.self_train)
    user.press("Space")
    user.wait(lambda: len(review.seen) > 10)
    user.press("Space")
    assert largest_gap(user.settled().proposals.contours, supervised) < 0.03


def test_masks_are_imported_and_training_can_be_cancelled(user, traced_folder):
    user.start(traced_folder)
    space, jobs = user.window.echo, user.window.session.jobs
    user.wait(lambda: len(space.imports.offered_masks) == 2)
    user.click(space.steps.train)
    assert "at least one frame" in user.window.banner.text.text()
    user.click(space.import_masks)
    user.wait(lambda: space.steps.traced.text() == "2 frames in 2 loops")
    traced = user.settled().tracings[0].contour_px

    user.click(space.steps.train)
    user.wait(lambda: jobs.job.share > 0)
    user.click(space.steps.job.cancel)
    assert (jobs.job, space.echo.model_version) == (None, 0)
    user.click(space.steps.train)
    user.wait(lambda: not jobs.job)
    assert space.steps.model.text() == "Trained on 2 frames."
    np.testing.assert_array_equal(user.settled().tracings[0].contour_px, traced)
    user.start()
    assert user.window.echo.echo.trained_on == 2


def test_zoom_pan_and_brightness(user, loop_file):
    user.start(loop_file)
    user.settled()
    viewer, point = user.window.echo.viewer, np.array([200.0, 400])
    under = viewer.to_image(point)
    user.wheel(viewer, point, 3)
    assert viewer.zoom > 1.5
    np.testing.assert_allclose(viewer.to_image(point), under)
    user.drag(viewer, point, point + 30, Qt.MouseButton.MiddleButton)
    np.testing.assert_allclose(viewer.to_image(point + 30), under)

    def brightness():
        return np.frombuffer(viewer.grab().toImage().copy().bits().tobytes(), np.uint8).mean()

    before = brightness()
    user.drag(viewer, point, point - (0, 150), Qt.MouseButton.RightButton)
    assert brightness() > before + 5
    user.press("F")
    assert (viewer.zoom, viewer.brightness) == (1, 0)


def test_beats_and_pairs_can_be_changed_and_undone(user, loop, loop_file, tmp_path):
    volumes.write_cine(other := tmp_path / "other.nii", replace(loop[0], frames=loop[0].frames[:, :, ::-1]))
    user.start(loop_file, other)
    space = user.window.echo
    results, found = space.steps.results, user.settled().measurement.figures
    go_to(user, 7)
    user.press("E", control=True)
    assert user.settled().measurement.figures.es_frame == 7
    assert user.settled().measurement.figures.ef_percent < found.ef_percent
    user.click(results.beats.toggle)
    user.tick(results.beat_list.boxes[0])
    assert (results.ef.text(), results.reason.text()) == ("EF –", "Every beat is excluded.")
    for _ in range(2):
        user.press("Z", control=True)
    assert user.settled().measurement.figures.es_frame == found.es_frame

    user.press("Down")
    user.wait(lambda: space.echo.review and space.echo.review.id == 2)
    user.settled()
    space.editing.pair_with(1)
    user.wait(lambda: results.biplane.text().startswith("Biplane EF"))
    assert space.echo.study.result.ef_percent == pytest.approx(found.ef_percent, abs=4)
    user.press("Z", control=True)
    assert results.biplane.isHidden()


def test_bad_moved_and_changed_files(user, loop, loop_file, tmp_path):
    path = shutil.copy(loop_file, tmp_path / "<b>loop.nii.gz")
    user.start(path)
    user.settled()
    user.press("Return")
    user.settled()
    project = user.window.session.store.path
    before = project.read_bytes()
    (bad := tmp_path / "cut.nii.gz").write_bytes(path.read_bytes()[:9000])
    user.drop(bad)
    user.wait(lambda: "cut.nii.gz: the file is damaged or truncated" in user.window.banner.text.text())
    assert project.read_bytes() == before

    moved = path.rename(tmp_path / "moved.nii.gz")
    volumes.write_cine(path, replace(loop[0], frames=loop[0].frames[::-1]))
    user.start()
    user.wait(lambda: "<b>loop.nii.gz: the pictures have changed" in user.window.banner.text.text())
    assert user.window.echo.echo.review is None
    user.drop(moved)
    assert list(user.settled().tracings) == [0]
    assert len(user.window.echo.list.rows) == 1


def test_playback_follows_uneven_frame_times():
    assert [frame_at(np.array([0, 10, 40.0]), elapsed) for elapsed in (0, 9, 10, 39, 59, 61)] == [0, 0, 1, 1, 2, 0]
