"""Tracing and viewing in the echo room."""

from copy import deepcopy

import numpy as np
import pydicom
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from echoapp.clinical.quantities import Measure
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.echo.measuring.volumes import Disks
from echoapp.formats.echo import read_cine
from echoapp.geometry import contour as contours
from echoapp.gui.drawing.toolbox import Toolbox
from echoapp.gui.echo.frame_pane import Picture, Scene, disk_chords
from echoapp.gui.echo.scenes import whole_box
from echoapp.gui.echo.stage import Layout, matching_frame
from echoapp.gui.player import frame_at
from echoapp.storage.echo_tracings import Place


def headline(room):
    return room.steps.review.results.headline.text()


def shrunk(picture, share=0.85):
    """On the screen: the contour, narrower."""
    line = picture.to_screen(picture.outline.points / picture.pixel_size)
    return line.mean(axis=0) + (line - line.mean(axis=0)) * (share, 1)


def test_correcting_es_in_the_overview_keeps_es_and_moves_the_biplane_ef(reader, room, hand):
    panes, state = room.viewer.overview.panes, room.state
    assert [pane.title.text() for pane in panes] == ["A4C ED", "A4C ES", "A2C ED", "A2C ES"]
    before, es, picture = state.selection.study.result.ef_percent, panes[3].picture.scene.frame, panes[3].picture
    assert (headline(room), room.steps.review.results.method.text()) == (f"EF {before:.0f} %", "biplane")
    reader.click(room.tools.buttons["pencil"])
    hand.stroke(picture, stroke := shrunk(picture))
    loop = reader.settled()
    assert (loop.id, list(loop.traced()), picture.scene.frame, loop.measurement.figures.es_frame) == (2, [es], es, es)
    assert len(loop.outline(es)) > 41 and len(loop.contour(es)) == 41
    assert contours.nearest_on(picture.to_screen(loop.outline(es)), stroke)[0].max() < 1.5
    after = state.selection.study.result.ef_percent
    assert after > before + 3 and headline(room) == f"EF {after:.0f} %"
    reader.press("Z", control=True)
    reader.settled()
    assert headline(room) == f"EF {before:.0f} %"


def test_keys_go_to_the_phases_and_no_plain_key_changes_anything(reader, room):
    loop, timeline = reader.settled(), room.viewer.timeline
    figures = loop.measurement.figures
    assert loop.frame == figures.ed_frame
    reader.press("S")
    assert (room.viewer.shown, loop.frame, room.viewer.main.title.text()) == (Layout.LOOP, figures.es_frame, "ES")
    assert f"{45 * figures.es_frame} ms" in room.position.text() and timeline.track.in_ms
    reader.press("D")
    reader.press("Right")
    assert loop.frame == figures.ed_frame + 1
    reader.press("L")
    reader.wait(lambda: loop.frame > figures.ed_frame + 1)
    reader.press("Space")
    assert not room.transport.playing
    for key in ("Return", "Delete", "Backspace", "Escape", "H", "G", "Z", "Y", "V", "W"):
        reader.press(key)
    assert not room.session.history.done and room.toolbox.hidden


def test_dragging_the_es_tab_and_excluding_the_beat(reader, room):
    reader.click(room.tools.buttons["loop"])
    timeline, found = room.viewer.timeline, reader.settled().measurement.figures
    reader.drag(timeline, (timeline.x_of(found.es_frame), 10), (timeline.x_of(6), 10))
    assert reader.settled().measurement.figures.es_frame == 6
    assert reader.settled().measurement.figures.ef_percent < found.ef_percent - 3
    review = room.steps.review
    room.steps.panel.ensureWidgetVisible(review.beats)
    reader.click(review.beats.toggle)
    room.steps.panel.ensureWidgetVisible(review.beat_list.boxes[0])
    reader.tick(review.beat_list.boxes[0])
    assert "Every beat is excluded" in review.results.warnings.text()
    assert review.results.method.text() == "two-chamber"


def test_three_clicks_copying_clearing_and_reopening(reader, room, small_loops):
    reader.press("O")
    picture, loop, truth = room.viewer.main.picture, reader.settled(), small_loops["four"][1]
    reader.click(room.viewer.timeline, (room.viewer.timeline.x_of(4), 50))
    reader.press("T")
    for point in picture.to_screen(truth[4][[20, 40, 0]]):
        reader.click(picture, point)
    np.testing.assert_allclose(reader.settled().contour(4)[[0, 40]], truth[4][[0, 40]], atol=0.6)
    reader.press("Right")
    reader.press("V", control=True)
    np.testing.assert_array_equal(loop.outline(5), loop.outline(4))
    handle = picture.to_screen(picture.outline.control_points[3] / picture.pixel_size)
    reader.drag(picture, handle, handle - (12, 0))
    drawn = picture.outline
    reader.press("Left")
    reader.press("Backspace", control=True)
    reader.press("Right")
    reader.start()
    assert list(reader.settled().traced()) == [5]
    reader.press("O")
    np.testing.assert_array_equal(reader.window.echo.viewer.main.picture.outline.control_points, drawn.control_points)


def test_another_view_gets_calipers_but_no_contour(reader, room):
    reader.press("O")
    box, picture = room.viewer.view, room.viewer.main.picture
    box.setCurrentIndex(box.findData("other"))
    box.activated.emit(box.currentIndex())
    loop = reader.settled()
    assert loop.entry.view is View.OTHER and not picture.shapes and not room.steps.suggestion.isEnabled()
    ends = picture.to_screen(np.array([[60, 70], [60 + 45 / picture.pixel_size[0], 70]]))
    reader.press("F")
    reader.drag(picture, *ends)
    assert not loop.tracings
    reader.press("C")
    reader.drag(picture, *ends)
    reader.choose("LVIDd")
    distance = room.state.selection.study.result.first(Measure.DISTANCE)
    assert (distance.title, distance.value) == ("LVIDd", pytest.approx(45, abs=0.5))
    assert ("LVIDd", f"{distance.value:.1f} mm", "", False) in room.steps.review.results.table.lines


def test_the_atrium_is_drawn_only_on_request(reader, room, hand):
    reader.press("O")
    picture, loop = room.viewer.main.picture, reader.settled()
    hinges = picture.to_screen(loop.outline(loop.frame)[[-1, 0]])
    reader.click(room.tools.buttons["la"])
    assert Structure.LA in room.state.worklist.configuration.settings.structures
    reader.settled()
    for point in (hinges[0], hinges[0] + (5, 30), hinges.mean(axis=0) + np.array([0, 50]), hinges[1] + (-5, 30)):
        hand.click(picture, point)
    hand.double_click(picture, hinges[1])
    assert list(reader.settled().tracings) == [Place(Structure.LA, loop.frame)]
    assert [shape.structure for shape in picture.shapes] == [Structure.LA, Structure.LV]
    room.commands["show_la"].trigger()
    reader.settled()
    assert [shape.structure for shape in picture.shapes] == [room.toolbox.structure] == [Structure.LV]


def test_a_ruler_gives_a_picture_its_scale(reader, small_loops, tmp_path):
    cine = small_loops["four"][0]
    pictures = list(map(Image.fromarray, cine.frames))
    pictures[0].save(path := tmp_path / "beat.gif", save_all=True, append_images=pictures[1:], duration=40)
    reader.drop(path)
    room = reader.window.echo
    assert reader.settled().measurement.figures.edv_ml is None
    reader.click(room.steps.review.calibrate)
    picture = room.viewer.main.picture
    for point in picture.to_screen(np.array([[100, 20], [100, 20 + 100 / cine.spacing_mm[0]]])):
        reader.click(picture, point)
    reader.confirm(dialog := reader.dialog(), "100000")
    assert "Check the distance" in dialog.problem.text()
    reader.confirm(dialog, "10")
    assert reader.settled().loop.cine.spacing_mm == pytest.approx(cine.spacing_mm, rel=0.01)
    assert room.steps.review.results.table.lines[0][0] == "LV EDV"


def test_zoom_pan_brightness_and_enlarging(reader, room, hand):
    panes, point = room.viewer.overview.panes, np.array([20.0, 40])
    picture = panes[3].picture
    under = picture.to_image(point)
    reader.wheel(picture, point, 3)
    reader.drag(picture, point, point + 30, Qt.MouseButton.MiddleButton)
    assert picture.zoom > 1.5
    np.testing.assert_allclose(picture.to_image(point + 30), under)
    reader.drag(picture, point + 100, point, Qt.MouseButton.RightButton)
    assert {pane.picture.brightness for pane in room.viewer.panes} == {picture.brightness} != {0}
    reader.press("0")
    assert (picture.zoom, picture.brightness) == (1, 0)
    shown = picture.scene
    hand.double_click(picture, point)
    assert (room.viewer.main.picture.scene.loop, room.viewer.main.picture.scene.frame) == (shown.loop, shown.frame)


def test_a_frame_that_is_not_in_sight_cannot_be_accepted(reader, room):
    for _ in range(3):
        reader.press("Right")
    assert room.commands["accept"].isEnabled()
    reader.press("V")
    reader.press("K", control=True)
    assert not reader.settled().tracings


def test_presenting_starts_at_the_frame_on_screen(reader, room):
    room.select(max(room.state.worklist.loops))
    reader.press("Right")
    own, shown = reader.window, reader.settled()
    reader.press("F5")
    reader.wait(lambda: reader.window is not own)
    assert (reader.settled().id, reader.settled().frame) == (shown.id, shown.frame)


def test_a_blind_reader_sees_and_changes_no_other_contour(reader, room, hand):
    reader.press("K", control=True)
    loop, picture = reader.settled(), room.viewer.main.picture
    first = dict(loop.tracings)
    room.commands["blind"].trigger()
    reader.confirm(reader.dialog(), "Second")
    assert not (picture.shapes or room.steps.review.isVisible() or room.viewer.timeline.track.curves)
    assert not any(row.finding.figure for row in room.list.rows)
    assert not reader.window.commands["report"].isEnabled()
    reader.press("F")
    hand.stroke(picture, picture.to_screen(loop.outline(loop.frame)))
    reader.settled()
    assert list(room.state.contour_sets.blind_contours(loop.id)) == [loop.frame] and len(picture.shapes) == 1
    assert loop.tracings == first and len(first) == 1


def test_the_real_model_proposes_learns_and_can_be_taken_back(inline_user, traced_folder, quick_training):
    (user := inline_user).start(traced_folder)
    room, jobs = user.window.echo, user.window.session.jobs
    room.state.self_training.set_enabled(False)
    user.wait(lambda: len(room.state.importing.offered_masks) == 2)
    assert not room.steps.train.isEnabled()
    user.click(room.import_masks)
    user.wait(lambda: room.steps.traced.text() == "2 frames in 2 loops")
    states = [row.state for row in room.list.rows]
    user.click(room.steps.train)
    user.wait(lambda: not jobs.job and room.steps.model.text().startswith("Learned from 2 traced frames"))
    assert [row.state for row in room.list.rows] == states
    room.commands["models"].trigger()
    table = room.models.table
    user.wait(lambda: table.topLevelItemCount() == 2 and " mm, on 2 frames" in table.topLevelItem(1).text(4))
    user.click(table.viewport(), table.visualItemRect(table.topLevelItem(1)).center().toTuple())
    user.click(room.models.use)
    assert room.state.worklist.models.current.facts.origin == "starting"


def test_the_disks_that_are_drawn_are_those_that_are_measured(small_loops):
    outline = small_loops["four"][1][0]
    for one in (outline, slanted(outline)):
        drawn = np.linalg.norm(np.diff(disk_chords(one), axis=1)[:, 0], axis=1)
        np.testing.assert_allclose(drawn, Disks.of(one).diameters, atol=0.3)


def slanted(outline):
    """With a slanted valve."""
    return contours.from_wall(outline[4:])


def test_playback_follows_uneven_frame_times_and_an_earlier_study_follows_the_beat():
    assert [frame_at(np.array([0, 10, 40.0]), elapsed) for elapsed in (0, 9, 10, 39, 59, 61)] == [0, 0, 1, 1, 2, 0]
    assert [matching_frame(frame, (2, 12), (5, 25), 30) for frame in (2, 7, 12, 20)] == [5, 15, 25, 29]


def test_nothing_is_measured_on_an_m_mode_trace_with_the_scale_of_the_sector(reader, dicom):
    dataset = pydicom.dcmread(path := dicom("four"))
    (sector,) = regions = dataset.SequenceOfUltrasoundRegions
    regions.append(trace := deepcopy(sector))
    sector.RegionLocationMaxY1, trace.RegionLocationMinY0, trace.RegionSpatialFormat = 129, 130, 2
    dataset.save_as(path)
    cine = read_cine(path)
    scene = Scene(loop=0, frame=0, cine=cine, box_px=whole_box(cine), framing="", title="")
    (picture := Picture(toolbox := Toolbox(Structure.LV))).show_scene(scene)
    reader.qtbot.addWidget(picture)
    toolbox.choose("caliper")
    picture.measured.connect(lambda _, points: ends.append(round(points[1, 1])))
    picture.resize(400, 400)
    picture.show()
    ends = []
    for rows in ((60, 100), (135, 155), (100, 150)):
        reader.drag(picture, *picture.to_screen(np.column_stack([(80, 80), rows])))
    assert ends == [100]


def test_the_window_gets_small_again_in_the_strain_layout(reader, room):
    reader.window.resize(1280, 1100)
    reader.press("Y")
    reader.window.resize(1280, 720)
    reader.settled()
    assert reader.window.height() == 720
